package metadata

import (
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// RejectRetention is how long rejects are kept after they were published.
const RejectRetention = 30 * 24 * time.Hour

// RejectCount returns how many rejects the table has published.
func (t *Table) RejectCount() (count int64) {
	for _, s := range t.Rejects {
		count += s.Rows
	}
	return count
}

func (w *writing) expireRejects() {
	w.exec(`UPDATE segments SET state = $1, changed = $2, removed_millis = $3 WHERE rejects = 1 AND state = $4 AND added_millis < $5`,
		replaced, w.sequence, w.atMillis, used, w.atMillis-RejectRetention.Milliseconds())
}

func (w *writing) removeReplayed(table *Table, replayed []SegmentID) error {
	for _, id := range replayed {
		at := slices.IndexFunc(table.Rejects, func(s *Segment) bool { return s.ID == id })
		if at < 0 {
			return errs.New(errs.Conflict, "some rejects of [%s] were replayed or removed meanwhile, so this replay stored nothing", table.Name)
		}
		w.removeSegment(table, table.Rejects[at], replaced)
	}
	return nil
}
