package otlp

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// severities each stand for four numbers, from 1 on.
var severities = []string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

func (w *writer) logs(r Request) error {
	logs, err := decode(r, new(plog.ProtoUnmarshaler).UnmarshalLogs, new(plog.JSONUnmarshaler).UnmarshalLogs)
	if err != nil {
		return err
	}
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			shared := w.describe(origin{resource.Resource(), scope.Scope(), resource.SchemaUrl(), scope.SchemaUrl()})
			for _, record := range scope.LogRecords().All() {
				w.row(cmp.Or(record.Timestamp(), record.ObservedTimestamp()), shared, func() { w.logRecord(record) })
			}
		}
	}
	return nil
}

func (w *writer) logRecord(record plog.LogRecord) {
	if number := int(record.SeverityNumber()); number >= 1 && number <= 4*len(severities) {
		w.text("severity", severities[(number-1)/4])
	} else {
		w.textOrNull("severity", strings.ToUpper(record.SeverityText()))
	}
	w.body(record.Body())
	w.attributes(record.Attributes(), record.DroppedAttributesCount())
	w.ids(record.TraceID(), record.SpanID())
	w.textOrNull("event_name", record.EventName())
	w.textOrNull("severity_text", record.SeverityText())
	w.long("severity_number", int64(record.SeverityNumber()))
	w.nanos("time_ns", record.Timestamp())
	w.nanos("observed_time_ns", record.ObservedTimestamp())
	w.countIfAny("flags", uint32(record.Flags()))
}

// body writes any value as text, so that one search covers all records, and keeps a value of another type beside that.
func (w *writer) body(body pcommon.Value) {
	switch body.Type() {
	case pcommon.ValueTypeEmpty:
		w.null("body")
	case pcommon.ValueTypeStr:
		w.text("body", body.Str())
	default:
		var typed writer
		typed.value(body)
		w.text("body", string(typed.out))
		w.key("body_json")
		w.out = append(w.out, typed.out...)
	}
}
