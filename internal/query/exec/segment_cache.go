package exec

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// A segment's groups are kept only where merging them is much cheaper than scanning it again.
const (
	leastCachedRows   = 16 * vector.BatchRows
	rowsPerCachedByte = 4
	cacheEntryBytes   = 512
)

// Caching says whether the groups of whole segments are taken from the cache, and put there.
type Caching struct {
	Use      bool `json:"use,omitempty"`
	Populate bool `json:"populate,omitempty"`
	// Scope tells apart plans that look alike but were made in other settings.
	Scope string `json:"scope,omitempty"`
	// Tenant tells apart tables of the same name.
	Tenant string `json:"tenant,omitempty"`
}

// shapeKey is an aggregate without the bounds on its time, so that it recurs as a window moves on.
type shapeKey struct {
	Fingerprint
	scope string
}

type shapeHistory struct{ seen, tooManyGroups atomic.Bool }

type segmentKey struct {
	shapeKey
	name, visible, hidden string
}

// segmentCache is a Remote whose shares are single segments, answered from the cache where they can be.
type segmentCache struct {
	*execution
	shape   shapeKey
	history *shapeHistory
	within  chrono.Interval // exactly the times that the shape leaves out
}

// aggregator returns the operator of an aggregate, which gives states instead of results if it is partial.
func (r *execution) aggregator(node *plan.Aggregate, partial bool) (operator, error) {
	if cache := r.cacheFor(node); cache != nil {
		m := r.aggregationOf(node)
		m.input, m.partial = r.newGather(&Fragment{Root: node, Profiled: r.query.Profile != nil}, cache), partial
		return merging{m}, nil
	}
	g, err := r.newAggregation(node)
	g.partial = partial
	return g, err
}

// cacheFor returns nil unless the aggregate has been seen before: keeping segments apart slows a first run.
func (r *execution) cacheFor(node *plan.Aggregate) *segmentCache {
	if caching := r.query.Caching; !caching.Use && !caching.Populate {
		return nil
	}
	nodes := steps(node)
	if nodes == nil || r.query.Remote != nil || slices.ContainsFunc(nodes, func(n plan.Node) bool { _, joins := n.(*plan.Join); return joins }) {
		return nil
	}
	scan := *nodes[len(nodes)-1].(*plan.Scan)
	if scan.TableRows < leastCachedRows {
		return nil
	}
	c := &segmentCache{execution: r}
	scan.Filter, c.within = withoutTimeBounds(&scan)
	nodes[len(nodes)-1] = &scan
	if c.shape = (shapeKey{fingerprintSteps(nodes), r.query.Caching.Scope}); c.shape.UsesLookups {
		return nil
	}
	c.history = memory.Keep(&r.engine.partials, c.shape, func() *shapeHistory { return new(shapeHistory) })
	if !c.history.seen.Swap(true) {
		r.engine.partials.Weigh(c.shape, cacheEntryBytes)
		return nil
	}
	if c.history.tooManyGroups.Load() {
		return nil
	}
	return c
}

// withoutTimeBounds splits a scan's filter into an interval and the rest.
func withoutTimeBounds(scan *plan.Scan) (rest *expr.Expr, within chrono.Interval) {
	at := slices.IndexFunc(scan.Fields, isTime)
	if at < 0 {
		return scan.Filter, chrono.Eternity
	}
	time := scan.Fields[at].Column
	var bounds, others []*expr.Expr
	for _, e := range expr.Conjuncts(scan.Filter) {
		if e.Op.IsComparison() && e.Op != expr.OpNotEqual && e.Args[0].Untyped() == time && e.Args[1].IsLiteral() {
			bounds = append(bounds, e)
		} else {
			others = append(others, e)
		}
	}
	return expr.And(others...), eval.TimeBounds(expr.And(bounds...), time)
}

// Scatter implements Remote. It keeps to the order of the parts.
func (c *segmentCache) Scatter(ctx context.Context, f *Fragment, g *Gather) error {
	parts, err := c.query.Storage.Parts(ctx, f.Scan().Table, f.Within())
	if err != nil {
		return err
	}
	from := 0
	scanUpTo := func(to int) error {
		if to == from {
			return nil
		}
		return g.Scan(ctx, Share{Parts: parts[from:to]})
	}
	for i, part := range parts {
		output := c.outputOf(ctx, f, part)
		if output == nil {
			continue
		}
		if err := scanUpTo(i); err != nil {
			return err
		}
		if err := g.Take(output); err != nil {
			return err
		}
		from = i + 1
	}
	return scanUpTo(len(parts))
}

// cachedGroups is encoded batches, since merging may take over the objects of decoded ones.
type cachedGroups struct{ atomic.Pointer[[][]byte] }

// outputOf returns nil for a part that the cache has no use for.
func (c *segmentCache) outputOf(ctx context.Context, f *Fragment, part Part) Stream {
	if part.Name == "" || part.Reader.Rows() < leastCachedRows || !c.within.Covers(part.Reader.Times()) {
		return nil
	}
	key, shelf := segmentKey{shapeKey: c.shape, name: part.Name}, &c.engine.partials
	if part.Visible != nil {
		key.visible = fmt.Sprint(part.Visible)
	}
	for _, rows := range part.Hidden {
		key.hidden += rows.Digest()
	}
	entry := memory.Keep(shelf, key, func() *cachedGroups { return new(cachedGroups) })
	kept := entry.Load()
	if kept == nil {
		shelf.Weigh(key, cacheEntryBytes)
	}
	switch caching := c.query.Caching; {
	case kept != nil && caching.Use:
		return replay(f, *kept)
	case kept != nil || !caching.Populate || c.history.tooManyGroups.Load():
		return nil
	}
	return func(push Push) ([]Step, error) {
		var batches [][]byte
		sizeBytes, mostBytes := 0, part.Reader.Rows()/rowsPerCachedByte
		did, err := c.engine.RunFragment(ctx, f, Share{Parts: []Part{part}}, func(a *vector.Arena, batch vector.Batch, position uint64) error {
			if sizeBytes <= mostBytes {
				data, err := batch.AppendBinary(a, nil)
				if err != nil {
					return err
				}
				batches, sizeBytes = append(batches, data), sizeBytes+cap(data)
			}
			return push(a, batch, position)
		})
		if sizeBytes > mostBytes {
			c.history.tooManyGroups.Store(true)
		} else if err == nil {
			entry.Store(&batches)
			shelf.Weigh(key, int64(cacheEntryBytes+sizeBytes))
		}
		return did, err
	}
}

func replay(f *Fragment, batches [][]byte) Stream {
	return func(push Push) ([]Step, error) {
		a, columns := vector.NewArena(), f.Output()
		defer a.Release()
		for _, data := range batches {
			a.Reset()
			batch, err := vector.DecodeBatch(a, data, columns)
			if err == nil {
				err = push(a, batch, 0)
			}
			if err != nil {
				return nil, err
			}
		}
		did := make([]Step, len(steps(f.Root)))
		did[len(did)-1].SegmentsCached = 1
		return did, nil
	}
}
