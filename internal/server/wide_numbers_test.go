package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func TestAFieldWithNumbersBeyondALongIsOrderedByNumber(t *testing.T) {
	const ascending = "-100000000000000000001 -99999999999999999999 -99999999999999999998 -9223372036854775809 -9223372036854775808 -9 0 2.5 9 10 " +
		"9223372036854775807 9223372036854775808 9999999999999999999 10000000000000000001 18446744073709551615"
	var lines strings.Builder
	for i, n := range words(ascending) {
		mixed := []string{"9", "10", "18446744073709551615", `"none"`}[i%4]
		fmt.Fprintf(&lines, `{"timestamp":"2024-01-%02d","g":%d,"order":%s,"o":{"a.b":%[3]s},"mixed":%s}`+"\n", 1+i*7%15, i/5, n, mixed)
	}
	check := func(h harness) {
		column := "[[" + strings.ReplaceAll(ascending, " ", "] [") + "]]"
		for query, want := range map[string]string{
			`SELECT "order" FROM t ORDER BY 1`:                                                       column,
			`SELECT o."a.b" FROM t GROUP BY 1 ORDER BY 1`:                                            column,
			`SELECT n FROM (SELECT DISTINCT "order" AS n FROM t) ORDER BY n`:                         column,
			`SELECT DISTINCT "order" FROM t ORDER BY 1 DESC LIMIT 1`:                                 "[[18446744073709551615]]",
			`SELECT MIN("order"), MAX(o."a.b") FROM t WHERE "order" IN (9, 10)`:                      "[[9 10]]",
			`SELECT MAX("order") FROM t GROUP BY g ORDER BY 1`:                                       "[[-9223372036854775808] [10] [18446744073709551615]]",
			`SELECT MAX("order") FROM t WHERE g > 5`:                                                 "[[<nil>]]",
			`SELECT STRING_AGG("order", ' ' ORDER BY "order") FROM t`:                                "[[" + ascending + "]]",
			`SELECT RANK() OVER (ORDER BY "order") FROM t WHERE "order" IN (9, 10) ORDER BY "order"`: "[[1] [2]]",
			`SELECT MIN(mixed), MAX(mixed) FROM t WHERE mixed IN ('9', '10')`:                        "[[10 9]]", // it has other text
		} {
			h.want(query+fmt.Sprint(h.rows(query)), query+want)
		}
	}
	alone := start(t, Config{})
	alone.ok("POST /api/v1/tables/t/events", lines.String())
	check(alone)

	cluster := newCluster(t)
	startRoles(t, cluster, discovery.Historical, discovery.MiddleManager, discovery.Overlord, discovery.Coordinator)
	front := startRoles(t, cluster, discovery.Broker)
	front.do(strings.Replace(task(lines.String(), "", ""), `"dimensions":["k"]`, `"useSchemaDiscovery":true`, 1))
	check(front)
}
