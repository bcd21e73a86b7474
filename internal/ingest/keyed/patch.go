package keyed

import (
	"cmp"
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// looseRow is a row as separate values, which keep the types that they came with.
type looseRow struct {
	millis int64
	cells  []cell
}

type cell struct {
	leaf  *segment.Leaf // only for its path and type
	value any
}

// applyPatches makes one new row for each key that has patches pending, however many.
func (r *Resolver) applyPatches(ctx context.Context, touched []int32) error {
	if len(r.patches) == 0 {
		return nil
	}
	patched := slices.DeleteFunc(slices.Clone(touched), func(number int32) bool { return r.patches[number] == nil })
	// Neighbours share blocks, which are then read once.
	slices.SortFunc(patched, func(a, b int32) int { return r.histories[a].now.row.compare(r.histories[b].now.row) })
	own := len(r.published.Segments)
	for some := range slices.Chunk(patched, vector.BatchRows) {
		var wanted []place
		for _, number := range some {
			wanted = append(wanted, r.histories[number].now.row)
			for _, patch := range r.patches[number] {
				_, row := r.eventOf(r.links[patch])
				wanted = append(wanted, row)
			}
		}
		loose, err := r.readRows(ctx, wanted)
		if err != nil {
			return err
		}
		rows := make([]*looseRow, len(some))
		for i, number := range some {
			now := &r.histories[number].now
			rows[i], now.row = loose[now.row], placeAt(own, uint32(r.patched.Rows()+i))
			for _, patch := range r.patches[number] {
				l := r.links[patch]
				event, row := r.eventOf(l)
				rows[i].patch(loose[row], event.Untimed, r.runs[l.run].Log.clearedBy(int(l.event)))
			}
		}
		r.patched.Append(batchOf(rows))
	}
	r.readers[own].Reader = r.patched.Snapshot(r.patched.Rows())
	return nil
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.reader, other.reader), cmp.Compare(p.row, other.row))
}

// patch replaces whole top-level fields.
func (row *looseRow) patch(with *looseRow, untimed bool, cleared []string) {
	if !untimed {
		row.millis = with.millis
	}
	row.cells = append(slices.DeleteFunc(row.cells, func(old cell) bool {
		name := old.leaf.Path[0]
		return slices.Contains(cleared, name) || slices.ContainsFunc(with.cells, func(c cell) bool { return c.leaf.Path[0] == name })
	}), with.cells...)
}

func (r *Resolver) readRows(ctx context.Context, wanted []place) (map[place]*looseRow, error) {
	slices.SortFunc(wanted, place.compare)
	loose := make(map[place]*looseRow, len(wanted))
	for len(wanted) > 0 {
		from := wanted[0].reader
		var rows []uint32
		for ; len(wanted) > 0 && wanted[0].reader == from; wanted = wanted[1:] {
			rows = append(rows, wanted[0].row)
		}
		read, err := r.readFrom(ctx, int(from), rows)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			loose[place{from, row}] = &read[i]
		}
	}
	return loose, nil
}

func (r *Resolver) readFrom(ctx context.Context, from int, rows []uint32) ([]looseRow, error) {
	reader := r.readers[from].Reader
	if from < len(r.published.Segments) {
		opened, release, err := r.published.Segments[from].Open(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
		reader = opened
	}
	loose := make([]looseRow, len(rows))
	return loose, segment.Pick(reader, rows, func(leaf segment.Leaf) {
		kind := &segment.Leaf{Path: leaf.Path, Values: &vector.Vector{Type: leaf.Values.Type}, Explicit: leaf.Explicit}
		for i, at := range leaf.Rows {
			if row := &loose[at]; leaf.Path[0] == types.TimeColumn {
				row.millis = leaf.Values.Longs[i]
			} else {
				row.cells = append(row.cells, cell{kind, leaf.Values.Value(i)})
			}
		}
	})
}

// batchOf puts rows back into leaves.
func batchOf(rows []*looseRow) segment.Batch {
	type filling struct {
		segment.Leaf
		values *vector.Builder
	}
	var (
		batch  segment.Batch
		all    []*filling
		byName = map[string][]*filling{}
	)
	for number, row := range rows {
		batch.Times = append(batch.Times, row.millis)
		for _, c := range row.cells {
			name := c.leaf.Path[len(c.leaf.Path)-1]
			alike := byName[name]
			at := slices.IndexFunc(alike, func(f *filling) bool {
				return f.Values.Type == c.leaf.Values.Type && f.Explicit == c.leaf.Explicit && slices.Equal(f.Path, c.leaf.Path)
			})
			if at < 0 {
				at, all = len(alike), append(all, &filling{*c.leaf, vector.NewBuilder(c.leaf.Values.Type)})
				alike = append(alike, all[len(all)-1])
				byName[name] = alike
			}
			alike[at].Rows = append(alike[at].Rows, uint32(number))
			alike[at].values.AppendValue(c.value)
		}
	}
	for _, f := range all {
		f.Values = f.values.Vector()
		batch.Leaves = append(batch.Leaves, f.Leaf)
	}
	return batch
}
