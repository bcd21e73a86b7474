package aggregate

import (
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// Then returns an aggregate whose result is an expression of another's, for which the column stands.
func Then(call *Call, column *expr.Column, result *expr.Expr) *Call {
	program := eval.Compile([]*expr.Column{column}, result)
	then := *call
	then.Name, then.Type = call.Name+" THEN "+result.String(), result.Type
	then.Reading = nil
	then.New = func() Accumulator { return finishedBy{call.New(), program} }
	return &then
}

type finishedBy struct {
	Accumulator
	program *eval.Program
}

func (f finishedBy) Finish(a *vector.Arena, groups []uint32) (*vector.Vector, error) {
	results, err := f.Accumulator.Finish(a, groups)
	if err != nil {
		return nil, err
	}
	out, err := f.program.Run(a, vector.Batch{Len: len(groups), Columns: []*vector.Vector{results}})
	if err != nil {
		return nil, err
	}
	return out.Columns[0].Flatten(a), nil
}
