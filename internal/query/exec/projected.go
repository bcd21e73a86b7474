package exec

import (
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/projection"
	"github.com/ogham-db/ogham/segment"
)

// scanUnder returns the scan whose rows an operator only filters and projects, or nil.
func scanUnder(op operator) *scan {
	switch op := op.(type) {
	case *scan:
		return op
	case *observed:
		return scanUnder(op.input)
	case *project:
		return scanUnder(op.input)
	case *filter:
		return scanUnder(op.input)
	}
	return nil
}

// findParts asks for the scan's parts, unless that has been done.
func (s *scan) findParts() (err error) {
	if !s.hasParts {
		s.parts, err = s.query.Storage.Parts(s.ctx, s.node.Table, eval.TimeBounds(s.node.Filter, s.columns[s.time]))
		s.hasParts = true
	}
	return err
}

var errNoProjection = errs.Invalid("forceProjections is set, but some of the rows have no projection that can answer the query")

// projectedParts gives the exported groups of some projections that have one definition.
type projectedParts struct {
	*execution
	match *projection.Match
	parts []Part
}

func (p *projectedParts) run(open func() sink) error {
	own := p.engine.begin(p.ctx, Query{Plan: p.match.Plan, Storage: fixedParts(p.parts)})
	own.workers = p.workers
	p.onEnd(own.cleanUp)
	g, err := own.newAggregation(p.match.Plan)
	if err != nil {
		return err
	}
	g.partial = true
	return g.run(open)
}

// throughProjections takes from the aggregation's scan the parts whose projections give the same groups.
// Unless there are none, it returns the operator to run in the aggregation's place.
func (g *aggregation) throughProjections() (operator, error) {
	s := scanUnder(g.input)
	if s == nil || s.hasParts || s.node.Projections.None {
		return nil, nil
	}
	if err := s.findParts(); err != nil {
		return nil, err
	}
	var used []*projectedParts
	var rest []Part
	kinds := map[string]*projectedParts{}
	for _, part := range s.parts {
		kind, rows := g.smallestProjection(part, kinds)
		if kind == nil {
			rest = append(rest, part)
			continue
		}
		if kind.parts = append(kind.parts, Part{Reader: rows, Visible: part.Visible}); len(kind.parts) == 1 {
			used = append(used, kind)
		}
	}
	if used == nil {
		return nil, nil
	}
	base, merged := *g, g.aggregationOf(g.node)
	s.parts, base.partial, merged.partial = rest, true, g.partial
	inputs := &union{inputs: []operator{&base}}
	for _, kind := range used {
		inputs.inputs = append(inputs.inputs, kind)
		g.record(s.node, Step{SegmentsRead: len(kind.parts), Notes: []string{fmt.Sprintf("projection=%s(segments=%d)", kind.match.Name, len(kind.parts))}})
	}
	merged.input = inputs
	return merging{merged}, nil
}

// smallestProjection returns nil if a part must be scanned, as it can be even if its projections are damaged.
func (g *aggregation) smallestProjection(part Part, kinds map[string]*projectedParts) (*projectedParts, segment.Reader) {
	projected, has := part.Reader.(segment.Projected)
	if !has || len(part.Hidden) > 0 {
		return nil, nil
	}
	candidates, _ := projected.Projections()
	for _, p := range slices.SortedStableFunc(slices.Values(candidates), func(a, b segment.Projection) int { return a.Rows.Rows() - b.Rows.Rows() }) {
		key := fmt.Sprint(string(p.Definition), p.Inputs)
		if kinds[key] == nil {
			kinds[key] = &projectedParts{execution: g.execution, match: projection.Find(g.node, p)}
		}
		if kind := kinds[key]; kind.match != nil && kind.match.Aligned(p.Rows, part.Reader.Times(), part.Visible) {
			return kind, p.Rows
		}
	}
	return nil, nil
}
