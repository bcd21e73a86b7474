package binder

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

var joinKinds = map[sql.JoinKind]plan.JoinKind{
	sql.CrossJoin: plan.InnerJoin, sql.InnerJoin: plan.InnerJoin, sql.LeftJoin: plan.LeftJoin, sql.RightJoin: plan.RightJoin, sql.FullJoin: plan.FullJoin,
}

func (b *binder) join(join *sql.Join, around enclosure, lateral *scope) relation {
	left, beside := b.source(join.Left, around, lateral), enclosure{outer: lateral, ctes: around.ctes}
	kind := joinKinds[join.Kind]
	if unnest, ok := join.Right.(*sql.Unnest); ok && isUnconditional(join) && (kind == plan.InnerJoin || kind == plan.LeftJoin && !unnest.Ordinality) {
		added := b.unnest(unnest, left, beside, kind == plan.LeftJoin)
		return relation{added.node, joinFields(join, left, added)}
	}
	right := b.source(join.Right, around, b.newScope(left.fields, beside, "FROM"))
	node := &plan.Join{Kind: kind, Left: left.node, Right: right.node, Correlated: len(plan.Correlation(left.node, right.node)) > 0}
	if node.Correlated && kind != plan.InnerJoin && kind != plan.LeftJoin {
		fail(join, "the right side of a %s JOIN cannot refer to the left side", join.Kind)
	}
	s := b.newScope(joinFields(join, left, right), beside, "ON")
	if join.On == nil {
		return s.joinUsing(join, node, len(left.fields))
	}
	s.refuseMultiValueKeys(join.On, len(left.fields))
	condition := s.condition(join.On)
	if kind == plan.InnerJoin && len(s.steps) > 0 {
		return relation{plan.Where(s.apply(node), condition), s.fields}
	}
	// An outer join needs its whole condition, so each subquery is joined to the side that it is about.
	for _, step := range s.steps {
		alone := applyStep(step, plan.OneRow())
		switch {
		case len(plan.Correlation(node.Right, alone)) == 0:
			node.Left = applyStep(step, node.Left)
		case len(plan.Correlation(node.Left, alone)) == 0:
			node.Right = applyStep(step, node.Right)
		default:
			refuse(join.On, "a subquery in the condition of an outer join can only refer to one of its sides")
		}
	}
	node.Condition = condition
	return relation{node, s.fields}
}

func isUnconditional(join *sql.Join) bool {
	on, isLiteral := join.On.(*sql.Literal)
	return join.Kind == sql.CrossJoin || isLiteral && on.Kind == sql.Boolean && on.Bool
}

func joinFields(at sql.Node, left, right relation) []field {
	for i, f := range right.fields {
		isNew := f.table != "" && (i == 0 || f.table != right.fields[i-1].table)
		if isNew && slices.ContainsFunc(left.fields, func(other field) bool { return other.table == f.table && other.schema == f.schema }) {
			fail(at, "'%s' appears twice in FROM; give each its own alias", f.table)
		}
	}
	return slices.Concat(left.fields, right.fields)
}

// refuseMultiValueKeys finds equalities between the sides, whose fields meet at split, that Druid refuses.
func (s *scope) refuseMultiValueKeys(on sql.Expr, split int) {
	position := func(e sql.Expr) int {
		if name, ok := e.(*sql.Column); ok {
			found := s.find(name)
			return slices.IndexFunc(s.fields, func(f field) bool { return found != nil && f.column == found.column })
		}
		return -1
	}
	sql.Walk(on, func(e sql.Expr) bool {
		call, ok := e.(*sql.Call)
		if ok && call.Name == sql.OpEqual {
			if a, b := position(call.Args[0]), position(call.Args[1]); min(a, b) >= 0 && min(a, b) < split && max(a, b) >= split {
				refuseMultiValue(e, s.fields[a], s.fields[b])
			}
		}
		return ok && call.Name == sql.OpAnd
	})
}

func refuseMultiValue(at sql.Node, keys ...field) {
	for _, key := range keys {
		if key.column.Type == types.MultiString {
			fail(at, "cannot join on '%s', which is a multi-value string; join on the values of UNNEST(MV_TO_ARRAY(%s)) instead", key.name, sql.QuoteName(key.name))
		}
	}
}

// joinUsing joins on the columns of USING or NATURAL, if any, each pair of which becomes one leading column.
func (s *scope) joinUsing(join *sql.Join, node *plan.Join, split int) relation {
	left, right := s.newScope(s.fields[:split], enclosure{}, "USING"), s.newScope(s.fields[split:], enclosure{}, "USING")
	reference := func(name string) *sql.Column { return &sql.Column{At: join.At, Path: []string{name}} }
	names := join.Using
	for _, f := range left.fields {
		if join.Natural && !f.merged && right.find(reference(f.name)) != nil {
			names = append(names, f.name)
		}
	}
	var merged []field
	var computed []plan.Assignment
	for _, name := range names {
		a, b := left.find(reference(name)), right.find(reference(name))
		if a == nil || b == nil {
			fail(join, "column '%s' of USING must be on both sides of the join, and be listed once", name)
		}
		refuseMultiValue(join, *a, *b)
		node.Condition = expr.And(node.Condition, place{join}.must(function.Compare(s.Env, expr.OpEqual, a.column, b.column)))
		column := a.column
		switch node.Kind {
		case plan.RightJoin:
			column = b.column
		case plan.FullJoin:
			either := plan.Assign(name, place{join}.must(function.Coalesce(s.Env, a.column, b.column)))
			column, computed = either.Column, append(computed, either)
		}
		a.merged, b.merged, merged = true, true, append(merged, field{name: name, column: column})
	}
	return relation{plan.Extend(node, computed...), append(merged, s.fields...)}
}
