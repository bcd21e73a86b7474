package autoscale

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/metrics"
	"github.com/ogham-db/ogham/metadata"
)

const readTimeout = 5 * time.Second

var wantedReplicas = metrics.Sample("wanted_replicas", "The servers that a role of a cell should have. The leading overlord reports it.", "cell", "role", "tier")

// Advisor measures every cell's servers while this process's overlord leads, and says how many there should be.
type Advisor struct {
	Catalog *metadata.Catalog
	Servers map[discovery.Role]*peers.Set[Gauge] // of discovery.CellRoles
	Leads   func() bool

	readings map[discovery.Server]Reading
	decided  atomic.Pointer[map[Pool]Replicas]
}

// Pool is servers that are scaled together. Only historicals have a tier.
type Pool struct {
	Cell metadata.Cell
	Role discovery.Role
	Tier string
}

// Advice is the state of one pool.
type Advice struct {
	Pool
	Replicas
	Running int
}

// Run measures until ctx ends.
func (a *Advisor) Run(ctx context.Context) error {
	wantedReplicas.From(ctx, func(report metrics.Report) {
		if a.Leads() {
			for _, advice := range a.Advice() {
				report(float64(advice.Wanted), advice.Cell.String(), string(advice.Role), advice.Tier)
			}
		}
	})
	ticker := time.NewTicker(Period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		if a.Leads() {
			a.measure(ctx)
		} else {
			a.readings = nil
			a.decided.Store(nil)
		}
	}
}

// Advice returns every pool, by cell, role and tier.
func (a *Advisor) Advice() (all []Advice) {
	for pool, servers := range a.pools() {
		advice := Advice{pool, a.decision(pool), len(servers)}
		advice.Wanted = cmp.Or(advice.Wanted, len(servers), 1)
		all = append(all, advice)
	}
	slices.SortFunc(all, func(a, b Advice) int {
		return cmp.Or(cmp.Compare(a.Cell, b.Cell), cmp.Compare(a.Role, b.Role), cmp.Compare(a.Tier, b.Tier))
	})
	return all
}

func (a *Advisor) decision(pool Pool) Replicas {
	if decided := a.decided.Load(); decided != nil {
		return (*decided)[pool]
	}
	return Replicas{}
}

// pools returns the running servers, and an empty pool for each role that a cell with tenants lacks.
func (a *Advisor) pools() map[Pool][]peers.Peer[Gauge] {
	poolOf := func(server discovery.Server) Pool {
		if server.Role == discovery.Historical {
			return Pool{server.Cell, server.Role, server.TierName()}
		}
		return Pool{Cell: server.Cell, Role: server.Role}
	}
	pools, snapshot := map[Pool][]peers.Peer[Gauge]{}, a.Catalog.Snapshot()
	tenants := snapshot.Tenants()
	for role, set := range a.Servers {
		servers, _ := set.All() // it fails only if there is none
		staffed := map[metadata.Cell]bool{}
		for _, server := range servers {
			pool := poolOf(server.Server)
			pools[pool], staffed[server.Cell] = append(pools[pool], server), true
		}
		for _, tenant := range tenants {
			if cell := snapshot.CellOf(tenant.Name); !staffed[cell] {
				pools[poolOf(discovery.Server{Cell: cell, Role: role})] = nil
			}
		}
	}
	return pools
}

func (a *Advisor) measure(ctx context.Context) {
	pools, groups, tasks := a.pools(), map[string]int{}, a.startableTasks(ctx)
	for _, assignment := range a.Catalog.Snapshot().Assignments() {
		for _, id := range slices.Concat(assignment.Groups...) {
			groups[id]++
		}
	}
	readings, decided := readAll(ctx, slices.Concat(slices.Collect(maps.Values(pools))...)), map[Pool]Replicas{}
	for pool, servers := range pools {
		loads, slots := make([]Load, len(servers)), 0
		for i, server := range servers {
			loads[i], slots = loadBetween(a.readings[server.Server], readings[server.Server], groups[server.ID]), max(slots, server.Capacity)
		}
		filled := 0.0
		if slots > 0 { // they are middle managers
			filled = float64(tasks[pool.Cell]) / float64(slots)
		}
		decided[pool] = a.decision(pool).Next(NeedOf(loads, filled), len(servers))
	}
	a.readings = readings
	a.decided.Store(&decided)
}

func readAll(ctx context.Context, servers []peers.Peer[Gauge]) map[discovery.Server]Reading {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
	)
	readings := map[discovery.Server]Reading{}
	for _, server := range servers {
		asking.Go(func() {
			if reading, err := server.Client(ctx); err == nil {
				mu.Lock()
				defer mu.Unlock()
				readings[server.Server] = reading
			}
		})
	}
	asking.Wait()
	return readings
}

// startableTasks counts for each cell the tasks that would run if it had the slots. A table's run one at a time.
func (a *Advisor) startableTasks(ctx context.Context) map[metadata.Cell]int {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	counts, taken, snapshot := map[metadata.Cell]int{}, map[[2]string]bool{}, a.Catalog.Snapshot()
	for _, state := range []metadata.TaskState{metadata.TaskRunning, metadata.TaskPending} {
		tasks, _ := a.Catalog.Tasks(ctx, metadata.TaskFilter{State: state}) // while the catalog is away, none can start
		for _, task := range tasks {
			if table := [2]string{string(task.Tenant), task.Table}; !taken[table] {
				taken[table] = task.Table != work.NoTable
				counts[snapshot.CellOf(task.Tenant)]++
			}
		}
	}
	return counts
}
