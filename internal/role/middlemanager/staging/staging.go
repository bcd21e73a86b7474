// Package staging is what all of a middle manager's jobs are made of: pipelines with the server's resources, the
// files and rejects that wait in deep storage for a commit, and published segments opened for reading.
//
// A staged file has a path that was never used before, and no query sees it until a commit names it. So a job that
// fails has nothing to undo, and the coordinator sweeps what it leaves.
package staging

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/metadata"
)

// FewestCrowdedBytes is the size below which rows are not sealed for want of memory.
const FewestCrowdedBytes = 1 << 20

// Site is the server on which jobs run. Its fields must not change once it is in use.
type Site struct {
	Catalog     *metadata.Catalog
	Store       *deepstore.Store
	Deletions   *deletion.Files
	Historicals *peers.Set[serving.Historical]
	Prefetch    func(context.Context, []metadata.File) error // optional; has historicals cache files
	Rules       *rule.Book
	Budget      *memory.Budget
	SpillDir    string
	Quotas      *quota.Service    // optional
	Monitor     *monitor.Recorder // optional
	Log         *slog.Logger

	rejectsOnce sync.Once
	rejectRows  *pipeline.Pipeline
}

// Compile makes a pipeline with the server's resources and the tenant's present lookups.
func (s *Site) Compile(config pipeline.Config, lookups []*metadata.Lookup) (*pipeline.Pipeline, error) {
	config.Budget, config.ScratchDir, config.Lookups = cmp.Or(config.Budget, s.Budget), s.SpillDir, metadata.EntriesByName(lookups)
	return pipeline.New(config)
}

// DefinitionOf returns that of a table, which need not exist.
func DefinitionOf(snapshot *metadata.Snapshot, tenant metadata.Tenant, name string) *spec.Definition {
	if table := snapshot.Table(tenant, name); table != nil {
		return table.Definition
	}
	return nil
}

// Events returns the count for which a tenant is charged.
func Events(c pipeline.Counters) int64 { return c.Stored() + c.ThrownAway + c.Unparseable }
