// Middlemanager reads streams and files into segments, and serves rows until they are published.
package main

import (
	"github.com/ogham-db/ogham/internal/cli/serve"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func main() { serve.Main(discovery.MiddleManager, "8091") }
