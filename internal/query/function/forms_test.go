package function_test

import (
	"testing"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Codes and bounds let a call be evaluated for fewer than all rows. Each row must still get what it gets from flat columns.
func TestCodedColumnsAgreeWithFlatOnes(t *testing.T) {
	const rows, minute = 600, 60_000
	a, b := vector.NewArena(), &testBinder{columns: map[string]*expr.Expr{}}
	var columns []*expr.Column
	coded := vector.Batch{Len: rows}
	add := func(name string, domain vector.Domain, code func(row uint32) uint32) *vector.Vector {
		v := a.Coded(domain, a.Sequence(0, rows))
		for i, row := range v.Codes {
			v.Codes[i] = code(row)
		}
		b.columns[name] = expr.NewColumn(name, domain.Type())
		columns, coded.Columns = append(columns, b.columns[name]), append(coded.Columns, v)
		return v
	}
	add("s", &vector.Listed{Values: vector.Of(types.String, nil, "ab", "Straße", "")}, func(row uint32) uint32 { return row % 4 })
	add("u", &vector.Listed{Values: vector.Of(types.String, "a", nil, "b")}, func(row uint32) uint32 { return row % 3 })
	add("n", &vector.Listed{Values: vector.Of(types.Long, int64(-1), int64(1), int64(2))}, func(row uint32) uint32 { return 1 + row/7%2 })
	times := add("t", &vector.Linear{Of: types.Timestamp, Base: 1704164645000, Codes: 1 << 30}, func(row uint32) uint32 { return minute + 1000*row })
	times.Low, times.High = times.Codes[0], times.Codes[rows-1]
	for text, form := range map[string]string{
		`CONCAT(UPPER(s), '-', u)`: "coded", `STRPOS(s, u)`: "coded", `LEFT(s, n)`: "flat", // a negative length fails, but no row has it
		`EXTRACT(HOUR FROM t) + EXTRACT(DOW FROM t)`: "constant", `TIME_FORMAT(t, 'EEE HH')`: "constant", `EXTRACT(HOUR FROM t) = 3`: "constant",
		`EXTRACT(MINUTE FROM t) = 7`: "flat", `EXTRACT(HOUR FROM t) + CAST(t AS BIGINT)`: "flat", `TIME_FORMAT(t, 'HH:mm')`: "flat",
	} {
		e, err := b.bindText(text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := eval.Compile(columns, e).Run(a, coded)
		want, flatErr := eval.Compile(columns, e).Run(a, coded.Flatten(a))
		if err != nil || flatErr != nil {
			t.Fatal(text, err, flatErr)
		}
		if v := got.Columns[0]; v.Constant != (form == "constant") || v.IsFlat() != (form == "flat") {
			t.Errorf("%s is not %s", text, form)
		}
		var passed vector.Mask
		if e.Type == types.Boolean {
			passed, _ = eval.CompileCondition(columns, e).Match(a, coded)
		}
		for row := range rows {
			if value := want.Columns[0].Value(row); got.Columns[0].Value(row) != value || passed != nil && passed.Has(row) != (value == int64(1)) {
				t.Fatalf("%s gives %v in row %d, want %v", text, got.Columns[0].Value(row), row, value)
			}
		}
	}
}
