package function

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	Time.define("TIME_FORMAT", "timestamp_format", "time time, [pattern text], [zone text]", "Prints a time in ISO 8601, or by a Joda pattern.",
		withTimeFormat(types.String, func(_ *call, format timeFormat, zone *chrono.Zone) *expr.Kernel {
			k := anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
				times, appendTime := args[0].Flatten(a).Longs, format.Printer(zone)
				return writeRows(a, out, func(dst []byte, row int) ([]byte, error) { return appendTime(dst, times[row]), nil })
			})
			if pattern, _ := format.(*chrono.Pattern); pattern != nil {
				k.Steady = steadyFor(pattern.Grain(), zone)
			}
			return k
		}))
	Time.define("TIME_PARSE", "timestamp_parse", "value text, [pattern text], [zone text]", "Reads a time in ISO 8601, or by a Joda pattern; null if it is not one.",
		withTimeFormat(types.Timestamp, func(_ *call, format timeFormat, zone *chrono.Zone) *expr.Kernel {
			return partial(func(text string) (int64, bool) { return format.TryParse(text, zone) })
		}))
	Time.define("", "timestamp", "value text, [pattern text]", "Reads a time as milliseconds since 1970, or fails.", bindStrictParse(1))
	Time.define("", "unix_timestamp", "value text, [pattern text]", "Reads a time as seconds since 1970, or fails.", bindStrictParse(chrono.Second))
}

// timeFormat is a *chrono.Pattern or isoFormat.
type timeFormat interface {
	Printer(zone *chrono.Zone) func(dst []byte, millis int64) []byte
	TryParse(text string, zone *chrono.Zone) (int64, bool)
}

type isoFormat struct{}

func (isoFormat) Printer(zone *chrono.Zone) func(dst []byte, millis int64) []byte {
	return func(dst []byte, millis int64) []byte { return chrono.AppendISO(dst, millis, zone) }
}

func (isoFormat) TryParse(text string, zone *chrono.Zone) (int64, bool) {
	return chrono.TryParseISO(text, zone)
}

// withTimeFormat returns the bind function of a function of a value, an optional pattern and an optional zone.
func withTimeFormat(result types.Type, kernel func(*call, timeFormat, *chrono.Zone) *expr.Kernel) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		c.args = []*expr.Expr{c.args[0], c.zoneArgument(2), c.optional(1, expr.Text(""))}
		return c.specialise(result, inZone(func(zone *chrono.Zone, settings []any) (*expr.Kernel, error) {
			if settings[0] == "" {
				return kernel(c, isoFormat{}, zone), nil
			}
			pattern, err := chrono.CompilePattern(settings[0].(string))
			return kernel(c, pattern, zone), err
		}))
	}
}

func bindStrictParse(unitMillis int64) func(*call) (*expr.Expr, error) {
	return withTimeFormat(types.Long, func(c *call, format timeFormat, zone *chrono.Zone) *expr.Kernel {
		return checked1(func(text string) (int64, error) {
			millis, ok := format.TryParse(text, zone)
			if !ok {
				return 0, c.invalid("cannot read [%.100s] as a time; timestamp_parse gives null instead", text)
			}
			return millis / unitMillis, nil
		})
	})
}

// TimeOfDay is a cast to TIME, which has no type of its own: it gives that time of day on 1 January 1970.
func TimeOfDay(env *expr.Env, e *expr.Expr) (*expr.Expr, error) {
	const dayMillis = 24 * 60 * 60 * 1000
	zone := zoneOf(env)
	onFirstDay := func(millis int64) int64 {
		return zone.FromLocal((zone.ToLocal(millis)%dayMillis + dayMillis) % dayMillis)
	}
	if e.Type == types.String {
		return expr.Call("TIME_OF_DAY", types.Timestamp, partial(func(text string) (int64, bool) {
			millis, ok := chrono.TryParseISO(text, zone)
			if !ok {
				millis, ok = chrono.TryParseISO("1970-01-01T"+text, zone)
			}
			return onFirstDay(millis), ok
		}), e), nil
	}
	times, err := Cast(env, e, types.Timestamp)
	if err != nil {
		return nil, err
	}
	return expr.Call("TIME_OF_DAY", types.Timestamp, unary(onFirstDay), times), nil
}
