// Overlord hands out tasks and streams to middle managers.
package main

import (
	"github.com/ogham-db/ogham/internal/cli/serve"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func main() { serve.Main(discovery.Overlord, "8090") }
