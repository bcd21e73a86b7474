package exec

import (
	"cmp"
	"container/heap"
	"errors"
	"io"
	"slices"

	"github.com/ogham-db/ogham/internal/query/order"
	"github.com/ogham-db/ogham/internal/query/spill"
	"github.com/ogham-db/ogham/internal/vector"
)

// mostMergedRuns bounds the batches that a merge holds at once.
const mostMergedRuns = 32

// mergeRuns gives the rows of all sorted runs to a sink, in order.
func (s *sorting) mergeRuns(push sink) error {
	runs, spilledBytes := s.runs, int64(0)
	for _, run := range runs {
		spilledBytes += run.SizeBytes()
	}
	s.note(s.node, "spilledBytes=%d", spilledBytes)
	for at := 0; len(runs) > mostMergedRuns; at++ {
		if at+mostMergedRuns > len(runs) {
			at = 0
		}
		longer := s.newRun()
		if err := s.merge(runs[at:at+mostMergedRuns], appendTo(longer)); err != nil {
			return err
		}
		runs = slices.Replace(runs, at, at+mostMergedRuns, longer)
	}
	return s.merge(runs, push)
}

// runCursor is the next row of one run.
type runCursor struct {
	number int // of rows that tie even in position, those of the earlier run came first
	reader *spill.Reader
	batch  vector.Batch
	keys   []*vector.Vector
	row    int
	// The rows from given up to row are on their way out, to these places in the next batch.
	given  int
	places []uint32
}

type cursorHeap struct {
	order   order.Order
	cursors []*runCursor
}

func (h *cursorHeap) Len() int      { return len(h.cursors) }
func (h *cursorHeap) Swap(i, j int) { h.cursors[i], h.cursors[j] = h.cursors[j], h.cursors[i] }
func (h *cursorHeap) Push(c any)    { h.cursors = append(h.cursors, c.(*runCursor)) }

func (h *cursorHeap) Less(i, j int) bool {
	x, y := h.cursors[i], h.cursors[j]
	return cmp.Or(h.order.Compare(x.keys, x.row, y.keys, y.row), x.number-y.number) < 0
}

func (h *cursorHeap) Pop() any {
	last := h.cursors[len(h.cursors)-1]
	h.cursors = h.cursors[:len(h.cursors)-1]
	return last
}

func (s *sorting) merge(runs []*spill.File, push sink) error {
	h := &cursorHeap{order: append(slices.Clip(s.order), order.Direction{})}
	for number, run := range runs {
		defer run.Close()
		if err := s.advance(h, &runCursor{number: number, reader: run.Read()}); err != nil {
			return err
		}
	}
	a := vector.NewArena()
	defer a.Release()
	for position := uint64(0); h.Len() > 0; position++ {
		a.Reset()
		batch := s.nextMerged(a, h)
		if err := s.interrupted(); err != nil {
			return err
		}
		if err := push(a, batch, position); err != nil {
			return err
		}
		if top := h.cursors[0]; top.row == top.batch.Len {
			h.Swap(0, h.Len()-1)
			h.Pop()
			heap.Init(h)
			if err := s.advance(h, top); err != nil {
				return err
			}
		}
	}
	return nil
}

// advance reads a cursor's next batch and, if there is one, puts the cursor on the heap.
func (s *sorting) advance(h *cursorHeap, c *runCursor) (err error) {
	if c.batch, err = c.reader.Next(nil); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	c.keys, c.row, c.given = append(columnsAt(nil, c.batch, s.keys).Columns, c.batch.Columns[len(s.columns)]), 0, 0
	heap.Push(h, c)
	return nil
}

// nextMerged takes rows until it has a batch of them, or the top cursor has none left.
func (s *sorting) nextMerged(a *vector.Arena, h *cursorHeap) vector.Batch {
	rows := 0
	for rows < vector.BatchRows {
		top := h.cursors[0]
		top.places, top.row, rows = append(top.places, uint32(rows)), top.row+1, rows+1
		if top.row == top.batch.Len {
			break
		}
		heap.Fix(h, 0)
	}
	index, gathered := a.Codes(rows), uint32(0)
	columns := s.runColumns()
	pieces := make([][]*vector.Vector, len(columns))
	for _, c := range h.cursors {
		for _, place := range c.places {
			index[place], gathered = gathered, gathered+1
		}
		for i, column := range c.batch.Slice(a, c.given, c.row).Columns {
			pieces[i] = append(pieces[i], column)
		}
		c.given, c.places = c.row, c.places[:0]
	}
	merged := vector.Batch{Len: rows, Columns: a.Vectors(len(columns))}
	for i, t := range columns {
		merged.Columns[i] = vector.Concat(a, t, pieces[i]).Take(a, index)
	}
	return merged
}
