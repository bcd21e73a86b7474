package segment

import (
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/types"
)

// view turns the parts of a file, or of a builder's first rows, into columns.
type view struct {
	tree *tree
	rows int
	load func(*part) (*stored, error)

	arrivals *arrivals // nil in a file

	loaded  sync.Map // of *part to func() (*stored, error)
	columns sync.Map // of *node, or sentKey, to Column
}

// Rows implements Reader.
func (v *view) Rows() int { return v.rows }

func (v *view) open(p *part) (*stored, error) {
	load, ok := v.loaded.Load(p)
	if !ok {
		load, _ = v.loaded.LoadOrStore(p, sync.OnceValues(func() (*stored, error) { return v.load(p) }))
	}
	return load.(func() (*stored, error))()
}

func (v *view) isExact(p *part) bool { return p.firstInexactRow.Load() >= int64(v.rows) }

// partsUnder returns the parts at a node and below it: a group for each path that has any, parents first.
func (v *view) partsUnder(top *node) (groups [][]*part) {
	v.tree.RLock()
	defer v.tree.RUnlock()
	top.visit(func(n *node) {
		if parts := n.partsBefore(v.rows); len(parts) > 0 {
			groups = append(groups, parts)
		}
	})
	return groups
}

// Column implements Reader.
func (v *view) Column(path ...string) (Column, error) {
	if len(path) == 0 {
		return nil, nil
	}
	path = withoutOverflow(path)
	v.tree.RLock()
	n := v.tree.deepest(path)
	spill := n.find(kind{roleSpill, types.JSON})
	hasSpill := spill != nil && spill.firstRow < v.rows
	v.tree.RUnlock()
	if len(n.path) < len(path) {
		if !hasSpill {
			return nil, nil
		}
		s, err := v.open(spill)
		if err != nil {
			return nil, err
		}
		if len(path) == 1 && path[0] == types.OverflowColumn {
			return s.column, nil
		}
		return &spilledColumn{objects: s.column, path: slices.Clone(path[len(n.path):])}, nil
	}
	if column, ok := v.columns.Load(n); ok {
		return column.(Column), nil
	}
	column, err := v.compose(n)
	if column == nil || err != nil {
		return nil, err
	}
	kept, _ := v.columns.LoadOrStore(n, column)
	return kept.(Column), nil
}

func (v *view) compose(n *node) (Column, error) {
	groups := v.partsUnder(n)
	if len(groups) == 0 {
		return nil, nil
	}
	if own := groups[0]; len(groups) == 1 && len(own[0].path) == len(n.path) {
		if common, ok := commonType(own, v.isExact); ok {
			return v.composeValues(own, common)
		}
	}
	pieces, err := v.pieces(groups)
	return newAssembledColumn(v.rows, len(n.path), pieces), err
}

// composeValues reads the parts of one path as their common type. Only snapshots have more than one.
func (v *view) composeValues(parts []*part, common types.Type) (Column, error) {
	parts = slices.DeleteFunc(parts, func(p *part) bool { return p.role != roleValues })
	pieces, err := v.pieces([][]*part{parts})
	switch {
	case err != nil || len(pieces) == 0:
		return nil, err
	case len(pieces) == 1:
		return pieces[0].column, nil
	case common == types.Double:
		if pieces[0].typ == types.Double {
			slices.Reverse(pieces)
		}
		return &widenedColumn{longs: pieces[0].stored, doubles: pieces[1].stored}, nil
	}
	return &convertedColumn{to: common, source: newAssembledColumn(v.rows, len(parts[0].path), pieces)}, nil
}
