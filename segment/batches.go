package segment

import (
	"iter"
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Batches reads all rows back, a block at a time, as leaves of the types that they arrived with.
// The first batch also declares every column, in order. A batch lasts until the next is asked for.
// After an error there are no more.
func Batches(r Reader) iter.Seq2[Batch, error] {
	return BatchesOf(r, everyColumn)
}

// BatchesOf is Batches for the columns that are wanted.
func BatchesOf(r Reader, wanted func(column string) bool) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		if r.Rows() == 0 {
			return
		}
		blocks, err := openBlocks(r, wanted)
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
			batch.Leaves = slices.DeleteFunc(batch.Leaves, func(leaf Leaf) bool { return !wanted(leaf.Path[0]) }) // a spill has any
			if !yield(batch, nil) {
				return
			}
			leaves = batch.Leaves[:0]
			a.Reset()
		}
	}
}

// piecesOf opens those that may hold a wanted column other than the time.
func (v *view) piecesOf(wanted func(column string) bool) ([]piece, error) {
	return v.pieces(slices.DeleteFunc(v.partsUnder(&v.tree.root), func(parts []*part) bool {
		path := parts[0].path
		return len(path) > 0 && (path[0] == types.TimeColumn || !wanted(path[0]))
	}))
}

func (p *piece) appendLeaves(a *vector.Arena, block int, leaves []Leaf) []Leaf {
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
