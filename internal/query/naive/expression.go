package naive

import (
	"fmt"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func truth(b bool) any { return types.FromBool(b) }

// meets reports whether a condition, which may be nil, is true of the row.
func (r row) meets(condition *expr.Expr) bool {
	return condition == nil || r.value(condition) == truth(true)
}

func (r row) values(exprs []*expr.Expr) []any {
	values := make([]any, len(exprs))
	for i, e := range exprs {
		values[i] = r.value(e)
	}
	return values
}

// vectors returns the values as the one-row vectors that kernels and accumulators take.
func vectors(exprs []*expr.Expr, values []any) []*vector.Vector {
	args := make([]*vector.Vector, len(exprs))
	for i, e := range exprs {
		args[i] = vector.Of(e.Type, values[i])
	}
	return args
}

func (r row) value(e *expr.Expr) any {
	switch e.Op {
	case expr.OpColumn:
		value, inScope := r[e]
		if !inScope {
			panic(fmt.Sprintf("column %s is not in scope", e))
		}
		return value
	case expr.OpLiteral:
		return e.Value
	case expr.OpRetype:
		return r.value(e.Args[0])
	case expr.OpCall:
		return must(e.Kernel.Apply(nil, e.Type, 1, vectors(e.Args, r.values(e.Args)))).Value(0)
	case expr.OpAnd, expr.OpOr:
		settling := truth(e.Op == expr.OpOr)
		var values []any
		for _, arg := range e.Args {
			if values = append(values, r.value(arg)); values[len(values)-1] == settling {
				break
			}
		}
		return connect(values, settling)
	case expr.OpNot:
		return compare(expr.OpEqual, r.value(e.Args[0]), truth(false))
	case expr.OpIsNull:
		return truth(r.value(e.Args[0]) == nil)
	case expr.OpIn:
		var comparisons []any
		for _, member := range e.Value.([]any) {
			comparisons = append(comparisons, compare(expr.OpEqual, r.value(e.Args[0]), member))
		}
		return connect(comparisons, truth(true))
	case expr.OpCase:
		args := e.Args
		for ; len(args) > 1; args = args[2:] {
			if r.meets(args[0]) {
				return r.value(args[1])
			}
		}
		return r.value(args[0])
	case expr.OpMap, expr.OpFold:
		return r.lambda(e)
	}
	return compare(e.Op, r.value(e.Args[0]), r.value(e.Args[1]))
}

func (r row) lambda(e *expr.Expr) any {
	list, isList := r.value(e.Args[0]).([]any)
	if !isList {
		return nil
	}
	if e.Op == expr.OpFold {
		total := r.value(e.Args[1])
		for _, element := range list {
			total = r.with(row{e.Args[2]: element, e.Args[3]: total}).value(e.Args[4])
		}
		return total
	}
	mapped := make([]any, len(list))
	for i, element := range list {
		mapped[i] = r.with(row{e.Args[1]: element}).value(e.Args[2])
	}
	return mapped
}

func compare(op expr.Op, a, b any) any {
	if a == nil || b == nil {
		return nil
	}
	return truth(op.Holds(types.Compare(a, b)))
}

// connect is a three-valued OR if true settles it, and an AND if false does.
func connect(values []any, settling any) any {
	result := truth(settling == truth(false))
	for _, value := range values {
		switch value {
		case settling:
			return settling
		case nil:
			result = nil
		}
	}
	return result
}
