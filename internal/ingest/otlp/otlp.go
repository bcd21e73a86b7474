// Package otlp turns OpenTelemetry's export requests into JSON lines, one for each log record, span or data point,
// so that they take the same path as any pushed events. docs/telemetry.md lists the columns.
//
// Each column has one type whatever is sent, and those that queries rely on are written even when null.
package otlp

import (
	"bytes"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/errs"
)

// Signal is a kind of telemetry.
type Signal struct {
	Name  string // as in the path
	Table string // by default
	// RejectedField is the JSON name of the count in a partial success.
	RejectedField string

	listField string // the JSON name of a request's one field
	write     func(*writer, Request) error
}

// Signals lists them all.
var Signals = []Signal{
	{"logs", "otel_logs", "rejectedLogRecords", "resourceLogs", (*writer).logs},
	{"traces", "otel_spans", "rejectedSpans", "resourceSpans", (*writer).traces},
	{"metrics", "otel_metrics", "rejectedDataPoints", "resourceMetrics", (*writer).metrics},
}

// Request is the body of an export.
type Request struct {
	Signal
	Body   []byte
	IsJSON bool // or else protobuf
}

// Part is some of a request's rows.
type Part struct {
	Rows []byte
	Last bool
	// Distinctive says that the request cannot equal another by chance, only as its retry. It has a span's id, or
	// two readings of a clock finer than a millisecond: with one, a coarse clock could give it to two equal records.
	Distinctive bool
}

// Translate passes the request's rows to emit, which may keep them: in one part unless they are very many, and in none
// if the request is malformed. It returns how many records it left out for their size. It may change the body. Call Measure first.
func (r Request) Translate(emit func(Part) error) (oversized int64, err error) {
	if len(r.Body) == 0 {
		return 0, nil
	}
	// The decoder of JSON limits no nesting, and overlooks what follows the first value.
	if r.IsJSON && !json.Valid(r.Body) {
		return 0, errs.Invalid("the request's body is not valid JSON: %v", json.Unmarshal(r.Body, new(struct{})))
	}
	w := &writer{out: make([]byte, 0, min(3*len(r.Body), partBytes)), emit: emit}
	if err := r.write(w, r); err != nil {
		return 0, errs.Invalid("the request's body is not an OTLP export of %s: %v", r.Name, err)
	}
	w.flush(true)
	return w.oversized, w.err
}

// Warning explains why a request that gave no rows was probably a mistake, or is empty.
func (r Request) Warning() string {
	if r.IsJSON && bytes.Contains(r.Body, []byte(":")) && !bytes.Contains(r.Body, []byte(r.listField)) {
		return "nothing was stored, because the request has no field [" + r.listField + "]"
	}
	return ""
}

func decode[T any](r Request, fromProtobuf, fromJSON func([]byte) (T, error)) (T, error) {
	if r.IsJSON {
		hideNulls(r.Body)
		return fromJSON(r.Body)
	}
	return fromProtobuf(r.Body)
}

// hideNulls gives the null fields of valid JSON unknown names. Protobuf takes null for absent, and the decoder does not.
func hideNulls(text []byte) {
	if !bytes.Contains(text, []byte("null")) {
		return
	}
	var name []byte // the last string
	afterColon := false
	for at := 0; at < len(text); at++ {
		c := text[at]
		switch {
		case c <= ' ':
			continue
		case c == '"':
			start := at + 1
			for at = start; text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
			name = text[start:at]
		case c == 'n' && afterColon:
			for i := range name {
				name[i] = '_'
			}
		}
		afterColon = c == ':'
	}
}
