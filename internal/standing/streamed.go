package standing

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/query/upkeep"
	"github.com/ogham-db/ogham/internal/vector"
)

// streamedAnswer passes a filter's rows on, and remembers only when each is to leave.
type streamedAnswer struct {
	state   *state
	lastKey int64
	pending change
	printed int64 // the bytes of its rows

	// These are by part, and nil unless the query reads the clock.
	shown [][]shownRow
	ahead [][]vector.Batch // rows that the window has yet to reach
}

type shownRow struct{ key, millis int64 }

func newStreamedAnswer(s *state) *streamedAnswer {
	answer := &streamedAnswer{state: s}
	if s.clock.step > 0 {
		answer.shown, answer.ahead = make([][]shownRow, len(s.parts)), make([][]vector.Batch, len(s.parts))
	}
	return answer
}

func (s *streamedAnswer) add(from *part, encoded []byte) error {
	a := vector.NewArena()
	defer a.Release()
	keptIn := a
	if from.moves() {
		keptIn = nil
	}
	batch, err := vector.DecodeBatch(keptIn, encoded, from.output)
	if err == nil {
		s.admit(a, from, batch)
	}
	return err
}

func (s *streamedAnswer) admit(a *vector.Arena, from *part, batch vector.Batch) {
	time := len(from.output) - 1
	inside, ahead := from.sift(batch, time)
	if ahead.Len > 0 {
		s.ahead[from.number] = append(s.ahead[from.number], ahead)
	}
	if inside.Len == 0 {
		return
	}
	s.pending.rows = s.state.view.request.appendPrinted(s.pending.rows, s.state.columns, a, inside)
	for row := range inside.Len {
		s.lastKey++
		s.printed += int64(len(s.pending.rows[len(s.pending.keys)]))
		if s.pending.keys = append(s.pending.keys, s.lastKey); from.startMoves {
			s.shown[from.number] = append(s.shown[from.number], shownRow{s.lastKey, inside.Columns[time].Longs[row]})
		}
	}
}

// replan is called with no rows pending, so it removes only those that the client has.
func (s *streamedAnswer) replan(*upkeep.Split) error {
	for i := range s.shown {
		from := s.state.parts[i]
		s.shown[i] = slices.DeleteFunc(s.shown[i], func(row shownRow) bool {
			leaves := row.millis < from.within.Start
			if leaves {
				s.pending.remove = append(s.pending.remove, row.key)
			}
			return leaves
		})
		waiting := s.ahead[i]
		s.ahead[i] = nil
		for _, batch := range waiting {
			s.admit(nil, from, batch)
		}
	}
	return nil
}

func (s *streamedAnswer) changes(context.Context) (c change, _ error) {
	c, s.pending, s.printed = s.pending, change{}, 0
	return c, nil
}

func (s *streamedAnswer) sizeBytes() int64 {
	const shownBytes = 16
	size := s.printed
	for i := range s.shown {
		size += shownBytes*int64(cap(s.shown[i])) + sizeOf(s.ahead[i]...)
	}
	return size
}

func sizeOf(batches ...vector.Batch) (size int64) {
	for _, batch := range batches {
		for _, column := range batch.Columns {
			size += int64(column.SizeBytes())
		}
	}
	return size
}
