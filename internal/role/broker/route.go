package broker

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/scatter"
)

// spareServers is how many historicals are tried for a segment beyond those that keep it warm.
const spareServers = 2

// route gives the tasks of segments their servers. Among the warm ones of the fastest tier it evens out a query's
// rows, and does so alike for the same segments, so that what servers cache is used again.
func (s *snapshot) route(tasks []scatter.Task) {
	var servers []discovery.Server
	cell, rows := s.commit.CellOf(s.tenant), map[string]int64{}
	for i := range tasks {
		task := &tasks[i]
		if task.Segment == nil {
			continue
		}
		if servers, task.Warm = s.broker.config.Cluster.Inventory.Route(servers[:0], cell, task.Segment.ID, spareServers); len(servers) == 0 {
			continue
		}
		task.Servers = make([]string, len(servers))
		for at, server := range servers {
			task.Servers[at] = server.Address
		}
		equals := slices.IndexFunc(servers[:task.Warm], func(other discovery.Server) bool { return other.Priority < servers[0].Priority })
		if equals < 0 {
			equals = task.Warm
		}
		putLeastBusyFirst(task.Servers[:equals], rows, xxhash.Sum64String(string(task.Segment.ID)))
		rows[task.Servers[0]] += task.Rows
	}
}

func putLeastBusyFirst(servers []string, rows map[string]int64, seed uint64) {
	if len(servers) < 2 {
		return
	}
	start := int(seed % uint64(len(servers)))
	best := start
	for step := range servers {
		if at := (start + step) % len(servers); rows[servers[at]] < rows[servers[best]] {
			best = at
		}
	}
	servers[0], servers[best] = servers[best], servers[0]
}
