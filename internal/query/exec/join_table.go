package exec

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/group"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// joinTable is a right side in memory, with its rows listed by key.
type joinTable struct {
	*join
	size int // in rows
	// Each column has a last, null row for left rows with no match. Joined rows are codes in these domains,
	// so whatever is computed from the right side is computed once for each of its rows.
	columns []*vector.Listed
	lookup  *group.Lookup
	// The rows whose key has the number n are listed[starts[n]:starts[n+1]]; number zero has none.
	starts, listed []uint32
	sorted         *sortedRanges // it may be nil
	unique         bool
	occupied       vector.Mask // the numbers that have rows
	bounds         [][2]int64  // of each key that is a whole number; the first is above the second if it has no value
}

func (j *join) newTable(buffer *rowBuffer, ids *tableIDs, level int) *joinTable {
	buffer.arrange()
	keyTypes, padding := make([]types.Type, len(j.right.keys)), vector.Batch{Len: 1}
	for i, position := range j.right.keys {
		keyTypes[i] = j.right.columns[position]
	}
	t := &joinTable{join: j, size: buffer.rows, lookup: group.NewLookup(keyTypes, j.nullsEqual)}
	a, numbers := vector.NewArena(), make([]uint32, 0, buffer.rows)
	defer a.Release()
	for i, position := range j.right.keys {
		t.bounds = append(t.bounds, buffer.boundsOf(a, position))
		t.lookup.Expect(i, t.bounds[i][0], t.bounds[i][1], t.size)
		if column, isSame := j.sameText[i]; isSame && level == 0 && t.size > mostListedKeys {
			t.lookup.Share(i, ids.keyOf(column), t.size, j.mayGrow)
		}
	}
	for _, c := range buffer.chunks {
		a.Reset()
		numbers = append(numbers, t.lookup.Add(a, columnsAt(a, c.Batch, j.right.keys))...)
	}
	t.listByNumber(numbers)
	t.sortByRange(a, buffer.chunks)
	for _, of := range j.right.columns {
		padding.Columns = append(padding.Columns, vector.Of(of, nil))
	}
	buffer.add(padding, 0)
	t.columns = make([]*vector.Listed, len(j.right.columns))
	for position, of := range j.right.columns {
		// Many keys of a stored column give its scan no hint, so their text is of no further use.
		if _, isSame := j.sameText[slices.Index(j.right.keys, position)]; position < j.right.carried || !isSame || t.size <= mostListedKeys {
			t.columns[position] = &vector.Listed{Values: buffer.takeColumn(position, of)}
		}
	}
	*buffer = rowBuffer{}
	return t
}

func (t *joinTable) listByNumber(numbers []uint32) {
	ends := make([]uint32, t.lookup.Size()+1)
	t.occupied = make(vector.Mask, vector.MaskWords(len(ends)))
	for _, number := range numbers {
		ends[number]++
		t.occupied.Set(int(number))
	}
	ends[0] = 0
	t.occupied.Clear(0)
	t.unique = slices.Max(ends) <= 1
	for n := 1; n < len(ends); n++ {
		ends[n] += ends[n-1]
	}
	t.listed = make([]uint32, ends[len(ends)-1])
	for row, number := range slices.Backward(numbers) {
		if number != 0 {
			ends[number]--
			t.listed[ends[number]] = uint32(row)
		}
	}
	t.starts = ends
}

// mostListedKeys is the most that a hint names one by one.
const mostListedKeys = 256

// hintKeys tells the left side which keys can match, where the others are of no use.
func (t *joinTable) hintKeys(left operator) {
	if kind := t.node.Kind; kind != plan.InnerJoin && kind != plan.SemiJoin && kind != plan.RightJoin {
		return
	}
	for i, position := range t.right.keys {
		if t.columns[position] == nil {
			continue
		}
		keys := t.columns[position].Values
		h := &hint{column: expr.NewColumn("key", t.right.columns[position]), keys: keys}
		switch layout := keys.Type.Layout(); {
		case t.nullsEqual[i] || layout == types.Lists || layout == types.Objects:
			continue
		case t.size <= mostListedKeys:
			var values []any
			for row := range t.size {
				if !keys.IsNull(row) {
					values = append(values, keys.Value(row))
				}
			}
			h.condition.Store(expr.In(h.column, values))
		case layout == types.Longs:
			low, high := t.bounds[i][0], t.bounds[i][1]
			h.condition.Store(expr.And(
				expr.Compare(expr.OpGreaterOrEqual, h.column, expr.Literal(h.column.Type, low)),
				expr.Compare(expr.OpLessOrEqual, h.column, expr.Literal(h.column.Type, high))))
		}
		offerHint(left, t.left.keys[i], h)
	}
}

// probeWith joins the left side's rows with the table.
func (t *joinTable) probeWith(left operator, sinks *sinkPool) error {
	t.hintKeys(left)
	var probes []*probe
	open := sinks.nextRound()
	err := left.run(func() sink {
		p := &probe{joinTable: t, push: open(), scratch: vector.NewArena()}
		if t.keepsRight() {
			p.rightMatched = make(vector.Mask, vector.MaskWords(t.size))
		}
		probes = append(probes, p)
		return p.join
	})
	unmatched := make(vector.Mask, vector.MaskWords(t.size))
	for _, p := range probes {
		p.scratch.Release()
		unmatched.Or(p.rightMatched)
	}
	if err != nil || !t.keepsRight() {
		return err
	}
	unmatched.Invert(t.size)
	rows := unmatched.Rows(nil)
	return t.inBatches(len(rows), sinks.nextRound()(), func(a *vector.Arena, from, to int) vector.Batch {
		nulls := vector.Batch{Len: to - from}
		for _, of := range t.left.columns[:t.left.carried] {
			nulls.Columns = append(nulls.Columns, vector.Constant(of, nil, to-from))
		}
		return t.beside(a, nulls, rows[from:to])
	})
}

// beside returns left rows followed by the given rows of the right side.
func (t *joinTable) beside(a *vector.Arena, left vector.Batch, rightRows []uint32) vector.Batch {
	columns := append(a.Vectors(len(left.Columns) + t.right.carried)[:0], left.Columns...)
	expected := max(expectedRows(t.left.input), left.Len)
	for _, domain := range t.columns[:t.right.carried] {
		v := a.Coded(domain, rightRows)
		v.Expected = expected
		columns = append(columns, v)
	}
	return vector.Batch{Len: left.Len, Columns: columns}
}
