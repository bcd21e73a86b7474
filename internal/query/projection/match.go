package projection

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Match is how a kind of projection stands in for rows, in the segments for which Aligned holds.
type Match struct {
	Name string
	// Plan scans the projection. Its keys and the states of its measures are those of the query's aggregate.
	Plan *plan.Aggregate

	time *expr.Column
	// steady lists functions of the time that never turn back. Each must have one value within each group.
	steady []*expr.Expr
}

// matcher puts a query in terms of a projection's columns.
type matcher struct {
	Match
	bound
	base, stored *plan.Scan
	failed       bool
}

// Find returns nil unless a projection can answer an aggregate.
func Find(node *plan.Aggregate, p segment.Projection) *Match {
	var d Definition
	node, base := overScan(node)
	if base == nil || json.Unmarshal(p.Definition, &d) != nil || base.Projections.Only != "" && base.Projections.Only != d.Name {
		return nil
	}
	m := &matcher{Match: Match{Name: d.Name}, base: base, stored: &plan.Scan{Table: base.Table + "/" + d.Name}}
	if m.time = m.queried(types.TimeColumn); m.time == nil {
		m.time = expr.NewColumn(types.TimeColumn, types.Timestamp)
	}
	m.stored.Fields = []plan.Field{{Column: m.time, Path: []string{types.TimeColumn}}}
	columns := map[string]*expr.Column{types.TimeColumn: m.time}
	for _, input := range p.Inputs {
		// A column that the query reads as another type is another column.
		if column := m.queried(input.Name); column != nil && column.Type == input.Type {
			columns[input.Name] = column
		} else if input.Type != types.Null {
			columns[input.Name] = expr.NewColumn(input.Name, input.Type)
		}
	}
	var err error
	if m.bound, err = d.bind(func(name string) *expr.Expr { return columns[name] }); err != nil {
		return nil
	}
	m.Plan, m.stored.Filter = &plan.Aggregate{Input: m.stored}, m.remainingFilter()
	for _, key := range node.Keys {
		m.Plan.Keys = append(m.Plan.Keys, plan.Assignment{Column: key.Column, Value: m.translate(key.Value)})
	}
	for _, measure := range node.Measures {
		m.Plan.Measures = append(m.Plan.Measures, m.measure(measure))
	}
	if m.failed {
		return nil
	}
	return &m.Match
}

// overScan folds what lies between an aggregate and its scan into the two. The scan is nil if that cannot be done.
func overScan(node *plan.Aggregate) (*plan.Aggregate, *plan.Scan) {
	var condition *expr.Expr
	for input := node.Input; ; input = plan.Inputs(input)[0] {
		switch n := input.(type) {
		case *plan.Scan:
			scan := *n
			scan.Filter = expr.And(n.Filter, condition)
			return node, &scan
		case *plan.Filter:
			condition = expr.And(n.Condition, condition)
		case *plan.Project:
			values := map[*expr.Column]*expr.Expr{}
			for _, a := range n.Output {
				values[a.Column] = a.Value
			}
			substitute := func(e *expr.Expr) *expr.Expr { return expr.Substitute(e, values) }
			node, condition = plan.MapExprs(node, substitute).(*plan.Aggregate), substitute(expr.And(condition))
		default:
			return nil, nil
		}
	}
}

func (m *matcher) queried(name string) *expr.Column {
	for _, field := range m.base.Fields {
		if len(field.Path) == 1 && field.Path[0] == name {
			return field.Column
		}
	}
	return nil
}

// column returns one of the projection's columns.
func (m *matcher) column(name string, t types.Type) *expr.Column {
	for _, field := range m.stored.Fields {
		if field.Path[0] == name {
			return field.Column
		}
	}
	column := expr.NewColumn(name, t)
	m.stored.Fields = append(m.stored.Fields, plan.Field{Column: column, Path: []string{name}})
	return column
}

// remainingFilter requires the query to have each condition of the projection's, and translates its others.
func (m *matcher) remainingFilter() *expr.Expr {
	rest := slices.Clone(expr.Conjuncts(m.base.Filter))
	for _, required := range expr.Conjuncts(m.filter) {
		at := slices.IndexFunc(rest, func(e *expr.Expr) bool { return same(e, required) })
		if at >= 0 {
			rest = slices.Delete(rest, at, at+1)
		} else if !required.Is(true) {
			m.failed = true
		}
	}
	if filter := m.translate(expr.And(rest...)); !filter.Is(true) {
		return filter
	}
	return nil
}

// translate returns an expression that has, for a group, the value that e has for each of its rows.
func (m *matcher) translate(e *expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return expr.Rewrite(e, func(part *expr.Expr) *expr.Expr {
		if part.IsLiteral() {
			return part
		}
		for i, key := range m.keys {
			if same(key, part) {
				return expr.Retype(m.column(keyColumn(i), key.Type), part.Type)
			}
		}
		if m.isSteady(part) {
			m.steady = append(m.steady, part)
			return part
		}
		m.failed = m.failed || slices.Contains(m.base.Columns(), part)
		return nil
	})
}

func (m *matcher) isSteady(e *expr.Expr) bool {
	if e == m.time {
		return true
	}
	orders := e.Op.IsComparison() && e.Op != expr.OpEqual && e.Op != expr.OpNotEqual
	return e.Type.Layout() == types.Longs && (orders || e.Op == expr.OpRetype || e.Op == expr.OpCall && e.Kernel.Monotonic) &&
		len(e.Args) > 0 && !slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !arg.IsLiteral() }) && m.isSteady(e.Args[0])
}

func (m *matcher) measure(wanted plan.Measure) plan.Measure {
	call := wanted.Call
	for i, stored := range m.measures {
		sameRows := expr.Equal(stored.Filter, wanted.Filter)
		if !sameRows && stored.Filter != nil || !sameCall(aggregate.Unfinished(call), stored.Call) {
			continue
		}
		if merger := continued(call, m.column(valueColumn(i), stored.Call.Type)); merger != nil {
			if sameRows {
				wanted.Filter = nil
			}
			return plan.Measure{Column: wanted.Column, Call: merger, Filter: m.translate(wanted.Filter)}
		}
	}
	// What is left must follow from the keys.
	wanted.Filter = m.translate(wanted.Filter)
	switch call.Name {
	case "COUNT":
		for _, arg := range call.Args {
			wanted.Filter = expr.And(wanted.Filter, expr.Not(expr.IsNull(m.translate(arg))))
		}
		wanted.Call = continued(call, m.column(rowsColumn, types.Long))
	case "MIN", "MAX":
		wanted.Call = call.WithArgs([]*expr.Expr{m.translate(call.Args[0])})
	default:
		m.failed = true
	}
	return wanted
}

func sameCall(a, b *aggregate.Call) bool {
	return a.Name == b.Name && a.Type == b.Type && slices.EqualFunc(a.Args, b.Args, same)
}

// same reports whether two expressions have the same values, though SQL and native queries name functions differently.
func same(a, b *expr.Expr) bool {
	a, b = a.Untyped(), b.Untyped()
	if a.Op != b.Op || a.Type != b.Type || a.Op != expr.OpCall && !a.Op.IsComparison() {
		return expr.Equal(a, b)
	}
	return (a.Kernel == b.Kernel || a.Name == b.Name) && slices.EqualFunc(a.Args, b.Args, func(x, y *expr.Expr) bool { return x.Type == y.Type && same(x, y) })
}

// continued returns a call with the same state that goes on from stored results, or nil if there is none.
func continued(call *aggregate.Call, stored *expr.Column) *aggregate.Call {
	switch {
	case call.Name == "COUNT":
		adding := call.WithArgs([]*expr.Expr{stored})
		adding.New = func() aggregate.Accumulator { return addingCounts{call.New()} }
		return adding
	case strings.Contains(call.Name, " THEN ") || strings.Contains(call.Name, "byRow true"):
		return nil
	case strings.HasPrefix(call.Name, "EARLIEST") || strings.HasPrefix(call.Name, "LATEST"):
		value, time := aggregate.Unpaired(stored, nil)
		return call.WithArgs([]*expr.Expr{value, expr.Retype(time, call.Args[1].Type)})
	case call.Name == "SUM" || call.Name == "MIN" || call.Name == "MAX" || len(call.Args) == 1 && slices.Equal(call.State, []types.Type{stored.Type}) && stored.Type.Kind() == types.KindSketch:
		return call.WithArgs([]*expr.Expr{stored})
	}
	return nil
}

// addingCounts takes each value as a count of rows, which is also a count's state.
type addingCounts struct{ aggregate.Accumulator }

func (c addingCounts) Update(a *vector.Arena, groups aggregate.Groups, args []*vector.Vector) error {
	return c.Merge(a, groups.Each(a), []*vector.Vector{args[0].Flatten(a)})
}
