package autoscale

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
)

// tolerableLag is how far behind a server may fall before that calls for another.
const tolerableLag = 30 * time.Second

// Reading is what a server says of one of its roles.
type Reading struct {
	AtMillis int64 `json:"atMillis"`
	// BusySeconds is the process's processor time so far, for each of its processors.
	BusySeconds float64       `json:"busySeconds"`
	Queries     float64       `json:"queries"` // running and waiting, over those that may run at once
	Cache       float64       `json:"cache"`   // the share that assigned segments fill
	Lag         time.Duration `json:"lag"`
}

// Gauge takes a server's reading.
type Gauge func(context.Context) (Reading, error)

// ReadCall is the gauge of another process, for the role that it names.
const ReadCall = rpc.Unary[discovery.Role, Reading]("server.reading")

// Prometheus's collector knows how each system tells a process's processor time.
var process = sync.OnceValue(func() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
})

// ReadProcess returns the part of a reading that all roles share.
func ReadProcess() (Reading, error) {
	families, err := process().Gather()
	reading := Reading{AtMillis: time.Now().UnixMilli()}
	for _, family := range families {
		if family.GetName() == "process_cpu_seconds_total" {
			reading.BusySeconds = family.GetMetric()[0].GetCounter().GetValue() / float64(runtime.GOMAXPROCS(0))
		}
	}
	return reading, err
}

// loadBetween takes two readings of a server, which are zero where there is none, and how many groups of partitions it reads.
func loadBetween(before, after Reading, groups int) Load {
	if before.AtMillis == 0 || after.AtMillis <= before.AtMillis {
		return Load{Unknown: true}
	}
	return Load{
		Processor: (after.BusySeconds - before.BusySeconds) * 1000 / float64(after.AtMillis-before.AtMillis), Queries: after.Queries, Cache: after.Cache,
		Behind: groups > 1 && after.Lag > max(before.Lag, tolerableLag),
	}
}
