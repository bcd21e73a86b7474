package server

import (
	"fmt"
	"strings"
	"testing"
)

func init() {
	featureChecks = append(featureChecks, func(d described) {
		d.check(200, "POST /api/v1/events", "application/json", `[{"eventType":"typed","k":"a"},{"eventType":"a/b"}]`)
		d.check(400, "POST /api/v1/events", "application/json", "")
	})
}

func TestEventTypeChoosesTheTable(t *testing.T) {
	h := start(t, Config{})
	const path, body = "POST /api/v1/events", "\uFEFF" + `{"eventType":"click","k":"a"}` + "\r\n" + `{"k":"b","inner":{"eventType":"no"}}

{"eventType":"vi\u0065w",
  "k":"c"}
{"eventType":"a/b","k":"d"}
{"eventType":7,"k":"e"}
{"eventType":"view","k":"f","timestamp":"never"}
{"eventType":"click","k":
{"eventType":null,"k":"g"}
{"k":"h","eventType":"click"}`
	first := h.ok(path, body, "Idempotency-Key", "one")
	h.want(fmt.Sprint(first.at("tables")), "map[click:map[accepted:2 rejected:0] events:map[accepted:4 rejected:1] view:map[accepted:1 rejected:1]]")
	remarks := first.at("errors").([]any)
	h.want(len(remarks), 4)
	for i, part := range []string{`line 6: the eventType "a/b" cannot hold a slash`, "line 7: the eventType is not a string", "line 8: time column", "line 9: not valid JSON"} {
		h.wantText(remarks[i], part)
	}

	again := h.ok(path, body, "Idempotency-Key", "one")
	h.want([]any{again.at("duplicate"), again.at("accepted"), again.at("rejected")}, []any{true, 7.0, 2.0})
	h.ok(path, `[{"k":"i"}, {"eventType":"view","k":"j"}]`, "Ogham-Table", "rest")
	for table, want := range map[string]string{"click": "a h", "view": "c j", "events": "b d e g", "rest": "i"} {
		h.want(h.values(table, "k"), words(want))
	}

	var many strings.Builder
	for i := range 101 {
		fmt.Fprintf(&many, `{"eventType":"t%d"}`+"\n", i)
	}
	h.wantText(h.call(path, many.String()).at("errorMessage"), "line 101: one request may write to 100 tables")
	h.want(h.values("t0", "eventType"), []string(nil))
}
