package aggregate

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Druid's size arguments are accepted and change nothing: results are whole, within the memory budget.
func init() {
	register(&Definition{
		Names: []string{"ARRAY_AGG"}, Usage: "ARRAY_AGG([DISTINCT] expr[, size] [ORDER BY …])", MinArgs: 1, MaxArgs: 2,
		Doc:  "Collects values, nulls included, into an array.",
		bind: bindArrayAgg,
	})
	register(&Definition{
		Names: []string{"ARRAY_CONCAT_AGG"}, Usage: "ARRAY_CONCAT_AGG([DISTINCT] array[, size] [ORDER BY …])", MinArgs: 1, MaxArgs: 2,
		Doc:  "Joins arrays into one.",
		bind: bindArrayConcatAgg,
	})
	register(&Definition{
		Names: []string{"STRING_AGG", "LISTAGG"}, Usage: "STRING_AGG([DISTINCT] expr[, separator[, size]] [ORDER BY …])", MinArgs: 1, MaxArgs: 3,
		Doc:  "Joins the values that are not null into one string. A timestamp is written as its milliseconds unless it is cast to text.",
		bind: bindStringAgg,
	})
}

func bindArrayAgg(_ *expr.Env, args []*expr.Expr) (*Call, error) {
	call := buffered("ARRAY_AGG", args[:1:1], types.ArrayOf(args[0].Type), func(a *vector.Arena, lists []*vector.Vector) (*vector.Vector, error) {
		if args[0].Type == types.MultiString {
			return concatenated(a, lists[0]), nil
		}
		return lists[0], nil
	})
	call.KeepsNulls = true
	return call, nil
}

func bindArrayConcatAgg(_ *expr.Env, args []*expr.Expr) (*Call, error) {
	of := args[0].Type
	if !of.IsList() && of != types.Null {
		return nil, errs.Invalid("ARRAY_CONCAT_AGG takes arrays, not %s; ARRAY_AGG collects single values", of.Native())
	}
	arrays, err := function.Cast(nil, args[0], types.ArrayOf(of.Element()))
	if err != nil {
		return nil, err
	}
	return buffered("ARRAY_CONCAT_AGG", []*expr.Expr{arrays}, arrays.Type, func(a *vector.Arena, lists []*vector.Vector) (*vector.Vector, error) {
		return concatenated(a, lists[0]), nil
	}), nil
}

// concatenated turns lists of lists into lists.
func concatenated(a *vector.Arena, outer *vector.Vector) *vector.Vector {
	inner := outer.Elements
	joined := a.Flat(inner.Type, outer.Len)
	joined.Nulls, joined.Elements = outer.Nulls, inner.Elements
	for i, offset := range outer.Offsets {
		joined.Offsets[i] = inner.Offsets[offset]
	}
	return joined
}

func bindStringAgg(env *expr.Env, args []*expr.Expr) (*Call, error) {
	separator, isText := "", true
	if len(args) > 1 {
		separator, isText = types.ToString(args[1].Value)
		isText = isText && args[1].IsLiteral()
	}
	if !isText {
		return nil, errs.Invalid("the separator of STRING_AGG must be constant text")
	}
	text, err := function.Cast(env, function.AsNative(args[0]), types.String)
	if err != nil {
		return nil, err
	}
	name := "STRING_AGG(" + string(types.AppendJSONString(nil, separator)) + ")"
	return buffered(name, []*expr.Expr{text}, types.String, func(a *vector.Arena, lists []*vector.Vector) (*vector.Vector, error) {
		if text.Type == types.MultiString {
			return joinTexts(a, concatenated(a, lists[0]), separator)
		}
		return joinTexts(a, lists[0], separator)
	}), nil
}

func joinTexts(a *vector.Arena, lists *vector.Vector, separator string) (*vector.Vector, error) {
	texts, out := lists.Elements, a.Flat(types.String, lists.Len)
	// The memory budget has not seen the separators.
	if most := memory.StepLimit(); texts.Len*len(separator) > most {
		return nil, errs.New(errs.ResourceLimit, "the separators of STRING_AGG alone would take more than %d MiB", most>>20)
	}
	var joined []byte
	for row := range lists.Len {
		joined = joined[:0]
		count := 0
		for from, to := lists.Span(row); from < to; from++ {
			if !texts.IsNull(from) {
				joined, count = append(append(joined, separator...), texts.Strings[from]...), count+1
			}
		}
		if count == 0 {
			out.SetNull(a, row)
		} else {
			out.Strings[row] = a.Text(joined[len(separator):])
		}
	}
	return out, nil
}
