package segment

import "github.com/ogham-db/ogham/internal/vector"

// OrderColumn is a name under which a writer can number its rows, whose order sealing does not keep.
// Reader.Column opens it, but no schema lists it, so queries and compaction pass it by.
const OrderColumn = "\x00order"

func (p piece) isOrder() bool { return len(p.path) > 0 && p.path[0] == OrderColumn }

// Pick reads a few rows, which rise, as flat leaves of the types that they arrived with. The times are among them.
// A leaf's Rows are places in the given list, and it lasts only for the call.
func Pick(r Reader, rows []uint32, visit func(Leaf)) error {
	v := r.Contents().view
	pieces, err := v.pieces(v.partsUnder(&v.tree.root))
	if err != nil {
		return err
	}
	a := vector.NewArena()
	defer a.Release()
	for next := 0; next < len(rows); a.Reset() {
		block := int(rows[next] / vector.BatchRows)
		within, places := a.Mask(selectedRows(v.rows, block, nil)), a.Codes(vector.BatchRows)
		for ; next < len(rows) && int(rows[next]/vector.BatchRows) == block; next++ {
			within.Set(int(rows[next] % vector.BatchRows))
			places[rows[next]%vector.BatchRows] = uint32(next)
		}
		for _, p := range pieces {
			found, values := p.read(a, block, within)
			if values == nil || p.isOrder() {
				continue
			}
			if found, values = pick(a, places, found), values.Flatten(a); p.role != roleSpill {
				visit(Leaf{Path: p.path, Rows: found, Values: values, Explicit: p.role == roleNulls})
				continue
			}
			for _, leaf := range Shred(p.path, found, values.Objects) {
				visit(leaf)
			}
		}
	}
	return nil
}
