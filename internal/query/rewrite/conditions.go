package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// conjuncts splits a condition, which may be nil, for a place where null is as good as false.
func conjuncts(condition *expr.Expr) []*expr.Expr {
	if condition == nil {
		return nil
	}
	return expr.Conjuncts(whenTrue(condition))
}

// whenTrue returns a simpler condition that is true for the same rows.
func whenTrue(e *expr.Expr) *expr.Expr {
	switch {
	case e.IsNullLiteral():
		return expr.False
	case e.Op == expr.OpCase && len(e.Args) == 3 && e.Args[1].Is(true) && e.Args[2].IsLiteral() && !e.Args[2].Is(true):
		return whenTrue(e.Args[0])
	case e.Op != expr.OpAnd && e.Op != expr.OpOr:
		return e
	}
	args := make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = whenTrue(arg)
	}
	if e = e.WithArgs(args); e.Op == expr.OpOr {
		return factored(e)
	}
	return e
}

// maxFactors bounds the search for what the branches of an OR share, which compares each factor with each term.
const maxFactors = 32

// factored turns (a AND b) OR (a AND c) into a AND (b OR c), so that a can be a join key or reach a scan.
func factored(or *expr.Expr) *expr.Expr {
	first := expr.Conjuncts(or.Args[0])
	common := slices.DeleteFunc(slices.Clone(first[:min(len(first), maxFactors)]), func(factor *expr.Expr) bool {
		return slices.ContainsFunc(or.Args[1:], func(branch *expr.Expr) bool { return indexOf(expr.Conjuncts(branch), factor) < 0 }) || canFail(factor)
	})
	if len(common) == 0 {
		return or
	}
	branches := make([]*expr.Expr, len(or.Args))
	for i, branch := range or.Args {
		branches[i] = expr.And(slices.DeleteFunc(slices.Clone(expr.Conjuncts(branch)), func(e *expr.Expr) bool { return indexOf(common, e) >= 0 })...)
	}
	return expr.And(append(common, expr.Or(branches...))...)
}

// allOf returns the AND of conditions, or nil if that is always true.
func allOf(conditions ...*expr.Expr) *expr.Expr {
	if all := expr.And(conditions...); !all.Is(true) {
		return all
	}
	return nil
}

// rejectsNulls reports whether some condition cannot be true when all of the columns are null.
func rejectsNulls(conditions []*expr.Expr, columns columnSet) bool {
	return slices.ContainsFunc(conditions, func(condition *expr.Expr) bool {
		return columns.touches(condition) && whenTrue(expr.Rewrite(condition, func(e *expr.Expr) *expr.Expr {
			if columns[e] {
				return expr.Null(e.Type)
			}
			return nil
		})).Is(false)
	})
}

// keyCondition is true where a key's values match.
func keyCondition(key plan.JoinKey) *expr.Expr {
	equal := expr.Compare(expr.OpEqual, key.Left, key.Right)
	if key.NullsEqual {
		return expr.Or(equal, expr.And(expr.IsNull(key.Left), expr.IsNull(key.Right)))
	}
	return equal
}

// equality recognises a = b, and the ways of saying that a and b are equal or both null.
func equality(e *expr.Expr) (key plan.JoinKey, ok bool) {
	if e.Op == expr.OpEqual {
		return plan.JoinKey{Left: e.Args[0], Right: e.Args[1]}, true
	}
	if e.Op != expr.OpOr || len(e.Args) != 2 {
		return key, false
	}
	equal, nulls := expr.Conjuncts(e.Args[0]), expr.Conjuncts(e.Args[1])
	if equal[0].Op == expr.OpIsNull {
		equal, nulls = nulls, equal
	}
	if equal[0].Op != expr.OpEqual || len(nulls) != 2 {
		return key, false
	}
	key = plan.JoinKey{Left: equal[0].Args[0], Right: equal[0].Args[1], NullsEqual: true}
	saysMore := func(other *expr.Expr) bool { return indexOf(nulls, expr.Not(other)) < 0 }
	return key, indexOf(nulls, expr.IsNull(key.Left)) >= 0 && indexOf(nulls, expr.IsNull(key.Right)) >= 0 && !slices.ContainsFunc(equal[1:], saysMore)
}

// equalityAcross recognises an equality between a value of some columns, which it puts left, and one of others.
func equalityAcross(e *expr.Expr, columns columnSet) (plan.JoinKey, bool) {
	key, ok := equality(e)
	if !ok {
		return key, false
	}
	if columns.touches(key.Right) {
		key.Left, key.Right = key.Right, key.Left
	}
	return key, columns.touches(key.Left) && columns.covers(key.Left) && !columns.touches(key.Right) && !key.Right.IsLiteral()
}

// testedColumn returns the column that a condition compares with constants, or nil.
// Such a test holds of whatever equals the column, too.
func testedColumn(e *expr.Expr) *expr.Column {
	if e.Op == expr.OpIn || e.Op.IsComparison() && e.Args[1].IsLiteral() {
		if e.Args[0].Op == expr.OpColumn {
			return e.Args[0]
		}
	}
	return nil
}

// equalColumns returns the two columns of one type that a condition says are equal.
func equalColumns(e *expr.Expr) (a, b *expr.Column, ok bool) {
	key, ok := equality(e)
	return key.Left, key.Right, ok && key.Left.Op == expr.OpColumn && key.Right.Op == expr.OpColumn && key.Left.Type == key.Right.Type
}
