package expr

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
)

// WithArgs returns the same operation on other arguments of the same types, folded again.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	switch {
	case slices.Equal(args, e.Args):
		return e
	case e.Op.IsComparison():
		return Compare(e.Op, args[0], args[1])
	}
	switch e.Op {
	case OpCall:
		return Call(e.Name, e.Type, e.Kernel, args...)
	case OpRetype:
		return Retype(args[0], e.Type)
	case OpAnd:
		return And(args...)
	case OpOr:
		return Or(args...)
	case OpNot:
		return Not(args[0])
	case OpIsNull:
		return IsNull(args[0])
	case OpIn:
		return In(args[0], e.Value.([]any))
	case OpCase:
		return Case(args...)
	}
	return &Expr{Op: e.Op, Type: e.Type, Args: args}
}

// Rewrite replaces, from the top down, each part of e for which replace returns something other than nil.
func Rewrite(e *Expr, replace func(*Expr) *Expr) *Expr {
	if replacement := replace(e); replacement != nil {
		return replacement
	}
	if len(e.Args) == 0 {
		return e
	}
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = Rewrite(arg, replace)
	}
	return e.WithArgs(args)
}

// Substitute replaces columns by expressions.
func Substitute(e *Expr, values map[*Column]*Expr) *Expr {
	return Rewrite(e, func(part *Expr) *Expr { return values[part] })
}

// Parameters returns the columns that a Map or Fold binds in its last argument.
func (e *Expr) Parameters() []*Column {
	switch e.Op {
	case OpMap:
		return e.Args[1:2:2]
	case OpFold:
		return e.Args[2:4:4]
	}
	return nil
}

// Columns returns the columns that the expressions, some of which may be nil, take from outside, each once.
func Columns(exprs ...*Expr) []*Column {
	var columns []*Column
	seen := map[*Expr]bool{}
	var visit func(e *Expr)
	visit = func(e *Expr) {
		if e == nil || e.IsLiteral() || seen[e] {
			return
		}
		seen[e] = true
		if e.Op == OpColumn {
			columns = append(columns, e)
		}
		for _, parameter := range e.Parameters() {
			seen[parameter] = true
		}
		for _, arg := range e.Args {
			visit(arg)
		}
	}
	for _, e := range exprs {
		visit(e)
	}
	return columns
}

// Equal reports whether two expressions, which may be nil, are written alike.
func Equal(a, b *Expr) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil || a.Op == OpColumn || a.Op != b.Op || a.Type != b.Type || a.Name != b.Name {
		return false
	}
	if parameters := b.Parameters(); parameters != nil {
		renamed := map[*Column]*Expr{}
		for i, parameter := range a.Parameters() {
			renamed[parameters[i]] = parameter
		}
		b = Substitute(b, renamed)
	}
	return types.Compare(a.Value, b.Value) == 0 && slices.EqualFunc(a.Args, b.Args, Equal)
}

var opNames = [...]string{OpAnd: "AND", OpOr: "OR", OpNot: "NOT", OpIsNull: "IS_NULL", OpCase: "CASE", OpMap: "MAP", OpFold: "FOLD"}

// String prints the expression for people.
func (e *Expr) String() string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.String()
	}
	switch {
	case e.Op == OpColumn:
		return e.Name
	case e.Op == OpLiteral:
		return string(types.AppendJSON(nil, e.Value))
	case e.Op == OpRetype:
		return args[0]
	case e.Op == OpIn:
		return "(" + args[0] + " IN " + string(types.AppendJSON(nil, e.Value)) + ")"
	case e.Op.IsComparison():
		return "(" + strings.Join(args, " "+comparisons[e.Op].symbol+" ") + ")"
	case e.Op == OpAnd || e.Op == OpOr:
		return "(" + strings.Join(args, " "+opNames[e.Op]+" ") + ")"
	}
	return e.Name + opNames[e.Op] + "(" + strings.Join(args, ", ") + ")"
}
