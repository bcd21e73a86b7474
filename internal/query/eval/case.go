package eval

import (
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

type caseValue struct {
	of      types.Type
	tests   []test
	results []value // one more than tests
	// constants is set if every result is a constant that is not a number; rows then only need a code each.
	constants *vector.Listed
	// For other text, literals has a domain of one value for each result that is a constant, and otherwise nil.
	literals []vector.Domain
	domains  madeDomains
}

// isFlag reports whether e is a CASE that only chooses between a constant and null. Testing for that is
// quicker than looking it up for each code.
func isFlag(e *expr.Expr) bool {
	return e.Op == expr.OpCase && len(e.Args) == 3 && e.Args[1].IsLiteral() && e.Args[2].IsNullLiteral()
}

func (c *compiler) caseValue(e *expr.Expr) value {
	v := &caseValue{of: e.Type}
	var constants []any
	for i, arg := range e.Args {
		if i%2 == 0 && i < len(e.Args)-1 {
			v.tests = append(v.tests, c.test(arg))
			continue
		}
		v.results, v.literals = append(v.results, c.value(arg)), append(v.literals, nil)
		if arg.IsLiteral() {
			constants, v.literals[len(v.literals)-1] = append(constants, arg.Value), &vector.Listed{Values: vector.Of(e.Type, arg.Value)}
		}
	}
	if isFlag(e) && e.Type == types.Boolean && e.Args[1].Value == expr.True.Value {
		return flagValue{v.tests[0]}
	}
	if len(constants) == len(v.results) && !isNumber(e.Type) {
		v.constants = &vector.Listed{Values: vector.Of(e.Type, constants...)}
	}
	return v
}

// flagValue is true where a test passes, and null elsewhere: the form that the filter of an aggregate takes.
type flagValue struct{ test }

var allTrue = slices.Repeat([]int64{1}, vector.BatchRows)

func (v flagValue) eval(f *Frame) (*vector.Vector, error) {
	failed, err := v.match(f, nil)
	if err != nil {
		return nil, err
	}
	flags := f.arena.Blank(types.Boolean, f.rows)
	if f.rows <= len(allTrue) {
		flags.Longs = allTrue[:f.rows:f.rows]
	} else { // the elements of lists
		flags.Longs = slices.Repeat(allTrue[:1], f.rows)
	}
	if failed.Invert(f.rows); failed.Any() {
		flags.Nulls = failed
	}
	return flags, nil
}

func (c *caseValue) eval(f *Frame) (*vector.Vector, error) {
	open := f.arena.FullMask(f.rows)
	merged := newMerger(f.arena, c.of, f.rows)
	var texts []choice
	for i, result := range c.results {
		chosen := open
		if i < len(c.tests) {
			var err error
			if chosen, err = c.tests[i].match(f, open); err != nil {
				return nil, err
			}
			open.AndNot(chosen)
		}
		switch {
		case !chosen.Any():
		case c.constants != nil:
			merged.setCode(chosen, uint32(i))
		default:
			_, values, err := f.evalWhere(result, chosen)
			if err != nil {
				return nil, err
			}
			if c.of == types.String {
				texts = append(texts, choice{i, chosen, values})
			} else {
				merged.set(chosen, values)
			}
		}
		if !open.Any() {
			break
		}
	}
	if c.constants != nil {
		coded := f.arena.Coded(c.constants, merged.codes)
		coded.Expected = max(coded.Expected, vector.BatchRows)
		return coded, nil
	}
	if coded := c.coded(f.arena, f.rows, texts); coded != nil {
		return coded, nil
	}
	for _, chosen := range texts {
		merged.set(chosen.rows, chosen.values)
	}
	return merged.vector(), nil
}

// merger puts a vector together from pieces that each give some of its rows. Every row must be set once.
type merger struct {
	arena *vector.Arena
	of    types.Type
	rows  int

	numbers *vector.Vector // numbers are blended in place
	nulls   vector.Mask

	pieces    []*vector.Vector // other values are picked from the pieces at the end, by code
	pieceRows int
	codes     []uint32
}

func newMerger(a *vector.Arena, of types.Type, rows int) merger {
	m := merger{arena: a, of: of, rows: rows}
	if isNumber(of) {
		m.nulls = a.Mask(rows)
	} else {
		m.codes = a.Codes(rows)
	}
	return m
}

func (m *merger) setCode(rows vector.Mask, code uint32) {
	for row := range rows.All() {
		m.codes[row] = code
	}
}

// set takes the given rows from values, which has either every row or only those.
func (m *merger) set(rows vector.Mask, values *vector.Vector) {
	switch {
	case isNumber(m.of):
		m.blend(rows, values)
		return
	case values.Constant:
		values = values.Slice(m.arena, 0, 1)
		m.setCode(rows, uint32(m.pieceRows))
	default:
		if values.Len == m.rows {
			selected := vector.Select(rows)
			values = values.Filter(m.arena, &selected)
		}
		for i, row := range rows.Rows(m.arena) {
			m.codes[row] = uint32(m.pieceRows + i)
		}
	}
	m.pieces, m.pieceRows = append(m.pieces, values), m.pieceRows+values.Len
}

func (m *merger) blend(rows vector.Mask, values *vector.Vector) {
	a := m.arena
	if values.Constant && values.IsNull(0) {
		m.nulls.Or(rows)
		return
	}
	if values.Len < m.rows { // spread the values out to their rows
		index := a.Codes(m.rows)
		clear(index)
		for i, row := range rows.Rows(a) {
			index[row] = uint32(i)
		}
		values = values.Take(a, index)
	}
	first, owned := m.numbers == nil, !values.IsFlat() && values.Domain == nil
	values = values.Flatten(a)
	if values.Nulls != nil {
		nulls := a.CopyMask(values.Nulls, m.rows)
		nulls.And(rows)
		m.nulls.Or(nulls)
	}
	switch {
	case first && owned:
		m.numbers = values
		return
	case first:
		m.numbers = a.Flat(m.of, m.rows)
	}
	if m.of.Layout() == types.Longs {
		kernel.Blend64(m.numbers.Longs, values.Longs, rows)
	} else {
		kernel.Blend64(m.numbers.Doubles, values.Doubles, rows)
	}
}

func (m *merger) vector() *vector.Vector {
	if !isNumber(m.of) {
		return vector.Concat(m.arena, m.of, m.pieces).Take(m.arena, m.codes)
	}
	if m.numbers == nil {
		m.numbers = m.arena.Flat(m.of, m.rows)
	}
	if m.nulls.Any() {
		m.numbers.Nulls = m.nulls
	}
	return m.numbers
}
