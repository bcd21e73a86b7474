package broker

import (
	"encoding/json"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxResultBytes   = 2 << 20
	resultEntryBytes = 1 << 10
	// maxPlanRows is how many rows a cached plan may hold, since all go into its fingerprint.
	maxPlanRows = 1024
)

// resultKey is a plan. The clock is in it wherever it matters, as a constant.
type resultKey struct {
	exec.Fingerprint
	tenant metadata.Tenant
	scope  string
}

// result is the answer to a plan, for one version of all that it read.
type result struct {
	version string
	batches [][]byte
}

// tableVersion identifies a table's rows.
type tableVersion struct {
	ID      metadata.TableID
	Changed metadata.Sequence
	Cuts    []serving.Cut
}

// cached answers from the cache if nothing that the plan reads has changed, and otherwise calls run.
func (r *runner) cached(node plan.Node, emit Emit, run func(Emit) error) error {
	if r.concurrent || readsExternal(node) {
		return run(emit)
	}
	use, populate := r.options.useResultCache, r.options.populateResultCache
	if !use && !populate || !isCacheable(node) {
		return run(emit)
	}
	key := resultKey{exec.FingerprintOf(node), r.tenant, r.scope()}
	version := r.versionOf(node, key.UsesLookups)
	if version == "" {
		return run(emit)
	}
	shelf := &r.broker.results
	entry := memory.Keep(shelf, key, func() *atomic.Pointer[result] { return new(atomic.Pointer[result]) })
	switch kept := entry.Load(); {
	case kept == nil:
		shelf.Weigh(key, resultEntryBytes)
	case use && kept.version == version:
		return kept.replay(node, emit)
	}
	if !populate {
		return run(emit)
	}
	fresh, sizeBytes := &result{version: version}, 0
	err := run(func(a *vector.Arena, batch vector.Batch) error {
		if sizeBytes <= maxResultBytes {
			data, err := batch.AppendBinary(a, nil)
			if err != nil {
				return err
			}
			fresh.batches, sizeBytes = append(fresh.batches, data), sizeBytes+cap(data)
		}
		return emit(a, batch)
	})
	if err == nil && sizeBytes <= maxResultBytes {
		entry.Store(fresh)
		shelf.Weigh(key, int64(resultEntryBytes+len(version)+sizeBytes))
	}
	return err
}

// isCacheable reports whether a plan reads nothing but stored tables and a few rows of its own.
func isCacheable(root plan.Node) bool {
	rows, known := 0, true
	plan.Walk(root, func(node plan.Node) bool {
		switch node := node.(type) {
		case *plan.Values:
			rows += node.Rows.Len
		case *plan.Scan:
		default:
			known = known && len(plan.Inputs(node)) > 0
		}
		return known
	})
	return known && rows <= maxPlanRows
}

// versionOf returns text that changes whenever the rows that a plan reads do, or "" if there is none.
func (r *runner) versionOf(root plan.Node, withLookups bool) string {
	var versions []tableVersion
	for _, table := range r.scanned(root) {
		known := r.commit.Table(r.tenant, table.Name)
		if known == nil {
			return ""
		}
		version := tableVersion{ID: known.ID, Changed: known.Changed}
		for _, live := range table.live {
			cut := *live.item.Cut
			if cut.Sequence = 0; cut.To == nil {
				return ""
			}
			version.Cuts = append(version.Cuts, cut)
		}
		versions = append(versions, version)
	}
	text, err := json.Marshal(versions)
	if err != nil || versions == nil {
		return ""
	}
	if withLookups {
		return string(text) + r.lookups().Digest()
	}
	return string(text)
}

func (r *result) replay(node plan.Node, emit Emit) error {
	var columns []types.Type
	for _, column := range node.Columns() {
		columns = append(columns, column.Type)
	}
	a := vector.NewArena()
	defer a.Release()
	for _, data := range r.batches {
		a.Reset()
		batch, err := vector.DecodeBatch(a, data, columns)
		if err == nil {
			err = emit(a, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
