package server

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
)

func TestTelemetryCanBeQueried(t *testing.T) {
	h := start(t, Config{})
	for _, signal := range words("logs traces metrics") {
		body, err := os.ReadFile("../ingest/otlp/testdata/" + signal + ".json")
		h.want(err, nil)
		h.want(h.ok("POST /v1/"+signal, string(body), "Content-Type", "application/json; charset=utf-8").body, map[string]any{})
	}
	for range 2 { // live, then sealed
		for query, want := range map[string]string{
			`SELECT severity, CAST(time_ns AS VARCHAR), JSON_VALUE(attributes, '$.big' RETURNING VARCHAR), JSON_VALUE(attributes, '$[''http.route'']')
				FROM otel_logs WHERE body LIKE '%stock%'`: "[[ERROR 1714564800123456789 9007199254740993 /cart]]",
			`SELECT body, JSON_VALUE(body_json, '$.items') FROM otel_logs WHERE severity = 'NOTICE'`: `[[{"items":3} 3]]`,
			`SELECT child.kind, child.duration_ms, parent.name, JSON_VALUE(child.events, '$[0].name')
				FROM otel_spans child JOIN otel_spans parent ON child.parent_span_id = parent.span_id`: "[[server 12.5 root exception]]",
			`SELECT MAX(value), CAST(MIN(value) AS VARCHAR), COUNT(value_nan) FROM otel_metrics WHERE name = 'heat'`: "[[21.5 -Infinity 1]]",
			`SELECT sum / count > 6, ARRAY_LENGTH(bucket_counts) FROM otel_metrics WHERE type = 'histogram'`:         "[[true 3]]",
			`SELECT COUNT(*), COUNT(DISTINCT type) FROM otel_metrics`:                                                "[[8 5]]",
		} {
			h.want(h.rows(query), want)
		}
		h = h.restart()
	}
}

func TestARetryOfTelemetryIsStoredOnce(t *testing.T) {
	h := start(t, Config{})
	const logs, spans = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{%s}]}]}]}`, `{"resourceSpans":[{"scopeSpans":[{"spans":[{%s}]}]}]}`
	cases := []struct{ signal, body, fields, afterThree string }{
		{"traces", spans, `"spanId":"0102030405060708"`, "[[1]]"},
		{"logs", logs, `"timeUnixNano":"1714564800123456000","observedTimeUnixNano":"1714564800123457000"`, "[[1]]"},
		// Each of these may be another event.
		{"logs", logs, `"spanId":"0102030405060708"`, "[[3]]"},
		{"logs", logs, `"timeUnixNano":"1714564800123456000","observedTimeUnixNano":"1714564800123456000"`, "[[3]]"},
		{"logs", logs, `"timeUnixNano":"1714564800123456000","observedTimeUnixNano":"1714564800123456100"`, "[[3]]"},
		{"logs", logs, `"timeUnixNano":"1714564800123000000","observedTimeUnixNano":"1714564800124000000"`, "[[3]]"},
	}
	sendAll := func() {
		for i, c := range cases {
			h.ok("POST /v1/"+c.signal, fmt.Sprintf(c.body, c.fields), "Content-Type", "application/json", "Ogham-Table", fmt.Sprint("t", i))
		}
	}
	sendAll()
	sendAll()
	h = h.crash()
	sendAll()
	for i, c := range cases {
		h.want(h.rows(fmt.Sprint("SELECT COUNT(*) FROM t", i)), c.afterThree)
	}
	h.rows("TRUNCATE TABLE t0")
	sendAll()
	h.want(h.rows("SELECT COUNT(*) FROM t0"), "[[1]]")
}

func TestTelemetryFailuresFollowOTLP(t *testing.T) {
	h := start(t, Config{AdminToken: "a-token-that-is-long-enough"})
	send := func(path, contentType, body string, more ...string) reply {
		return h.call("POST /v1/"+path, body, append(more, "Content-Type", contentType, "Authorization", "Bearer "+h.config.AdminToken)...)
	}
	const asJSON, asProtobuf = "application/json", "application/x-protobuf"
	wantStatus := func(got reply, code int, part string) {
		h.Helper()
		var decoded status.Status
		h.want(proto.Unmarshal([]byte(got.body.(string)), &decoded), nil)
		h.want(got.status, code)
		h.wantText(decoded.GetMessage(), part)
	}
	wantStatus(h.call("POST /v1/logs", "", "Content-Type", asProtobuf), 401, "token")
	wantStatus(send("traces", asProtobuf, "\x0a\x7f"), 400, "not an OTLP export of traces")
	wantStatus(send("traces", asProtobuf, "", "Ogham-Table", "a/b"), 400, "cannot hold a slash")
	h.want(send("logs", "text/plain", "{}").status, 415)
	h.want(send("logs", asProtobuf, ""), reply{200, ""})
	h.wantText(send("logs", asJSON, `{"resourceLogs": [`).at("message"), "not valid JSON")
	h.wantText(send("logs", asJSON, `{"resourceSpans": []}`).at("partialSuccess.errorMessage"), "no field [resourceLogs]")

	const records = `{"resourceLogs":[{"resource":{"attributes":[{"key":"k","value":{"stringValue":%q}}]},"scopeLogs":[{"logRecords":[%s]}]}]}`
	partial := send("logs", asJSON, fmt.Sprintf(records, "", `{"body":{"stringValue":"a"}},{"timeUnixNano":"9000000000000000000"}`), "Ogham-Table", "mine")
	h.want(partial.at("partialSuccess.rejectedLogRecords"), "1")
	h.wantText(partial.at("partialSuccess.errorMessage"), "more than ten years")
	h.want(h.values("mine", "body"), words("a"))
	h.want(len(h.rejects("mine", "reason")), 1)

	inParts := fmt.Sprintf(records, strings.Repeat("x", 9<<20), `{},{},{}`)
	h.want(send("logs", asJSON, inParts).body, map[string]any{})
	h.wantText(send("logs", asJSON, inParts).at("partialSuccess.errorMessage"), "stored only once")
	h.want(len(h.values("otel_logs", "severity_number")), 3)
}
