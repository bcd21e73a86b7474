// Coordinator decides which historicals keep which segments.
package main

import (
	"github.com/ogham-db/ogham/internal/cli/serve"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func main() { serve.Main(discovery.Coordinator, "8081") }
