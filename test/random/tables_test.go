package random

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/querytest"
	"github.com/ogham-db/ogham/internal/types"
)

// kind is a type, and a promise about what can be computed from it without overflow or rounding,
// on which engines may rightly differ.
type kind int

const (
	long   kind = iota // small enough to add up
	double             // multiples of a quarter, whose sums are exact in any order
	text
	wideLong   // only compared
	wideDouble // only compared
	instant
	boolean
	kinds
)

var start = time.Date(2024, 2, 27, 0, 0, 0, 0, time.UTC)

var (
	words       = []string{"", "a", "A", "ab", "abc", "b", "ba", "é", "a b", "a%", "long common prefix 1", "long common prefix 2", "zz"}
	wideLongs   = []int64{math.MinInt64 + 1, math.MaxInt64, math.MaxInt64 - 1, 0, -1, 1, 1 << 31, 1 << 32, -1 << 32, 1<<53 + 1, 1 << 53}
	wideDoubles = []string{"NaN", "Infinity", "-Infinity", "-0.0", "0.0", "1e300", "-1e300", "1e-300", "0.1", "0.3", "1.0"}
)

func word(n int) string {
	if n < len(words) {
		return words[n]
	}
	return fmt.Sprint(words[n%len(words)], n)
}

// storedColumns is what every table has besides its time and its unique id. Value makes the nth distinct value.
var storedColumns = []struct {
	name  string
	kind  kind // kinds for those that standard SQL lacks
	of    types.Type
	most  int // distinct values
	value func(n int) any
}{
	{"a", long, types.Long, 6, func(n int) any { return n }},
	{"b", long, types.Long, 100_000, func(n int) any { return n - 3 }},
	{"q", double, types.Double, 5000, func(n int) any { return float64(n-4) / 4 }},
	{"r", text, types.String, len(words), func(n int) any { return word(n) }},
	{"s", text, types.String, 100_000, func(n int) any { return word(n) }},
	{"f", boolean, types.Boolean, 2, func(n int) any { return n == 1 }},
	{"p", wideDouble, types.Double, 100_000, func(n int) any { return float64(n) / 100 }},
	{"x", wideLong, types.Long, 100_000, func(n int) any {
		if n < len(wideLongs) {
			return wideLongs[n]
		}
		return int64(n) * 0x1e3779b97f4a7c15
	}},
	{"y", wideDouble, types.Double, 100_000, func(n int) any {
		if n < len(wideDoubles) {
			return wideDoubles[n]
		}
		return math.Sqrt(float64(n))
	}},
	{"tags", kinds, types.String, 200, func(n int) any { return []string{word(n % 7), word(n % 5), word(n)}[:n%4] }},
	{"list", kinds, types.ArrayOf(types.Long), 200, func(n int) any { return []any{n % 3, n, nil, n % 3, n * 1_000_003, -n}[:n%7] }},
	{"doc", kinds, types.JSON, 200, func(n int) any {
		if n%7 == 3 {
			return map[string]any{"n": n} // short enough to be kept differently
		}
		return map[string]any{"n": n, "in": map[string]any{"s": word(n)}, "mixed": []any{n, word(n), 0.5, nil, []int{n}}[n%5]}
	}},
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// distribution returns the number of each row's value, or -1 for null: even, skewed, rising or in runs.
func distribution(r *rand.Rand, rows, most int) func(row int) int {
	distinct := min(most, oneOf(r, 1, 3, 8, 14, 14, 300, rows, rows))
	nulls, shape, run := oneOf(r, 0, 0, 0, 0.01, 0.2, 0.2, 0.9), r.IntN(5), 1+r.IntN(1+rows/4)
	current := 0
	return func(row int) int {
		switch {
		case shape == 0 && row%run != 0:
		case r.Float64() < nulls:
			current = -1
		case shape == 1:
			current = row * distinct / rows
		case shape == 2:
			current = int(math.Pow(r.Float64(), 6) * float64(distinct))
		default:
			current = r.IntN(distinct)
		}
		return current
	}
}

func randomTable(r *rand.Rand, name string, rows int) (schema spec.Schema, lines []byte) {
	schema = querytest.Schema(name)
	schema.SortBy = oneOf(r, nil, nil, []string{"r", types.TimeColumn}, []string{"b", types.TimeColumn})
	schema.Dimensions = []spec.Dimension{{Name: "id", Type: types.Long}}
	var numbers []func(int) int
	for _, c := range storedColumns {
		dimension := spec.Dimension{Name: c.name, Type: c.of, BitmapIndex: r.IntN(3) == 0}
		if c.name == "tags" {
			dimension.MultiValues = spec.Array
		}
		schema.Dimensions, numbers = append(schema.Dimensions, dimension), append(numbers, distribution(r, rows, c.most))
	}
	step, disorder := oneOf(r, time.Second, time.Hour, 96*time.Hour/time.Duration(rows)), oneOf(r, 1, 1, 5, rows)
	for id := range rows {
		row := map[string]any{"id": id, "t": start.Add(time.Duration(id+r.IntN(disorder)) * step).UnixMilli()}
		for i, c := range storedColumns {
			if n := numbers[i](id); n >= 0 {
				row[c.name] = c.value(n)
			}
		}
		line, _ := json.Marshal(row) // it holds nothing that JSON lacks
		lines = append(append(lines, line...), '\n')
	}
	return schema, lines
}
