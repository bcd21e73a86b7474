package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// filteredJoin is filtered for a join, whose keys it also finds.
func filteredJoin(original *plan.Join, conditions []*expr.Expr) plan.Node {
	join, on := *original, joinConditions(original)
	if join.Kind == plan.MarkJoin {
		if decided := filteredByMark(join, conditions); decided != nil {
			return decided
		}
	}
	narrowOuterJoin(&join, conditions)
	if join.Kind == plan.InnerJoin {
		return orderJoins(&join, conditions)
	}
	var toLeft, toRight []*expr.Expr
	left, right := setOf(join.Left.Columns()), setOf(join.Right.Columns())
	above := conditions
	if join.Kind != plan.FullJoin {
		keepsLeftRows := join.Kind != plan.SemiJoin && join.Kind != plan.AntiJoin
		toLeft, above = split(conditions, func(e *expr.Expr) *expr.Expr { return onlyIf(left.covers(e) && (keepsLeftRows || !canFail(e)), e) })
		toRight, on = split(on, func(e *expr.Expr) *expr.Expr { return onlyIf(right.covers(e) && !canFail(e), e) })
		toRight = append(toRight, slices.DeleteFunc(impliedAcross(on, toLeft), left.touches)...)
	}
	join.Left, join.Right = filtered(join.Left, toLeft), filtered(join.Right, toRight)
	if join.Kind >= plan.SemiJoin && len(on) == 0 && join.Member == nil {
		join.Right = &plan.Limit{Input: join.Right, Count: 1}
	}
	if (join.Kind == plan.LeftJoin || join.Kind == plan.FullJoin) && isWorthSwapping(estimateRows(join.Left), estimateRows(join.Right)) {
		swap(&join)
	}
	return plan.Where(withKeys(join, on), above...)
}

// joinConditions returns all that a pair of rows must meet.
func joinConditions(join *plan.Join) []*expr.Expr {
	var conditions []*expr.Expr
	for _, key := range join.Keys {
		conditions = append(conditions, conjuncts(keyCondition(key))...)
	}
	return append(conditions, conjuncts(join.Condition)...)
}

// filteredByMark turns a mark join into a semi or anti join, if a condition decides its mark.
// NOT IN keeps its mark, since a null among the members hides every row.
func filteredByMark(join plan.Join, conditions []*expr.Expr) plan.Node {
	mark := plan.Assignment{Column: join.Mark}
	switch {
	case slices.Contains(conditions, join.Mark):
		join.Kind, mark.Value = plan.SemiJoin, expr.True
		if join.Member != nil {
			join.Condition = expr.And(join.Condition, keyCondition(*join.Member))
		}
	case join.Member == nil && indexOf(conditions, expr.Not(join.Mark)) >= 0:
		join.Kind, mark.Value = plan.AntiJoin, expr.False
	default:
		return nil
	}
	join.Mark, join.Member = nil, nil
	return filtered(plan.Extend(&join, mark), conditions)
}

// narrowOuterJoin stops a join from adding rows that conditions would remove, and turns a right join into a left one.
func narrowOuterJoin(join *plan.Join, conditions []*expr.Expr) {
	if join.Kind == plan.FullJoin && rejectsNulls(conditions, setOf(join.Left.Columns())) {
		join.Kind = plan.LeftJoin
	} else if join.Kind == plan.FullJoin && rejectsNulls(conditions, setOf(join.Right.Columns())) {
		join.Kind = plan.RightJoin
	}
	if join.Kind == plan.RightJoin {
		swap(join)
	}
	if join.Kind == plan.LeftJoin && rejectsNulls(conditions, setOf(join.Right.Columns())) {
		join.Kind = plan.InnerJoin
	}
}

// swap exchanges the sides of a join. Its keys are left for withKeys to find again.
func swap(join *plan.Join) {
	join.Left, join.Right = join.Right, join.Left
	switch join.Kind {
	case plan.LeftJoin:
		join.Kind = plan.RightJoin
	case plan.RightJoin:
		join.Kind = plan.LeftJoin
	}
}

// impliedAcross carries tests of the left side's columns over to the right columns that equal them.
func impliedAcross(on, tests []*expr.Expr) (implied []*expr.Expr) {
	for _, condition := range on {
		a, b, ok := equalColumns(condition)
		if !ok {
			continue
		}
		for _, test := range tests {
			if tested := testedColumn(test); tested == a || tested == b {
				implied = append(implied, substitution{a: b, b: a}.in(test))
			}
		}
	}
	return implied
}

// withKeys gives a join its conditions, as keys where they can be. Keys are computed for every row, matched or
// not. That goes even for one that can fail, such as b.n + 1, since the other keys may leave nearly every pair.
func withKeys(join plan.Join, conditions []*expr.Expr) *plan.Join {
	left := setOf(join.Left.Columns())
	join.Keys = nil
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(condition *expr.Expr) bool {
		found, ok := equalityAcross(condition, left)
		if ok {
			key := plan.KeyOf(found.Left, found.Right)
			key.NullsEqual = found.NullsEqual
			join.Keys = append(join.Keys, key)
		}
		return ok
	})
	join.Condition = allOf(conditions...)
	return &join
}
