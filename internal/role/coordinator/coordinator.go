// Package coordinator is the role that looks after published segments: it applies the retention rules, tells
// historicals what to keep warm, has small segments compacted, and deletes the files that nothing refers to.
//
// No answer depends on placement, since any historical can serve any segment. What to place and what to compact
// are pure functions of a snapshot, and the rest of the package only carries out what they decide.
package coordinator

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/lookup"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	restPerRound = 5 // times the round's length, so that a flood of changes cannot keep a core busy
	// reportTimeout is how long a new leader waits for every historical to say what it holds.
	reportTimeout = 10 * time.Second
	orderTimeout  = 5 * time.Second
	retryPeriod   = time.Second
	// rulePeriod is how often rules that depend on the time are looked at when nothing else changes.
	rulePeriod = time.Minute
)

// Config holds a coordinator's dependencies.
type Config struct {
	leader.Seat
	Store      *deepstore.Store
	Inventory  *inventory.View
	Compactors *peers.Set[work.Compactor]
	Alerts     *alert.Watcher
}

// Coordinator is the role.
type Coordinator struct {
	config Config
}

// New returns a coordinator that does nothing until it is run.
func New(config Config) *Coordinator { return &Coordinator{config: config} }

// Run coordinates whenever this server leads, until ctx ends.
func (c *Coordinator) Run(ctx context.Context) error {
	c.config.Run(ctx, func(ctx context.Context, epoch metadata.Epoch) error {
		var duties sync.WaitGroup
		duties.Go(func() { c.keepPlacing(ctx, epoch) })
		duties.Go(func() { c.keepCompacting(ctx) })
		duties.Go(func() { c.keepSweeping(ctx, epoch) })
		duties.Go(func() { lookup.Refresher{Catalog: c.config.Catalog, Log: c.config.Log}.Run(ctx, epoch) })
		duties.Go(func() { c.config.Alerts.Lead(ctx, epoch) })
		duties.Wait()
		return nil
	})
	return nil
}

func (c *Coordinator) keepPlacing(ctx context.Context, epoch metadata.Epoch) {
	c.awaitReports(ctx)
	var orders dispatcher
	for ctx.Err() == nil {
		snapshot, serversChanged, began := c.config.Catalog.Snapshot(), c.config.Inventory.Changed(), time.Now()
		s := &situation{settings: SettingsOf(snapshot)}
		var again <-chan time.Time
		if !s.settings.PauseCoordination {
			var timed bool
			if s.tables, timed = c.govern(ctx, epoch, snapshot); timed {
				again = time.After(rulePeriod)
			}
			s.servers = c.config.Inventory.All()
			orders.round(s)
			rest := restPerRound * time.Since(began)
			if c.send(ctx, s.servers, &orders); len(orders.outstanding) > 0 {
				again = time.After(retryPeriod)
			}
			wait.For(ctx, rest)
		}
		select {
		case <-snapshot.Replaced():
		case <-serversChanged:
		case <-again:
		case <-ctx.Done():
		}
	}
}

func (c *Coordinator) awaitReports(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	for ctx.Err() == nil {
		changed, all := c.config.Inventory.Changed(), true
		if c.config.Inventory.Each(func(server *inventory.Inventory) { all = all && server.Reported() }); all {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// govern disables what the rules drop, and returns every table with its policy. Timed says that there are rules
// which could apply otherwise later, with no other change.
func (c *Coordinator) govern(ctx context.Context, epoch metadata.Epoch, snapshot *metadata.Snapshot) (tables []governedTable, timed bool) {
	nowMillis := c.config.Catalog.Now().UnixMilli()
	expired := func(snapshot *metadata.Snapshot, table *metadata.Table) (segments []*metadata.Segment) {
		policy := PolicyOf(snapshot, table, nowMillis)
		for _, s := range table.Segments {
			if policy.For(s).Drop {
				segments = append(segments, s)
			}
		}
		return segments
	}
	for _, table := range slices.SortedFunc(snapshot.AllTables(), func(a, b *metadata.Table) int { return cmp.Compare(a.ID, b.ID) }) {
		policy := PolicyOf(snapshot, table, nowMillis)
		drops := slices.ContainsFunc(policy, func(v Verdict) bool { return v.Drop })
		tables, timed = append(tables, governedTable{table.Segments, policy, snapshot.CellOf(table.Tenant)}), timed || drops || len(policy) > 2
		if !drops || len(expired(snapshot, table)) == 0 {
			continue
		}
		if count, err := c.config.Catalog.Retain(ctx, epoch, table.ID, expired); err == nil {
			c.config.Log.Info("dropped segments by rule", "table", table.Name, "segments", count)
		} else if ctx.Err() == nil {
			c.config.Log.Warn("cannot drop segments by rule", "table", table.Name, "error", err)
		}
	}
	return tables, timed
}

func (c *Coordinator) send(ctx context.Context, servers []inventory.Inventory, orders *dispatcher) {
	timely, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	var sending sync.WaitGroup
	for _, server := range servers {
		if order, found := orders.outstanding[server.ID]; found {
			sending.Go(func() {
				if err := server.Client.Assign(timely, order); err != nil && ctx.Err() == nil {
					c.config.Log.Warn("cannot assign segments", "server", server.Address, "error", err)
				}
			})
		}
	}
	sending.Wait()
}
