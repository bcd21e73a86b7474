push logs '{"service": "web", "message": "a timeout"}'
