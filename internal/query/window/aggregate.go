package window

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// framed is one aggregate over the frames of some rows.
type framed struct {
	*Rows
	call  *aggregate.Call
	args  vector.Batch
	taken vector.Mask // the rows that the aggregate sees
	arena *vector.Arena
}

func (r *Rows) aggregate(call plan.WindowCall, args []*vector.Vector, skipped vector.Mask) (*vector.Vector, error) {
	f := &framed{Rows: r, call: call.Aggregate, args: vector.Batch{Len: r.count, Columns: args}, arena: vector.NewArena()}
	defer f.arena.Release()
	f.taken = (*vector.Arena)(nil).FullMask(r.count)
	if f.taken.AndNot(skipped); len(args) > 0 && !f.call.KeepsNulls {
		f.taken.AndNot(args[0].Nulls)
	}
	frames := r.frames(call.Frame)
	// Consecutive rows with the same frame share one result.
	distinct, resultOf := frames[:0], make([]uint32, r.count)
	for row, frame := range frames {
		if len(distinct) == 0 || frame != distinct[len(distinct)-1] {
			distinct = append(distinct, frame)
		}
		resultOf[row] = uint32(len(distinct) - 1)
	}
	compute := f.oneByOne
	switch {
	case call.Distinct:
		compute = f.distinctOneByOne
	case areDisjoint(distinct):
		compute = f.disjoint
	case f.call.Scalar && areRunning(distinct):
		compute = f.running
	case f.call.Scalar:
		compute = f.sliding
	}
	results, err := compute(distinct)
	if err != nil || results.Len == r.count {
		return results, err
	}
	return results.Take(nil, resultOf), nil
}

func areDisjoint(frames []span) bool {
	for i := 1; i < len(frames); i++ {
		if frames[i].from < frames[i-1].to {
			return false
		}
	}
	return true
}

// update gives some rows to the groups that groupOf names.
func (f *framed) update(state aggregate.Accumulator, rows []uint32, groupOf func(row uint32) uint32) error {
	for rows := range slices.Chunk(rows, vector.BatchRows) {
		f.arena.Reset()
		groups := aggregate.Groups{Len: len(rows), IDs: f.arena.Codes(len(rows))}
		for i, row := range rows {
			groups.IDs[i] = groupOf(row)
		}
		if err := state.Update(f.arena, groups, f.args.Take(f.arena, rows).Columns); err != nil {
			return err
		}
		if err := f.reserve(0); err != nil {
			return err
		}
	}
	return nil
}

func (f *framed) appendTaken(rows []uint32, within span) []uint32 {
	for row := within.from; row < within.to; row++ {
		if f.taken.Has(int(row)) {
			rows = append(rows, row)
		}
	}
	return rows
}

func finish(state aggregate.Accumulator, groups int) (*vector.Vector, error) {
	return finishSome(state, (*vector.Arena)(nil).Sequence(0, groups))
}

func finishSome(state aggregate.Accumulator, groups []uint32) (*vector.Vector, error) {
	results, err := state.Finish(nil, groups)
	if err != nil {
		return nil, err
	}
	return results.Flatten(nil), nil
}

// disjoint computes frames that share no row, such as whole partitions, as a plain grouping.
func (f *framed) disjoint(frames []span) (*vector.Vector, error) {
	state, rows := f.call.New(), make([]uint32, 0, f.count)
	state.Grow(len(frames))
	for _, frame := range frames {
		rows = f.appendTaken(rows, frame)
	}
	group := uint32(0)
	err := f.update(state, rows, func(row uint32) uint32 {
		for row >= frames[group].to || row < frames[group].from {
			group++
		}
		return group
	})
	if err != nil {
		return nil, err
	}
	return finish(state, len(frames))
}

func (f *framed) oneByOne(frames []span) (*vector.Vector, error) {
	return f.each(frames, func() func(uint32) bool { return func(uint32) bool { return false } })
}

func (f *framed) distinctOneByOne(frames []span) (*vector.Vector, error) {
	var printed []byte
	return f.each(frames, func() func(uint32) bool {
		seen := map[string]bool{}
		return func(row uint32) bool {
			printed = printed[:0]
			for _, arg := range f.args.Columns {
				printed = append(types.AppendKey(printed, arg.Value(int(row))), ',')
			}
			if seen[string(printed)] {
				return true
			}
			seen[string(printed)] = true
			return false
		}
	})
}

// each computes frames in turn, starting afresh only when a frame's start has moved.
// With each new state it gets a new test for the rows to leave out.
func (f *framed) each(frames []span, newRepeatTest func() func(row uint32) bool) (*vector.Vector, error) {
	results := vector.NewBuilder(f.call.Type)
	var state aggregate.Accumulator
	var isRepeat func(uint32) bool
	var done span
	var rows []uint32
	for _, frame := range frames {
		if state == nil || frame.from != done.from {
			state, isRepeat, done = f.call.New(), newRepeatTest(), span{frame.from, frame.from}
			state.Grow(1)
		}
		rows = slices.DeleteFunc(f.appendTaken(rows[:0], span{done.to, frame.to}), isRepeat)
		if err := f.update(state, rows, func(uint32) uint32 { return 0 }); err != nil {
			return nil, err
		}
		done.to = max(done.to, frame.to)
		result, err := finish(state, 1)
		if err == nil {
			err = f.reserve(results.SizeBytes())
		}
		if err != nil {
			return nil, err
		}
		results.Append(f.arena, result)
	}
	return results.Vector(), nil
}
