package middlemanager

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// appender is the state that turns records into the open generation's rows.
type appender struct {
	settings   *settings
	generation *generation
	spoiled    bool // the generation holds part of a record, so it must never be published

	parser     recordParser // nil until it is needed
	lookups    []*metadata.Lookup
	lookupsAt  metadata.Sequence
	sinkFailed bool     // the last error came from storing rejects, and so says nothing against the record
	errors     []string // the first few reasons for rejects since it was emptied

	// A record that breaks the builder must not stop the stream. Its batch is read again one record at a time,
	// up to careful; then the record is tried in a generation of its own; then it is rejected whole.
	careful metadata.Offsets
	strikes map[position]strike
}

// recordParser is a pipeline.Parser, or in tests one with a bug.
type recordParser interface {
	Add(pipeline.Record) error
	Flush() error
	Counters() pipeline.Counters
}

func newParser(p *pipeline.Pipeline, emit func(*segment.Batch) error, reject func(pipeline.Reject) error) recordParser {
	return p.NewParser(emit, reject)
}

type position struct {
	partition stream.Partition
	offset    stream.Offset
}

type strike struct {
	count int
	cause error
}

const maxErrorsInReply = 10

var errStruck = errors.New("a record could not be stored")

// append adds a fetched batch to the live rows.
func (c *consumer) append(ctx context.Context, partition stream.Partition, batch *stream.Batch) error {
	c.appending.Lock()
	defer c.appending.Unlock()
	if c.appender.spoiled {
		return errStruck
	}
	if err := c.followLookups(); err != nil {
		return err
	}
	records := batch.Records
	if c.stream == metadata.PushStream || len(records) > 0 && records[0].Offset < c.appender.careful[partition] {
		for _, record := range records {
			if err := c.appendOne(ctx, partition, record); err != nil {
				return err
			}
			c.cutWhenDue()
		}
		records = nil
	}
	counters, err := c.parse(ctx, partition, records)
	if err != nil {
		c.appender.careful[partition] = batch.Next
		return err
	}
	c.reveal(partition, batch.Next, counters, func() { c.latest[partition] = batch.Latest })
	c.cutWhenDue()
	return nil
}

func (c *consumer) appendOne(ctx context.Context, partition stream.Partition, record stream.Record) error {
	a, push := &c.appender, envelopeOf(c.stream, record)
	earlier, repeated, err := c.findReceipt(ctx, push)
	if err != nil {
		return err
	}
	if repeated {
		c.reveal(partition, record.Offset+1, pipeline.Counters{}, func() { c.answerRepeat(push, earlier) })
		return nil
	}

	at := position{partition, record.Offset}
	struck := a.strikes[at]
	if struck.count == 1 {
		c.cut()
	}
	var counters pipeline.Counters
	a.errors = nil
	if struck.count < 2 {
		counters, err = c.parse(ctx, partition, []stream.Record{record})
	} else {
		counters.Unparseable = 1
		err = c.guarded(func() error {
			return c.reject(ctx, pipeline.Reject{Origin: c.origin(at), Bytes: record.Value, Reason: struck.cause.Error()})
		})
	}
	if errors.Is(err, errStruck) {
		a.strikes[at] = strike{struck.count + 1, err}
	}
	if err != nil {
		return err
	}
	c.reveal(partition, record.Offset+1, counters, func() { c.answer(push, counters) })
	return nil
}

func (c *consumer) origin(at position) pipeline.Origin {
	return pipeline.Origin{Input: c.appender.settings.source, Streamed: true, Partition: int32(at.partition), Offset: int64(at.offset)}
}

// parse runs records through the pipeline, and returns their counts.
func (c *consumer) parse(ctx context.Context, partition stream.Partition, records []stream.Record) (counters pipeline.Counters, err error) {
	a := &c.appender
	if len(records) == 0 {
		return counters, nil
	}
	if a.parser == nil {
		a.parser = c.manager.newParser(a.settings.compiled, a.generation.rows.Append, func(reject pipeline.Reject) error { return c.reject(ctx, reject) })
	}
	before := a.parser.Counters()
	err = c.guarded(func() error {
		for _, record := range records {
			origin := c.origin(position{partition, record.Offset})
			if err := a.parser.Add(pipeline.Record{Data: record.Value, Origin: origin, ArrivalMillis: record.TimestampMillis}); err != nil {
				return err
			}
		}
		return a.parser.Flush()
	})
	after := a.parser.Counters()
	return pipeline.Counters{
		Processed: after.Processed - before.Processed, ProcessedWithError: after.ProcessedWithError - before.ProcessedWithError,
		ThrownAway: after.ThrownAway - before.ThrownAway, Unparseable: after.Unparseable - before.Unparseable,
		ProcessedBytes: after.ProcessedBytes - before.ProcessedBytes,
	}, err
}

func (c *consumer) reject(ctx context.Context, reject pipeline.Reject) error {
	a := &c.appender
	if len(a.errors) < maxErrorsInReply {
		a.errors = append(a.errors, fmt.Sprintf("line %d: %s", max(reject.Origin.Line, 1), reject.Reason))
	}
	err := a.generation.rejects.add(ctx, reject)
	a.sinkFailed = err != nil
	return err
}

// guarded runs a change to the open generation, which is spoiled if that fails.
func (c *consumer) guarded(change func() error) error {
	a := &c.appender
	a.sinkFailed = false
	err := catchPanic(change)
	if err == nil {
		err = a.generation.rejects.flush()
		a.sinkFailed = err != nil
	}
	if a.spoiled = err != nil; a.spoiled && !a.sinkFailed {
		return fmt.Errorf("%w: %w", errStruck, err)
	}
	return err
}

// catchPanic keeps a bug that one stream's data sets off from stopping the whole server, at every start.
func catchPanic(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic in ingestion", "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return run()
}

// reveal shows queries all that has been appended, and runs also in the same step.
func (c *consumer) reveal(partition stream.Partition, next stream.Offset, counters pipeline.Counters, also func()) {
	g := c.appender.generation
	c.update(func() {
		g.to[partition], g.visibleRows, g.visibleRejects = next, g.rows.Snapshot(), g.rejects.live.Snapshot()
		c.counters.Add(counters)
		also()
	})
}

// followLookups compiles the pipeline again if a lookup that its expressions might use has changed.
func (c *consumer) followLookups() error {
	a, snapshot := &c.appender, c.manager.config.Catalog.Snapshot()
	if schema := a.settings.pipeline.Schema; a.lookupsAt == snapshot.Sequence || len(schema.Transforms) == 0 && schema.Filter == nil {
		return nil
	}
	if lookups := snapshot.Lookups(c.table.Tenant); !slices.Equal(lookups, a.lookups) {
		compiled, err := c.manager.compile(a.settings.pipeline, lookups)
		if err != nil {
			return err
		}
		changed := *a.settings
		changed.compiled = compiled
		a.settings, a.lookups, a.parser = &changed, lookups, nil
	}
	a.lookupsAt = snapshot.Sequence
	return nil
}

// configure takes new settings from the present offsets on. What was read so far is published under the old ones.
func (c *consumer) configure(settings *settings) {
	c.appending.Lock()
	defer c.appending.Unlock()
	old := c.appender.generation
	c.appender.settings = settings
	if c.cut(); c.appender.generation == old && !c.appender.spoiled { // it is empty, but made for the old schema
		fresh := c.newGeneration(old.from)
		c.update(func() {
			old.release(nil)
			c.generations[len(c.generations)-1] = fresh
		})
	}
}
