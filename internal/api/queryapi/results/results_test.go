package results

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// printed repeats the columns' rows in as many batches as asked.
func printed(t *testing.T, name string, options Options, batches int, columns ...*vector.Vector) string {
	t.Helper()
	format, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	var schema types.Schema
	for i, column := range columns {
		schema = append(schema, types.Field{Name: string(rune('a' + i)), Type: column.Type})
	}
	p := NewPrinter(format, schema, options)
	text := p.Begin(nil)
	for range batches {
		text = p.Rows(text, nil, vector.Batch{Len: columns[0].Len, Columns: columns})
	}
	return string(p.End(text))
}

func TestFormats(t *testing.T) {
	all := Options{Header: true, TypesHeader: true, SQLTypesHeader: true}
	for _, test := range []struct {
		format  string
		options Options
		batches int
		want    string
	}{
		{"", Options{}, 0, `[]|`},
		{"object", Options{}, 2, `[{"a":1,"b":"x,\"y"},{"a":1,"b":"x,\"y"}]|`},
		{"object", all, 0, `[{"a":{"type":"LONG","sqlType":"BIGINT"},"b":{"type":"STRING","sqlType":"VARCHAR"}}]|`},
		{"objectLines", Options{Header: true}, 1, `{"a":null,"b":null}|{"a":1,"b":"x,\"y"}||`},
		{"array", all, 1, `[["a","b"],["LONG","STRING"],["BIGINT","VARCHAR"],[1,"x,\"y"]]|`},
		{"ARRAYLINES", Options{}, 2, `[1,"x,\"y"]|[1,"x,\"y"]||`},
		{"csv", Options{Header: true}, 1, `a,b|1,"x,""y"||`},
	} {
		got := printed(t, test.format, test.options, test.batches, vector.Of(types.Long, int64(1)), vector.Of(types.String, `x,"y`))
		if got = strings.ReplaceAll(got, "\n", "|"); got != test.want {
			t.Errorf("%s: got %s, want %s", test.format, got, test.want)
		}
	}
}

func TestValues(t *testing.T) {
	long := strings.Repeat("long", 20)
	for _, test := range []struct {
		column    *vector.Vector
		json, csv string
	}{
		{vector.Of(types.Boolean, int64(1), nil), `[true] [null]`, `true ""`},
		{vector.Of(types.Double, math.NaN(), 1e7, -0.5), `["NaN"] [1.0E7] [-0.5]`, `NaN 1.0E7 -0.5`},
		{vector.Of(types.Float, float64(float32(0.1))), `[0.1]`, `0.1`},
		{vector.Of(types.String, "", long), `[""] ["` + long + `"]`, `"" ` + long},
		{vector.Of(types.MultiString, []any{"a"}, []any{"a", "b"}, []any{nil}), `["a"] ["[\"a\",\"b\"]"] [null]`, `a "[""a"",""b""]" ""`},
		{vector.Of(types.ArrayOf(types.Long), []any{int64(1), nil}), `[[1,null]]`, `"[1,null]"`},
		{vector.Of(types.JSON, map[string]any{"k": true}), `["{\"k\":true}"]`, `"{""k"":true}"`},
		{vector.Constant(types.Null, nil, 2), `[null] [null]`, `"" ""`},
	} {
		for format, want := range map[string]string{"arrayLines": test.json, "csv": test.csv} {
			if got := strings.Join(strings.Fields(printed(t, format, Options{}, 1, test.column)), " "); got != want {
				t.Errorf("%s as %s: got %s, want %s", test.column.Type, format, got, want)
			}
		}
	}
}

func TestCSVLeavesNullAndEmptyTextBlankBesideOtherValues(t *testing.T) {
	if got := printed(t, "csv", Options{}, 1, vector.Of(types.Long, nil), vector.Of(types.String, "")); got != ",\n\n" {
		t.Errorf("got %q", got)
	}
}

func TestShortcutsPrintAsThePlainWayDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"UTC", "America/New_York", "Africa/Monrovia"} {
		zone, err := chrono.LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, millis := range []int64{-5e6, 63_593_070_000 - 5e6, 1_730_613_600_000 - 5e6} { // the epoch, and two changes of offset
			var times, doubles []any
			var want []byte
			for range 2000 {
				millis += random.Int64N(12_000) - 1000
				double := math.Round(random.NormFloat64()*math.Pow10(random.IntN(10))) / math.Pow10(random.IntN(4))
				times, doubles = append(times, millis), append(doubles, double)
				want = append(types.AppendDouble(append(chrono.AppendISO(want, millis, zone), ','), double, 64), '\n')
			}
			if printed(t, "csv", Options{Zone: zone}, 1, vector.Of(types.Timestamp, times...), vector.Of(types.Double, doubles...)) != string(want)+"\n" {
				t.Errorf("the rows before %d in %s differ", millis, name)
			}
		}
	}
}
