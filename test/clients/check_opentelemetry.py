"""Sends logs, traces and metrics with the OpenTelemetry SDK to the server at OGHAM_URL, and reads them back in SQL."""

import json
import os
import time
import unittest
import urllib.request
from typing import Any

from opentelemetry import trace
from opentelemetry._logs import SeverityNumber
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest, ExportTraceServiceResponse
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

URL = os.environ["OGHAM_URL"]
os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = URL
RESOURCE = Resource.create({"service.name": "cart", "host.name": "café-1"})


def sql(query: str) -> Any:
    body = json.dumps({"query": query, "resultFormat": "array", "context": {"sqlStringifyArrays": False}}).encode()
    with urllib.request.urlopen(urllib.request.Request(f"{URL}/druid/v2/sql", body, {"Content-Type": "application/json"})) as reply:
        return json.load(reply)


def traces_to(exporter: OTLPSpanExporter) -> TracerProvider:
    provider = TracerProvider(resource=RESOURCE)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


class Sdk(unittest.TestCase):
    def test_spans_and_their_logs(self) -> None:
        traces, logs = traces_to(OTLPSpanExporter(compression=Compression.Gzip)), LoggerProvider(resource=RESOURCE)
        logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
        tracer, began = traces.get_tracer("shop", "1.0"), time.time_ns()
        attributes: dict[str, Any] = {"http.route": "/pay", "big": 2**53 + 1, "share": 0.5, "retried": True, "tags": ["a", "b"]}
        with tracer.start_as_current_span("checkout", kind=trace.SpanKind.SERVER) as parent:
            child = tracer.start_span("charge", start_time=began, attributes=attributes, links=[trace.Link(parent.get_span_context())])
            child.record_exception(TimeoutError("slow bank"))
            child.set_status(trace.StatusCode.ERROR, "no answer")
            child.end(began + 12_500_000)
            logs.get_logger("shop").emit(body="card refused", severity_number=SeverityNumber.WARN, attributes={"user": {"id": 7}})
        traces.shutdown()
        logs.shutdown()

        [row] = sql("""SELECT p.name, p.kind, c.trace_id, c.service, c.time_ns, c.duration_ms, c.status, c.status_message,
            JSON_VALUE(c.events, '$[0].name'), JSON_VALUE(c.links, '$[0].span_id') = p.span_id, c.attributes
            FROM otel_spans c JOIN otel_spans p ON c.parent_span_id = p.span_id""")
        trace_id = trace.format_trace_id(parent.get_span_context().trace_id)
        self.assertEqual(row[:-1], ["checkout", "server", trace_id, "cart", began, 12.5, "error", "no answer", "exception", True])
        self.assertEqual(json.loads(row[-1]), attributes)
        self.assertEqual(
            sql("""SELECT s.name, l.severity, l.body, JSON_VALUE(l.attributes, '$.user.id'), JSON_VALUE(l.resource, '$[''host.name'']')
                FROM otel_logs l JOIN otel_spans s ON l.span_id = s.span_id"""),
            [["checkout", "WARN", "card refused", "7", "café-1"]],
        )

    def test_metrics(self) -> None:
        views = [View(instrument_name="sizes", aggregation=ExponentialBucketHistogramAggregation())]
        provider = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())], RESOURCE, views=views)
        meter = provider.get_meter("shop")
        with TracerProvider().get_tracer("shop").start_as_current_span("sampled") as span:
            meter.create_counter("orders").add(3, {"country": "IE"})
        meter.create_gauge("heat", "Cel").set(21.5)
        latency, sizes = meter.create_histogram("latency", explicit_bucket_boundaries_advisory=[10]), meter.create_histogram("sizes")
        for value in (0, 4, 20):
            latency.record(value)
            sizes.record(value)
        provider.shutdown()
        self.assertEqual(
            sql("SELECT name, type, value, monotonic, count, sum, bounds, bucket_counts, zero_count FROM otel_metrics WHERE scope = 'shop' ORDER BY name"),
            [
                ["heat", "gauge", 21.5, None, None, None, None, None, None],
                ["latency", "histogram", None, None, 3, 24, [10], [2, 1], None],
                ["orders", "sum", 3, True, None, None, None, None, None],
                ["sizes", "exponential_histogram", None, None, 3, 24, None, None, 1],
            ],
        )
        self.assertEqual(
            sql("SELECT JSON_VALUE(exemplars, '$[0].span_id') FROM otel_metrics WHERE name = 'orders'"),
            [[trace.format_span_id(span.get_span_context().span_id)]],
        )

    def test_a_header_chooses_the_table(self) -> None:
        traces = traces_to(OTLPSpanExporter(headers={"Ogham-Table": "shop_spans"}))
        for n in range(1500):
            traces.get_tracer("shop").start_span(f"step {n}").end()
        traces.shutdown()
        self.assertEqual(sql("SELECT COUNT(*), COUNT(DISTINCT name) FROM shop_spans"), [[1500, 1500]])

    def test_partial_success(self) -> None:
        request = ExportTraceServiceRequest()
        request.resource_spans.add().scope_spans.add().spans.add(start_time_unix_nano=2**63)
        with urllib.request.urlopen(urllib.request.Request(f"{URL}/v1/traces", request.SerializeToString(), {"Content-Type": "application/x-protobuf"})) as reply:
            partial = ExportTraceServiceResponse.FromString(reply.read()).partial_success
        self.assertEqual(partial.rejected_spans, 1)
        self.assertIn("sys.rejects", partial.error_message)


if __name__ == "__main__":
    unittest.main()
