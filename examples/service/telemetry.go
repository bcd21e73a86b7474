package main

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/contrib/bridges/otelslog"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/ogham-db/ogham/examples/internal/ogham"
)

// telemetry is how one service logs, and traces its HTTP calls. Only the address is particular to Ogham.
type telemetry struct {
	log     *slog.Logger
	tracing []otelhttp.Option
}

func newTelemetry(ctx context.Context, service string) (telemetry, error) {
	spans, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(ogham.URL+"/v1/traces"), otlptracehttp.WithHeaders(ogham.Headers()))
	if err != nil {
		return telemetry{}, err
	}
	records, err := otlploghttp.New(ctx, otlploghttp.WithEndpointURL(ogham.URL+"/v1/logs"), otlploghttp.WithHeaders(ogham.Headers()))
	if err != nil {
		return telemetry{}, err
	}
	named := resource.NewSchemaless(attribute.String("service.name", service))
	tracer := trace.NewTracerProvider(trace.WithResource(named), trace.WithBatcher(spans, trace.WithBatchTimeout(time.Second)))
	logger := log.NewLoggerProvider(log.WithResource(named), log.WithProcessor(log.NewBatchProcessor(records)))
	return telemetry{
		log:     otelslog.NewLogger(service, otelslog.WithLoggerProvider(logger)),
		tracing: []otelhttp.Option{otelhttp.WithTracerProvider(tracer), otelhttp.WithPropagators(propagation.TraceContext{})},
	}, nil
}
