package segment

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// withoutOverflow returns the path under which a key of types.OverflowColumn is stored: it is a column like any other.
func withoutOverflow(path []string) []string {
	if len(path) > 1 && path[0] == types.OverflowColumn {
		return path[1:]
	}
	return path
}

func isOverflow(leaf Leaf) bool { return len(leaf.Path) > 0 && leaf.Path[0] == types.OverflowColumn }

// unfolded returns a batch's leaves with the keys of types.OverflowColumn as columns again, so that rows can be
// copied by their schema. Where a row has a column in both ways, the plain one counts.
func unfolded(a *vector.Arena, batch Batch) []Leaf {
	if !slices.ContainsFunc(batch.Leaves, isOverflow) {
		return batch.Leaves
	}
	var leaves, folded []Leaf
	plain := map[string][]Leaf{}
	for _, leaf := range batch.Leaves {
		switch hasValues := len(leaf.Path) > 0 && leaf.Values != nil && leaf.Values.Len > 0; {
		case !isOverflow(leaf):
			if leaves = append(leaves, leaf); hasValues {
				plain[leaf.Path[0]] = append(plain[leaf.Path[0]], leaf)
			}
		case !hasValues:
		case leaf.Values.Type == types.JSON:
			folded = append(folded, Shred(leaf.Path, leaf.Rows, leaf.Values.Flatten(a).Objects)...)
		default:
			folded = append(folded, leaf)
		}
	}
	for _, leaf := range folded {
		leaf.Path = withoutOverflow(leaf.Path)
		if rivals := plain[leaf.Path[0]]; rivals != nil {
			if leaf = withoutRowsOf(a, leaf, rivals, len(batch.Times)); leaf.Values.Len == 0 {
				continue
			}
		}
		leaves = append(leaves, leaf)
	}
	return leaves
}

func withoutRowsOf(a *vector.Arena, leaf Leaf, others []Leaf, batchRows int) Leaf {
	taken := a.Mask(batchRows)
	for _, other := range others {
		nulls := other.Values.NullMask(a)
		for i := range other.Values.Len {
			if other.Explicit || nulls == nil || !nulls.Has(i) {
				taken.Set(rowAt(other.Rows, i))
			}
		}
	}
	places := a.Codes(leaf.Values.Len)[:0]
	for i := range leaf.Values.Len {
		if !taken.Has(rowAt(leaf.Rows, i)) {
			places = append(places, uint32(i))
		}
	}
	leaf.Rows, leaf.Values = pick(a, leaf.Rows, places), leaf.Values.Take(a, places)
	return leaf
}
