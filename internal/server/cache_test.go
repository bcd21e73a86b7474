package server

import (
	"fmt"
	"testing"
)

func TestCachedResultsAreNeverStale(t *testing.T) {
	h := start(t, Config{})
	answers := func(query, context, want string) {
		t.Helper()
		for range 2 {
			body := fmt.Sprintf(`{"query":%q,"resultFormat":"array","context":{%s}}`, query, context)
			h.want(fmt.Sprint(h.ok("POST /druid/v2/sql", body, "Content-Type", "application/json").body), want)
		}
	}
	push := func() { h.ok("POST /api/v1/tables/t/events", `{"timestamp":"2024-01-01T12:00:00Z","k":"a"}`) }
	const count = `SELECT COUNT(*) FROM t`
	push()
	answers(count, "", "[[1]]")
	push()
	answers(count, "", "[[2]]")
	h = h.restart()
	answers(count, "", "[[2]]")
	push()
	answers(count, "", "[[3]]")

	const past = count + ` WHERE __time < CURRENT_TIMESTAMP`
	answers(past, `"sqlCurrentTimestamp":"2024-01-02"`, "[[3]]")
	answers(past, `"sqlCurrentTimestamp":"2024-01-01"`, "[[0]]")

	for version, value := range []string{"one", "two"} {
		h.ok("POST /druid/coordinator/v1/lookups/config/__default/names",
			fmt.Sprintf(`{"version":"v%d","lookupExtractorFactory":{"type":"map","map":{"a":%q}}}`, version, value), "Content-Type", "application/json")
		answers(`SELECT DISTINCT LOOKUP(k, 'names') FROM t`, "", "[["+value+"]]")
	}
}

// An expression aggregator keeps its expressions to itself, where a plan's fingerprint could miss them.
func TestCacheTellsExpressionAggregatorsApart(t *testing.T) {
	h := start(t, Config{})
	h.ok("POST /api/v1/tables/t/events", `{"timestamp":"2024-01-01T12:00:00Z","k":"1.5"}`)
	totals := func(term, want string) {
		t.Helper()
		body := fmt.Sprintf(`{"queryType":"groupBy","dataSource":"t","intervals":"2024/2025","granularity":"all","context":{"resultAsArray":true},
			"aggregations":[{"type":"expression","name":"a","fields":["k"],"initialValue":"0.0","fold":"__acc + %s","combine":"__acc + a"}]}`, term)
		h.want(fmt.Sprint(h.ok("POST /druid/v2", body, "Content-Type", "application/json").body), want)
	}
	totals("cast(cast(k, 'LONG'), 'DOUBLE')", "[[1]]")
	totals("cast(cast(cast(k, 'DOUBLE'), 'LONG'), 'DOUBLE')", "[[1]]")
	totals("cast(cast(cast(k, 'DOUBLE'), 'STRING'), 'DOUBLE')", "[[1.5]]")
	for _, value := range []string{"7", "8"} {
		h.ok("POST /druid/coordinator/v1/lookups/config/__default/prices",
			fmt.Sprintf(`{"version":"v%s","lookupExtractorFactory":{"type":"map","map":{"1.5":%[1]q}}}`, value), "Content-Type", "application/json")
		totals("cast(lookup(k, 'prices'), 'DOUBLE')", "[["+value+"]]")
	}
}
