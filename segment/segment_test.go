package segment

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/registers"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func someSketch(n int) types.Sketch {
	s := hll.New(registers.New(4), 0)
	for i := range n {
		coupon := make([]uint32, 1)
		hll.CouponsOfLongs(coupon, []int64{int64(i)})
		s.Registers().AddCoupons(coupon)
	}
	return s
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// foreign hides what Batches knows about this package's readers.
type foreign struct{ Reader }

func copied(t *testing.T, r Reader) *Builder {
	t.Helper()
	b := NewBuilder(BuilderOptions{})
	for batch, err := range Batches(r) {
		if err != nil {
			t.Fatal(err)
		}
		b.Append(batch)
	}
	return b
}

func TestRowsSurviveSnapshotsSealingAndCopying(t *testing.T) {
	for seed, n := range []int{0, 1, 70, 2048, 4096, 5000, 7000, 12000} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			defer kernel.UseAssembly(seed%2 == 1)()
			r := seeded(uint64(seed))
			builders := make([]*Builder, 1+seed%3)
			for i := range builders {
				builders[i] = NewBuilder(BuilderOptions{BitmapIndexes: []string{"few", "tags", "wide"}})
			}
			given := spread(r, randomRows(r, n), builders)
			for _, rows := range []int{len(given[0]), r.IntN(len(given[0]) + 1), len(given[0]) / vector.BatchRows * vector.BatchRows} {
				checkRows(t, r, builders[0].Snapshot(rows), given[0][:rows])
			}
			f, sorted := sealed(t, SealOptions{}, builders...), byTime(slices.Concat(given...))
			checkRows(t, r, f, sorted)
			again := sealed(t, SealOptions{}, copied(t, pickOne[Reader](r, f, foreign{f})))
			checkRows(t, r, again, sorted)
			if !slices.Equal(again.Schema().Names(), f.Schema().Names()) {
				t.Errorf("copying changed the columns from %v to %v", f.Schema(), again.Schema())
			}
		})
	}
}

func TestSortBy(t *testing.T) {
	r := seeded(1)
	builders := []*Builder{NewBuilder(BuilderOptions{}), NewBuilder(BuilderOptions{})}
	rows := slices.Concat(spread(r, randomRows(r, 5000), builders)...)
	for _, sortBy := range [][]string{{"few", types.TimeColumn}, {"extremes", "absent", "odd"}, {"counts", "many"}, {"numbers"}} {
		sorted := slices.SortedStableFunc(slices.Values(rows), func(a, b row) int {
			return slices.CompareFunc(sortBy, sortBy, func(name, _ string) int { return types.Compare(a.at([]string{name}), b.at([]string{name})) })
		})
		f := sealed(t, SealOptions{SortBy: sortBy}, builders...)
		for _, name := range []string{types.TimeColumn, "wide", "tags", "points"} {
			checkPath(t, r, f, sorted, name)
		}
	}
}

func TestSnapshotsAndSealsWhileAppending(t *testing.T) {
	b, r := NewBuilder(BuilderOptions{}), seeded(2)
	rows := randomRows(r, 5000)
	var writer sync.WaitGroup
	writer.Go(func() { spread(seeded(3), rows, []*Builder{b}) })
	defer writer.Wait()
	for n := 0; n < len(rows); {
		n = b.Rows()
		checkPath(t, r, b.Snapshot(n), rows[:n], pickOne(r, generators...).name)
		if r.IntN(20) == 0 {
			if _, err := Seal(io.Discard, []*Builder{b}, SealOptions{}); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestTypesOfMixedColumns(t *testing.T) {
	longs := types.ArrayOf(types.Long)
	for _, c := range []struct {
		values       string
		schema, read types.Type
	}{
		{`[true, false]`, types.Boolean, types.Boolean},
		{`[1, 2.5]`, types.Double, types.Double},
		{`[9007199254740993, 2.5]`, types.Double, types.JSON},
		{`[1, true]`, types.Long, types.JSON},
		{`[1, 2.5, "a"]`, types.String, types.JSON},
		{`[[], [1, null], [null]]`, longs, longs},
		{`[[1], 2]`, longs, types.JSON},
		{`[[1, "a"]]`, types.ArrayOf(types.String), types.JSON},
		{`[[{"a": 1}]]`, types.JSON, types.JSON},
		{`[{}, {"a": null}, {"a": 1}, {"a": 1.5}, 3]`, types.JSON, types.JSON},
	} {
		parsed, err := types.ParseJSON(c.values)
		if err != nil {
			t.Fatal(err)
		}
		var rows []row
		var apart []*Builder
		together := NewBuilder(BuilderOptions{})
		for i, value := range parsed.([]any) {
			rows, apart = append(rows, row{int64(i), map[string]any{"x": value}}), append(apart, NewBuilder(BuilderOptions{}))
			appendObjects(together, rows[i])
			appendObjects(apart[i], rows[i])
		}
		f := sealed(t, SealOptions{}, apart...)
		for _, reader := range []Reader{together.Snapshot(len(rows)), sealed(t, SealOptions{}, together), f, copied(t, f).Snapshot(len(rows))} {
			if schema, read := reader.Schema()[1].Type, mustColumn(t, reader, "x").Type(); schema != c.schema || read != c.read {
				t.Errorf("%s shows as %v and reads as %v", c.values, schema, read)
			}
			checkPath(t, seeded(0), reader, rows, "x")
		}
		if got, want := together.Snapshot(1).Schema(), apart[0].Snapshot(1).Schema(); !slices.Equal(got, want) {
			t.Errorf("%s: later rows changed the first one's schema from %v to %v", c.values, want, got)
		}
	}
}

func TestDeclaredColumns(t *testing.T) {
	b := NewBuilder(BuilderOptions{Declared: types.Schema{
		{Name: "unused", Type: types.Float}, {Name: "n", Type: types.Long}, {Name: "s", Type: types.String}, {Name: "j", Type: types.JSON},
	}})
	b.Append(Batch{Times: []int64{0}, Leaves: []Leaf{{Path: []string{"named"}}}})
	appendObjects(b,
		row{1, map[string]any{"n": "12", "s": true, "j": int64(1)}},
		row{2, map[string]any{"n": int64(3), "s": []any{"a", "b"}}},
		row{3, map[string]any{"n": 4.5, "s": "c"}},
		row{4, map[string]any{"n": map[string]any{"a": int64(1)}}})
	want := []row{
		{0, nil},
		{1, map[string]any{"n": int64(12), "s": "true", "j": int64(1)}},
		{2, map[string]any{"n": int64(3), "s": []any{"a", "b"}}},
		{3, map[string]any{"n": int64(4), "s": "c"}},
		{4, nil},
	}
	for _, reader := range []Reader{b.Snapshot(5), sealed(t, SealOptions{}, b)} {
		if got := fmt.Sprint(reader.Schema()); got != "[{__time timestamp} {unused float} {n long} {s multistring} {j json} {named null}]" {
			t.Errorf("schema %s", got)
		}
		if mustColumn(t, reader, "unused") != nil || mustColumn(t, reader, "s").Type() != types.MultiString {
			t.Error("wrong columns")
		}
		for _, name := range []string{"n", "s", "j"} {
			checkPath(t, seeded(0), reader, want, name)
		}
	}
}

func TestPathsBeyondTheLimitsKeepTheirValues(t *testing.T) {
	deepPath := slices.Repeat([]string{"d"}, MaxPathDepth+3)
	rows := []row{{0, withValue(nil, deepPath, "bottom").(map[string]any)}}
	for i := range MaxPaths / 8 {
		ids := map[string]any{}
		for key := range 9 {
			ids[fmt.Sprint(i, "-", key)] = pickOne[any](seeded(uint64(i+key)), int64(i), true, nil, map[string]any{})
		}
		rows = append(rows, row{int64(len(rows)), map[string]any{"ids": ids}})
	}
	late := row{int64(len(rows)), map[string]any{"late": "x", "ids": map[string]any{"z": map[string]any{"a": 1.5, "b": nil}}}}
	full, other := NewBuilder(BuilderOptions{}), NewBuilder(BuilderOptions{})
	appendObjects(full, rows...)
	appendObjects(full, late)
	appendObjects(other, late)
	if rows = append(rows, late, late); full.tree.paths != MaxPaths+len(full.tree.root.children) {
		t.Errorf("the builder has %d paths", full.tree.paths)
	}
	for _, reader := range []Reader{full.Snapshot(full.Rows()), sealed(t, SealOptions{}, full, other)} {
		for _, path := range [][]string{{"ids"}, {"late"}, {"ids", "z", "a"}, {"ids", "0-0"}, {"d"}, deepPath} {
			checkPath(t, seeded(0), reader, rows[:reader.Rows()], path...)
		}
		if reader.Schema().Index("late") < 0 {
			t.Error("the late column is not in the schema")
		}
	}
}

// columnOf builds a segment of one column.
func columnOf(options BuilderOptions, t types.Type, rows int, value func(i int) any) *Builder {
	b := NewBuilder(options)
	for first := 0; first < rows; first += vector.BatchRows {
		values := make([]any, min(vector.BatchRows, rows-first))
		for i := range values {
			values[i] = value(first + i)
		}
		b.Append(Batch{Times: make([]int64, len(values)), Leaves: []Leaf{{Path: []string{"x"}, Values: vector.Of(t, values...)}}})
	}
	return b
}

func TestSizesAndForms(t *testing.T) {
	const rows = 40000
	r := seeded(4)
	for _, c := range []struct {
		name     string
		typ      types.Type
		value    func(i int) any
		coded    bool
		mostBits float64
	}{
		{"constant", types.Long, func(int) any { return int64(7) }, true, 0.1},
		{"sorted times", types.Timestamp, func(i int) any { return int64(1700000000000 + i*60 + r.IntN(60)) }, true, 7.2},
		{"runs", types.Long, func(i int) any { return int64(i / 50 * 7919 % 100003) }, true, 1},
		{"sparse", types.Long, func(int) any { return rarely[any](r, r.Int64N(1000), nil) }, true, 0.2},
		{"nulls among large numbers", types.Long, func(i int) any { return pickOne[any](r, nil, int64(i/2048<<20+r.IntN(16))) }, true, 6},
		{"outliers", types.Long, func(int) any { return rarely(r, r.Int64N(1<<30), r.Int64N(256)) }, true, 10},
		{"huge outliers", types.Long, func(int) any { return rarely(r, r.Int64(), r.Int64N(256)) }, true, 11},
		{"prices", types.Double, func(int) any { return rarely(r, 0.125, float64(r.IntN(4000))/100) }, true, 16.2},
		{"float prices", types.Float, func(int) any { return float64(float32(r.IntN(4000)) / 100) }, true, 12.2},
		{"odd prices", types.Double, func(int) any { return rarely(r, r.Float64(), float64(r.IntN(4000))/100) }, false, 12.7},
		{"floats", types.Float, func(int) any { return float64(r.Float32() + 1) }, false, 24},
		{"wide ids", types.Long, func(int) any { return r.Int64() }, false, 64},
		{"wide ids that repeat", types.Long, func(int) any { return int64(vector.HashLong(r.Int64N(rows / 10))) }, true, 18},
		{"ids", types.String, func(int) any { return fmt.Sprintf("%016x", r.Uint64()) }, true, 16 + 58 + largeBitsPerRow},
	} {
		f := sealed(t, SealOptions{}, columnOf(BuilderOptions{}, c.typ, rows, c.value))
		_, coded := mustColumn(t, f, "x").(Coded)
		if bits := 8 * float64(f.ColumnSizes()[1].TotalBytes()) / rows; coded != c.coded || bits > c.mostBits {
			t.Errorf("%s: coded is %v, at %.2f bits a row", c.name, coded, bits)
		}
	}
}

func TestSparseColumnsCostWhatIsPresent(t *testing.T) {
	const columns, blocks = 2000, 200
	b, r := NewBuilder(BuilderOptions{}), seeded(5)
	for range blocks {
		batch := Batch{Times: make([]int64, vector.BatchRows)}
		for _, column := range r.Perm(columns)[:50] {
			batch.Leaves = append(batch.Leaves, Leaf{Path: []string{"a", fmt.Sprint(column)}, Rows: []uint32{r.Uint32N(vector.BatchRows)}, Values: vector.Of(types.Long, r.Int64N(99))})
		}
		b.Append(batch)
	}
	if size, values := sealed(t, SealOptions{}, b).SizeBytes(), int64(50*blocks); size > 60*columns+20*values || b.SizeBytes() > 1200*columns+120*values {
		t.Errorf("%d values take %d bytes sealed and %d in the builder", values, size, b.SizeBytes())
	}
}

func TestIndexes(t *testing.T) {
	const rows = 70000
	value := func(i int) any {
		switch {
		case i%10007 == 0:
			return "rarest"
		case i%701 == 0:
			return "rare"
		case i%50 == 0:
			return "seldom"
		}
		return []any{"usual", nil}[i%2]
	}
	for declared, covered := range map[string][]string{"": {"rare", "rarest"}, "x": {"rare", "rarest", "seldom"}} {
		column := mustColumn(t, sealed(t, SealOptions{}, columnOf(BuilderOptions{BitmapIndexes: []string{declared}}, types.String, rows, value)), "x").(Indexed)
		for _, text := range []string{"rare", "rarest", "seldom", "usual"} {
			code, _ := column.Domain().(vector.Sorted).Search(text)
			mask, err := column.RowsWith(code, code)
			if err != nil || (mask != nil) != slices.Contains(covered, text) {
				t.Fatalf("declared %q: %s is covered: %v, %v", declared, text, mask != nil, err)
			}
			for i := 0; mask != nil && i < rows; i++ {
				if mask.Has(i) != (value(i) == text) {
					t.Fatalf("the index of %s is wrong at row %d", text, i)
				}
			}
		}
		if both, _ := column.RowsWith(1, 2); both.Count() != 106 {
			t.Errorf("two values have %d rows", both.Count())
		}
		if nulls, _ := column.RowsWith(0, 1); nulls != nil {
			t.Error("nulls are not indexed, yet were answered")
		}
	}
}

func TestSummary(t *testing.T) {
	b, long := NewBuilder(BuilderOptions{}), strings.Repeat("é", 40)
	appendObjects(b,
		row{5, map[string]any{"n": int64(math.MinInt64), "d": int64(1), "s": "a" + long, "mixed": "a", "bytes": "\xff", "list": []any{"a"}}},
		row{9, map[string]any{"n": int64(math.MaxInt64), "d": math.Inf(1), "s": "b" + long, "mixed": int64(1)}},
		row{7, map[string]any{"n": int64(0), "s": "b"}})
	_, summary := sealBytes(t, SealOptions{}, b)
	summary.Shapes = nil // a catalog keeps those itself
	text, err := json.Marshal(summary)
	var read Summary
	if err != nil || json.Unmarshal(text, &read) != nil || !reflect.DeepEqual(read, summary) {
		t.Fatalf("%s does not read back: %v", text, err)
	}
	got := map[string]string{}
	for name, r := range read.Ranges {
		low, high := r.Bounds()
		got[name] = fmt.Sprintf("%v %v %v", low, high, r.HasNulls)
	}
	if want := map[string]string{
		"n": "-9223372036854775808 9223372036854775807 false",
		"d": "1 +Inf true",
		"s": "a" + long[:30] + " b" + long[:30] + "\U0010FFFF false",
	}; !reflect.DeepEqual(got, want) || read.Rows != 3 || read.Times.Start != 5 || read.Times.End != 10 {
		t.Errorf("got %v in %s", got, text)
	}
}
