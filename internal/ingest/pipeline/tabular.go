package pipeline

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// NewColumnParser returns a parser that gives a stream's rows as a query takes them: each row's time, and then the
// columns, which must be the schema's dimensions. A value that does not fit is null, and its row is also a reject.
// Keys names the columns that no rule may mask.
func (p *Pipeline) NewColumnParser(columns types.Schema, keys []string, emit func(*vector.Arena, vector.Batch) error, reject func(Reject) error) *Parser {
	parser := p.NewParser(nil, reject)
	s := parser.reader.shaper
	s.tabulate = func(from provenance) error {
		if from = s.reporter(from); s.rows == 0 {
			return s.account(from)
		}
		s.applyRulesKeeping(columns, keys)
		s.readTimes(from)
		s.checkTimes(from)
		batch := vector.Batch{Len: s.rows, Columns: s.arena.Vectors(1 + len(columns))}
		batch.Columns[0] = s.arena.Blank(types.Timestamp, s.rows)
		batch.Columns[0].Longs = s.times
		for i, field := range columns {
			batch.Columns[1+i] = s.vectorOf(field.Type, s.fitted(field))
		}
		return s.passOn(batch, from, emit)
	}
	return parser
}

// fitted returns those values of a field that fit its type.
func (s *shaper) fitted(field types.Field) []segment.Leaf {
	to, leaves := DimensionOf(field), s.leavesOf(field.Name)
	if field.Type == types.JSON {
		return s.whole(leaves)
	}
	if leaves = s.prepare(to, leaves); field.Type == types.Boolean { // which convert would cast, taking any text as false
		var booleans []segment.Leaf
		for _, leaf := range leaves {
			if leaf.Values.Type != types.Boolean {
				leaf = s.toBooleans(to, leaf)
			}
			booleans = appendValues(s.arena, booleans, to.Name, leaf.Rows, leaf.Values)
		}
		leaves = booleans
	}
	return slices.DeleteFunc(s.convert(to, leaves), func(leaf segment.Leaf) bool {
		several := field.Type == types.String && leaf.Values.Type.IsList()
		if several {
			for i, row := range rowsOf(s.arena, leaf) {
				s.doesNotFit(to, row, valueAt(leaf.Values, i))
			}
		}
		return several
	})
}

// passOn accounts for the loaded batch, and gives push those of its rows that were not dropped.
func (s *shaper) passOn(batch vector.Batch, from provenance, push visitor) error {
	if err := s.account(from); err != nil || s.dropped.Count() == s.rows {
		return err
	}
	if s.dropped.Any() {
		kept := s.arena.CopyMask(s.dropped, s.rows)
		kept.Invert(s.rows)
		batch = batch.Filter(s.arena, new(vector.Select(kept)))
	}
	return push(s.arena, batch)
}
