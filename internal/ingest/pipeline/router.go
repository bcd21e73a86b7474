package pipeline

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/vector"
)

// route is the rows of a batch that belong to one chunk.
type route struct {
	chunk chrono.Interval
	rows  []uint32
}

var allRows = (*vector.Arena)(nil).Sequence(0, vector.BatchRows)

// router splits batches by time chunk, in memory that it reuses.
type router struct {
	routes  []route
	byStart map[int64]int
}

func (r *router) split(times []int64, granularity chrono.Granularity) []route {
	if chunk := granularity.Bucket(slices.Min(times)); chunk.Contains(slices.Max(times)) {
		return []route{{chunk, allRows[:len(times)]}}
	}
	if r.byStart == nil {
		r.byStart = map[int64]int{}
	}
	clear(r.byStart)
	r.routes = r.routes[:0]
	current := new(route)
	for row, millis := range times {
		if !current.chunk.Contains(millis) {
			current = r.routeOf(granularity.Bucket(millis))
		}
		current.rows = append(current.rows, uint32(row))
	}
	return r.routes
}

func (r *router) routeOf(chunk chrono.Interval) *route {
	at, known := r.byStart[chunk.Start]
	if !known {
		at, r.byStart[chunk.Start] = len(r.routes), len(r.routes)
		r.routes = slices.Grow(r.routes, 1)[:at+1]
		r.routes[at] = route{chunk, r.routes[at].rows[:0]}
	}
	return &r.routes[at]
}
