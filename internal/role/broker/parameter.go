package broker

import (
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

// Parameter is the value of one `?`.
type Parameter struct {
	// Type is a SQL type's name, such as VARCHAR. If it is empty, the value's own type is used.
	Type string
	// Value is boxed. As in JDBC, a number for a TIMESTAMP is milliseconds on the clock of the query's zone,
	// and for a DATE it is days.
	Value any
}

// parameterTypes gives Null where the value decides.
var parameterTypes = map[string]types.Type{
	"CHAR": types.String, "VARCHAR": types.String, "LONGVARCHAR": types.String, "NVARCHAR": types.String,
	"TINYINT": types.Long, "SMALLINT": types.Long, "INTEGER": types.Long, "BIGINT": types.Long,
	"FLOAT": types.Float, "REAL": types.Double, "DOUBLE": types.Double, "DECIMAL": types.Double, "NUMERIC": types.Double,
	"BOOLEAN": types.Boolean, "TIMESTAMP": types.Timestamp, "DATE": types.Date,
	"ARRAY": types.Null, "OTHER": types.Null, "NULL": types.Null, "": types.Null,
}

func literals(env *expr.Env, parameters []Parameter) (values []*expr.Expr, err error) {
	values = make([]*expr.Expr, len(parameters))
	for i, parameter := range parameters {
		if values[i], err = parameter.literal(env); err != nil {
			return nil, errs.Invalid("parameter %d: %w", i+1, err)
		}
	}
	return values, nil
}

func (p Parameter) literal(env *expr.Env) (*expr.Expr, error) {
	wanted, known := parameterTypes[strings.ToUpper(p.Type)]
	if !known {
		return nil, errs.Invalid("unknown type [%.80s]%s", p.Type, errs.Suggest(p.Type, slices.Collect(maps.Keys(parameterTypes))))
	}
	if p.Value == nil {
		return expr.Null(wanted), nil
	}
	own := types.Of(p.Value)
	value := expr.Literal(own, types.Convert(p.Value, own))
	if number, isNumber := p.Value.(int64); isNumber && wanted.IsTime() {
		if wanted == types.Date {
			number = min(max(number, chrono.MinMillis/chrono.Day), chrono.MaxMillis/chrono.Day) * chrono.Day
		}
		return expr.Literal(wanted, env.Zone.FromLocal(number)), nil
	}
	if wanted == types.Null {
		return value, nil
	}
	converted, err := function.Cast(env, value, wanted)
	if err != nil || converted.IsNullLiteral() {
		return nil, errs.Invalid("%.80s is not a %s", types.AppendJSON(nil, p.Value), p.Type)
	}
	return converted, nil
}
