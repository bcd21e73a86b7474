package function_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// sample returns a binder of a column of each type, and a batch of them. A tenth of the values are null if asked.
func sample(rows int, withNulls bool) (*testBinder, []*expr.Column, vector.Batch) {
	random := rand.New(rand.NewPCG(3, 4))
	n := func() int64 { return random.Int64N(1000) }
	word := func() any { return fmt.Sprint("w", n()) }
	b, batch := &testBinder{columns: map[string]*expr.Expr{}}, vector.Batch{Len: rows}
	var columns []*expr.Column
	add := func(name string, t types.Type, value func() any) {
		values := make([]any, rows)
		for i := range values {
			if !withNulls || n() >= 100 {
				values[i] = value()
			}
		}
		b.columns[name] = expr.NewColumn(name, t)
		columns, batch.Columns = append(columns, b.columns[name]), append(batch.Columns, vector.Of(t, values...))
	}
	add("n", types.Long, func() any { return n() - 100 })
	add("d", types.Double, func() any { return float64(n()) / 8 })
	add("f", types.Float, func() any { return float64(n()) })
	add("b", types.Boolean, func() any { return n() % 2 })
	add("t", types.Timestamp, func() any { return 1704164645000 + n()*77777777 })
	add("s", types.String, func() any { return fmt.Sprintf("https://www.Site%d.example/path/%d?q=%d", n(), n(), n()) })
	add("ip", types.String, func() any { return fmt.Sprintf("10.%d.0.%d", n()%256, n()%256) })
	add("tags", types.MultiString, func() any { return []any{word(), word(), nil}[:1+n()%3] })
	add("longs", types.ArrayOf(types.Long), func() any { return []any{n(), nil, n()}[:n()%4] })
	add("j", types.JSON, func() any { return map[string]any{"a": []any{n(), word(), true, []any{n()}}[n()%4]} })
	return b, columns, batch
}

// The planner and the indexes rely on these shapes.
func TestShapes(t *testing.T) {
	b, _, _ := sample(0, false)
	for text, want := range map[string]string{
		`n = '7'`:                   `(n = 7)`,
		`2.0 < n`:                   `(n > 2)`,
		`d = 1`:                     `(d = 1.0)`,
		`f = 0.1`:                   `(f = 0.10000000149011612)`,
		`t >= '1970-01-02'`:         `(t >= 86400000)`,
		`n IN (3, '1', 2.0)`:        `(n IN [1,2,3])`,
		`s LIKE 'ab%'`:              `((s >= "ab") AND (s < "ac"))`,
		`s LIKE 'a!_' ESCAPE '!'`:   `(s = "a_")`,
		`CAST(t AS BIGINT) > 5`:     `(t > 5)`,
		`JSON_VALUE(j, '$.a') > 1`:  `(JSON_VALUE(j, "$.a") > 1.0)`,
		`CONCAT(CONCAT(s, 'a'), s)`: `CONCAT(s, "a", s)`,
	} {
		if e, err := b.bindText(text); err != nil || e.String() != want {
			t.Errorf("%s binds to %v, %v; want %s", text, e, err, want)
		}
	}
	for text, want := range map[string]string{
		`s LIKE '%abc%'`: "abc true", `s LIKE '%a_long%'`: "long false", `CONTAINS_STRING(s, 'x')`: "x true",
		`REGEXP_LIKE(s, 'a?(bcd)+e')`: "bcd false", `REGEXP_LIKE(s, '(?i)abc')`: " false", `REGEXP_LIKE(s, 'a\.b')`: "a.b true",
	} {
		if e, _ := b.bindText(text); fmt.Sprint(e.Kernel.Needle, " ", e.Kernel.NeedleSuffices) != want {
			t.Errorf("%s has needle %q, %v; want %s", text, e.Kernel.Needle, e.Kernel.NeedleSuffices, want)
		}
	}
}

func TestStoredLeavesAgreeWithJSONValue(t *testing.T) {
	b, _, _ := sample(0, false)
	e, _ := b.bindText(`JSON_VALUE(j, '$.a.b' RETURNING BIGINT)`)
	if source, keys, ok := function.JSONValueOf(e); !ok || source != b.columns["j"] || !slices.Equal(keys, []string{"a", "b"}) || e.Type != types.Long {
		t.Errorf("JSONValueOf(%s) = %v, %v, %v", e, source, keys, ok)
	}
	for _, value := range []any{true, int64(2), 2.5, "3", "x", []any{int64(1), nil}, []any{true, false}, []any{"7"}, []any{[]any{int64(1)}}} {
		for _, to := range []types.Type{types.Long, types.Double, types.String, types.Boolean, types.JSON, types.ArrayOf(types.String)} {
			whole, _ := function.JSONValue(b.columns["j"], "$.a", to)
			whole = expr.Substitute(whole, map[*expr.Column]*expr.Expr{b.columns["j"]: expr.Literal(types.JSON, map[string]any{"a": value})})
			for _, stored := range []types.Type{types.Of(value), types.JSON} {
				if leaf := function.LeafValue(expr.Literal(stored, types.Convert(value, stored)), to); leaf.String() != whole.String() {
					t.Errorf("%v stored as %s gives %s as %s, want %s", value, stored, leaf, to, whole)
				}
			}
		}
	}
}

// Whatever it is given, a function must refuse it, or give each row what that row gives alone.
func TestEveryFunctionOnEveryType(t *testing.T) {
	const rows = 12
	_, columns, batch := sample(rows, true)
	choices := append(slices.Clone(columns), expr.Null(types.Null), expr.Long(1), expr.Double(-2.5),
		expr.Text("P1D"), expr.Text("$.a"), expr.Text("DAY"), expr.Literal(types.ArrayOf(types.Null), []any{}))
	random, a := rand.New(rand.NewPCG(5, 6)), vector.NewArena()
	for _, definition := range function.All() {
		for range 120 {
			args := make([]*expr.Expr, random.IntN(4))
			for i := range args {
				args[i] = choices[random.IntN(len(choices))]
			}
			e, err := definition.Bind(nil, args...)
			var all vector.Batch
			if a.Reset(); err == nil {
				all, err = eval.Compile(columns, e).Run(a, batch)
			}
			if err != nil && errs.KindOf(err) == errs.Internal {
				t.Errorf("%s%v fails with an error of no kind: %v", definition.Name(), args, err)
			}
			for row := 0; row < rows && err == nil; row++ {
				one, err := eval.Compile(columns, e).Run(a, batch.Slice(a, row, row+1))
				if err != nil || types.Compare(one.Columns[0].Value(0), all.Columns[0].Value(row)) != 0 || all.Columns[0].Type.Layout() != e.Type.Layout() {
					t.Fatalf("%s%v gives %v in row %d, but alone %v, %v", definition.Name(), args, all.Columns[0].Value(row), row, one.Columns, err)
				}
			}
		}
	}
}

func TestRepeatedPartsCannotMultiplyWithoutLimit(t *testing.T) {
	const depth = 50
	b, _, _ := sample(0, false)
	if _, err := b.bindText(strings.Repeat("NULLIF(", depth) + "n" + strings.Repeat(", 1)", depth)); errs.KindOf(err) != errs.ResourceLimit {
		t.Errorf("got %v, want a resource limit", err)
	}
}

func TestDruidsNamesExist(t *testing.T) {
	surface, err := os.ReadFile("../../../../shared/druid/surface.tsv")
	if err != nil {
		t.Skip("the list of Druid's names is absent:", err)
	}
	lookups := map[string]func(string) *function.Definition{"expression": function.Native, "sqlfunction": function.SQL}
	for line := range strings.Lines(string(surface)) {
		fields := strings.Fields(line)
		if lookup := lookups[fields[0]]; lookup != nil && lookup(fields[1]) == nil && fields[1] != "CASE" && fields[1] != "CAST" {
			if fields[2] != "rare" || errs.KindOf(function.Unknown(fields[1], nil)) != errs.Unsupported {
				t.Errorf("%s is missing", fields[1])
			}
		}
	}
}

func BenchmarkFamilies(b *testing.B) {
	binder, columns, batch := sample(vector.BatchRows, false)
	for _, text := range []string{
		`n * 3 + 1`, `n / 7`, `ROUND(d, 2)`, `LN(d)`, `POWER(d, 1.5)`, `GREATEST(n, 5)`, `COALESCE(n, 5)`, `BITWISE_AND(n, 5)`, `CAST(n AS VARCHAR)`,
		`LENGTH(s)`, `UPPER(s)`, `SUBSTRING(s, 3, 9)`, `CONCAT(s, 'x')`, `REPLACE(s, 'path', 'p')`, `STRING_FORMAT('%d: %.2f', n, d)`,
		`s LIKE '%path%q=1%'`, `REGEXP_LIKE(s, '[a-z]\d{3}\.')`, `REGEXP_REPLACE(s, '^https?://(?:www\.)?([^/]+)/.*$', '$1')`,
		`STRING_TO_ARRAY(s, '/')`, `TIME_FLOOR(t, 'P1M')`, `EXTRACT(HOUR FROM t)`, `TIME_FORMAT(t, 'yyyy-MM-dd')`, `TIME_SHIFT(t, 'P1D', 1)`,
		`ARRAY_CONTAINS(longs, 5)`, `ARRAY_APPEND(longs, n)`, `tags = 'w5'`, `JSON_VALUE(j, '$.a' RETURNING BIGINT)`, `IPV4_MATCH(ip, '10.1.0.0/16')`,
	} {
		b.Run(text, func(b *testing.B) {
			e, err := binder.bindText(text)
			if err != nil {
				b.Fatal(err)
			}
			program, a := eval.Compile(columns, e), vector.NewArena()
			for b.Loop() {
				a.Reset()
				if _, err := program.Run(a, batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
