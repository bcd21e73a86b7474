// Package expr is the typed expression tree that every query language is lowered to.
//
// Trees are immutable, and their types already agree: the constructors here check nothing, and fold what is
// constant. Front ends go through package function, which checks and coerces arguments first.
package expr

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Op says what a node does with its Args.
type Op uint8

// The operations. Conditions are Boolean and three-valued.
const (
	OpColumn  Op = iota
	OpLiteral    // Value
	OpCall       // Kernel applied to Args
	OpRetype     // Args[0] under another type that holds the same values
	OpAnd
	OpOr
	OpNot
	OpIsNull
	OpEqual // this and the next five compare two Args of one layout, as types.Compare does
	OpNotEqual
	OpLess
	OpLessOrEqual
	OpGreater
	OpGreaterOrEqual
	OpIn   // whether Args[0] is in Value, a sorted []any without nulls
	OpCase // condition, result, …, and a last result for when no condition is true
	OpMap  // list, element, body: the list of body's values, with the column element bound to each in turn
	OpFold // list, initial, element, total, body: body's last value, with the column total bound to the one before
)

// Expr is a node of an expression tree.
type Expr struct {
	Op     Op
	Type   types.Type
	Args   []*Expr
	Name   string // of a column or a call
	Value  any
	Kernel *Kernel
}

// Column is an expression with OpColumn. A column is known by its address; its name is only for people.
type Column = Expr

// Kernel is the code behind a call. Calls with the same name, type and arguments must do the same thing, so
// whatever a kernel depends on, such as a time zone, is among its arguments.
type Kernel struct {
	// Run fills out, which arrives from Arena.Flat with the rows marked null where any argument is; those rows hold
	// arbitrary arguments and must not cause an error. It may mark more, or overwrite *out with a vector of any
	// form. It leaves args unchanged, is called concurrently, and takes types from the expression: a vector's own
	// type only has the right layout.
	Run func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error
	// KeepsNulls means that a null argument need not give null: out arrives with no row marked.
	KeepsNulls bool
	// AnyForm means that arguments may be constant or coded; otherwise they are flattened first.
	AnyForm bool
	// Monotonic means that, with the other arguments fixed, the result never falls as the first one rises.
	Monotonic bool
	// Steady, if set, reports whether the result is the same for every long from low to high as the first argument.
	Steady func(low, high int64) bool
	// Needle is text that the first argument must contain for the result to be true.
	Needle string
	// NeedleSuffices means that containing Needle is all that it takes.
	NeedleSuffices bool
	// NeedleIsWords means that it need only contain each of Needle's words, in any letter case.
	NeedleIsWords bool
}

// Apply runs the kernel over n rows of arguments in any form. It may overwrite args.
func (k *Kernel) Apply(a *vector.Arena, result types.Type, n int, args []*vector.Vector) (out *vector.Vector, err error) {
	defer vector.RecoverExcess(&err)
	out = a.Flat(result, n)
	if err := a.Charge(0); err != nil {
		return out, err
	}
	for i := range args {
		if !k.AnyForm {
			args[i] = args[i].Flatten(a)
		}
		if k.KeepsNulls {
			continue
		}
		if nulls := args[i].NullMask(a); nulls != nil && out.Nulls == nil {
			out.Nulls = a.CopyMask(nulls, n)
		} else {
			out.Nulls.Or(nulls)
		}
	}
	return out, k.Run(a, args, out)
}

// Env is what, besides its arguments, a function may depend on when it is bound.
type Env struct {
	Zone      *chrono.Zone // of SQL literals and time functions; nil is UTC
	NowMillis int64
	Lookups   map[string]map[string]string
}
