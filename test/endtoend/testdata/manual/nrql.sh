push tx '{"app": "blog", "ms": 300}'
