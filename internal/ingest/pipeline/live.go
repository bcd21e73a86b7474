package pipeline

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/memory"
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
	builders map[chrono.Interval]*segment.Builder
	chunks   []chrono.Interval // in the order that they were opened
	hold     *memory.Hold
	crowded  bool
	snapshot atomic.Pointer[Snapshot]
}

// Snapshot is the rows that a Live had after some call of Append. It stays valid for good, and is cheap to keep.
type Snapshot struct {
	Rows      int
	SizeBytes int64
	parts     []livePart
}

type livePart struct {
	chunk   chrono.Interval
	builder *segment.Builder
	rows    int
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
	l := &Live{pipeline: p, builders: map[chrono.Interval]*segment.Builder{}, hold: p.Budget.Hold()}
	l.snapshot.Store(new(Snapshot))
	return l
}

// Append adds a batch from one of the pipeline's parsers. It does not fail; the result lets it be a parser's emit.
func (l *Live) Append(batch *segment.Batch) error {
	for _, route := range l.router.split(batch.Times, l.pipeline.Schema.SegmentGranularity) {
		l.builderFor(route.chunk).AppendRows(*batch, route.rows)
	}
	snapshot := &Snapshot{parts: make([]livePart, len(l.chunks))}
	for i, chunk := range l.chunks {
		builder := l.builders[chunk]
		snapshot.parts[i] = livePart{chunk, builder, builder.Rows()}
		snapshot.Rows += builder.Rows()
		snapshot.SizeBytes += builder.SizeBytes()
	}
	l.crowded = !l.hold.TryResize(snapshot.SizeBytes)
	l.snapshot.Store(snapshot)
	return nil
}

func (l *Live) builderFor(chunk chrono.Interval) *segment.Builder {
	if l.builders[chunk] == nil && len(l.chunks) >= maxLiveChunks {
		chunk = chrono.Interval{Start: chrono.ByYear.Floor(chunk.Start), End: chrono.ByYear.Ceil(chunk.End)}
	}
	if l.builders[chunk] == nil && len(l.chunks) >= 2*maxLiveChunks {
		chunk = chrono.Eternity
	}
	if l.builders[chunk] == nil {
		l.builders[chunk], l.chunks = l.pipeline.newBuilder(), append(l.chunks, chunk)
	}
	return l.builders[chunk]
}

// Snapshot returns the rows so far. Taken after Parser.Flush, it holds whole records only.
func (l *Live) Snapshot() *Snapshot { return l.snapshot.Load() }

// Full tells the goroutine that appends that it is time to seal: there are enough rows, or too little memory.
func (l *Live) Full() bool {
	const maxLiveBytes, fewestBytes = 256 << 20, 1 << 20
	snapshot := l.Snapshot()
	return snapshot.Rows >= l.pipeline.Tuning.MaxRowsPerSegment || snapshot.SizeBytes > maxLiveBytes ||
		l.crowded && snapshot.SizeBytes > fewestBytes
}

// Seal writes all rows as segments, sorted and rolled up. Nothing may be appended meanwhile. The sink can still
// be queried, and sealed again if this attempt fails.
func (l *Live) Seal(ctx context.Context, output Output) error {
	for _, chunk := range slices.SortedFunc(slices.Values(l.chunks), chrono.Interval.Compare) {
		if err := l.pipeline.seal(ctx, chunk, []*segment.Builder{l.builders[chunk]}, output); err != nil {
			return err
		}
	}
	return nil
}

// Release gives the sink's memory back to the budget, once nothing is being appended.
func (l *Live) Release() { l.hold.Release() }
