package naive

import (
	"maps"
	"math/big"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// partition splits rows by the values of some keys, keeping their order within each part.
func partition(rows []row, keys []*expr.Expr) (parts [][]row) {
	byKeys := func(a, b row) int { return types.Compare(a.values(keys), b.values(keys)) }
	for i, r := range slices.SortedStableFunc(slices.Values(rows), byKeys) {
		if i == 0 || byKeys(parts[len(parts)-1][0], r) != 0 {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], r)
	}
	return parts
}

func groups(node *plan.Aggregate, inputs []row, outer row) (rows []row) {
	sets := node.Sets
	if sets == nil {
		sets = [][]int{nil}
		for position := range node.Keys {
			sets[0] = append(sets[0], position)
		}
	}
	for number, set := range sets {
		var keys []*expr.Expr
		for _, position := range set {
			keys = append(keys, node.Keys[position].Value)
		}
		parts := partition(inputs, keys)
		if len(set) == 0 {
			parts = [][]row{inputs}
		}
		for _, part := range parts {
			r := maps.Clone(outer)
			for position, key := range node.Keys {
				if r[key.Column] = nil; slices.Contains(set, position) {
					r[key.Column] = part[0].value(key.Value)
				}
			}
			for _, measure := range node.Measures {
				r[measure.Column] = measured(measure.Call, measure.Distinct, where(part, measure.Filter))
			}
			r[node.SetColumn] = int64(number)
			rows = append(rows, r)
		}
	}
	return rows
}

// combinations returns a row's arguments once for each value of the multi-value strings that a distinct count takes apart.
func combinations(call *aggregate.Call, distinct bool, args []any) [][]any {
	all := [][]any{args}
	if !(plan.Measure{Call: call, Distinct: distinct}).CountsValues() {
		return all
	}
	for i, arg := range call.Args {
		if arg.Type != types.MultiString {
			continue
		}
		values, _ := args[i].([]any)
		var more [][]any
		for _, known := range all {
			for _, value := range values {
				more = append(more, slices.Replace(slices.Clone(known), i, i+1, value))
			}
		}
		all = more
	}
	return all
}

func measured(call *aggregate.Call, distinct bool, rows []row) any {
	var inputs [][]any
	for _, r := range rows {
		args := r.values(call.Args)
		for _, args := range combinations(call, distinct, args) {
			skipped := len(args) > 0 && args[0] == nil && !call.KeepsNulls || call.Name == "COUNT" && slices.Contains(args, nil)
			if !skipped && (!distinct || !slices.ContainsFunc(inputs, func(seen []any) bool { return types.Compare(seen, args) == 0 })) {
				inputs = append(inputs, args)
			}
		}
	}
	byValue := func(a, b []any) int { return types.Compare(a, b) }
	switch {
	case call.Name == "COUNT":
		return int64(len(inputs))
	case len(inputs) == 0:
	case call.Name == "MIN":
		return slices.MinFunc(inputs, byValue)[0]
	case call.Name == "MAX":
		return slices.MaxFunc(inputs, byValue)[0]
	case call.Name == "SUM" || call.Name == "AVG":
		return total(call, inputs)
	}
	// The rarer aggregates have tests of their own; here they run on one group, without merging.
	state := call.New()
	state.Grow(1)
	for _, args := range inputs {
		must(0, state.Update(nil, aggregate.Groups{Len: 1, IDs: []uint32{0}}, vectors(call.Args, args)))
	}
	return must(state.Finish(nil, []uint32{0})).Value(0)
}

func total(call *aggregate.Call, inputs [][]any) any {
	exact, rounded := new(big.Int), 0.0
	for _, args := range inputs {
		if long, isLong := args[0].(int64); isLong {
			exact.Add(exact, big.NewInt(long))
			rounded, _ = exact.Float64()
		} else {
			rounded += args[0].(float64)
		}
	}
	switch {
	case call.Name == "AVG":
		return rounded / float64(len(inputs))
	case call.Type == types.Double:
		return rounded
	case !exact.IsInt64():
		panic(failure{errs.Invalid("SUM overflows a BIGINT; cast its argument to DOUBLE")})
	}
	return exact.Int64()
}
