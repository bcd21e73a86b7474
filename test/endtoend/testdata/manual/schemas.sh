push t '{"timestamp": "2024-01-01", "v": 1, "http": {"status": 200}, "items": [{"sku": "a", "n": 2}]}
{"timestamp": "2024-01-02", "v": "1", "http": {"status": 503, "x.retry": true}}'
