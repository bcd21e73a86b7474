package pipeline

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// metric is an aggregator of metricsSpec. Each input row is first aggregated alone, which gives the form that is
// stored and that queries merge, so live rows need no rollup to be right. Rollup merges those values.
type metric struct {
	*formula
	stored types.Type
	// combine merges stored values. Its arguments are in terms of storedColumn.
	combine      *aggregate.Call
	storedColumn *expr.Column
	combining    json.RawMessage // as a native aggregator
	// numbers is the field whose values must be numbers, and their type. It is zero for other aggregators.
	numbers spec.Dimension
}

var numericAggregator = regexp.MustCompile(`^(long|float|double)(Sum|Min|Max|First|Last|Any)$`)

func (p *Pipeline) compileMetrics() error {
	taken := []string{types.TimeColumn}
	for _, dimension := range p.Schema.Dimensions {
		taken = append(taken, dimension.Name)
	}
	for i, text := range p.Schema.Metrics {
		m, err := p.newMetric(fmt.Sprintf("metricsSpec[%d]", i), text)
		if err != nil {
			return err
		}
		if slices.Contains(taken, m.name) {
			return errs.Invalid("metric [%s] has the same name as another column", m.name)
		}
		taken, p.metrics = append(taken, m.name), append(p.metrics, m)
		p.use(m.inputs)
		for _, name := range append([]string{m.name}, m.inputs...) {
			p.reserved[name] = true
		}
	}
	return nil
}

func (p *Pipeline) newMetric(place string, text json.RawMessage) (*metric, error) {
	read := func(scope native.Scope) (*native.Aggregator, error) {
		return native.ReadAggregator(p.env, place, text, func(name string) *expr.Expr {
			if value := scope(name); value != nil || name != types.TimeColumn {
				return value
			}
			return expr.Long(0) // while the spec is only being checked
		})
	}
	aggregator, err := read(func(string) *expr.Expr { return nil })
	if err != nil {
		return nil, err
	}
	m := &metric{stored: aggregator.Measure.Call.Type, combining: aggregator.Combining}
	m.storedColumn = expr.NewColumn(aggregator.Name, m.stored)
	combined, err := aggregator.Combine(p.env, m.storedColumn)
	if err != nil {
		return nil, err
	}
	m.combine = combined.Call
	m.formula, err = newFormula(aggregator.Name, func(scope native.Scope) (binding, error) {
		aggregator, err := read(scope)
		if err != nil {
			return binding{}, err
		}
		call := aggregator.Measure.Call
		return binding{append(slices.Clip(call.Args), expr.And(aggregator.Measure.Filter)), call}, nil
	})
	m.multiValues = true
	var written struct{ Type, FieldName string }
	if json.Unmarshal(text, &written) == nil && numericAggregator.MatchString(written.Type) {
		m.numbers = spec.Dimension{Name: written.FieldName, Type: types.Double}
		if written.Type[0] == 'l' {
			m.numbers.Type = types.Long
		}
	}
	return m, err
}

// aggregateEach gives each row a group of its own. The batch has the call's arguments, and then its filter.
func aggregateEach(a *vector.Arena, call *aggregate.Call, batch vector.Batch) (*vector.Vector, error) {
	passes := batch.Columns[len(call.Args)].Flatten(a)
	taken := a.Mask(batch.Len)
	for row, value := range passes.Longs {
		if value != 0 && !passes.IsNull(row) {
			taken.Set(row)
		}
	}
	if batch.Columns = batch.Columns[:len(call.Args)]; !call.KeepsNulls && len(call.Args) > 0 {
		taken.AndNot(batch.Columns[0].NullMask(a))
	}
	accumulator := call.New()
	accumulator.Grow(batch.Len)
	if selection := vector.Select(taken); selection.Count > 0 {
		groups := aggregate.Groups{Len: selection.Count, IDs: selection.Rows(a)}
		if err := accumulator.Update(a, groups, batch.Filter(a, &selection).Columns); err != nil {
			return nil, err
		}
	}
	values, err := accumulator.Finish(a, a.Sequence(0, batch.Len))
	if err != nil {
		return nil, err
	}
	values = a.Copy(values.Flatten(a))
	values.Type = call.Type
	return values, nil
}

func (s *shaper) storeMetrics() {
	for _, m := range s.metrics {
		input := func(name string) []segment.Leaf {
			var leaves []segment.Leaf
			for _, leaf := range s.whole(s.leavesOf(name)) {
				switch t := leaf.Values.Type; {
				case name == m.numbers.Name && t == types.String:
					leaves = appendValues(s.arena, leaves, name, leaf.Rows, s.toNumbers(m.numbers, leaf).Values)
				case name == m.numbers.Name && m.stored.IsNumeric() && (t == types.JSON || t.IsList()) && t.Element() != types.String:
					leaves = s.convertEach(leaves, m.numbers, leaf)
				default:
					leaves = append(leaves, leaf)
				}
			}
			return leaves
		}
		leaves := s.evaluate(m.formula, input, func(row int, err error) { s.misfit(row, fmt.Sprintf("metric [%s]: %v", m.name, err)) })
		if len(leaves) == 0 {
			leaves = append(leaves, emptyLeaf(s.arena, m.name, m.stored))
		}
		s.store(leaves)
	}
}
