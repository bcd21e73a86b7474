package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/segment"
)

// fewestOpenBytes is what a job holds whatever the budget says, or it could end up sealing row by row.
const fewestOpenBytes = 4 << 20

// openBytesLimit caps the builders that a job is filling. Rollup and partitioning need room besides.
func (p *Pipeline) openBytesLimit() int64 {
	const mostBytes = 384 << 20
	limit := min(mostBytes, p.Budget.LimitBytes()/2)
	if p.Schema.Rollup || !p.Tuning.Partitioning.IsZero() {
		limit /= 2
	}
	return limit
}

// batchSink spreads a job's rows over builders, and seals a chunk when it is full or memory is short.
//
// A worker takes a builder of the chunk, appends to it with no lock held, and puts it back, so a chunk has as
// many builders as workers were ever in it at once. They are sealed together, into one file.
type batchSink struct {
	pipeline *Pipeline
	output   Output
	routers  []router // by worker
	spilled  *spilledChunks
	maxRows  int
	maxBytes int64 // of the builders being filled; those being sealed may take half as much again

	mutex        sync.Mutex
	changed      sync.Cond // a builder came back, or a chunk was sealed
	open         map[chrono.Interval]*openChunk
	finishing    []*openChunk
	openBytes    int64
	sealingBytes int64
	clock        int // counts rows
	hold         *memory.Hold
}

type openChunk struct {
	interval  chrono.Interval
	idle      []*lentBuilder
	lent      int
	rows      int
	sizeBytes int64
	lastUsed  int
}

type lentBuilder struct {
	*segment.Builder
	worker    int // the last to use it, whose cache may still hold its dictionaries
	sizeBytes int64
}

func newBatchSink(p *Pipeline, job Job) *batchSink {
	s := &batchSink{
		pipeline: p, output: job.Output, routers: make([]router, job.Workers),
		open: map[chrono.Interval]*openChunk{}, hold: p.Budget.Hold(),
	}
	s.changed.L, s.maxRows, s.maxBytes = &s.mutex, p.Tuning.MaxRowsPerSegment, p.openBytesLimit()
	partitioned := !p.Tuning.Partitioning.IsZero()
	if p.Schema.Rollup || partitioned {
		s.maxRows = spec.DefaultRowsPerSegment * 10 // the spec's limit is on rows after rollup and placing
	}
	if p.Schema.Rollup && p.Tuning.PerfectRollup || partitioned {
		s.spilled = newSpilledChunks(p)
	}
	return s
}

func (s *batchSink) add(ctx context.Context, worker int, batch *segment.Batch) error {
	fair.From(ctx).Pace()
	for _, route := range s.routers[worker].split(batch.Times, s.pipeline.Schema.SegmentGranularity) {
		for rows := route.rows; len(rows) > 0; {
			rows = rows[s.append(worker, route.chunk, batch, rows):]
			for chunk := s.nextToSeal(route.chunk); chunk != nil; chunk = s.nextToSeal(route.chunk) {
				if err := s.seal(ctx, chunk, false); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// append adds as many of some rows as their chunk has room for.
func (s *batchSink) append(worker int, interval chrono.Interval, batch *segment.Batch, rows []uint32) int {
	chunk, builder, count := s.borrow(worker, interval, len(rows))
	if count > 0 {
		defer s.giveBack(chunk, builder)
		builder.AppendRows(*batch, rows[:count])
	}
	return count
}

func (s *batchSink) borrow(worker int, interval chrono.Interval, rows int) (*openChunk, *lentBuilder, int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	chunk := s.open[interval]
	if chunk == nil {
		chunk = &openChunk{interval: interval}
		s.open[interval] = chunk
	}
	if rows = min(rows, s.maxRows-chunk.rows); rows == 0 {
		return nil, nil, 0
	}
	s.clock += rows
	chunk.rows, chunk.lent, chunk.lastUsed = chunk.rows+rows, chunk.lent+1, s.clock
	if len(chunk.idle) == 0 {
		return chunk, &lentBuilder{Builder: s.pipeline.newBuilder(), worker: worker}, rows
	}
	at := max(slices.IndexFunc(chunk.idle, func(b *lentBuilder) bool { return b.worker == worker }), 0)
	builder := chunk.idle[at]
	builder.worker, chunk.idle = worker, slices.Delete(chunk.idle, at, at+1)
	return chunk, builder, rows
}

func (s *batchSink) giveBack(chunk *openChunk, builder *lentBuilder) {
	growth := builder.SizeBytes() - builder.sizeBytes
	builder.sizeBytes += growth
	s.mutex.Lock()
	defer s.mutex.Unlock()
	chunk.idle, chunk.lent, chunk.sizeBytes = append(chunk.idle, builder), chunk.lent-1, chunk.sizeBytes+growth
	if s.open[chunk.interval] == chunk {
		s.openBytes += growth
	} else {
		s.sealingBytes += growth
		s.changed.Broadcast()
	}
}

// nextToSeal takes out a chunk that must be sealed now, if there is one. While memory is short and others are
// sealing, it waits.
func (s *batchSink) nextToSeal(latest chrono.Interval) *openChunk {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if chunk := s.open[latest]; chunk != nil && chunk.rows == s.maxRows {
		return s.take(chunk)
	}
	for {
		totalBytes := s.openBytes + s.sealingBytes
		short := !s.hold.TryResize(totalBytes) || totalBytes > s.maxBytes*3/2
		switch {
		case short && s.sealingBytes > 0:
			s.changed.Wait()
		case s.openBytes > fewestOpenBytes && (short || s.openBytes > s.maxBytes):
			return s.take(s.largest())
		default:
			return nil
		}
	}
}

// largest prefers a chunk that has had no rows of late: in ordered input it will get no more.
func (s *batchSink) largest() *openChunk {
	const recentRows, idleWeight = 100_000, 8
	weight := func(chunk *openChunk) int64 {
		if s.clock-chunk.lastUsed > recentRows {
			return chunk.sizeBytes * idleWeight
		}
		return chunk.sizeBytes
	}
	var best *openChunk
	for _, chunk := range s.open {
		if best == nil || weight(chunk) > weight(best) {
			best = chunk
		}
	}
	return best
}

// take closes a chunk to further rows, and waits for its builders to come back. The mutex is held.
func (s *batchSink) take(chunk *openChunk) *openChunk {
	delete(s.open, chunk.interval)
	s.openBytes -= chunk.sizeBytes
	s.sealingBytes += chunk.sizeBytes
	for chunk.lent > 0 {
		s.changed.Wait()
	}
	return chunk
}

func (s *batchSink) seal(ctx context.Context, chunk *openChunk, last bool) error {
	defer s.forget(chunk)
	builders := make([]*segment.Builder, len(chunk.idle))
	for i, lent := range chunk.idle {
		builders[i] = lent.Builder
	}
	if s.spilled != nil && (!last || s.spilled.of(chunk.interval) != nil) {
		if err := s.spilled.add(ctx, chunk.interval, builders); err != nil || !last {
			return err
		}
		return s.spilled.seal(ctx, chunk.interval, s.output)
	}
	return s.pipeline.seal(ctx, chunk.interval, builders, s.output)
}

// forget frees a sealed chunk.
func (s *batchSink) forget(chunk *openChunk) {
	chunk.idle = nil
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sealingBytes -= chunk.sizeBytes
	s.changed.Broadcast()
}

// finish seals chunks, the largest first, until none is left. Every worker runs it once all input is read.
func (s *batchSink) finish(ctx context.Context, _ int) error {
	for chunk := s.nextToFinish(); chunk != nil; chunk = s.nextToFinish() {
		if err := s.seal(ctx, chunk, true); err != nil {
			return err
		}
	}
	return nil
}

func (s *batchSink) nextToFinish() *openChunk {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.finishing) == 0 {
		return nil
	}
	chunk := s.finishing[0]
	s.finishing[0], s.finishing = nil, s.finishing[1:]
	return s.take(chunk)
}

// endInput lists the chunks that are left to seal.
func (s *batchSink) endInput() {
	if s.spilled != nil {
		for interval := range s.spilled.files {
			if s.open[interval] == nil {
				s.open[interval] = &openChunk{interval: interval}
			}
		}
	}
	s.finishing = slices.SortedFunc(maps.Values(s.open), func(a, b *openChunk) int {
		return cmp.Or(cmp.Compare(b.sizeBytes, a.sizeBytes), a.interval.Compare(b.interval))
	})
}

func (s *batchSink) close() {
	s.hold.Release()
	if s.spilled != nil {
		s.spilled.close()
	}
}
