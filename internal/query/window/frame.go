package window

import (
	"math"
	"sort"

	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// span is the rows from from up to, but not including, to. It is empty unless from is below to.
type span struct{ from, to uint32 }

// frames returns each row's frame. Neither end ever moves back from one row to the next.
func (r *Rows) frames(frame plan.Frame) []span {
	frames := make([]span, r.count)
	r.eachGroup(func(p place) {
		for row := p.from; row < p.to; row++ {
			if row > p.from && frame.Unit != plan.RowsFrame {
				frames[row] = frames[row-1]
			} else {
				frames[row] = span{uint32(r.bound(p, row, frame.Unit, frame.Start, 0)), uint32(r.bound(p, row, frame.Unit, frame.End, 1))}
			}
		}
	})
	return frames
}

// bound returns the first row that a bound takes in or, if past is 1, the row after the last.
func (r *Rows) bound(p place, row int, unit plan.FrameUnit, bound plan.FrameBound, past int) int {
	if bound.Unbounded {
		return [2]int{p.start, p.end}[past]
	}
	steps := int(max(min(bound.Offset, math.MaxInt32), math.MinInt32))
	switch {
	case unit == plan.RowsFrame:
		return max(min(row+steps+past, p.end), p.start)
	case unit == plan.GroupsFrame:
		return int(r.peers[max(min(p.group+steps+past, p.endGroup), p.firstGroup)])
	case bound.Offset == 0 || r.orderKeys[0].IsNull(row):
		return [2]int{p.from, p.to}[past]
	}
	key, by := r.orderKeys[0], r.orderBy[0]
	return p.start + sort.Search(p.end-p.start, func(i int) bool {
		other := p.start + i
		if key.IsNull(other) {
			return by.NullsLast
		}
		var order int
		sign := 1 - 2*float64(types.FromBool(by.Descending))
		if key.Type.Layout() == types.Longs {
			order = types.CompareDoubles(distance(key.Longs[row], key.Longs[other]), sign*bound.Offset)
		} else {
			order = types.CompareDoubles(key.Doubles[other], key.Doubles[row]+sign*bound.Offset)
		}
		return order*int(sign) >= past
	})
}

// distance returns to minus from, without overflowing, and exactly when the two are close.
func distance(from, to int64) float64 {
	if to >= from {
		return float64(uint64(to - from))
	}
	return -float64(uint64(from - to))
}
