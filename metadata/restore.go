package metadata

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Restored says what a restore or a clone did to a table.
type Restored struct {
	Rows            int64 `json:"rows"` // that the table's segments hold now
	SegmentsAdded   int   `json:"segmentsAdded"`
	SegmentsRemoved int   `json:"segmentsRemoved"`
}

// Ending gives the outcome of the running task that a restore or a clone ends in the same write. It may be nil.
type Ending func(Restored) TaskOutcome

func (w *writing) end(tenant Tenant, ending Ending, restored Restored) error {
	if ending == nil {
		return nil
	}
	return w.finishTask(tenant, ending(restored))
}

// Restore undoes every batch job, drop and marking that a table has had since a time within GracePeriod.
// Rows that streams have delivered since then stay or come back, as nothing would read them again.
// A restore can itself be undone by another. A keyed table needs RestoreKeyed.
func (c *Catalog) Restore(ctx context.Context, tenant Tenant, name string, asOf time.Time, ending Ending) (Restored, error) {
	return c.restore(ctx, tenant, name, asOf, ending, func(table *Table, wanted []span) ([]span, error) {
		if table.Keyed() {
			return nil, errs.New(errs.Conflict, "[%s] got a primary key while it was being restored", name)
		}
		return wanted, nil
	})
}

// restoredSpans is the condition for what a table had at a time, and has had from streams since.
const restoredSpans = `since_millis <= $3 AND (removed_millis IS NULL OR removed_millis > $3)
	OR since_millis > $3 AND since = added AND (streamed = 1 OR rejects = 1)`

func (c *Catalog) restore(ctx context.Context, tenant Tenant, name string, asOf time.Time, ending Ending,
	adjust func(*Table, []span) ([]span, error),
) (restored Restored, err error) {
	err = c.write(ctx, func(w *writing) error {
		table, atMillis := w.before.Table(tenant, name), asOf.UnixMilli()
		if table == nil {
			return noSuchTable(name)
		}
		if err := w.checkRestorable(table, atMillis); err != nil {
			return err
		}
		wanted, err := adjust(table, w.spans(table, restoredSpans, atMillis))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(wanted, func(s span) bool { return !s.rejects }) {
			return errs.Invalid("[%s] had no rows at %s", name, chrono.FormatISO(atMillis))
		}
		w.exec(`UPDATE segments SET state = $1 WHERE tenant = $2 AND table_id = $3 AND state = $4 AND removed_millis > $5`,
			replaced, tenant, table.ID, disabled, atMillis)
		w.noteOverwrite(table, []chrono.Interval{chrono.Eternity})
		restored = w.become(table, wanted)
		return cmp.Or(w.undoDrop(table, atMillis, wanted), w.end(tenant, ending, restored))
	})
	return restored, err
}

func (w *writing) checkRestorable(table *Table, atMillis int64) error {
	var killedMillis int64
	w.row(`SELECT until_millis FROM kills WHERE tenant = $1 AND table_id = $2`, []any{table.Tenant, table.ID}, &killedMillis)
	switch earliest := w.atMillis - GracePeriod.Milliseconds(); {
	case atMillis > w.atMillis:
		return errs.Invalid("%s is in the future", chrono.FormatISO(atMillis))
	case atMillis < earliest:
		return errs.Invalid("removed rows are kept for %d days, so [%s] can be restored as of %s at the earliest",
			GracePeriod/(24*time.Hour), table.Name, chrono.FormatISO(earliest))
	case atMillis < killedMillis:
		return errs.Invalid("segments have been killed, so [%s] can be restored as of %s at the earliest", table.Name, chrono.FormatISO(killedMillis))
	}
	return nil
}

// become gives a table exactly these segments.
func (w *writing) become(table *Table, wanted []span) (restored Restored) {
	missing := map[SegmentID]*Segment{}
	for i, s := range wanted {
		if missing[s.ID] = &wanted[i].Segment; !s.rejects {
			restored.Rows += s.Rows
		}
	}
	for _, s := range slices.Concat(table.Segments, table.Rejects, table.Tombstones) {
		if s.showsSame(missing[s.ID]) {
			delete(missing, s.ID)
		} else if w.removeSegment(table, s, replaced); !s.rejects {
			restored.SegmentsRemoved++
		}
	}
	for _, s := range missing {
		if w.addSegment(table, *s); !s.rejects {
			restored.SegmentsAdded++
		}
	}
	return restored
}

// Clone gives a new or empty table the published rows of another, and copies no file. From then on each goes its own way.
// Publish the live rows of both first.
func (c *Catalog) Clone(ctx context.Context, tenant Tenant, source, target string, ending Ending) (cloned Restored, err error) {
	if from := c.Current(ctx).Table(tenant, source); from == nil || !from.Exists() {
		return cloned, noSuchTable(source)
	}
	created, err := c.EnsureTable(ctx, tenant, target)
	if err != nil {
		return cloned, err
	}
	_, err = c.changeTable(ctx, created.ID, func(w *writing, table *Table) (int, error) {
		if table.Exists() {
			return 0, errs.New(errs.Conflict, "the table [%s] already has rows or a definition", target)
		}
		from := w.before.Table(tenant, source)
		rejects := ByID(from.Rejects)
		cloned = w.clone(from, table, slices.DeleteFunc(w.spans(from, `state = $3`, used), func(s span) bool { return rejects[s.ID] != nil }))
		return 0, w.end(tenant, ending, cloned)
	})
	return cloned, err
}

// clone gives a table the definition of another, and some of its segments.
func (w *writing) clone(source, target *Table, wanted []span) Restored {
	w.define(target, source.Definition)
	// What the name held before may be the same files.
	w.exec(`UPDATE segments SET state = $1 WHERE tenant = $2 AND table_id = $3 AND state = $4`, replaced, target.Tenant, target.ID, disabled)
	w.noteOverwrite(target, []chrono.Interval{chrono.Eternity})
	if len(source.keptSchema) > 0 {
		w.noteAlteredKeeping(target, source.keptSchema)
	}
	return w.become(target, w.renumbered(wanted, source, target))
}

func noSuchTable(name string) error { return errs.New(errs.NotFound, "there is no table [%s]", name) }
