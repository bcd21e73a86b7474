package druidimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

// maxLoadWait is how long Druid may take to load a segment. One that takes longer is most likely cold.
const maxLoadWait = 2 * time.Minute

// table is the import of one.
type table struct {
	*importer
	name         string
	theirs, ours []supervisor // that feed it, in Druid and in Ogham

	toldOfRules  string
	copiedChunks atomic.Int64
}

func (t *table) run(ctx context.Context) error {
	if handedOver, err := t.finishTakeover(ctx); handedOver || err != nil {
		return err
	}
	if err := t.audit(ctx); err != nil {
		return err
	}
	if t.TakeOver {
		if err := t.prepareTakeover(ctx); err != nil {
			return err
		}
	}
	chunks, err := t.catchUp(ctx)
	if err != nil {
		return err
	}
	if t.TakeOver && len(t.theirs) > 0 {
		if chunks, err = t.takeOver(ctx); err != nil {
			return err
		}
	}
	t.summarise(chunks)
	return nil
}

func (t *table) summarise(chunks []chunk) {
	var rows, filled int64
	for _, c := range chunks {
		if r, _ := t.journal.copied(t.name, c); r.Rows > 0 {
			rows, filled = rows+r.Rows, filled+1
		}
	}
	t.tell(t.Result, "%s: %s in %s, with the same counts and sums as in Druid; %d copied now.",
		t.name, rowCount(rows), english.Plural(int(filled), "time chunk", ""), t.copiedChunks.Load())
	if !t.TakeOver && len(t.theirs) > 0 {
		t.tell(t.Result, "%s: Druid's supervisor [%s] feeds it, and rows that it has not published are not copied. Add --take-over to move it.", t.name, t.theirs[0].ID)
	}
}

func rowCount(rows int64) string {
	return humanize.Comma(rows) + " " + english.PluralWord(int(min(rows, 2)), "row", "")
}

// audit makes sure that all the table's rows in Ogham are as the import left them, and so may be replaced.
func (t *table) audit(ctx context.Context) error {
	const advice = "add --overwrite to make the table the same as Druid's"
	records := t.journal.recordsOf(t.name)
	strays, err := t.measureOurs(ctx, nil, outside(chrono.Eternity, records)...)
	if err != nil {
		return err
	}
	if strays.rows > 0 && !t.Overwrite {
		return errs.New(errs.Conflict, "Ogham has %s in %v that the journal %s does not know; name the journal of the earlier import, or %s",
			rowCount(strays.rows), strays.times, t.Journal, advice)
	}
	for _, r := range records {
		if r.Digest == "" {
			continue
		}
		found, err := t.measureOurs(ctx, r.Totals, r.Chunk)
		if err != nil {
			return err
		}
		difference := found.difference(r.Totals)
		switch {
		case difference == "" && r.Rows > 0, found.rows == 0 && r.Rows == 0:
			continue
		case found.rows > 0 && !t.Overwrite:
			return errs.New(errs.Conflict, "the rows of %v have changed in Ogham since they were copied (%s); %s", r.Chunk, difference, advice)
		}
		if err := t.journal.put(t.name, record{Chunk: r.Chunk}); err != nil {
			return err
		}
	}
	return nil
}

// catchUp copies what Druid has published and Ogham lacks. It returns the chunks that both then have.
// Each try lists them anew, since a segment that is not served may just have been replaced.
func (t *table) catchUp(ctx context.Context) (chunks []chunk, err error) {
	pass := func() error {
		if chunks, err = t.druid.chunks(ctx, t.name); err != nil {
			return err
		}
		if err := t.setRules(ctx, chunks); err != nil {
			return err
		}
		return t.copyChunks(ctx, chunks)
	}
	// The first pass may be long, and does not count as waiting.
	failure := pass()
	if _, waits := errors.AsType[notYet](failure); waits {
		failure = t.await(ctx, min(t.Patience, maxLoadWait), pass)
	}
	if failure != nil {
		return nil, failure
	}
	return chunks, t.clearRest(ctx, chunks)
}

// copyChunks goes on past a chunk that is not served yet.
func (t *table) copyChunks(ctx context.Context, chunks []chunk) error {
	due := slices.DeleteFunc(slices.Clone(chunks), func(c chunk) bool {
		_, copied := t.journal.copied(t.name, c)
		return copied || len(c.segments) == 0
	})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(t.Parallel)
	waits := make([]error, len(due))
	var done atomic.Int64
	for i, c := range due {
		group.Go(func() error {
			rows, err := t.copyChunk(ctx, c)
			if _, later := errors.AsType[notYet](err); later {
				waits[i] = err
				return nil
			}
			if err != nil {
				return fmt.Errorf("%v: %w", c.Interval, err)
			}
			t.copiedChunks.Add(1)
			t.tell(t.Progress, "%s: chunk %d of %d, %v, %s", t.name, done.Add(1), len(due), c.Interval, rowCount(rows))
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(waits...))
}

func (t *table) copyChunk(ctx context.Context, c chunk) (rows int64, err error) {
	schema, err := t.druid.schema(ctx, t.name, c)
	if err != nil {
		return 0, err
	}
	task, err := schema.task(t.name, c)
	if err != nil {
		return 0, err
	}
	theirs, err := measure(ctx, t.druid, schema.totals(), func(query object) client.Request { return t.druid.query(t.name, c, c.segments, query) })
	if err != nil {
		return 0, err
	}
	// Druid passes over a segment that it does not serve, and would have done so in the totals and the rows alike.
	if _, err := t.druid.schema(ctx, t.name, c); err != nil {
		return 0, err
	}
	if err := t.journal.put(t.name, record{Chunk: c.Interval}); err != nil {
		return 0, err
	}
	if theirs.rows == 0 {
		err = t.clear(ctx, c.Interval)
	} else {
		err = t.replace(ctx, c, task, theirs)
	}
	if err != nil {
		return 0, err
	}
	return theirs.rows, t.journal.put(t.name, record{Chunk: c.Interval, Digest: c.digest(), Rows: theirs.rows, Totals: theirs.totals})
}

func (t *table) replace(ctx context.Context, c chunk, task []byte, theirs tally) error {
	loaded, err := t.Ogham.LoadAs(ctx, t.name, task, t.druid.scan(ctx, t.name, c, theirs.rows, func(segment int) {
		if segment > 0 {
			t.tell(t.Progress, "%s: %v, segment %d of %d", t.name, c.Interval, segment+1, len(c.segments))
		}
	}))
	if err != nil {
		return err
	}
	if loaded.Loaded != theirs.rows {
		return errs.New(errs.Conflict, "Ogham stored %s, but Druid has %d", rowCount(loaded.Loaded), theirs.rows)
	}
	ours, err := t.measureOurs(ctx, theirs.totals, c.Interval)
	if err != nil {
		return err
	}
	if difference := ours.difference(theirs.totals); difference != "" {
		return errs.New(errs.Conflict, "the copy differs from Druid's rows: %s", difference)
	}
	return nil
}

// clearRest empties the time that an overwrite emptied in Druid. What Druid has merely let go of stays,
// since Ogham may be meant to keep it for longer.
func (t *table) clearRest(ctx context.Context, chunks []chunk) error {
	var emptied []chrono.Interval
	for _, c := range chunks {
		if len(c.segments) == 0 {
			emptied = append(emptied, c.Interval)
		}
	}
	gone := outside(chrono.Eternity, chunks)
	if t.Overwrite {
		emptied, gone = append(emptied, gone...), nil
	}
	for _, interval := range chrono.Condense(emptied) {
		if err := t.clear(ctx, interval); err != nil {
			return err
		}
	}
	kept, err := t.measureOurs(ctx, nil, gone...)
	if kept.rows > 0 {
		t.tell(t.Result, "%s: kept %s in %v that Druid no longer has; --overwrite removes them.", t.name, rowCount(kept.rows), kept.times)
	}
	return err
}

func (t *table) clear(ctx context.Context, interval chrono.Interval) error {
	found, err := t.measureOurs(ctx, nil, interval)
	if err != nil || found.rows == 0 {
		return err
	}
	if err := t.journal.put(t.name, record{Chunk: found.times}); err != nil {
		return err
	}
	const statement = "DELETE FROM %s WHERE __time >= MILLIS_TO_TIMESTAMP(%d) AND __time < MILLIS_TO_TIMESTAMP(%d)"
	if _, err := t.Ogham.Select(ctx, fmt.Sprintf(statement, sql.QuoteName(t.name), found.times.Start, found.times.End)); err != nil {
		return err
	}
	t.tell(t.Result, "%s: removed %s in %v, where Druid has none.", t.name, rowCount(found.rows), found.times)
	return nil
}
