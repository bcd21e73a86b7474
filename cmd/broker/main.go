// Broker answers queries, and serves the whole API of a cluster.
package main

import (
	"github.com/ogham-db/ogham/internal/cli/serve"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func main() { serve.Main(discovery.Broker, "8082") }
