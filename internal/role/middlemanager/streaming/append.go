package streaming

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/segment"
)

// appender is the state that turns records into the open stretch's rows. A lane's appending guards it.
type appender struct {
	open   *stretch
	parser recordParser // nil until it is needed
	job    *fair.Job    // of the parsing that is under way
	using  *settings    // those of the parser

	offsets    []int64
	sinkFailed bool     // the last error came from storing rejects, and so says nothing against the record
	errors     []string // the first few reasons for rejects since it was emptied
	rejected   int64    // since the supervisor was last submitted or resumed

	// A record that breaks the builder must not stop the stream. Its batch is read again one record at a time,
	// up to careful; then the record is tried in a stretch of its own; then it is rejected whole.
	careful stream.Offset
	strikes map[stream.Offset]strike
}

// recordParser is a pipeline.Parser, or in tests one with a bug.
type recordParser interface {
	Add(pipeline.Record) error
	Flush() error
	Offsets([]int64) []int64
	Events() *keyed.Log
	Counters() pipeline.Counters
}

func newParser(p *pipeline.Pipeline, emit func(*segment.Batch) error, reject func(pipeline.Reject) error) recordParser {
	return p.NewParser(emit, reject)
}

type strike struct {
	count int
	cause error
}

const maxErrorsInReply = 10

var errStruck = errors.New("a record could not be stored")

// append adds a fetched batch to the live rows, once there is room for it.
func (l *lane) append(ctx context.Context, batch *stream.Batch) error {
	if !l.isPush() { // a push was let in before it was logged
		if err := l.quota().AwaitIngest(ctx); err != nil {
			return err
		}
	}
	records := batch.Records
	for len(records) > 0 && (l.isPush() || records[0].Offset < l.careful) {
		count := 1
		for count < len(records) && records[count].Offset == records[0].Offset {
			count++
		}
		if err := l.appendOne(ctx, records[:count]); err != nil {
			return err
		}
		if records = records[count:]; len(records) == 0 && batch.Records[len(batch.Records)-1].After().SamePlace(batch.After()) {
			l.update(func() { l.noteProgress(batch) })
			return nil
		}
	}
	return l.whenRoom(ctx, func() error {
		if batch.Next <= l.reachedOffset() { // the stream was cut short, and offsets may only rise within a stretch
			l.closeStretch()
			l.openStretch(l.using)
			l.reveal(batch.After(), pipeline.Counters{}, func() { l.latest, l.mustReach, l.publishTo = batch.Latest, 0, 0 })
			l.closeStretch()
			return nil
		}
		counters, err := l.parse(ctx, records)
		if err != nil {
			l.careful = batch.Next
			return err
		}
		l.reveal(batch.After(), counters, func() { l.noteProgress(batch) })
		return nil
	})
}

func (l *lane) reachedOffset() stream.Offset {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reached.Offset
}

// noteProgress keeps track of the lag. The caller holds mu.
func (l *lane) noteProgress(batch *stream.Batch) {
	if count := len(batch.Records); count > 0 && batch.Records[count-1].TimestampMillis > 0 {
		l.behindMillis = batch.Records[count-1].TimestampMillis
	}
	l.noteLatest(batch.Latest, time.Now().UnixMilli())
}

// whenRoom runs a change under appending, with a stretch open for the present settings. It is the back-pressure.
func (l *lane) whenRoom(ctx context.Context, change func() error) error {
	for {
		if err := l.awaitMendedSpec(ctx); err != nil {
			return err
		}
		if err := l.await(ctx, func() (bool, error) { return !l.isFull() && l.readingSettings() != nil, nil }); err != nil {
			return err
		}
		if done, err := l.tryChange(ctx, change); done {
			return err
		}
	}
}

// tryChange looks at the settings again under appending, so that whoever has held it since a pause has seen the last row.
func (l *lane) tryChange(ctx context.Context, change func() error) (done bool, err error) {
	l.appending.Lock()
	defer l.appending.Unlock()
	l.mu.Lock()
	settings := l.readingSettings()
	l.mu.Unlock()
	if settings == nil || ctx.Err() != nil {
		return ctx.Err() != nil, ctx.Err()
	}
	if settings != l.using {
		if l.using == nil || l.using.supervisor != settings.supervisor {
			l.rejected = 0
		}
		l.using, l.parser = settings, nil
	}
	l.openStretch(settings)
	if err = change(); err == nil {
		return true, nil
	}
	l.parser = nil
	if s := l.open; errors.Is(err, errStruck) || s.rows.Snapshot() != s.visibleRows || s.rejects.Snapshot() != s.visibleRejects {
		l.discardStretch() // it may hold part of a record
	}
	return true, err
}

// readingSettings returns nil while no rows may be added. The caller holds mu.
func (c *consumer) readingSettings() *settings {
	if settings := c.settings.Load(); !settings.paused && !c.draining {
		return settings
	}
	return nil
}

// awaitMendedSpec holds the partition up once it has had more rejects than the spec allows.
func (l *lane) awaitMendedSpec(ctx context.Context) error {
	if l.using == nil {
		return nil
	}
	limit, supervisor := l.using.compiled.Tuning.MaxRejects, l.using.supervisor
	if limit < 0 || l.rejected <= limit || l.settings.Load().supervisor != supervisor {
		return nil
	}
	l.raiseProblem(ctx, l.storing, fmt.Errorf("partition %s has stopped after %d rejects, more than maxParseExceptions allows; "+
		"see sys.rejects, then submit the spec again or resume", l.partition, l.rejected))
	return l.await(ctx, func() (bool, error) { return l.settings.Load().supervisor != supervisor, nil })
}

// appendOne adds the records of one offset, of which a push has one.
func (l *lane) appendOne(ctx context.Context, records []stream.Record) error {
	record := &records[len(records)-1]
	push := envelopeOf(l.stream, record)
	earlier, repeated, err := l.findReceipt(ctx, push)
	if err != nil {
		return err
	}
	return l.whenRoom(ctx, func() (err error) {
		if repeated {
			l.reveal(record.After(), pipeline.Counters{}, func() { l.tell(push, repeatOf(push, earlier)) })
			return nil
		}
		struck := l.strikes[record.Offset]
		if struck.count == 1 {
			l.closeStretch()
			l.openStretch(l.using)
		}
		var counters pipeline.Counters
		if l.errors = nil; struck.count < 2 {
			counters, err = l.parse(ctx, records)
		} else {
			counters.Unparseable, err = int64(len(records)), l.rejectWhole(ctx, records, struck.cause)
		}
		if errors.Is(err, errStruck) {
			l.strikes[record.Offset] = strike{struck.count + 1, err}
		}
		if err == nil {
			l.reveal(record.After(), counters, func() { l.answer(push, counters) })
		}
		return err
	})
}

func (l *lane) rejectWhole(ctx context.Context, records []stream.Record, cause error) error {
	maps.DeleteFunc(l.strikes, func(at stream.Offset, _ strike) bool { return at < l.open.from.Offset })
	return l.guarded(func() error {
		for _, record := range records {
			reject := pipeline.Reject{Origin: withContent(blankRecord(l.using, l.partition), &record).Origin, Bytes: record.Value, Reason: cause.Error()}
			if l.using.compiled.Rules.Hides() {
				reject = pipeline.Discreet(reject)
			}
			if err := l.reject(ctx, reject); err != nil {
				return err
			}
		}
		return nil
	})
}

// blankRecord returns what all the records of a partition have in common.
func blankRecord(s *settings, partition stream.Partition) pipeline.Record {
	record := pipeline.Record{Origin: pipeline.Origin{Input: s.source, Streamed: true, Partition: string(partition)}}
	record.Topic, record.Partition = partition.Locate(s.connection.Source)
	return record
}

func withContent(blank pipeline.Record, record *stream.Record) pipeline.Record {
	blank.Data, blank.Key, blank.Headers = record.Value, record.Key, record.Headers
	blank.Origin.Offset, blank.ArrivalMillis = int64(record.Offset), record.TimestampMillis
	return blank
}

// parse runs records through the pipeline, and returns their counts.
func (l *lane) parse(ctx context.Context, records []stream.Record) (counters pipeline.Counters, err error) {
	if len(records) == 0 {
		return counters, nil
	}
	if l.parser == nil {
		l.parser = l.manager.newParser(l.using.compiled, l.emit, func(reject pipeline.Reject) error { return l.reject(ctx, reject) })
	}
	working, end := l.quota().Working(ctx)
	defer end()
	l.job = fair.From(working)
	l.job.Pace()
	before, blank := l.parser.Counters(), blankRecord(l.using, l.partition)
	l.mu.Lock()
	blank.Uncounted = l.standby
	l.mu.Unlock()
	err = l.guarded(func() error {
		for i := range records {
			if l.isPush() {
				blank.Op = opOf(&records[i])
			}
			if err := l.parser.Add(withContent(blank, &records[i])); err != nil {
				return err
			}
		}
		return l.parser.Flush()
	})
	after := l.parser.Counters()
	return pipeline.Counters{
		Processed: after.Processed - before.Processed, ProcessedWithError: after.ProcessedWithError - before.ProcessedWithError,
		ThrownAway: after.ThrownAway - before.ThrownAway, Unparseable: after.Unparseable - before.Unparseable,
		ProcessedBytes: after.ProcessedBytes - before.ProcessedBytes,
	}, err
}

func (l *lane) emit(batch *segment.Batch) error {
	l.job.Pace()
	l.offsets = l.parser.Offsets(l.offsets[:0])
	l.open.rows.AppendEvents(batch, l.offsets, l.parser.Events())
	return nil
}

func (l *lane) reject(ctx context.Context, reject pipeline.Reject) error {
	if len(l.errors) < maxErrorsInReply {
		l.errors = append(l.errors, describeReject(reject))
	}
	err := l.open.rejects.Add(ctx, reject)
	l.sinkFailed = err != nil
	return err
}

// guarded runs a change to the open stretch, and says whether a failure is the records' fault.
func (l *lane) guarded(change func() error) error {
	l.sinkFailed = false
	err := bug.Contain("ingestion", change)
	if err != nil && !l.sinkFailed && errs.KindOf(err) != errs.Unavailable {
		return fmt.Errorf("%w: %w", errStruck, err)
	}
	l.open.rejects.Flush()
	return err
}

// reveal shows queries all that has been appended, and runs also in the same step.
func (l *lane) reveal(next stream.Position, counters pipeline.Counters, also func()) {
	s := l.open
	l.rejected += counters.Unparseable + counters.ProcessedWithError
	l.update(func() {
		if count := len(s.recipes); count == 0 || s.recipes[count-1].recipe != l.using.recipe {
			s.recipes = append(s.recipes, recipeUse{s.to.Offset, l.using.recipe})
		}
		l.reached, s.to = next, next
		s.visibleRows, s.visibleRejects, s.hidesRejects = s.rows.Snapshot(), s.rejects.Snapshot(), len(s.rejects.Written) > 0
		l.meters[l.partition].add(counters, time.Now())
		l.record(counters)
		also()
	})
	countRows(l.table.Tenant, l.table.Name, counters)
}
