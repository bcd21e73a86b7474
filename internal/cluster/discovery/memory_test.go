package discovery_test

import (
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/discovery/discoverytest"
)

func TestMemory(t *testing.T) {
	discoverytest.Run(t, func(*testing.T) (one, other discovery.Discovery) {
		memory := discovery.NewMemory()
		return memory, memory
	})
}
