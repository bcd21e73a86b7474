package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/ogham-db/ogham/internal/client"
)

// demoRules must be there before the first event.
var demoRules = []string{
	"CREATE OR REPLACE RULE slow ON " + demoTable + " SET speed = CASE WHEN latency_ms > 100 THEN 'slow' ELSE 'fast' END",
	"CREATE OR REPLACE TELEMETRY RULES",
}

// demoDocuments need the table.
var demoDocuments = []struct{ collection, name, body string }{
	{"dashboards", "Shop", `{"refreshSeconds": 30, "tiles": [
		{"title": "Visits", "show": "total", "view": {"table": "demo_visits", "time": "1h", "compare": true}},
		{"title": "Revenue", "show": "total", "view": {"table": "demo_visits", "time": "1h", "compare": true, "measures": [{"of": "sum", "column": "revenue"}]}},
		{"title": "Failed visits", "show": "total", "view": {"table": "demo_visits", "time": "1h", "filters": [{"column": "status", "test": "min", "values": [500]}]}},
		{"title": "Visits by device", "show": "trend", "view": {"table": "demo_visits", "time": "15m", "split": "device"}},
		{"title": "Average latency, ms", "show": "trend", "view": {"table": "demo_visits", "time": "24h", "measures": [{"of": "avg", "column": "latency_ms"}]}},
		{"title": "Countries", "show": "top", "view": {"table": "demo_visits", "time": "15m", "split": "country"}},
		{"title": "Pages", "show": "top", "view": {"table": "demo_visits", "time": "15m", "split": "page"}}]}`},
	{"alerts", "slow-pages", `{"description": "A page has been slow for five minutes", "dialect": "nrql", "everySeconds": 10,
		"query": "FROM demo_visits SELECT average(latency_ms) FACET page SINCE 5 minutes ago", "condition": {"op": ">", "threshold": 150}}`},
	{"service-levels", "availability", `{"table": "demo_visits", "good": "status < 500", "target": 99, "periodDays": 1, "everySeconds": 10}`},
}

// shopCalls are the ways that a request takes through the shop's services. The last of each asks a database.
var shopCalls = []struct {
	services []string
	database string
}{
	{[]string{"storefront", "search"}, "elasticsearch"},
	{[]string{"storefront", "catalog"}, "postgresql"},
	{[]string{"storefront", "cart"}, "redis"},
	{[]string{"storefront", "checkout", "payments"}, "postgresql"},
	{[]string{"storefront", "checkout", "cart"}, "redis"},
}

func addDemoRules(ctx context.Context, api *client.Client) error {
	for _, statement := range demoRules {
		if _, err := api.Select(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func addDemoDocuments(ctx context.Context, api *client.Client) error {
	for _, document := range demoDocuments {
		if err := api.Manage(ctx, http.MethodPost, document.collection, document.name, json.RawMessage(document.body), new(any)); err != nil {
			return err
		}
	}
	return nil
}

// shopTrace makes up one request's spans, as OTLP.
func shopTrace(now time.Time) ([]byte, error) {
	type object = map[string]any
	const serverSpan, clientSpan = 2, 3
	text := func(key, value string) object { return object{"key": key, "value": object{"stringValue": value}} }
	way, trace := shopCalls[rand.IntN(len(shopCalls))], fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64())
	parent, length := "", time.Duration(20+rand.IntN(60))*time.Millisecond
	span := func(name string, kind int, attributes ...object) object {
		id := fmt.Sprintf("%016x", rand.Uint64())
		made := object{
			"traceId": trace, "spanId": id, "parentSpanId": parent, "name": name, "kind": kind, "attributes": append([]object{}, attributes...),
			"startTimeUnixNano": fmt.Sprint(now.Add(-length).UnixNano()), "endTimeUnixNano": fmt.Sprint(now.UnixNano()),
		}
		parent, length = id, length*2/3
		return made
	}
	var resources []object
	for i, service := range way.services {
		spans := []object{span("handle", serverSpan)}
		if i == len(way.services)-1 {
			spans = append(spans, span("query", clientSpan, text("db.system.name", way.database)))
		}
		resources = append(resources, object{
			"resource":   object{"attributes": []object{text("service.name", service), text("host.name", fmt.Sprint("shop-", 1+rand.IntN(2)))}},
			"scopeSpans": []object{{"spans": spans}},
		})
	}
	return json.Marshal(object{"resourceSpans": resources})
}
