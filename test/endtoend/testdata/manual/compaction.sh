push clicks '{"page": "/home"}'
