// Package broker is the role that answers queries.
//
// Each query sees one snapshot: a commit of the catalog, and the live rows that follow exactly that commit.
// It is registered from its start until it is closed, so that it can be listed, cancelled and timed out.
package broker

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/scatter"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/standing"
	"github.com/ogham-db/ogham/metadata"
)

const defaultTimeout = 5 * time.Minute

// Config holds a broker's settings and dependencies.
type Config struct {
	// Timeout applies to queries that set none. Zero means five minutes.
	Timeout time.Duration

	Catalog        *metadata.Catalog
	Historicals    *peers.Set[serving.Historical]
	MiddleManagers *peers.Set[serving.LiveHolder]
	Scatter        *scatter.Client
	Store          *deepstore.Store
	Engine         *exec.Engine
	Cluster        systables.Cluster
	Quotas         *quota.Service
	Commands       *command.Set
	Standing       *standing.Hub
	Shown          *serving.Shown    // shared with Standing
	Monitor        *monitor.Recorder // optional
}

// Broker is safe for concurrent use.
type Broker struct {
	config Config

	results, filters memory.Shelf
	prefetching      atomic.Bool // whether filters are being fetched for later queries

	mu      sync.Mutex
	queries map[*Query]struct{} // running or waiting
}

// Caller is who a query runs for.
type Caller = access.Principal

// New returns a broker, which takes queries at once.
func New(config Config) *Broker {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	return &Broker{config: config, queries: map[*Query]struct{}{}}
}

// Tables returns the names of the users' tables that have rows and that the caller may query, in order.
func (b *Broker) Tables(ctx context.Context, caller Caller) (names []string, err error) {
	err = b.withSnapshot(ctx, caller, func(s *snapshot) error {
		tables, err := s.allTables()
		names = []string{}
		for _, table := range tables {
			if !metadata.IsMonitoring(table.Name) {
				names = append(names, table.Name)
			}
		}
		return err
	})
	return names, err
}

// Columns returns a table's columns as Druid divides them. An unknown table has none.
func (b *Broker) Columns(ctx context.Context, caller Caller, name string) (dimensions, metrics []string, err error) {
	if _, err := caller.RowFilter(name); err != nil {
		return nil, nil, err
	}
	err = b.withSnapshot(ctx, caller, func(s *snapshot) error {
		table, err := s.stored(name)
		if err == nil {
			dimensions, metrics = systables.Divide(table.Schema, slices.Concat(table.segments, s.describeLive(table))...)
		}
		return err
	})
	return dimensions, metrics, err
}
