package function

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	const bucketed = "time time, period text, [origin time], [zone text]"
	Time.define("TIME_FLOOR", "timestamp_floor", bucketed, "Rounds a time down to an ISO 8601 period such as PT5M.", bindBucket(floorTime))
	Time.define("TIME_CEIL", "timestamp_ceil", bucketed, "Rounds a time up to an ISO 8601 period.", bindBucket(ceilTime))
	Time.define("DATE_TRUNC", "", "unit text, time time", "Rounds a time down to a unit such as 'day'.",
		func(c *call) (*expr.Expr, error) { return c.roundToUnit(floorTime, c.args[1], 0) })
	Time.define("TIME_EXTRACT", "timestamp_extract", "time time, unit text, [zone text]", "A part of a time, such as 'HOUR', 'DOW' or 'EPOCH'.",
		func(c *call) (*expr.Expr, error) { return extract(c.args[0], c.args[1], c.zoneArgument(2)) })
	Time.define("EXTRACT DATE_PART", "", "unit text, time time", "TIME_EXTRACT, written EXTRACT(unit FROM time).",
		func(c *call) (*expr.Expr, error) { return extract(c.args[1], c.args[0], c.zoneArgument(2)) })
	for _, unit := range []string{"YEAR", "QUARTER", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"} {
		Time.define(unit, "", "time time", "EXTRACT("+unit+" FROM time).",
			func(c *call) (*expr.Expr, error) { return extract(c.args[0], expr.Text(unit), c.zoneArgument(1)) })
	}
	Time.define("DATE", "", "time time", "CAST(time AS DATE).", func(c *call) (*expr.Expr, error) { return Cast(c.env, c.args[0], types.Date) })
	Time.define("TIME_IN_INTERVAL", "", "time time, interval text", "Whether a time is in an ISO 8601 interval, whose end is left out.", bindInInterval)
	Time.define("TIMESTAMP_TO_MILLIS", "", "time time", "A time as milliseconds since 1970.",
		func(c *call) (*expr.Expr, error) { return expr.Retype(c.args[0], types.Long), nil })
	Time.define("MILLIS_TO_TIMESTAMP", "", "millis integer", "Milliseconds since 1970 as a time.",
		func(c *call) (*expr.Expr, error) { return expr.Retype(c.args[0], types.Timestamp), nil })
	Time.define("CURRENT_TIMESTAMP LOCALTIMESTAMP NOW", "", "", "The time at which the query started.",
		func(c *call) (*expr.Expr, error) { return expr.Literal(types.Timestamp, c.env.NowMillis), nil })
	Time.define("CURRENT_DATE", "", "", "The date on which the query started.",
		func(c *call) (*expr.Expr, error) { return Cast(c.env, expr.Long(c.env.NowMillis), types.Date) })
}

// zoneArgument returns argument i, or else the name of the default zone.
func (c *call) zoneArgument(i int) *expr.Expr {
	zone := zoneOf(c.env)
	if c.native {
		zone = chrono.UTC
	}
	return c.optional(i, expr.Text(zone.String()))
}

// inZone takes the first setting as a zone's name.
func inZone(prepare func(zone *chrono.Zone, settings []any) (*expr.Kernel, error)) kernelMaker {
	return func(settings []any) (*expr.Kernel, error) {
		zone, err := chrono.LoadZone(settings[0].(string))
		if err != nil {
			return nil, err
		}
		return prepare(zone, settings[1:])
	}
}

// unitPeriod returns the length of the unit that argument i names.
func (c *call) unitPeriod(i int) (chrono.Period, error) {
	name, _ := c.args[i].Value.(string)
	unit, err := chrono.ParseUnit(name)
	period, hasLength := chrono.UnitPeriod(unit)
	if err != nil || !hasLength {
		return period, c.wrongArgument(i, "a literal unit such as SECOND, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR")
	}
	return period, nil
}

// timeRounding is a way to move times to the edges of buckets.
type timeRounding struct {
	name   string
	kernel func(chrono.Granularity) *expr.Kernel
}

var (
	floorTime = timeRounding{"TIME_FLOOR", func(g chrono.Granularity) *expr.Kernel { return monotonic(whole(g.FloorAll)) }}
	ceilTime  = timeRounding{"TIME_CEIL", func(g chrono.Granularity) *expr.Kernel { return monotonic(unary(g.Ceil)) }}
)

// apply takes a time, a zone, a period and perhaps an origin.
func (r timeRounding) apply(args ...*expr.Expr) (*expr.Expr, error) {
	return specialise(r.name, types.Timestamp, args, 1, inZone(func(zone *chrono.Zone, settings []any) (*expr.Kernel, error) {
		period, err := chrono.ParsePeriod(settings[0].(string))
		if err != nil {
			return nil, err
		}
		var origin *int64
		if len(settings) > 1 {
			origin = new(settings[1].(int64))
		}
		granularity, err := chrono.NewPeriodGranularity(period, origin, zone)
		return r.kernel(granularity), err
	}))
}

func bindBucket(r timeRounding) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		args := []*expr.Expr{c.args[0], c.zoneArgument(3), c.args[1]}
		if origin := c.optional(2, nil); origin != nil {
			args = append(args, origin)
		}
		return r.apply(args...)
	}
}

func (c *call) roundToUnit(r timeRounding, t *expr.Expr, unitArgument int) (*expr.Expr, error) {
	period, err := c.unitPeriod(unitArgument)
	if err != nil {
		return nil, err
	}
	return r.apply(t, c.zoneArgument(len(c.args)), expr.Text(period.String()))
}

func extract(t, unit, zone *expr.Expr) (*expr.Expr, error) {
	return specialise("TIME_EXTRACT", types.Long, []*expr.Expr{t, zone, unit}, 1, inZone(func(zone *chrono.Zone, settings []any) (*expr.Kernel, error) {
		unit, err := chrono.ParseUnit(settings[0].(string))
		k := whole(func(dst, src []int64) { chrono.ExtractAll(dst, src, unit, zone) })
		k.Monotonic = unit == chrono.UnitEpoch || unit == chrono.UnitYear && zone.IsFixed()
		k.Steady = steadyFor(unit.Grain(), zone)
		return k, err
	}))
}

func steadyFor(grain chrono.Grain, zone *chrono.Zone) func(low, high int64) bool {
	return func(low, high int64) bool { return grain.Spans(low, high, zone) }
}

func bindInInterval(c *call) (*expr.Expr, error) {
	text, err := c.literalText(1)
	if err != nil {
		return nil, err
	}
	interval, err := chrono.ParseInterval(text, zoneOf(c.env))
	if err != nil {
		return nil, c.invalid("%w", err)
	}
	return expr.And(
		expr.Compare(expr.OpGreaterOrEqual, c.args[0], expr.Literal(types.Timestamp, interval.Start)),
		expr.Compare(expr.OpLess, c.args[0], expr.Literal(types.Timestamp, interval.End))), nil
}
