package window

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/vector"
)

// sliding computes overlapping frames in time that does not depend on their width. Frames only move forward,
// so the rows can be cut at pivots such that each frame spans one: it is then the end of the stretch before its
// pivot plus the start of the stretch after, and running totals in both directions give those.
func (f *framed) sliding(frames []span) (*vector.Vector, error) {
	var before, after []span                        // the stretches on each side of each pivot
	var left, right struct{ frames, rows []uint32 } // which running total each frame takes
	for i, frame := range frames {
		if frame.from >= frame.to {
			continue
		}
		if len(before) == 0 || frame.from >= before[len(before)-1].to {
			before, after = append(before, frame), append(after, span{frame.to, frame.to})
		}
		left.frames, left.rows = append(left.frames, uint32(i)), append(left.rows, frame.from)
		if stretch := &after[len(after)-1]; frame.to > stretch.from {
			stretch.to = frame.to
			right.frames, right.rows = append(right.frames, uint32(i)), append(right.rows, frame.to-1)
		}
	}
	results := f.call.New()
	results.Grow(len(frames))
	backwards, err := f.runningTotals(before, true)
	if err == nil {
		err = f.merge(results, left.frames, backwards, left.rows)
	}
	if err != nil {
		return nil, err
	}
	forwards, err := f.runningTotals(after, false)
	if err == nil {
		err = f.merge(results, right.frames, forwards, right.rows)
	}
	if err != nil {
		return nil, err
	}
	return finish(results, len(frames))
}

// areRunning reports whether each frame has rows, and either extends the one before or starts past it.
func areRunning(frames []span) bool {
	var previous span
	for _, frame := range frames {
		if frame.from >= frame.to || frame.from != previous.from && frame.from < previous.to {
			return false
		}
		previous = frame
	}
	return true
}

// running computes such frames, each of which is a running total as it stands.
func (f *framed) running(frames []span) (*vector.Vector, error) {
	stretches, lastRows := []span{frames[0]}, make([]uint32, len(frames))
	for i, frame := range frames {
		if frame.from != stretches[len(stretches)-1].from {
			stretches = append(stretches, frame)
		}
		stretches[len(stretches)-1].to, lastRows[i] = frame.to, frame.to-1
	}
	totals, err := f.runningTotals(stretches, false)
	if err != nil {
		return nil, err
	}
	return finishSome(totals, lastRows)
}

// runningTotals returns a state for each row that covers its stretch up to it, or from it if backwards.
// Unless the aggregate has a way of its own, it merges in the pattern of a parallel prefix sum,
// so that every step is a whole vector of merges.
func (f *framed) runningTotals(stretches []span, backwards bool) (aggregate.Accumulator, error) {
	state := f.call.New()
	state.Grow(f.count)
	var into, from []uint32
	rows, longest := make([]uint32, 0, f.count), uint32(0)
	for _, stretch := range stretches {
		rows, longest = f.appendTaken(rows, stretch), max(longest, stretch.to-stretch.from)
	}
	err := f.update(state, rows, func(row uint32) uint32 { return row })
	if runner, ok := state.(aggregate.Runner); ok && !backwards {
		for _, s := range stretches {
			runner.Run(s.from, s.to)
		}
		return state, err
	}
	step := func(first, distance uint32) {
		into, from = into[:0], from[:0]
		for _, s := range stretches {
			for i := first; i < s.to-s.from; i += 2 * distance {
				if backwards {
					into, from = append(into, s.to-1-i), append(from, s.to-1-i+distance)
				} else {
					into, from = append(into, s.from+i), append(from, s.from+i-distance)
				}
			}
		}
		err = f.merge(state, into, state, from)
	}
	distance := uint32(1)
	for ; err == nil && 2*distance <= longest; distance *= 2 {
		step(2*distance-1, distance)
	}
	for distance /= 2; err == nil && distance > 0; distance /= 2 {
		step(3*distance-1, distance)
	}
	return state, err
}

// merge adds the states of some of one accumulator's groups to groups of another, or of the same.
func (f *framed) merge(dst aggregate.Accumulator, into []uint32, src aggregate.Accumulator, from []uint32) error {
	for groups := range slices.Chunk(into, vector.BatchRows) {
		f.arena.Reset()
		if err := dst.Merge(f.arena, groups, src.Export(f.arena, from[:len(groups)])); err != nil {
			return err
		}
		from = from[len(groups):]
	}
	return f.reserve(0)
}
