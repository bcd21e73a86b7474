package expr

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// The two conditions that are always known.
var (
	True  = Literal(types.Boolean, int64(1))
	False = Literal(types.Boolean, int64(0))
)

// NewColumn returns a column unlike any other.
func NewColumn(name string, t types.Type) *Column { return &Column{Op: OpColumn, Type: t, Name: name} }

// Literal returns a constant; the boxed value must be nil or fit the type.
func Literal(t types.Type, value any) *Expr { return &Expr{Op: OpLiteral, Type: t, Value: value} }

// Null returns the null of a type.
func Null(t types.Type) *Expr { return Literal(t, nil) }

// Long returns a constant long.
func Long(value int64) *Expr { return Literal(types.Long, value) }

// Double returns a constant double.
func Double(value float64) *Expr { return Literal(types.Double, value) }

// Text returns a constant string.
func Text(value string) *Expr { return Literal(types.String, value) }

// Bool returns True or False.
func Bool(value bool) *Expr {
	if value {
		return True
	}
	return False
}

// IsLiteral reports whether e is a constant.
func (e *Expr) IsLiteral() bool { return e.Op == OpLiteral }

// IsNullLiteral reports whether e is a constant null.
func (e *Expr) IsNullLiteral() bool { return e.Op == OpLiteral && e.Value == nil }

// Is reports whether a condition is constant and has the given value.
func (e *Expr) Is(value bool) bool {
	long, isLong := e.Value.(int64)
	return e.Op == OpLiteral && isLong && (long != 0) == value
}

// Call applies a kernel. A constant call that fails stays a call, so that it only fails if a row reaches it.
func Call(name string, result types.Type, kernel *Kernel, args ...*Expr) *Expr {
	if !kernel.KeepsNulls && slices.ContainsFunc(args, (*Expr).IsNullLiteral) {
		return Null(result)
	}
	if !slices.ContainsFunc(args, func(arg *Expr) bool { return !arg.IsLiteral() }) {
		values := make([]*vector.Vector, len(args))
		for i, arg := range args {
			values[i] = vector.Constant(arg.Type, arg.Value, 1)
		}
		if out, err := kernel.Apply(nil, result, 1, values); err == nil && !swells(out, values) {
			return Literal(result, out.Value(0))
		}
	}
	return &Expr{Op: OpCall, Type: result, Args: args, Name: name, Kernel: kernel}
}

// swells reports whether a result is so much larger than its arguments that a plan should not hold it.
func swells(result *vector.Vector, args []*vector.Vector) bool {
	const freeBytes, factor = 64 << 10, 32 // a list of short texts takes many times the text that it was split from
	excess := result.SizeBytes() - freeBytes
	for i := 0; i < len(args) && excess > 0; i++ {
		if excess -= args[i].SizeBytes(); result.Type.Layout() != types.Strings {
			excess -= factor * args[i].SizeBytes()
		}
	}
	return excess > 0
}

// Retype gives e another type that holds the same values, such as Long for a Timestamp.
func Retype(e *Expr, t types.Type) *Expr {
	e = e.Untyped()
	switch {
	case e.Type == t:
		return e
	case e.IsLiteral():
		return Literal(t, e.Value)
	}
	return &Expr{Op: OpRetype, Type: t, Args: []*Expr{e}}
}

// Untyped returns e without a Retype around it.
func (e *Expr) Untyped() *Expr {
	if e.Op == OpRetype {
		return e.Args[0]
	}
	return e
}

func condition(op Op, args ...*Expr) *Expr { return &Expr{Op: op, Type: types.Boolean, Args: args} }

// And joins conditions, skipping nil ones.
func And(conditions ...*Expr) *Expr { return connect(OpAnd, true, conditions) }

// Or joins conditions, skipping nil ones.
func Or(conditions ...*Expr) *Expr { return connect(OpOr, false, conditions) }

func connect(op Op, neutral bool, conditions []*Expr) *Expr {
	var args []*Expr
	for _, c := range conditions {
		switch {
		case c == nil || c.Is(neutral):
		case c.Is(!neutral):
			return c
		case c.Op == op:
			args = append(args, c.Args...)
		default:
			args = append(args, c)
		}
	}
	if len(args) == 0 {
		return Bool(neutral)
	}
	if len(args) == 1 || !slices.ContainsFunc(args, func(arg *Expr) bool { return !arg.IsNullLiteral() }) {
		return args[0]
	}
	return condition(op, args...)
}

// Conjuncts returns the conditions that must all hold for e, which may be nil, to hold.
func Conjuncts(e *Expr) []*Expr {
	switch {
	case e == nil || e.Is(true):
		return nil
	case e.Op == OpAnd:
		return slices.Clip(e.Args)
	}
	return []*Expr{e}
}

// Not negates a condition, as far down as it can.
func Not(e *Expr) *Expr {
	switch {
	case e.IsNullLiteral():
		return e
	case e.IsLiteral():
		return Bool(e.Is(false))
	case e.Op == OpNot:
		return e.Args[0]
	case e.Op.IsComparison():
		return condition(comparisons[e.Op].negated, e.Args...)
	case e.Op != OpAnd && e.Op != OpOr:
		return condition(OpNot, e)
	}
	negated := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		negated[i] = Not(arg)
	}
	if e.Op == OpAnd {
		return Or(negated...)
	}
	return And(negated...)
}

// IsNull tests for null.
func IsNull(e *Expr) *Expr {
	if e.IsLiteral() {
		return Bool(e.Value == nil)
	}
	return condition(OpIsNull, e)
}

var comparisons = [...]struct {
	symbol            string
	negated, mirrored Op
	holds             [3]bool // when the left side is less, equal, greater
}{
	OpEqual:          {"=", OpNotEqual, OpEqual, [3]bool{false, true, false}},
	OpNotEqual:       {"<>", OpEqual, OpNotEqual, [3]bool{true, false, true}},
	OpLess:           {"<", OpGreaterOrEqual, OpGreater, [3]bool{true, false, false}},
	OpLessOrEqual:    {"<=", OpGreater, OpGreaterOrEqual, [3]bool{true, true, false}},
	OpGreater:        {">", OpLessOrEqual, OpLess, [3]bool{false, false, true}},
	OpGreaterOrEqual: {">=", OpLess, OpLessOrEqual, [3]bool{false, true, true}},
}

// IsComparison reports whether op is one of the six comparisons.
func (op Op) IsComparison() bool { return op >= OpEqual && op <= OpGreaterOrEqual }

// Holds reports whether a comparison is true of two values whose order is -1, 0 or 1.
func (op Op) Holds(order int) bool { return comparisons[op].holds[order+1] }

// Compare compares two values of one layout. A constant side goes to the right.
func Compare(op Op, left, right *Expr) *Expr {
	switch {
	case left.IsNullLiteral() || right.IsNullLiteral():
		return Null(types.Boolean)
	case left.IsLiteral() && right.IsLiteral():
		return Bool(op.Holds(types.Compare(left.Value, right.Value)))
	case left.IsLiteral():
		return condition(comparisons[op].mirrored, right, left)
	}
	return condition(op, left, right)
}

// In tests whether e equals one of some boxed values of its layout, as a chain of ORs would.
func In(e *Expr, values []any) *Expr {
	values = slices.SortedFunc(slices.Values(values), types.Compare)
	values = slices.CompactFunc(values, func(a, b any) bool { return types.Compare(a, b) == 0 })
	switch {
	case len(values) == 0:
		return False
	case values[0] == nil:
		return Or(In(e, values[1:]), Null(types.Boolean))
	case len(values) == 1 || e.IsNullLiteral():
		return Compare(OpEqual, e, Literal(e.Type, values[0]))
	case e.IsLiteral():
		_, found := slices.BinarySearchFunc(values, e.Value, types.Compare)
		return Bool(found)
	}
	in := condition(OpIn, e)
	in.Value = values
	return in
}

// Case takes conditions and results in turn, and a last result for when no condition is true.
// All results have one type, and only the chosen one can fail.
func Case(args ...*Expr) *Expr {
	var kept []*Expr
	otherwise := args[len(args)-1]
	for i := 0; i+1 < len(args); i += 2 {
		if args[i].Is(true) {
			otherwise = args[i+1]
			break
		}
		if !args[i].IsLiteral() {
			kept = append(kept, args[i], args[i+1])
		}
	}
	if len(kept) == 0 {
		return otherwise
	}
	return &Expr{Op: OpCase, Type: otherwise.Type, Args: append(kept, otherwise)}
}

// Map returns the array of body's values for each element of list; a null list gives null.
func Map(list *Expr, element *Column, body *Expr) *Expr {
	return &Expr{Op: OpMap, Type: types.ArrayOf(body.Type), Args: []*Expr{list, element, body}}
}

// Fold runs body over the elements of list, with total as its previous value; a null list gives null.
// Initial, total and body have one type.
func Fold(list, initial *Expr, element, total *Column, body *Expr) *Expr {
	return &Expr{Op: OpFold, Type: body.Type, Args: []*Expr{list, initial, element, total, body}}
}
