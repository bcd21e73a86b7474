package join

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// matchesLayout has the time and id of each event that has been in a joined row.
var matchesLayout = layout{columns: []types.Type{types.Timestamp, types.Long}}

// step is the work between two checkpoints.
type step struct {
	*runner
	atMillis int64
	load     Load
	rejects  rejectWriter
	// moved says that there is something to commit, and behind that the next step has work already.
	moved, behind bool
}

// run takes what has been read, joins the leading events whose windows have closed, and lets go of what can match no more.
func (s *step) run(ctx context.Context, from *intake) error {
	p, windowMillis := &s.progress, s.definition.WindowMillis
	wasIdle := p.countIdle()
	arrived, err := from.cut()
	if err == nil {
		err = from.findIdle(ctx, s.atMillis)
	}
	if err != nil {
		return err
	}
	s.moved = slices.Max(arrived) > 0 || len(s.state.unstored) > 0 || p.countIdle() != wasIdle
	p.Watermark = max(p.Watermark, reached(p.Inputs, s.atMillis)-s.definition.LatenessMillis)
	if len(arrived) == 1 { // nothing to wait for, and so nothing is late
		p.Joined = p.Watermark
		return s.finish(ctx, s.join(ctx, chrono.Eternity))
	}
	closing := chrono.Interval{Start: p.Joined, End: max(p.Joined, p.Watermark-windowMillis)}
	if closing.End, err = s.limit(ctx, closing); err != nil {
		return err
	}
	from.tardyBefore.Store(closing.End + windowMillis)
	for i, count := range arrived {
		if count > 0 {
			err = cmp.Or(err, s.rejectLate(ctx, i))
		}
	}
	if err == nil {
		err = s.join(ctx, closing)
	}
	expired := chrono.Interval{Start: p.Forgotten, End: max(p.Forgotten, closing.End-windowMillis)}
	for i := 1; i < len(arrived) && err == nil; i++ {
		err = s.expire(ctx, i, expired)
	}
	p.Joined, p.Forgotten = closing.End, expired.End
	return s.finish(ctx, err)
}

// horizon returns the time before which an input's events are through.
func (s *step) horizon(input int) int64 {
	if input == 0 {
		return s.progress.Joined
	}
	return s.progress.Forgotten
}

// limit returns an end for an interval that leaves it about as many leading events as a step should take.
func (s *step) limit(ctx context.Context, closing chrono.Interval) (int64, error) {
	var blocks []block
	for _, file := range s.state.sets[eventsOf(0)] {
		err := s.state.withFile(ctx, file, s.compiled.inputs[0].layout(), closing, nil, func(r *fileReader) error {
			blocks = append(blocks, r.blocks...)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	middle := func(b block) int64 { return b.times.Start + (b.times.End-b.times.Start)/2 }
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(middle(a), middle(b)) })
	rows := 0
	for _, b := range blocks {
		if closing.Contains(middle(b)) {
			if rows += b.rows; rows > s.stepRows {
				s.behind = true
				return middle(b) + 1, nil
			}
		}
	}
	return closing.End, nil
}

// rejectLate takes out of an input's newest file the events that nothing is waiting for.
func (s *step) rejectLate(ctx context.Context, input int) error {
	in, files := s.compiled.inputs[input], s.state.sets[eventsOf(input)]
	late := chrono.Interval{Start: never, End: s.horizon(input)}
	return s.state.consume(ctx, files[len(files)-1:], in.layout(), late, func(_ *vector.Arena, events vector.Batch) (err error) {
		s.progress.Inputs[input].Late += int64(events.Len)
		for row := 0; row < events.Len && err == nil; row++ {
			err = s.rejects.addEvent(in.stream, events, row, lateReason)
		}
		return err
	})
}

// expire lets go of the events in an interval, and accounts for those that were never matched.
func (s *step) expire(ctx context.Context, input int, expired chrono.Interval) error {
	matched := roaring64.New()
	err := s.state.consume(ctx, s.state.sets[matchesOf(input)], matchesLayout, expired, func(_ *vector.Arena, matches vector.Batch) error {
		for _, id := range matches.Columns[idAt].Longs[:matches.Len] {
			matched.Add(uint64(id))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.state.consume(ctx, s.state.sets[eventsOf(input)], s.compiled.inputs[input].layout(), expired, func(_ *vector.Arena, events vector.Batch) (err error) {
		s.moved = true
		for row := 0; row < events.Len && err == nil; row++ {
			if !matched.Contains(uint64(events.Columns[idAt].Longs[row])) {
				err = s.rejectUnmatched(input, events, row)
			}
		}
		return err
	})
}

// rejectUnmatched accounts for an event that was in no joined row. One that the watermark had passed may have missed its match.
func (s *step) rejectUnmatched(input int, events vector.Batch, row int) error {
	counts, from := &s.progress.Inputs[input], s.compiled.inputs[input].stream
	if input > 0 && events.Columns[tardyAt].Longs[row] != 0 {
		counts.Late++
		return s.rejects.addEvent(from, events, row, lateReason)
	}
	if counts.Unmatched++; counts.Shown >= mostShown {
		return nil
	}
	counts.Shown++
	return s.rejects.addEvent(from, events, row, unmatchedReason)
}

// finish leaves the state ready for a checkpoint, unless the step has failed.
func (s *step) finish(ctx context.Context, failure error) error {
	if failure != nil {
		return failure
	}
	if err := s.rejects.flush(); err != nil {
		return err
	}
	if err := s.state.add(rejectsSet, s.rejects.to); err != nil {
		return err
	}
	if err := s.publishRejects(ctx); err != nil || !s.moved {
		return err
	}
	windowMillis := s.definition.WindowMillis
	for i, in := range s.compiled.inputs {
		if err := s.state.tidy(ctx, eventsOf(i), in.layout(), s.horizon(i), windowMillis); err != nil {
			return err
		}
		if err := s.state.tidy(ctx, matchesOf(i), matchesLayout, s.horizon(i), windowMillis); err != nil {
			return err
		}
	}
	return s.state.tidy(ctx, rejectsSet, rejectsLayout, never, 0)
}
