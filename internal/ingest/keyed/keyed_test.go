package keyed

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

var definition = &spec.Definition{Columns: types.Schema{{Name: "k", Type: types.String}, {Name: "v", Type: types.Long}}, Key: []string{"k"}, Version: "v"}

type fields = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func appendRow(b *segment.Builder, millis int64, row fields) {
	batch := segment.Batch{Times: []int64{millis}}
	for name, value := range row {
		batch.Leaves = append(batch.Leaves, segment.Shred([]string{name}, nil, []any{value})...)
	}
	b.Append(batch)
}

func sealed(t *testing.T, b *segment.Builder) Segment {
	var file bytes.Buffer
	must(segment.Seal(&file, []*segment.Builder{b}, segment.SealOptions{}))
	reader := must(segment.OpenBytes(file.Bytes()))
	return Segment{
		Index: must(BuildIndex(t.Context(), reader, definition, t.TempDir())),
		Open:  func(context.Context) (segment.Reader, func(), error) { return reader, func() {}, nil },
	}
}

func readerOf(s Segment) segment.Reader {
	reader, _, _ := s.Open(context.Background())
	return reader
}

// collect adds the rows that are not hidden to a table, in which their keys must be new.
func collect(t *testing.T, table map[string]fields, reader segment.Reader, hidden *rowset.Set) {
	t.Helper()
	shown := slices.DeleteFunc((*vector.Arena)(nil).Sequence(0, reader.Rows()), hidden.Has)
	rows := make([]fields, len(shown))
	for i := range rows {
		rows[i] = fields{}
	}
	must(0, segment.Pick(reader, shown, func(leaf segment.Leaf) {
		for i, at := range leaf.Rows {
			rows[at][leaf.Path[0]] = leaf.Values.Value(i)
		}
	}))
	for _, row := range rows {
		if delete(row, types.TimeColumn); table[row["k"].(string)] != nil {
			t.Fatalf("%v has a second row, %v", table[row["k"].(string)], row)
		}
		table[row["k"].(string)] = row
	}
}

func wantSame(t *testing.T, seed uint64, got, want map[string]fields) {
	t.Helper()
	if !maps.EqualFunc(got, want, maps.Equal) {
		t.Fatalf("with the seed %d:\ngot  %.2000s\nwant %.2000s", seed, fmt.Sprint(got), fmt.Sprint(want))
	}
}

type sent struct {
	Event
	lane int
	row  fields
}

// foldPlainly is what a Resolver should make of events, given lane by lane.
func foldPlainly(published map[string]fields, events []sent) map[string]fields {
	table, versions := maps.Clone(published), map[string]int64{}
	for key, row := range table {
		versions[key] = row["v"].(int64)
	}
	for _, e := range slices.SortedStableFunc(slices.Values(events), func(a, b sent) int {
		return cmp.Or(cmp.Compare(a.ArrivalMillis, b.ArrivalMillis), cmp.Compare(a.lane, b.lane))
	}) {
		key := e.row["k"].(string)
		if e.Version < versions[key] {
			continue
		}
		versions[key] = e.Version
		row := fields{}
		if e.Op == Patch {
			maps.Copy(row, table[key])
		}
		if maps.Copy(row, e.row); e.Op == Delete {
			delete(table, key)
		} else {
			table[key] = row
		}
	}
	return table
}

func TestLanesMayLagWithoutChangingTheResult(t *testing.T) {
	const lanes, keys = 3, 12
	for seed := range uint64(30) {
		random, published, b := rand.New(rand.NewPCG(seed, 0)), map[string]fields{}, segment.NewBuilder(segment.BuilderOptions{})
		for key := range keys / 2 {
			published[fmt.Sprint(key)] = fields{"k": fmt.Sprint(key), "v": random.Int64N(3), "a": "old"}
			appendRow(b, random.Int64N(9), published[fmt.Sprint(key)])
		}
		s := sealed(t, b)
		r := NewResolver(Published{Segments: []Segment{s}})
		var (
			events   []sent
			builders [lanes]*segment.Builder
			clocks   [lanes]int64
			sources  = make([]Source, lanes)
		)
		for lane := range lanes {
			builders[lane] = segment.NewBuilder(segment.BuilderOptions{})
			sources[lane] = Source{ID: lane, Lane: lane}
		}
		for range 25 {
			for range random.IntN(8) {
				lane := random.IntN(lanes)
				clocks[lane] += random.Int64N(int64(2 + lane))
				e := sent{Event{ArrivalMillis: clocks[lane], Version: random.Int64N(3), Op: Op(random.IntN(3)), Row: uint32(builders[lane].Rows())}, lane, nil}
				e.row = fields{"k": fmt.Sprint(random.IntN(keys)), "v": e.Version, []string{"a", "b"}[random.IntN(2)]: []any{int64(1), 1.5, "x"}[random.IntN(3)]}
				appendRow(builders[lane], 0, e.row)
				sources[lane].Log.Append(e.Event, []byte(e.row["k"].(string)), nil)
				sources[lane].Parts, events = []segment.Reader{builders[lane].Snapshot(builders[lane].Rows())}, append(events, e)
			}
			if !r.CanReach(sources) || len(r.runs) > 0 && r.CanReach(sources[1:]) {
				t.Fatal("a resolver reaches exactly the sources that have grown")
			}
			view, got := must(r.Resolve(t.Context(), sources)), map[string]fields{}
			collect(t, got, readerOf(s), view.Replaced[0])
			collect(t, got, view.Patched, view.Superseded)
			for i, source := range sources {
				for part, reader := range source.Parts {
					collect(t, got, reader, view.Hidden[i][part])
				}
			}
			wantSame(t, seed, got, foldPlainly(published, events))
		}
	}
}

func TestSettleLeavesTheBestRowOfEachKey(t *testing.T) {
	const files, keys = 4, 3000
	random, want := rand.New(rand.NewPCG(1, 0)), map[string]fields{}
	builders := make([]*segment.Builder, files+1)
	for i := range builders {
		builders[i] = segment.NewBuilder(segment.BuilderOptions{})
	}
	for n := range int64(4 * keys) {
		row, b := fields{"k": fmt.Sprint(n), "v": random.Int64N(3), "n": n}, builders[files]
		if n >= keys/2 {
			row["k"], b = fmt.Sprint(random.IntN(keys)), builders[random.IntN(files)]
		}
		if old := want[row["k"].(string)]; old == nil || old["v"].(int64) <= row["v"].(int64) {
			want[row["k"].(string)] = maps.Clone(row)
		}
		row[segment.OrderColumn] = n
		appendRow(b, random.Int64N(1000), row)
	}
	var (
		segments []Segment
		indexes  []*Index
	)
	for _, b := range builders {
		segments = append(segments, sealed(t, b))
		indexes = append(indexes, segments[len(segments)-1].Index)
	}
	defer func(keys int) { groupKeys = keys }(groupKeys)
	for _, groupKeys = range []int{1, keys * 3 / 2, files * keys} {
		inFiles, inSegments := Settle(indexes[:files], Published{Segments: segments[files:]})
		got := map[string]fields{}
		for i, hidden := range append(inFiles, inSegments...) {
			collect(t, got, readerOf(segments[i]), rowset.Of(hidden...))
		}
		wantSame(t, 1, got, want)
	}
}

func TestKeysWithEqualHashesStayApart(t *testing.T) {
	var a, b keyList
	for row, key := range []string{"x", "yy", "x"} {
		a.add([]byte(key), 7, uint32(row))
	}
	b.add([]byte("z"), 7, 0)
	b.add([]byte("yy"), 7, 1)
	first, second := a.index(), b.index()
	var matches []uint32
	match(first, second, func(i, j int) { matches = append(matches, first.rows[i], second.rows[j]) })
	if !slices.Equal(matches, []uint32{1, 1}) || !slices.Equal(first.losers, []uint32{0}) {
		t.Errorf("the rows %v match, and %v lose", matches, first.losers)
	}
}
