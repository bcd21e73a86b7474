package otlp

import "go.opentelemetry.io/collector/pdata/ptrace"

func (w *writer) traces(r Request) error {
	traces, err := decode(r, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, new(ptrace.JSONUnmarshaler).UnmarshalTraces)
	if err != nil {
		return err
	}
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			shared := w.describe(origin{resource.Resource(), scope.Scope(), resource.SchemaUrl(), scope.SchemaUrl()})
			for _, span := range scope.Spans().All() {
				w.row(span.StartTimestamp(), shared, func() { w.span(span) })
			}
		}
	}
	return nil
}

func (w *writer) span(span ptrace.Span) {
	start, end, parent := span.StartTimestamp(), span.EndTimestamp(), span.ParentSpanID()
	w.distinctive = w.distinctive || !span.SpanID().IsEmpty()
	w.text("name", span.Name())
	w.enum("kind", int32(span.Kind()), "unspecified", "internal", "server", "client", "producer", "consumer")
	if start != 0 && end != 0 {
		w.double("duration_ms", float64(int64(end-start))/1e6)
	} else {
		w.null("duration_ms")
	}
	w.enum("status", int32(span.Status().Code()), "unset", "ok", "error")
	w.textOrNull("status_message", span.Status().Message())
	w.ids(span.TraceID(), span.SpanID())
	w.id("parent_span_id", parent[:])
	w.attributes(span.Attributes(), span.DroppedAttributesCount())
	objects(w, "events", span.Events(), w.event)
	w.countIfAny("dropped_events", span.DroppedEventsCount())
	objects(w, "links", span.Links(), w.link)
	w.countIfAny("dropped_links", span.DroppedLinksCount())
	w.nanos("time_ns", start)
	w.nanos("end_time_ns", end)
	w.textIfAny("trace_state", span.TraceState().AsRaw())
	w.countIfAny("flags", span.Flags())
}

func (w *writer) event(event ptrace.SpanEvent) {
	w.nanos("time_ns", event.Timestamp())
	w.text("name", event.Name())
	w.attributes(event.Attributes(), event.DroppedAttributesCount())
}

func (w *writer) link(link ptrace.SpanLink) {
	w.ids(link.TraceID(), link.SpanID())
	w.attributes(link.Attributes(), link.DroppedAttributesCount())
	w.textIfAny("trace_state", link.TraceState().AsRaw())
	w.countIfAny("flags", link.Flags())
}
