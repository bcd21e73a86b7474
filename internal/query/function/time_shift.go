package function

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// AddInterval moves a time by months on the query's calendar, and then by elapsed milliseconds.
// Either amount may be nil.
func AddInterval(env *expr.Env, t, months, millis *expr.Expr) (_ *expr.Expr, err error) {
	if t.Type.IsList() {
		return nil, errs.Invalid("cannot add an interval to %s", describe(t))
	}
	staysDate := t.Type == types.Date
	if t, err = CastExactly(env, t, types.Timestamp); err != nil {
		return nil, err
	}
	if months != nil {
		t = shift(t, chrono.Period{Months: 1}, convert(nil, months, types.Long), zoneOf(env))
	}
	if millis != nil {
		length, _ := millis.Value.(int64)
		staysDate = staysDate && millis.IsLiteral() && length%chrono.Day == 0 && zoneOf(env).IsFixed()
		if t, err = Arithmetic(env, "+", t, convert(nil, millis, types.Long)); err != nil {
			return nil, err
		}
	}
	if staysDate {
		return expr.Retype(t, types.Date), nil
	}
	return expr.Retype(t, types.Timestamp), nil
}

func shift(t *expr.Expr, period chrono.Period, steps *expr.Expr, zone *chrono.Zone) *expr.Expr {
	return expr.Call("TIME_SHIFT", types.Timestamp, shiftKernel(period, zone), t, steps, expr.Text(period.String()), expr.Text(zone.String()))
}

func shiftKernel(period chrono.Period, zone *chrono.Zone) *expr.Kernel {
	k := binary(func(millis, steps int64) int64 { return period.Add(millis, steps, zone) })
	_, isFixed := period.FixedMillis()
	k.Monotonic = isFixed && zone.IsFixed()
	return k
}
