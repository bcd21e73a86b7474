package pipeline

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// Log returns the events that came with a keyed table's rows.
func (s *Snapshot) Log() keyed.Log { return s.log }

// logEvents records where a batch's rows are about to go: the given rows of it to each part.
func (l *Live) logEvents(events *keyed.Log, rows map[int][]uint32) {
	first := len(l.log.Events)
	l.log.AppendLog(events)
	for part, rows := range rows {
		for i, row := range rows {
			event := &l.log.Events[first+int(row)]
			event.Part, event.Row = uint16(part), uint32(l.parts[part].rows+i)
		}
	}
}

// Without returns a sink, which is only for sealing, that lacks some rows of each part. Nothing may be appended meanwhile.
func (l *Live) Without(hidden []*rowset.Set) (*Live, error) {
	kept := &Snapshot{parts: slices.Clone(l.Snapshot().parts)}
	for i := range kept.parts {
		part := &kept.parts[i]
		if hidden[i].Count() == 0 {
			continue
		}
		builder := l.pipeline.newBuilder()
		err := eachShown(part.builder.Snapshot(part.rows), hidden[i], func(_ *vector.Arena, batch segment.Batch, dropped vector.Mask) {
			dropped.Invert(len(batch.Times))
			builder.AppendRows(batch, dropped.Rows(nil))
		})
		if err != nil {
			return nil, err
		}
		part.builder, part.rows = builder, builder.Rows()
	}
	kept.parts = slices.DeleteFunc(kept.parts, func(part livePart) bool { return part.rows == 0 })
	without := &Live{pipeline: l.pipeline}
	without.snapshot.Store(kept)
	return without, nil
}

// SealPatched lays out the rows that patches made as the pipeline does its own, but converts no value, since the
// rows may have come by other specs.
func (p *Pipeline) SealPatched(ctx context.Context, view *keyed.View, output Output) error {
	plain := *p
	plain.Schema.Dimensions = slices.Clone(p.Schema.Dimensions)
	for i := range plain.Schema.Dimensions {
		plain.Schema.Dimensions[i].Type = p.Definition.TypeOf(plain.Schema.Dimensions[i].Name)
		if plain.Schema.Dimensions[i].Type == types.JSON {
			plain.Schema.Dimensions[i].Type = types.Null
		}
	}
	live := plain.NewLive()
	defer live.Release()
	err := eachShown(view.Patched, view.Superseded, func(a *vector.Arena, batch segment.Batch, dropped vector.Mask) {
		batch = withoutRows(a, batch, dropped)
		live.AppendAt(&batch, noOffsets[:])
	})
	if err != nil {
		return err
	}
	return live.Seal(ctx, output)
}

// eachShown visits the blocks that have rows which are not hidden, with the rows that are.
func eachShown(reader segment.Reader, hidden *rowset.Set, visit func(*vector.Arena, segment.Batch, vector.Mask)) error {
	a := vector.NewArena()
	defer a.Release()
	block := 0
	for batch, err := range segment.Batches(reader) {
		if err != nil {
			return err
		}
		dropped := a.Mask(len(batch.Times))
		if shown := rowset.Shown(a, block, len(batch.Times), hidden); shown != nil {
			copy(dropped, shown)
			dropped.Invert(len(batch.Times))
		}
		if dropped.Count() < len(batch.Times) {
			visit(a, batch, dropped)
		}
		block++
		a.Reset()
	}
	return nil
}
