package expr

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
)

// TestsConstants reports whether a condition compares its first argument with one constant, or a list of them.
func (e *Expr) TestsConstants() bool {
	return e.Op == OpIn || e.Op.IsComparison() && e.Args[1].IsLiteral()
}

// Constants returns those of a condition that TestsConstants. None is null.
func (e *Expr) Constants() []any {
	if e.Op == OpIn {
		return e.Value.([]any)
	}
	return []any{e.Args[1].Value}
}

// MayHoldBetween reports whether a condition that TestsConstants can be true of a value from low to high.
func (e *Expr) MayHoldBetween(low, high any) bool {
	constants := e.Constants()
	if e.Op == OpIn {
		first, _ := slices.BinarySearchFunc(constants, low, types.Compare)
		return first < len(constants) && types.Compare(constants[first], high) <= 0
	}
	lowest, highest := types.Compare(low, constants[0]), types.Compare(high, constants[0])
	return e.Op.Holds(lowest) || e.Op.Holds(highest) || lowest < 0 && highest > 0 && e.Op.Holds(0)
}
