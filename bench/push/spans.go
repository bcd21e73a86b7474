package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// exports makes OTLP requests like those of web services: six attributes on a resource, six on a span,
// five spans to a trace, and an exception on one span in fifty.
func exports(spans, batch int) (bodies [][]byte, err error) {
	source := rand.NewChaCha8([32]byte{})
	random, at := rand.New(source), time.Now().Add(-time.Hour)
	for n := 0; n*batch < spans; n++ {
		traces := ptrace.NewTraces()
		resource := traces.ResourceSpans().AppendEmpty()
		for _, pair := range [][2]string{
			{"service.name", fmt.Sprint("service-", n%20)}, {"service.version", "1.4.2"}, {"host.name", fmt.Sprint("host-", n%100)},
			{"telemetry.sdk.name", "opentelemetry"}, {"telemetry.sdk.language", "go"}, {"deployment.environment.name", "production"},
		} {
			resource.Resource().Attributes().PutStr(pair[0], pair[1])
		}
		scope := resource.ScopeSpans().AppendEmpty()
		scope.Scope().SetName("net/http")
		var trace pcommon.TraceID
		var id pcommon.SpanID
		for i := range batch {
			if i%5 == 0 {
				_, _ = source.Read(trace[:]) // it never fails
				id = pcommon.SpanID{}
			}
			span := scope.Spans().AppendEmpty()
			span.SetTraceID(trace)
			span.SetParentSpanID(id)
			_, _ = source.Read(id[:])
			span.SetSpanID(id)
			at = at.Add(time.Duration(random.IntN(1e6)))
			describe(span, at, random)
		}
		body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, body)
	}
	return bodies, nil
}

func describe(span ptrace.Span, at time.Time, random *rand.Rand) {
	route, status := fmt.Sprint("/api/route-", random.IntN(200)), int64(200)
	span.SetName("GET " + route)
	span.SetKind(ptrace.SpanKindServer)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(at))
	span.SetEndTimestamp(span.StartTimestamp() + pcommon.Timestamp(random.ExpFloat64()*2e7))
	if random.IntN(50) == 0 {
		status = 500
		span.Status().SetCode(ptrace.StatusCodeError)
		event := span.Events().AppendEmpty()
		event.SetName("exception")
		event.SetTimestamp(span.EndTimestamp())
		event.Attributes().PutStr("exception.message", "the upstream timed out")
	}
	attributes := span.Attributes()
	attributes.PutStr("http.request.method", "GET")
	attributes.PutStr("http.route", route)
	attributes.PutInt("http.response.status_code", status)
	attributes.PutInt("http.response.body.size", random.Int64N(100_000))
	attributes.PutStr("url.scheme", "https")
	attributes.PutStr("user.id", fmt.Sprint("user-", random.IntN(50_000)))
}
