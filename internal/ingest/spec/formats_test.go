package spec_test

import _ "github.com/ogham-db/ogham/internal/ingest/format" // declares the formats that the tests' specs name
