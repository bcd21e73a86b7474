curl "$OGHAM_URL/v1/traces" --json '{"resourceSpans": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "cart"}}]},
  "scopeSpans": [{"spans": [{"name": "pay", "traceId": "0102030405060708090a0b0c0d0e0f10", "spanId": "0102030405060708",
  "parentSpanId": "0807060504030201", "startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000001000000000"}]}]}]}'
curl "$OGHAM_URL/v1/metrics" --json '{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "load", "gauge": {"dataPoints": [{"asDouble": 1}]}}]}]}]}'
