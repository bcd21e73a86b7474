push edits '{"page": "Oak", "added": 3}'
