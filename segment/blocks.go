package segment

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// blockReader reads rows back, any block at a time, as leaves of the types that they arrived with.
type blockReader struct {
	times  Column
	pieces []piece
}

func everyColumn(string) bool { return true }

func openBlocks(r Reader, wanted func(column string) bool) (*blockReader, error) {
	times, err := r.Column(types.TimeColumn)
	if err != nil {
		return nil, err
	} else if times == nil {
		return nil, errs.New(errs.Corrupt, "the segment has no times")
	}
	pieces, err := r.Contents().view.piecesOf(wanted)
	return &blockReader{times, pieces}, err
}

// Read returns a block's rows. It appends their leaves to those given.
func (b *blockReader) Read(a *vector.Arena, block int, leaves []Leaf) Batch {
	for i := range b.pieces {
		leaves = b.pieces[i].appendLeaves(a, block, leaves)
	}
	return Batch{Times: b.times.Read(a, block, nil).Flatten(a).Longs, Leaves: leaves}
}
