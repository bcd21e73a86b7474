package server

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/rule"
)

const seenTimes = "TIME_FORMAT(first_seen, 'd'), TIME_FORMAT(last_seen, 'd')"

func TestEntitiesFollowEventsThroughCrashes(t *testing.T) {
	h := start(t, Config{})
	send := func(day int, host, fields string) {
		h.ok("POST /api/v1/tables/t/events", fmt.Sprintf(`{"timestamp":"2024-01-%02d","host":%q%s}`, day, host, fields))
	}
	hosts := func() string {
		h.entityTracker.Pass(t.Context())
		return h.rows("SELECT name, " + seenTimes + ", attributes FROM entities WHERE type = 'host' ORDER BY 1")
	}
	send(5, "a", `,"os":"old","app":{"name":"it's"}`)
	h.wantText(h.rows("DRY RUN CREATE RULE r ON t ENTITY ('host', host)"), `"name":"a","type":"host"}`)
	h.rows("CREATE RULE hosts ON t ENTITY ('host', host) SET os = os, zone = NRQL(cloud.zone) WHERE host <> 'ignored'")
	h.rows("CREATE RULE apps ON LIKE '%' RELATIONSHIP ('app', app.name) 'runs on' ('host', host)")
	h.want(hosts(), `[[a 5 5 {"os":"old"}]]`)

	send(7, "a", `,"os":"new"`)
	send(7, "ignored", "")
	send(6, "b", "")
	h = h.crash()
	h.want(hosts(), `[[a 5 7 {"os":"new"}] [b 6 6 <nil>]]`)
	send(2, "a", `,"os":"older","cloud":{"zone":"z"},"app":{"name":"it's"}`)
	h = h.restart()
	const want = `[[a 2 7 {"os":"new","zone":"z"}] [b 6 6 <nil>]]`
	h.want(hosts(), want)
	h.want(h.rows("SELECT source, relationship, target, "+seenTimes+" FROM entity_relationships"), "[[it's runs on a 2 5]]")

	written := h.ruleCounts()
	h = h.crash()
	h.want([]any{hosts(), h.ruleCounts()}, []any{want, written})
	h.rows("DROP TABLE entities")
	h.want(hosts(), want)
	h.wantText(h.rows("SHOW RULES"), "[[apps % relationship ")
}

func TestTelemetryRulesDrawTheServiceMap(t *testing.T) {
	h := start(t, Config{})
	h.rows("CREATE TELEMETRY RULES")
	text := func(key, value string) string {
		return fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value)
	}
	span := func(service, resource string, id, parent, kind int, attributes string) {
		h.ok("POST /v1/traces", fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[%s,%s]},"scopeSpans":[{"spans":[{"traceId":"%032x",
			"spanId":"%016x","parentSpanId":"%016x","kind":%d,"startTimeUnixNano":"%d000000000","attributes":[%s]}]}]}]}`,
			text("service.name", service), resource, 1, id, parent, kind, 1_700_000_000+30*id, attributes), "Content-Type", "application/json")
		h.entityTracker.Pass(t.Context())
	}
	pod := text("k8s.pod.name", "cart-1") + "," + text("k8s.namespace.name", "shop") + "," + text("k8s.node.name", "n1") + "," + text("container.id", "c1")
	span("cart", pod+","+text("service.version", "2"), 3, 2, 3, text("db.system", "postgresql")+","+text("db.name", "carts"))
	span("cart", pod, 2, 1, 2, "")
	span("cart", pod, 4, 2, 3, text("server.address", "pay.example"))
	h = h.restart()
	span("web", text("host.name", "h1"), 1, 0, 3, "")
	h.want(h.rows("SELECT source, relationship, target_type, target FROM entity_relationships ORDER BY 1, 2, 3"),
		"[[cart calls database postgresql/carts] [cart calls peer pay.example] [cart runs on container c1] [cart runs on pod shop/cart-1] "+
			"[shop/cart-1 runs on host n1] [web calls service cart] [web runs on host h1]]")
	h.want(h.rows("SELECT name, attributes FROM entities WHERE type = 'service' ORDER BY 1"), `[[cart {"version":"2"}] [web <nil>]]`)
	h.want(h.rows("SELECT COUNT(*) FROM entities"), "[[8]]")
	for _, r := range h.ok("GET /api/v1/rules", "").body.([]any) {
		h.want(r.(map[string]any)["problem"], nil)
	}
	h.rows("DROP TELEMETRY RULES")
	h.want(h.rows("SHOW RULES"), "[]")
}

// interrupted has something happen just before tables are listed.
type interrupted struct {
	rule.Queries
	first func()
}

func (q interrupted) Tables(ctx context.Context, who access.Principal) ([]string, error) {
	q.first()
	return q.Queries.Tables(ctx, who)
}

func TestTrackingSurvivesARenameOfItsTable(t *testing.T) {
	h := start(t, Config{})
	h.ok("POST /api/v1/tables/t/events", events("1:a"))
	h.rows("CREATE RULE r ON t ENTITY ('thing', k)")
	rename := sync.OnceFunc(func() { h.rows("ALTER TABLE entities RENAME TO old") })
	tracker := &rule.Tracker{Book: h.rules, Queries: interrupted{h.broker, rename}, Push: h.entityTracker.Push, Leads: h.entityTracker.Leads}
	tracker.Pass(t.Context())
	tracker.Pass(t.Context())
	h.want(h.rows("SELECT name FROM entities"), "[[a]]")
}
