echo '{"timestamp": "2024-01-01", "channel": "en", "page": "Oak", "added": 3}' | gzip > edits.json.gz
