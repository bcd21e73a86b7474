package rewrite

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
)

// maxCopiedTerms bounds the copies of a condition that the inputs of one Union get.
const maxCopiedTerms = 1 << 16

// pushFilters moves each condition as near to the scans as it can go, and plans the joins that it meets.
func pushFilters(node plan.Node) plan.Node { return filtered(node, nil) }

// filtered returns the rows of a node that meet conditions. Earlier conditions guard later ones from errors.
func filtered(node plan.Node, conditions []*expr.Expr) plan.Node {
	switch n := node.(type) {
	case *plan.Scan:
		scan := *n
		scan.Filter = allOf(slices.Concat(conjuncts(n.Filter), conditions)...)
		return &scan
	case *plan.Filter:
		return filtered(n.Input, slices.Concat(conjuncts(n.Condition), conditions))
	case *plan.Join:
		return filteredJoin(n, conditions)
	case *plan.Union:
		return filteredUnion(n, conditions)
	}
	var below, above []*expr.Expr
	if len(conditions) > 0 {
		below, above = split(conditions, passage(node))
	}
	return plan.Where(plan.MapInputs(node, func(input plan.Node) plan.Node { return filtered(input, below) }), above...)
}

// split lowers the conditions that it can, for which lower gives nil otherwise.
// One that can fail does not overtake another that stays.
func split(conditions []*expr.Expr, lower func(*expr.Expr) *expr.Expr) (below, above []*expr.Expr) {
	for _, condition := range conditions {
		if lowered := lower(condition); lowered == nil || len(above) > 0 && canFail(condition) {
			above = append(above, condition)
		} else if lowered == condition {
			below = append(below, condition)
		} else {
			below = append(below, conjuncts(lowered)...)
		}
	}
	return below, above
}

// passage returns what a condition on the rows of a node with one input becomes beneath it, or nil if it must stay.
func passage(node plan.Node) func(*expr.Expr) *expr.Expr {
	switch n := node.(type) {
	case *plan.Sort:
		return func(e *expr.Expr) *expr.Expr { return e }
	case *plan.Project:
		return through(n.Output)
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return through(n.Keys)
		}
	case *plan.Window:
		return func(e *expr.Expr) *expr.Expr { return onlyIf(isDecidedBy(e, n.PartitionBy), e) }
	case *plan.Unnest:
		added := setOf([]*expr.Column{n.Element, n.Ordinal})
		return func(e *expr.Expr) *expr.Expr { return onlyIf(!added.touches(e) && (n.KeepEmpty || !canFail(e)), e) }
	}
	return func(*expr.Expr) *expr.Expr { return nil }
}

func through(assignments []plan.Assignment) func(*expr.Expr) *expr.Expr {
	assigned, values := columnSet{}, substitutionOf(assignments)
	for _, a := range assignments {
		assigned[a.Column] = true
	}
	return func(e *expr.Expr) *expr.Expr {
		if !assigned.covers(e) || !values.isCheap(0, e) {
			return nil
		}
		return values.in(e)
	}
}

func onlyIf(possible bool, e *expr.Expr) *expr.Expr {
	if possible {
		return e
	}
	return nil
}

// isDecidedBy reports whether e is a function of some expressions.
func isDecidedBy(e *expr.Expr, exprs []*expr.Expr) bool {
	return indexOf(exprs, e) >= 0 || e.Op != expr.OpColumn && !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !isDecidedBy(arg, exprs) })
}

func filteredUnion(union *plan.Union, conditions []*expr.Expr) plan.Node {
	below, above := split(conditions, func(e *expr.Expr) *expr.Expr { return onlyIf(terms(e)*len(union.Inputs) <= maxCopiedTerms, e) })
	condition := expr.And(below...)
	return plan.Where(mapInputs(union, func(input plan.Node) plan.Node {
		renamed := substitution{}
		for i, column := range input.Columns() {
			renamed[union.Output[i]] = column
		}
		return filtered(input, conjuncts(renamed.in(condition)))
	}), above...)
}
