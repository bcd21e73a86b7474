package pipeline

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// maxLiveChunks is how many chunks of the schema's granularity a Live opens. Rows of further chunks go into
// chunks of a year, and after as many of those into one of all time, so that no burst of odd times opens
// builders and segments without bound.
const maxLiveChunks = 64

// Live holds a stream's rows until they are sealed. One goroutine appends; Snapshot is safe from any.
type Live struct {
	pipeline *Pipeline
	router   router
	parts    []livePart // in the order that they were opened
	places   map[chrono.Interval]int
	log      keyed.Log
	hold     *memory.Hold
	snapshot atomic.Pointer[Snapshot]
}

// Snapshot is the rows that a Live had after some call of Append. It stays valid for good, and is cheap to keep.
type Snapshot struct {
	Rows      int
	SizeBytes int64
	Crowded   bool // the memory budget has no room for the rows
	parts     []livePart
	log       keyed.Log
}

type livePart struct {
	chunk   chrono.Interval
	builder *segment.Builder
	rows    int
	offsets []int64 // of each row's record
}

// Part is the live rows of one time chunk.
type Part struct {
	Chunk  chrono.Interval
	Reader segment.Reader
}

// Parts returns the snapshot's rows.
func (s *Snapshot) Parts() []Part {
	parts := make([]Part, len(s.parts))
	for i, part := range s.parts {
		parts[i] = Part{part.chunk, part.builder.Snapshot(part.rows)}
	}
	return parts
}

// NewLive returns an empty sink, which must be released.
func (p *Pipeline) NewLive() *Live {
	l := &Live{pipeline: p, places: map[chrono.Interval]int{}, hold: p.Budget.Hold()}
	l.snapshot.Store(new(Snapshot))
	return l
}

var noOffsets [vector.BatchRows]int64

// Append adds a batch from one of the pipeline's parsers. It does not fail; the result lets it be a parser's emit.
func (l *Live) Append(batch *segment.Batch) error {
	l.AppendAt(batch, noOffsets[:])
	return nil
}

// AppendAt adds a batch with the offset of each row's record. Offsets never fall.
func (l *Live) AppendAt(batch *segment.Batch, offsets []int64) { l.AppendEvents(batch, offsets, nil) }

// AppendEvents is AppendAt with the events that a keyed table's rows stand for, or nil.
func (l *Live) AppendEvents(batch *segment.Batch, offsets []int64, events *keyed.Log) {
	const offsetBytes = 8
	rows := map[int][]uint32{}
	for _, route := range l.router.split(batch.Times, l.pipeline.Schema.SegmentGranularity) {
		place := l.placeOf(route.chunk)
		if earlier := rows[place]; earlier != nil { // chunks that share a builder
			route.rows = slices.Concat(earlier, route.rows)
			slices.Sort(route.rows)
		}
		rows[place] = route.rows
	}
	if events != nil {
		l.logEvents(events, rows)
	}
	for place, rows := range rows {
		part := &l.parts[place]
		part.builder.AppendRows(*batch, rows)
		for _, row := range rows {
			part.offsets = append(part.offsets, offsets[row])
		}
		part.rows = len(part.offsets)
	}
	snapshot := &Snapshot{parts: slices.Clone(l.parts), log: l.log, SizeBytes: l.log.SizeBytes()}
	for _, part := range l.parts {
		snapshot.Rows += part.rows
		snapshot.SizeBytes += part.builder.SizeBytes() + int64(cap(part.offsets))*offsetBytes
	}
	snapshot.Crowded = !l.hold.TryResize(snapshot.SizeBytes)
	l.snapshot.Store(snapshot)
}

func (l *Live) placeOf(chunk chrono.Interval) int {
	chunk = boundedChunk(l.places, chunk)
	place, open := l.places[chunk]
	if !open {
		place, l.places[chunk] = len(l.parts), len(l.parts)
		l.parts = append(l.parts, livePart{chunk: chunk, builder: l.pipeline.newBuilder()})
	}
	return place
}

// boundedChunk returns the chunk, or a wider one if too many are open.
func boundedChunk[T any](open map[chrono.Interval]T, chunk chrono.Interval) chrono.Interval {
	if _, isOpen := open[chunk]; !isOpen && len(open) >= maxLiveChunks && chunk != chrono.Eternity {
		chunk = chrono.Interval{Start: chrono.ByYear.Floor(chunk.Start), End: chrono.ByYear.Ceil(chunk.End)}
	}
	if _, isOpen := open[chunk]; !isOpen && len(open) >= 2*maxLiveChunks {
		return chrono.Eternity
	}
	return chunk
}

// Snapshot returns the rows so far. Taken after Parser.Flush, it holds whole records only.
func (l *Live) Snapshot() *Snapshot { return l.snapshot.Load() }

// Seal writes all rows as segments, sorted and rolled up, as Pipeline.SealTogether does.
func (l *Live) Seal(ctx context.Context, output Output) error {
	return l.pipeline.SealTogether(ctx, []*Live{l}, output)
}

// Release gives the sink's memory back to the budget, once nothing is being appended.
func (l *Live) Release() { l.hold.Release() }
