package function

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	Time.define("AT_TIME_ZONE", "", "time time, zone text", "The time that reads, in the query's zone, as another zone's clock does; also written time AT TIME ZONE zone.",
		func(c *call) (*expr.Expr, error) {
			own := zoneOf(c.env)
			return specialise(c.name, types.Timestamp, append(c.args, expr.Text(own.String())), 1, inZone(func(zone *chrono.Zone, _ []any) (*expr.Kernel, error) {
				return unary(func(millis int64) int64 { return own.FromLocal(zone.ToLocal(millis)) }), nil
			}))
		})
}
