package function

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	Time.define("TIME_SHIFT", "timestamp_shift", "time time, period text, steps integer, [zone text]",
		"Moves a time by a number of ISO 8601 periods on a zone's calendar.", func(c *call) (*expr.Expr, error) {
			return shift(c.args[0], c.args[2], c.args[1], c.zoneArgument(3))
		})
	Time.define("TIMESTAMPADD", "", "unit text, count integer, time each", "Adds a number of units, such as DAY or MONTH, to a time.",
		func(c *call) (*expr.Expr, error) {
			length, inMonths, err := c.unitLength(0)
			if err == nil {
				length, err = Arithmetic(nil, "*", c.args[1], length)
			}
			switch {
			case err != nil:
				return nil, err
			case inMonths:
				return AddInterval(c.env, c.args[2], length, nil)
			}
			return AddInterval(c.env, c.args[2], nil, length)
		})
	Time.define("TIMESTAMPDIFF", "", "unit text, from time, to time", "The number of whole units from one time to another.",
		func(c *call) (*expr.Expr, error) {
			length, inMonths, err := c.unitLength(0)
			if err != nil {
				return nil, err
			}
			difference, err := Arithmetic(nil, "-", c.args[2], c.args[1])
			if inMonths {
				difference, err = monthsBetween(c.args[1], c.args[2], c.zoneArgument(3))
			}
			if err != nil {
				return nil, err
			}
			return Arithmetic(nil, "/", difference, length)
		})
	Time.define("", "subtract_months", "to time, from time, zone text", "The number of whole months from one time to another.",
		func(c *call) (*expr.Expr, error) { return monthsBetween(c.args[1], c.args[0], c.zoneArgument(2)) })
}

// unitLength returns the length of the unit that argument i names, in months or else in milliseconds.
func (c *call) unitLength(i int) (length *expr.Expr, inMonths bool, err error) {
	period, err := c.unitPeriod(i)
	if millis, isFixed := period.FixedMillis(); isFixed {
		return expr.Long(millis), false, err
	}
	return expr.Long(12*int64(period.Years) + int64(period.Months)), true, err
}

func monthsBetween(from, to, zone *expr.Expr) (*expr.Expr, error) {
	return specialise("MONTHS_BETWEEN", types.Long, []*expr.Expr{from, to, zone}, 2, inZone(func(zone *chrono.Zone, _ []any) (*expr.Kernel, error) {
		return binary(func(from, to int64) int64 { return chrono.MonthsBetween(from, to, zone) }), nil
	}))
}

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
		if t, err = shift(t, convert(nil, months, types.Long), expr.Text("P1M"), expr.Text(zoneOf(env).String())); err != nil {
			return nil, err
		}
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

func shift(t, steps, period, zone *expr.Expr) (*expr.Expr, error) {
	args := []*expr.Expr{t, steps, zone, period}
	return specialise("TIME_SHIFT", types.Timestamp, args, 2, inZone(func(zone *chrono.Zone, settings []any) (*expr.Kernel, error) {
		period, err := chrono.ParsePeriod(settings[0].(string))
		length, isFixed := period.FixedMillis()
		if !isFixed || !zone.IsFixed() {
			return binary(func(millis, steps int64) int64 { return period.Add(millis, steps, zone) }), err
		}
		return monotonic(binary(func(millis, steps int64) int64 {
			if distance, err := multiply(steps, length); err == nil && chrono.Eternity.Contains(distance) && chrono.Eternity.Contains(millis) {
				return min(max(millis+distance, chrono.MinMillis), chrono.MaxMillis)
			}
			return period.Add(millis, steps, zone)
		})), err
	}))
}
