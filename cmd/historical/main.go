// Historical caches published segments, and scans them for brokers.
package main

import (
	"github.com/ogham-db/ogham/internal/cli/serve"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func main() { serve.Main(discovery.Historical, "8083") }
