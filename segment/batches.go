package segment

import (
	"iter"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Batches reads all rows back, a block at a time, as leaves of the types that they arrived with.
// The first batch also declares every column, in order. A batch lasts until the next is asked for.
// After an error there are no more.
func Batches(r Reader) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		if r.Rows() == 0 {
			return
		}
		blocks, err := OpenBlocks(r)
		if err != nil {
			yield(Batch{}, err)
			return
		}
		a := vector.NewArena()
		defer a.Release()
		var leaves []Leaf
		for _, field := range r.Schema()[1:] {
			leaves = append(leaves, Leaf{Path: []string{field.Name}, Values: vector.Of(field.Type)})
		}
		for block := 0; block*vector.BatchRows < r.Rows(); block++ {
			batch := blocks.Read(a, block, leaves)
			if !yield(batch, nil) {
				return
			}
			leaves = batch.Leaves[:0]
			a.Reset()
		}
	}
}

// leafReader appends the leaves that one source has in a block.
type leafReader func(a *vector.Arena, block int, leaves []Leaf) []Leaf

func leafReaders(r Reader) (readers []leafReader, err error) {
	v := r.Contents().view
	pieces, err := v.pieces(v.partsUnder(&v.tree.root))
	for _, p := range pieces {
		if len(p.path) == 0 || p.path[0] != types.TimeColumn {
			readers = append(readers, p.appendLeaves)
		}
	}
	return readers, err
}

func (p piece) appendLeaves(a *vector.Arena, block int, leaves []Leaf) []Leaf {
	rows, values := p.read(a, block, nil)
	if values == nil {
		return leaves
	}
	if p.role == roleSpill {
		return append(leaves, Shred(p.path, rows, values.Objects)...)
	}
	if len(rows) == selectedRows(p.rows, block, nil) {
		rows = nil
	}
	return append(leaves, Leaf{Path: p.path, Rows: rows, Values: values, Explicit: p.role == roleNulls})
}
