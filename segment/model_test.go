package segment

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// row is the plain model that segments are compared with. Its values are as JSON holds them.
type row struct {
	time   int64
	values map[string]any
}

// generator makes the values of one column.
type generator struct {
	name  string
	typ   types.Type
	value func(r *rand.Rand, i int) any
}

func pickOne[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func listOf(r *rand.Rand, least int, element func() any) any {
	list := make([]any, least+r.IntN(4))
	for i := range list {
		if r.IntN(8) > 0 {
			list[i] = element()
		}
	}
	return list
}

func anyJSON(r *rand.Rand, depth int) any {
	switch r.IntN(5 + 3*min(depth, 1)) {
	case 0:
		return r.IntN(2) == 0
	case 1:
		return int64(r.IntN(100))
	case 2:
		return pickOne(r, 1.5, 2.0, math.NaN())
	case 3:
		return pickOne(r, "", "a", "\xff")
	case 4:
		return nil
	case 5:
		return listOf(r, 0, func() any { return anyJSON(r, depth-1) })
	}
	object := map[string]any{}
	for range r.IntN(3) {
		object[pickOne(r, "a", "b", "")] = anyJSON(r, depth-1)
	}
	return object
}

func rarely[T any](r *rand.Rand, odd, usual T) T {
	if r.IntN(300) == 0 {
		return odd
	}
	return usual
}

var generators = []generator{
	{"small", types.Long, func(r *rand.Rand, _ int) any { return int64(r.IntN(50) - 20) }},
	{"constant", types.Long, func(*rand.Rand, int) any { return int64(math.MaxInt64) }},
	{"runs", types.Long, func(_ *rand.Rand, i int) any { return int64(i / 7 * 7919 % 100003) }},
	{"rising", types.Long, func(r *rand.Rand, i int) any { return int64(i*1000 + r.IntN(900)) }},
	{"outliers", types.Long, func(r *rand.Rand, _ int) any { return rarely(r, r.Int64N(1<<31), 5000+r.Int64N(9)) }},
	{"extremes", types.Long, func(r *rand.Rand, _ int) any { return rarely(r, pickOne[int64](r, math.MinInt64, math.MaxInt64), 3) }},
	{"wide", types.Long, func(r *rand.Rand, _ int) any { return int64(r.Uint64()) }},
	{"visitors", types.Long, func(r *rand.Rand, _ int) any { return int64(vector.HashLong(r.Int64N(100))) }},
	{"friends", types.ArrayOf(types.Long), func(r *rand.Rand, _ int) any { return listOf(r, 0, func() any { return r.Int64N(99) << 50 }) }},
	{"flag", types.Boolean, func(r *rand.Rand, _ int) any { return r.IntN(30) == 0 }},
	{"day", types.Date, func(r *rand.Rand, _ int) any { return r.Int64N(20000) * 86400000 }},
	{"price", types.Double, func(r *rand.Rand, i int) any { return float64(r.IntN(99999)-500) / math.Pow10(i/3000%4) }},
	{"odd", types.Double, func(r *rand.Rand, _ int) any {
		return rarely(r, pickOne(r, math.NaN(), math.Inf(-1), math.Copysign(0, -1), 1.0/3, 1e300, 1e-12), float64(r.IntN(999))/10)
	}},
	{"noise", types.Double, func(r *rand.Rand, _ int) any { return r.NormFloat64() }},
	{"cents", types.Float, func(r *rand.Rand, _ int) any { return float64(float32(float64(r.IntN(99999)) / 100)) }},
	{"floats", types.Float, func(r *rand.Rand, _ int) any { return float64(float32(r.NormFloat64() * 1000)) }},
	{"few", types.String, func(r *rand.Rand, _ int) any { return rarely(r, "rare", pickOne(r, "", "\x00", "a", "a\x00", "é")) }},
	{"many", types.String, func(r *rand.Rand, _ int) any {
		return strings.Repeat("shared prefix ", r.IntN(4)) + fmt.Sprintf("%x", r.IntN(1<<r.IntN(20)))
	}},
	{"tags", types.MultiString, func(r *rand.Rand, _ int) any { return listOf(r, 1, func() any { return fmt.Sprint(r.IntN(40)) }) }},
	{"names", types.ArrayOf(types.String), func(r *rand.Rand, _ int) any { return listOf(r, 0, func() any { return fmt.Sprint(r.IntN(9999)) }) }},
	{"counts", types.ArrayOf(types.Long), func(r *rand.Rand, _ int) any { return listOf(r, 0, func() any { return r.Int64N(99) }) }},
	{"points", types.ArrayOf(types.Double), func(r *rand.Rand, _ int) any { return listOf(r, 0, func() any { return r.Float64() }) }},
	{"grid", types.ArrayOf(types.ArrayOf(types.Boolean)), func(r *rand.Rand, _ int) any {
		return listOf(r, 0, func() any { return listOf(r, 0, func() any { return r.IntN(2) == 0 }) })
	}},
	{"users", types.SketchOf(hll.Name), func(r *rand.Rand, _ int) any { return someSketch(r.IntN(5)) }},
	{"numbers", types.JSON, func(r *rand.Rand, _ int) any { return pickOne[any](r, r.Int64N(50), float64(r.IntN(50))/4) }},
	{"http", types.JSON, func(r *rand.Rand, _ int) any {
		return map[string]any{"status": r.Int64N(500), "took": pickOne[any](r, int64(1), 1.5, nil), "to": map[string]any{"host": "h"}}
	}},
	{"anything", types.JSON, func(r *rand.Rand, _ int) any { return anyJSON(r, 2) }},
}

// randomRows gives each column stretches in which it is always, mostly, seldom or never present.
func randomRows(r *rand.Rand, n int) []row {
	rows := make([]row, n)
	jitter := pickOne[int64](r, 1, 500, 1<<40)
	for i := range rows {
		rows[i] = row{1700000000000 + int64(i)*50 + r.Int64N(jitter), map[string]any{}}
	}
	for _, g := range generators {
		for i := 0; i < n; {
			share := pickOne(r, 1, 1, 0.9, 0.3, 0.005, 0)
			for end := min(n, i+1+r.IntN(5000)); i < end; i++ {
				if r.Float64() < share {
					rows[i].values[g.name] = g.value(r, i)
				}
			}
		}
	}
	return rows
}

func batchOf(r *rand.Rand, rows []row) Batch {
	var batch Batch
	for _, row := range rows {
		batch.Times = append(batch.Times, row.time)
	}
	for _, g := range generators {
		leaf, listed := Leaf{Path: []string{g.name}}, r.IntN(2) == 0
		var values []any
		for i, row := range rows {
			if value := row.values[g.name]; !listed || value != nil {
				values, leaf.Rows = append(values, types.Convert(value, g.typ)), append(leaf.Rows, uint32(i))
			}
		}
		if leaf.Values = vector.Of(g.typ, values...); !listed {
			leaf.Rows = nil
		}
		if g.typ == types.JSON && r.IntN(2) == 0 {
			batch.Leaves = append(batch.Leaves, Shred(leaf.Path, leaf.Rows, values)...)
		} else {
			batch.Leaves = append(batch.Leaves, leaf)
		}
	}
	return batch
}

// spread appends rows to builders, in batches of all sizes, and returns the rows that each was given.
func spread(r *rand.Rand, rows []row, builders []*Builder) [][]row {
	given := make([][]row, len(builders))
	for len(rows) > 0 {
		n := min(len(rows), pickOne(r, 1, 1+r.IntN(50), 1+r.IntN(vector.BatchRows), vector.BatchRows))
		batch, subsets, run := batchOf(r, rows[:n]), make([][]uint32, len(builders)), pickOne(r, 1, 700, n)
		for i, to := 0, 0; i < n; i++ {
			if i%run == 0 {
				to = r.IntN(len(builders))
			}
			subsets[to], given[to] = append(subsets[to], uint32(i)), append(given[to], rows[i])
		}
		for i, b := range builders {
			b.AppendRows(batch, subsets[i])
		}
		rows = rows[n:]
	}
	return given
}

// appendObjects appends rows whose columns are all discovered.
func appendObjects(b *Builder, rows ...row) {
	for chunk := range slices.Chunk(rows, vector.BatchRows) {
		var batch Batch
		var objects []any
		for _, row := range chunk {
			batch.Times, objects = append(batch.Times, row.time), append(objects, row.values)
		}
		batch.Leaves = Shred(nil, nil, objects)
		b.Append(batch)
	}
}

func sealBytes(t testing.TB, options SealOptions, builders ...*Builder) ([]byte, Summary) {
	t.Helper()
	var file bytes.Buffer
	summary, err := Seal(&file, builders, options)
	if err != nil || summary.SizeBytes != int64(file.Len()) {
		t.Fatalf("sealed %d bytes with summary %v: %v", file.Len(), summary, err)
	}
	return file.Bytes(), summary
}

func sealed(t testing.TB, options SealOptions, builders ...*Builder) *File {
	t.Helper()
	data, _ := sealBytes(t, options, builders...)
	f, err := OpenBytes(data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func mustColumn(t testing.TB, r Reader, path ...string) Column {
	t.Helper()
	column, err := r.Column(path...)
	if err != nil {
		t.Fatal(err)
	}
	return column
}

// identical compares boxed values bit for bit.
func identical(a, b any) bool {
	left, _ := encoding.AppendBoxed(nil, a)
	right, _ := encoding.AppendBoxed(nil, b)
	return bytes.Equal(left, right)
}

func (r row) at(path []string) any {
	if path[0] == types.TimeColumn {
		return r.time
	}
	var value any = r.values
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// checkPath compares what a reader has at a path with the model, whole and at some selections.
func checkPath(t *testing.T, r *rand.Rand, reader Reader, rows []row, path ...string) {
	t.Helper()
	column := mustColumn(t, reader, path...)
	if column == nil {
		if at := slices.IndexFunc(rows, func(row row) bool { return row.at(path) != nil }); at >= 0 {
			t.Fatalf("%q has no column, but row %d has %v", path, at, rows[at].at(path))
		}
		return
	}
	a := new(vector.Arena)
	for block := 0; block*vector.BatchRows < len(rows); block++ {
		a.Reset()
		want := rows[block*vector.BatchRows : min(len(rows), (block+1)*vector.BatchRows)]
		some, share := a.Mask(len(want)), pickOne(r, 0, 0.01, 0.01, 0.5, 1)
		for i := range want {
			if r.Float64() < share {
				some.Set(i)
			}
		}
		selection := vector.Select(some)
		for _, selected := range []*vector.Selection{nil, &selection} {
			positions := a.Sequence(0, len(want))
			if selected != nil {
				positions = some.Rows(a)
			}
			read := column.Read(a, block, selected)
			checkDocuments(t, a, read)
			got := flattenAll(a, read)
			if got.Len != len(positions) || got.Type != column.Type() {
				t.Fatalf("%q block %d: read %d of %v, want %d of %v", path, block, got.Len, got.Type, len(positions), column.Type())
			}
			for i, at := range positions {
				if value := types.Convert(want[at].at(path), column.Type()); !identical(got.Value(i), value) {
					t.Fatalf("%q (%v) block %d row %d: got %#v, want %#v", path, column.Type(), block, at, got.Value(i), value)
				}
			}
		}
		checkBounds(t, r, a, column, block)
	}
}

// checkDocuments holds the text and the members of stored documents to what the whole values give.
func checkDocuments(t *testing.T, a *vector.Arena, v *vector.Vector) {
	t.Helper()
	documents, ok := v.Domain.(vector.Documents)
	if !ok {
		return
	}
	texts, whole, members := v.Printed(a), v.Flatten(a), map[string]vector.Documents{}
	for row, value := range whole.Objects {
		if want := string(types.AppendJSON(nil, value)); texts != nil && (texts.IsNull(row) != (value == nil) || value != nil && texts.Strings[row] != want) {
			t.Fatalf("row %d prints as %v, want %s", row, texts.Value(row), want)
		}
		if object, _ := value.(map[string]any); len(members) < 2 {
			for key := range object {
				members[key] = documents.Member(key)
			}
		}
	}
	for key, member := range members {
		for row := 0; member != nil && row < v.Len; row++ {
			object, _ := whole.Objects[row].(map[string]any)
			if got := member.Decode(a, v.Codes[row:row+1]).Value(0); !identical(got, object[key]) {
				t.Fatalf("row %d has %#v under %q, want %#v", row, got, key, object[key])
			}
		}
	}
}

func checkBounds(t *testing.T, r *rand.Rand, a *vector.Arena, column Column, block int) {
	t.Helper()
	v := column.Read(a, block, nil)
	switch column := column.(type) {
	case Coded:
		low, high := column.CodeRange(block)
		if low != slices.Min(v.Codes) || high != slices.Max(v.Codes) || v.Low != low || v.High != high || int(high) >= column.Domain().Size() {
			t.Fatalf("block %d has the wrong code range %d to %d", block, low, high)
		}
		for range 4 {
			from, to, matches := pickOne(r, 0, 1, pickOne(r, v.Codes...)), pickOne(r, 0, math.MaxUint32, pickOne(r, v.Codes...)), a.FullMask(v.Len)
			column.Match(a, matches, block, from, to)
			for i, code := range v.Codes {
				if matches.Has(i) != (from <= code && code <= to) {
					t.Fatalf("block %d row %d: code %d matched wrongly against %d to %d", block, i, code, from, to)
				}
			}
		}
	case Ranged:
		low, high, hasNulls := column.Range(block)
		for i, key := range words(v) {
			if v.Doubles != nil {
				key = types.SortKey(v.Doubles[i])
			}
			if v.IsNull(i) && !hasNulls || !v.IsNull(i) && (key < low || key > high) {
				t.Fatalf("block %d row %d: %v is outside its range", block, i, v.Value(i))
			}
		}
	}
}

func checkRows(t *testing.T, r *rand.Rand, reader Reader, rows []row) {
	t.Helper()
	if reader.Rows() != len(rows) {
		t.Fatalf("got %d rows, want %d", reader.Rows(), len(rows))
	}
	if len(rows) > 0 {
		if sorted, times := byTime(rows), reader.Times(); times.Start != sorted[0].time || times.End != sorted[len(rows)-1].time+1 {
			t.Fatalf("wrong times %v", times)
		}
	}
	for _, g := range generators {
		checkPath(t, r, reader, rows, g.name)
		if column := mustColumn(t, reader, g.name); column != nil && g.typ != types.JSON && column.Type() != g.typ {
			t.Fatalf("%s has type %v", g.name, column.Type())
		}
	}
	for _, path := range [][]string{{types.TimeColumn}, {"http", "status"}, {"http", "took"}, {"http", "to"}, {"http", "none"}, {"anything", "a"}, {"anything", "", "b"}} {
		checkPath(t, r, reader, rows, path...)
	}
}

func byTime(rows []row) []row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return types.Compare(a.time, b.time) })
}
