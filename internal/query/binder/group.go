package binder

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

const (
	groupByClause    = "GROUP BY"
	groupingFunction = "GROUPING"
	maxGroupingArgs  = 63
	// maxGroupColumns bounds keys and aggregates together, since each new one is compared with all before it.
	maxGroupColumns = 5000
)

// grouping is the Aggregate of one block. It gains measures as the block's expressions are bound.
type grouping struct {
	rows      *scope // of the rows that are grouped
	keys      []plan.Assignment
	measures  []plan.Measure
	sets      [][]int
	setColumn *expr.Column

	// written finds a key by the syntax that it was bound from. Binding a subquery twice gives different
	// columns, so keys that hold one are also found by their text.
	written  map[sql.Expr]int
	byText   map[string]int
	computed bool       // whether any key is more than a column
	only     *expr.Expr // a condition on the rows of new measures, for PIVOT
}

func isAggregate(e sql.Expr) bool {
	call, ok := e.(*sql.Call)
	return ok && call.Over == nil && (call.Name == groupingFunction || aggregate.Find(call.Name) != nil)
}

func isSubquery(e sql.Expr) bool {
	_, ok := e.(*sql.Subquery)
	return ok
}

func isWindowCall(e sql.Expr) bool {
	call, ok := e.(*sql.Call)
	return ok && call.Over != nil
}

func contains(e sql.Expr, test func(sql.Expr) bool) (found bool) {
	sql.Walk(e, func(part sql.Expr) bool {
		found = found || test(part)
		return !found
	})
	return found
}

func isGrouped(block *sql.Select, orderBy []sql.Order) bool {
	return block.GroupBy != nil || block.Having != nil || contains(block.Qualify, isAggregate) ||
		slices.ContainsFunc(block.Items, func(it sql.Item) bool { return contains(it.Expr, isAggregate) }) ||
		slices.ContainsFunc(orderBy, func(key sql.Order) bool { return contains(key.Expr, isAggregate) }) ||
		slices.ContainsFunc(block.Windows, func(w sql.NamedWindow) bool { return contains(&sql.Call{Over: w.Window}, isAggregate) })
}

// groupBy binds a clause, which may be nil, and returns the scope of the groups.
func (s *scope) groupBy(clause *sql.GroupBy) *scope {
	g := &grouping{rows: s, written: map[sql.Expr]int{}, byText: map[string]int{}}
	groups := s.newScope(s.fields, s.enclosure, "")
	groups.groups, groups.items = g, s.items
	if clause != nil {
		s.clause, s.aliases = groupByClause, aliasesLast
		positions := make([]int, len(clause.Keys))
		for i, key := range clause.Keys {
			positions[i] = g.addKey(key)
		}
		if clause.All {
			g.addPlainItems(clause.At)
		}
		for _, written := range clause.Sets {
			set := make([]int, len(written))
			for i, key := range written {
				set[i] = positions[key]
			}
			slices.Sort(set)
			g.sets = append(g.sets, slices.Compact(set))
		}
		if g.sets != nil {
			g.setColumn = expr.NewColumn("set", types.Long)
		}
	}
	s.clause, s.aliases = "another aggregate", noAliases
	return groups
}

// addPlainItems groups by each item that depends on the row and holds no aggregate or window function.
func (g *grouping) addPlainItems(at sql.At) {
	for i, it := range g.rows.items {
		if !contains(it.written, isAggregate) && !contains(it.written, isWindowCall) && !g.rows.valueOf(it).IsLiteral() {
			g.addKey(&sql.Literal{At: at, Kind: sql.Integer, Int: int64(i + 1)})
		}
	}
}

// addKey returns a key's position. A bare name means an alias before it means a column.
func (g *grouping) addKey(written sql.Expr) int {
	s := g.rows
	it := s.itemAt(written)
	if name, ok := written.(*sql.Column); ok {
		if it = s.aliased(name); it != nil && (contains(it.written, isAggregate) || contains(it.written, isWindowCall)) && s.find(name) != nil {
			it = nil
		}
	}
	var value *expr.Expr
	if it != nil {
		value, written = s.valueOf(it), it.written
	} else {
		value = s.expr(written)
	}
	position := g.keyOf(value)
	if position < 0 {
		g.checkRoom(written)
		name := value.Name
		if it != nil {
			name = it.name
		} else if value.Op != expr.OpColumn {
			name = numbered("key", len(g.keys))
		}
		position, g.keys = len(g.keys), append(g.keys, plan.GroupKey(name, value))
		s.wide.PassOn(g.keys[position].Column, value)
	}
	g.written[written], g.computed = position, g.computed || value.Op != expr.OpColumn
	if contains(written, isSubquery) {
		g.byText[sql.Format(written)] = position
	}
	return position
}

func (g *grouping) keyOf(value *expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key plan.Assignment) bool { return expr.Equal(key.Value, value) })
}

// match returns the position of the key that an expression repeats, or -1. Plain columns are left to scope.column.
func (g *grouping) match(e sql.Expr) int {
	_, isName := e.(*sql.Column)
	if position, ok := g.written[e]; ok && !isName {
		return position
	}
	if len(g.byText) > 0 && contains(e, isSubquery) {
		if position, ok := g.byText[sql.Format(e)]; ok {
			return position
		}
	}
	if !g.computed || contains(e, func(part sql.Expr) bool { return isAggregate(part) || isWindowCall(part) || isSubquery(part) }) {
		return -1
	}
	var value *expr.Expr
	terms := g.rows.terms
	err := attempt(func() { value = g.rows.expr(e) })
	if g.rows.terms = terms; err != nil || value.IsLiteral() || value.Op == expr.OpColumn {
		return -1
	}
	return g.keyOf(value)
}

// measure returns the column of an aggregate call.
func (g *grouping) measure(call *sql.Call) *expr.Expr {
	m := g.rows.aggregateCall(call)
	if g.only != nil {
		m.Filter = expr.And(m.Filter, g.only)
	}
	if used := expr.Columns(m.Call.Args...); len(used) > 0 && !slices.ContainsFunc(used, g.rows.makes) {
		refuse(call, "%s only reads columns of an outer query; compute it there, in a subquery in FROM", call.Name)
	}
	if i := slices.IndexFunc(g.measures, m.IsLike); i >= 0 {
		return g.measures[i].Column
	}
	g.checkRoom(call)
	m.Column = expr.NewColumn(numbered("a", len(g.measures)), m.Call.Type)
	if g.measures = append(g.measures, m); isExtreme(call) {
		g.rows.wide.PassOn(m.Column, m.Call.Args[0])
	}
	return m.Column
}

func (g *grouping) checkRoom(at sql.Node) {
	if len(g.keys)+len(g.measures) >= maxGroupColumns {
		check(at, errs.New(errs.ResourceLimit, "a grouping has more than %d keys and aggregates", maxGroupColumns))
	}
}

// makes reports whether a column belongs to this scope rather than to one around it.
func (s *scope) makes(column *expr.Column) bool {
	for at := s.outer; at != nil; at = at.outer {
		if slices.ContainsFunc(at.fields, func(f field) bool { return f.column == column }) ||
			at.groups != nil && slices.ContainsFunc(at.groups.keys, func(key plan.Assignment) bool { return key.Column == column }) {
			return false
		}
	}
	return true
}

// groupingBits binds GROUPING: a bit for each argument, set where it is not among the keys of the row's set.
func (s *scope) groupingBits(call *sql.Call) *expr.Expr {
	if len(call.Args) == 0 || len(call.Args) > maxGroupingArgs {
		fail(call, "GROUPING takes from 1 to %d of the keys of GROUP BY", maxGroupingArgs)
	}
	g := s.groups
	bits := make([]int64, len(g.sets))
	for _, arg := range call.Args {
		value := s.expr(arg)
		position := slices.IndexFunc(g.keys, func(key plan.Assignment) bool {
			return key.Column == value || value.IsLiteral() && expr.Equal(key.Value, value)
		})
		if position < 0 {
			fail(arg, "each argument of GROUPING must be a key of GROUP BY")
		}
		for i, set := range g.sets {
			bits[i] = bits[i]<<1 | types.FromBool(!slices.Contains(set, position))
		}
	}
	var branches []*expr.Expr
	for i, value := range bits {
		if value != 0 {
			branches = append(branches, expr.Compare(expr.OpEqual, g.setColumn, expr.Long(int64(i))), expr.Long(value))
		}
	}
	return expr.Case(append(branches, expr.Long(0))...)
}

func (g *grouping) aggregate(input plan.Node) *plan.Aggregate {
	node := plan.GroupBy(input, g.keys, g.measures)
	node.Sets, node.SetColumn = g.sets, g.setColumn
	return node
}

// order returns the columns by which Druid orders groups.
func (g *grouping) order() []*expr.Column {
	var columns []*expr.Column
	if g.setColumn != nil {
		columns = append(columns, g.setColumn)
	}
	for _, key := range g.keys {
		columns = append(columns, key.Column)
	}
	return columns
}
