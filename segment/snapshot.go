package segment

import (
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
)

// snapshot is a builder's first rows. It looks at a part only when a column needs it.
type snapshot struct {
	view
	builder *Builder
	schema  func() types.Schema
}

// Snapshot returns the builder's first rows, of which there are at most Rows. Later appends do not change it.
func (b *Builder) Snapshot(rows int) Reader { return b.snapshot(rows) }

func (b *Builder) snapshot(rows int) *snapshot {
	rows = min(rows, b.Rows())
	if s := b.latest.Load(); s != nil && s.rows == rows {
		return s
	}
	s := &snapshot{builder: b}
	s.tree, s.rows, s.arrivals = &b.tree, rows, &b.arrivals
	s.load = func(p *part) (*stored, error) { return p.growing.snapshot(rows) }
	s.schema = sync.OnceValue(func() types.Schema { return schemaOf(s) })
	b.latest.Store(s)
	return s
}

func (s *snapshot) Schema() types.Schema { return slices.Clip(s.schema()) }

func (s *snapshot) Times() chrono.Interval {
	if s.rows == 0 {
		return chrono.Interval{}
	}
	times, _ := s.open(s.builder.time) // numbers always encode
	first, last := times.numbers.Bounds()
	return chrono.Interval{Start: first, End: last + 1}
}

// schemaOf returns the schema of the rows of some snapshots together.
func schemaOf(snapshots ...*snapshot) types.Schema {
	schema, hints := snapshots[0].fieldTypes()
	for _, s := range snapshots[1:] {
		seen, hinted := s.fieldTypes()
		schema, hints = schema.Widen(seen), hints.Widen(hinted)
	}
	for i := range schema {
		if schema[i].Type == types.Null {
			schema[i].Type = hints[i].Type
		}
	}
	return schema
}

// fieldTypes lists the columns twice: with the types that were declared or that values have, and with their hints.
func (s *snapshot) fieldTypes() (seen, hinted types.Schema) {
	s.tree.RLock()
	defer s.tree.RUnlock()
	seen, hinted = make(types.Schema, 0, len(s.builder.fields)), make(types.Schema, 0, len(s.builder.fields))
	for _, f := range s.builder.fields {
		if f.firstRow >= s.rows || f.name == OrderColumn {
			continue
		}
		t := f.declared
		if f.spilled {
			t = types.JSON
		} else {
			s.tree.root.byName[f.name].visit(func(n *node) {
				for _, p := range n.partsBefore(s.rows) {
					if t = types.Widen(t, p.typ); len(n.path) > 1 {
						t = types.JSON
					}
				}
			})
		}
		seen, hinted = append(seen, types.Field{Name: f.name, Type: t}), append(hinted, types.Field{Name: f.name, Type: f.hint})
	}
	return seen, hinted
}
