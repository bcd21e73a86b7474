package metadata

import (
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Compaction removes exactly the segments that were read to make a commit's files, so appends never conflict with it.
type Compaction struct {
	Inputs []*Segment
	// Binding makes an overlapping overwrite that is under way fail. Otherwise that overwrite undoes the compaction.
	Binding bool
	// Lossy says that the outputs need not have the inputs' rows as they were.
	Lossy bool
}

func (s *Segment) showsSame(other *Segment) bool {
	return other != nil && s.Rows == other.Rows && slices.Equal(s.Visible, other.Visible) && s.deletionsKey() == other.deletionsKey()
}

// ByID indexes segments.
func ByID(segments []*Segment) map[SegmentID]*Segment {
	index := make(map[SegmentID]*Segment, len(segments))
	for _, s := range segments {
		index[s.ID] = s
	}
	return index
}

func (w *writing) compact(table *Table, c *Compaction, outputs []File) error {
	current := ByID(table.Segments)
	var intervals []chrono.Interval
	for _, input := range c.Inputs {
		if !input.showsSame(current[input.ID]) {
			return RowsChanged(table)
		}
		w.removeSegment(table, current[input.ID], replaced)
		intervals = append(intervals, input.Chunk)
	}
	for _, output := range outputs {
		intervals = append(intervals, output.Chunk)
	}
	if c.Lossy {
		w.noteAltered(table)
	}
	if intervals = chrono.Condense(intervals); c.Binding {
		w.noteOverwrite(table, intervals)
	} else {
		w.exec(`INSERT INTO compactions VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			table.Tenant, table.ID, w.sequence, w.atMillis, asJSON(&intervals), len(c.Inputs), len(outputs))
	}
	return nil
}

// pastCompaction is a compaction that can be undone.
type pastCompaction struct {
	sequence        Sequence
	intervals       []chrono.Interval
	inputs, outputs int
}

// undoCompactions returns the table's segments as they would be without the compactions that have mixed an
// overwrite's rows with others since it began. It removes their outputs. Their inputs come back with a since of zero,
// and are the caller's to add.
func (w *writing) undoCompactions(table *Table, o *Overwrite) ([]*Segment, error) {
	var (
		undo []pastCompaction
		c    pastCompaction
	)
	touched := slices.Clone(o.Intervals)
	w.each(`SELECT sequence, intervals, inputs, outputs FROM compactions WHERE tenant = $1 AND table_id = $2 AND sequence > $3 ORDER BY sequence`,
		[]any{table.Tenant, table.ID, o.Base.Sequence}, func() {
			if overlap(c.intervals, touched) {
				undo, touched = append(undo, c), append(touched, c.intervals...)
			}
		}, &c.sequence, asJSON(&c.intervals), &c.inputs, &c.outputs)

	segments := table.Segments
	for _, c := range slices.Backward(undo) {
		var rest []*Segment
		for _, s := range segments {
			if s.Added != c.sequence || s.Partial() {
				rest = append(rest, s)
			} else if s.since != 0 {
				w.removeSegment(table, s, replaced)
			}
		}
		inputs := w.spans(table, `state = $3 AND changed = $4`, replaced, c.sequence)
		if len(segments)-len(rest) != c.outputs || len(inputs) != c.inputs {
			return nil, errs.New(errs.Conflict, "some of the same time in [%s] was compacted and then changed while this job ran", table.Name)
		}
		for _, input := range inputs {
			input.since = 0
			rest = append(rest, &input.Segment)
		}
		segments = rest
		w.exec(`DELETE FROM compactions WHERE tenant = $1 AND table_id = $2 AND sequence = $3`, table.Tenant, table.ID, c.sequence)
	}
	return segments, nil
}
