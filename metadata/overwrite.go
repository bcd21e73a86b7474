package metadata

import (
	"cmp"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Overwrite hides the rows that a starting snapshot held in some intervals. Rows appended since then stay.
type Overwrite struct {
	// Base is the starting snapshot. Publish the table's live rows before taking it.
	Base      *Snapshot
	Intervals []chrono.Interval
	// CountRows counts a file's undeleted rows in some intervals. It is asked only about files that are partly overwritten.
	CountRows func(context.Context, *Segment, []chrono.Interval) (int64, error)
}

// countHidden reads files, so it runs before the transaction. Its counts hold there too: any overwrite or deletion that
// could change them overlaps this one, which then fails.
func (o *Overwrite) countHidden(ctx context.Context, id TableID) (map[SegmentID]int64, error) {
	hidden := map[SegmentID]int64{}
	table := o.Base.TableByID(id)
	if table == nil || table.Keyed() { // whose overwrites come with deletions instead
		return hidden, nil
	}
	for _, s := range table.Segments {
		if !s.Shows(o.Intervals...) {
			continue
		}
		kept := subtract(s.Visible, o.Intervals)
		if !slices.ContainsFunc(kept, s.Summary.Times.Overlaps) {
			hidden[s.ID] = s.Rows
			continue
		}
		rows, err := o.CountRows(ctx, s, subtract(s.Visible, kept))
		if err != nil {
			return nil, err
		}
		hidden[s.ID] = rows
	}
	return hidden, nil
}

func (w *writing) overwrite(table *Table, o *Overwrite, hidden map[SegmentID]int64) (rowsRemoved int64, err error) {
	var other []chrono.Interval
	var deletes bool
	w.each(`SELECT intervals, deletes FROM overwrites WHERE tenant = $1 AND table_id = $2 AND sequence > $3`,
		[]any{table.Tenant, table.ID, o.Base.Sequence}, func() {
			switch {
			case !overlap(other, o.Intervals):
			case deletes:
				err = cmp.Or(err, RowsChanged(table))
			default:
				err = errs.New(errs.Conflict, "another job overwrote some of the same time in [%s] while this one ran", table.Name)
			}
		}, asJSON(&other), &deletes)
	if err != nil {
		return 0, err
	}
	segments, err := w.undoCompactions(table, o)
	if err != nil {
		return 0, err
	}
	w.noteOverwrite(table, o.Intervals)
	for _, s := range w.spans(table, `state = $3 AND rejects = 0`, disabled) {
		if s.Shows(o.Intervals...) {
			w.retire(table, &s.Segment)
		}
	}

	for _, s := range segments {
		rest, stored := *s, s.since != 0
		if rows, affected := hidden[s.ID]; affected {
			rest.Visible, rest.Rows, rowsRemoved = subtract(s.Visible, o.Intervals), s.Rows-rows, rowsRemoved+rows
		} else if stored {
			continue
		}
		if stored {
			w.removeSegment(table, s, replaced)
		}
		if rest.Rows > 0 {
			w.addSegment(table, rest)
		}
	}
	return rowsRemoved, nil
}

// noteOverwrite makes the overwrites fail that are under way in some of the same time.
func (w *writing) noteOverwrite(table *Table, intervals []chrono.Interval) {
	w.noteChange(table, intervals, false)
	w.noteAltered(table)
}

func (w *writing) noteChange(table *Table, intervals []chrono.Interval, deletes bool) {
	// A keyed table's overwrite also deletes rows, and counts as the former.
	w.exec(`INSERT INTO overwrites VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (tenant, table_id, sequence) DO NOTHING`,
		table.Tenant, table.ID, w.sequence, w.atMillis, asJSON(new(chrono.Condense(intervals))), types.FromBool(deletes))
}

// subtract returns, in order, the parts of from that are outside all the holes.
func subtract(from, holes []chrono.Interval) []chrono.Interval {
	for _, hole := range holes {
		if !slices.ContainsFunc(from, hole.Overlaps) {
			continue
		}
		var rest []chrono.Interval
		for _, interval := range from {
			rest = append(rest, interval.Subtract(hole)...)
		}
		from = rest
	}
	return from
}
