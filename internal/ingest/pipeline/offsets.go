package pipeline

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/segment"
)

// Offsets appends, for each row of the batch that is being emitted, the offset of its record.
func (p *Parser) Offsets(dst []int64) []int64 {
	r := p.reader
	for row, span := range r.parser.Spans() {
		if !r.shaper.dropped.Has(row) {
			dst = append(dst, r.records[span.Tag].Origin.Offset)
		}
	}
	return dst
}

// Before returns the rows whose records came before an offset.
func (s *Snapshot) Before(offset int64) *Snapshot {
	before := &Snapshot{parts: slices.Clone(s.parts)}
	for i := range before.parts {
		part := &before.parts[i]
		part.rows, _ = slices.BinarySearch(part.offsets, offset)
		part.offsets = part.offsets[:part.rows]
		before.Rows += part.rows
	}
	if before.log = s.log; s.log.Events != nil {
		before.log.Events = s.log.Events[:before.Rows]
	}
	return before
}

// SealTogether writes the rows of several of the pipeline's sinks as if they were one. Nothing may be appended
// meanwhile. The sinks can still be queried, and sealed again if this attempt fails.
func (p *Pipeline) SealTogether(ctx context.Context, sinks []*Live, output Output) error {
	builders := map[chrono.Interval][]*segment.Builder{}
	var parts []livePart
	for _, sink := range sinks {
		parts = append(parts, sink.Snapshot().parts...)
	}
	slices.SortStableFunc(parts, func(a, b livePart) int { return cmp.Compare(b.rows, a.rows) })
	for _, part := range parts {
		chunk := boundedChunk(builders, part.chunk)
		builders[chunk] = append(builders[chunk], part.builder)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, chunk := range slices.SortedFunc(maps.Keys(builders), chrono.Interval.Compare) {
		group.Go(func() error {
			return inParallel(ctx, 1, func(ctx context.Context, _ int) error { return p.seal(ctx, chunk, builders[chunk], output) })
		})
	}
	return group.Wait()
}
