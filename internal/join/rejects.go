package join

import (
	"context"
	"strconv"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const (
	// Rejects wait in state files for half as long as they have been coming, up to longestRejectWait, since
	// sys.rejects would otherwise get a segment at every step.
	longestRejectWait = 15 * time.Minute
	// mostShown is how many of a stream's unmatched events are kept each time. All are counted.
	mostShown = 10_000

	lateReason      = "late: it came after the window that it belongs in had closed"
	unmatchedReason = "unmatched: the join paired it with nothing within the window"
)

// rejectsLayout has a reject's time, origin, reason and bytes, and whether its row was kept all the same.
var rejectsLayout = layout{columns: []types.Type{types.Timestamp, types.String, types.String, types.String, types.Boolean}}

// rejectWriter collects rejects for a state file. It must be flushed.
type rejectWriter struct {
	to        *fileWriter
	nowMillis int64
	discreet  bool // events must not be shown
	pending   *vector.BatchBuilder
}

func (w *rejectWriter) add(origin, reason, bytes string, stored bool) error {
	if w.pending == nil {
		w.pending = vector.NewBatchBuilder(rejectsLayout.columns)
	}
	if w.pending.AppendRow(w.nowMillis, origin, reason, bytes, types.FromBool(stored)); w.pending.Len() < blockRows {
		return nil
	}
	return w.flush()
}

// addEvent adds one that had been read, as JSON with its time and columns.
func (w *rejectWriter) addEvent(from *declaredStream, events vector.Batch, row int, reason string) error {
	fields := map[string]any{types.TimeColumn: chrono.FormatISO(events.Columns[timeAt].Longs[row])}
	for i, field := range from.Columns {
		if value := events.Columns[declaredAt+i].Value(row); field.Type == types.Boolean && value != nil {
			fields[field.Name] = value != int64(0)
		} else {
			fields[field.Name] = value
		}
	}
	origin := pipeline.Origin{
		Input: from.Name, Streamed: true, Partition: strconv.FormatInt(events.Columns[partitionAt].Longs[row], 10), Offset: events.Columns[offsetAt].Longs[row],
	}
	if w.discreet {
		return w.add(origin.String(), reason, "", false)
	}
	return w.add(origin.String(), reason, string(types.AppendJSON(nil, fields)), false)
}

func (w *rejectWriter) flush() error {
	if w.pending == nil {
		return nil
	}
	a, rows := vector.NewArena(), w.pending.Batch()
	defer a.Release()
	w.pending = nil
	return w.to.append(a, rows)
}

// publishRejects moves the waiting rejects to the table's, if they are due.
func (s *step) publishRejects(ctx context.Context) error {
	p, files := &s.progress, s.state.sets[rejectsSet]
	if len(files) == 0 || s.atMillis < p.RejectsDue {
		return nil
	}
	if s.atMillis-p.RejectsDue > longestRejectWait.Milliseconds() {
		p.RejectsSince = s.atMillis
	}
	p.RejectsDue, s.moved = s.atMillis+min((s.atMillis-p.RejectsSince)/2, longestRejectWait.Milliseconds()), true
	for i := range p.Inputs {
		p.Inputs[i].Shown = 0
	}
	return s.state.consume(ctx, files, rejectsLayout, chrono.Eternity, func(_ *vector.Arena, rows vector.Batch) error {
		origins, reasons, texts, stored := rows.Columns[1].Strings, rows.Columns[2].Strings, rows.Columns[3].Strings, rows.Columns[4].Longs
		for row := range rows.Len {
			reject := pipeline.Reject{Origin: pipeline.Origin{Input: origins[row]}, Reason: reasons[row], Bytes: []byte(texts[row]), Stored: stored[row] != 0}
			if s.hiding.Hides() && len(reject.Bytes) > 0 { // from before the rules were made
				reject = pipeline.Discreet(reject)
			}
			if err := s.load.Reject(ctx, reject); err != nil {
				return err
			}
		}
		return nil
	})
}
