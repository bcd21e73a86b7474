package segment

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Blocks reads rows back, any block at a time, as leaves of the types that they arrived with.
type Blocks struct {
	times  Column
	pieces []piece
}

// OpenBlocks opens all the columns of a reader that has rows.
func OpenBlocks(r Reader) (*Blocks, error) { return openBlocks(r, everyColumn) }

func everyColumn(string) bool { return true }

func openBlocks(r Reader, wanted func(column string) bool) (*Blocks, error) {
	times, err := r.Column(types.TimeColumn)
	if err != nil {
		return nil, err
	} else if times == nil {
		return nil, errs.New(errs.Corrupt, "the segment has no times")
	}
	pieces, err := r.Contents().view.piecesOf(wanted)
	return &Blocks{times, pieces}, err
}

// Read returns a block's rows. It appends their leaves to those given.
func (b *Blocks) Read(a *vector.Arena, block int, leaves []Leaf) Batch {
	for i := range b.pieces {
		leaves = b.pieces[i].appendLeaves(a, block, leaves)
	}
	return Batch{Times: b.times.Read(a, block, nil).Flatten(a).Longs, Leaves: leaves}
}
