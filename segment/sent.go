package segment

import (
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Contents is a reader's parts, as they are stored.
type Contents struct{ view *view }

// Contents implements Reader.
func (v *view) Contents() Contents { return Contents{v} }

// sentKey is what the column of a node's values as they were sent is kept under.
type sentKey struct{ *node }

// AsSent opens a path as JSON in which each value has the type that it arrived with. It returns nil if there is none.
func AsSent(r Reader, path ...string) (Column, error) {
	column, err := r.Column(path...)
	if column == nil {
		return nil, err
	}
	if column.Type() == types.JSON {
		return column, nil
	}
	sent, err := r.Contents().view.inPieces(withoutOverflow(path))
	if err != nil {
		return nil, err
	}
	return sent, nil
}

// Unwidened opens a path as Reader.Column does, except that longs which lie among doubles stay longs: such
// a column comes as JSON. Whoever shows numbers as text needs this, so that 1 is "1" whatever shares its segment.
func Unwidened(r Reader, path ...string) (Column, error) {
	column, err := r.Column(path...)
	if column == nil || column.Type() != types.Double {
		return column, err
	}
	sent, err := r.Contents().view.inPieces(withoutOverflow(path))
	if err != nil || !slices.ContainsFunc(sent.pieces, func(p piece) bool { return p.as == types.Long }) {
		return column, err
	}
	return sent, nil
}

// inPieces opens a path that has a node.
func (v *view) inPieces(path []string) (*assembledColumn, error) {
	v.tree.RLock()
	n := v.tree.deepest(path)
	v.tree.RUnlock()
	if kept, ok := v.columns.Load(sentKey{n}); ok {
		return kept.(*assembledColumn), nil
	}
	pieces, err := v.pieces(v.partsUnder(n))
	if err != nil {
		return nil, err
	}
	kept, _ := v.columns.LoadOrStore(sentKey{n}, newAssembledColumn(v.rows, len(path), slices.DeleteFunc(pieces, piece.isOrder)))
	return kept.(*assembledColumn), nil
}

// Unlisted opens, as an object for each row, the columns that a schema lacks. Without a schema, that is the whole row.
func Unlisted(r Reader, listed types.Schema) (Column, error) {
	all, err := r.Contents().view.inPieces(nil)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return all, nil
	}
	names := make(map[string]bool, len(listed))
	for _, field := range listed {
		names[field.Name] = field.Name != types.OverflowColumn
	}
	rest := &assembledColumn{rows: all.rows}
	for _, p := range all.pieces {
		if len(p.path) == 0 {
			p.without = names
		} else if names[p.path[0]] {
			continue
		}
		rest.pieces = append(rest.pieces, p)
	}
	return rest, nil
}

// withoutKeys takes keys out of the objects of some rows, and drops those that are left with none.
func withoutKeys(a *vector.Arena, rows []uint32, objects []any, keys map[string]bool) ([]uint32, *vector.Vector) {
	keptRows, kept := a.Codes(len(rows))[:0], objects[:0]
	for i, value := range objects {
		object, _ := value.(map[string]any)
		if maps.DeleteFunc(object, func(key string, _ any) bool { return keys[key] }); len(object) > 0 {
			keptRows, kept = append(keptRows, rows[i]), append(kept, object)
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	return keptRows, fromBoxed(a, types.JSON, kept)
}
