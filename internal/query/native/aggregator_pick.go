package native

import (
	"strings"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	for _, of := range []types.Type{types.Long, types.Float, types.Double, types.String} {
		prefix := strings.ToLower(of.Native())
		for suffix, name := range map[string]string{"First": "EARLIEST", "Last": "LATEST"} {
			read := func(s spec, scope Scope) aggregation {
				return aggregation{call: s.timedPick(name, of, scope), finalize: pairValue, combining: s.combinedBy(prefix + suffix)}
			}
			if aggregators.add(prefix+suffix, read); of == types.String {
				aggregators.add(prefix+suffix+"Fold", read)
			}
		}
		aggregators.add(prefix+"Any", func(s spec, scope Scope) aggregation {
			value := s.input(scope)
			if value.Type == types.MultiString && !s.get("aggregateMultipleValues").flagOr(true) {
				value = s.call("array_offset", value, expr.Long(0))
			}
			return aggregation{call: s.aggregate("ANY_VALUE", s.single(value, of)), combining: s.combinedBy(prefix + "Any")}
		})
	}
}

func pairValue(stored *expr.Expr) *expr.Expr {
	value, _ := aggregate.Unpaired(stored, nil)
	return value
}

func (s spec) timedPick(name string, of types.Type, scope Scope) *aggregate.Call {
	value, time := aggregate.Unpaired(s.input(scope), nil)
	if time == nil {
		time = scope.value(s.get("timeColumn").textOr(types.TimeColumn))
	}
	if time == unknown { // rows without times all tie
		time = expr.Long(0)
	}
	return aggregate.Paired(s.aggregate(name, s.single(value, of), s.cast(time, types.Long)))
}

// single converts a value to one of a type. As text, several values are printed as a list.
func (s spec) single(value *expr.Expr, of types.Type) *expr.Expr {
	if value.Type != types.MultiString || of != types.String {
		return s.cast(value, of)
	}
	listed := s.call("concat", expr.Text("["), s.call("array_to_string", value, expr.Text(", ")), expr.Text("]"))
	several := s.compare(expr.OpGreater, s.call("array_length", value), expr.Long(1))
	return expr.Case(several, s.asText(listed), s.asText(s.built(function.CastExactly(nil, value, of))))
}
