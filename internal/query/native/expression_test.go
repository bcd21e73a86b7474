package native

import (
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// evaluate returns an expression's value as JSON, for a row in which n is 7 and "a b" is [1, 2].
func evaluate(text string) (string, error) {
	n, list := expr.NewColumn("n", types.Long), expr.NewColumn("a b", types.ArrayOf(types.Long))
	value, err := Expression(nil, text, Scope(noNames).with(map[string]*expr.Expr{"n": n, "a b": list}))
	if err != nil {
		return "", err
	}
	row := vector.Batch{Len: 1, Columns: []*vector.Vector{vector.Of(n.Type, int64(7)), vector.Of(list.Type, []any{int64(1), int64(2)})}}
	out, err := eval.Compile([]*expr.Column{n, list}, value).Run(nil, row)
	if err != nil {
		return "", err
	}
	return string(types.AppendJSON(nil, out.Columns[0].Value(0))), nil
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		`1 + 2 * 3 - n / 2`:                   `4`,
		`10 - 2 - 3`:                          `5`,
		`2 ^ 3 ^ 2`:                           `512`,
		`-n ^ 2`:                              `49`,
		`-1 ^ 1001`:                           `-1`,
		`4 ^ 0.5`:                             `2.0`,
		`!0 + 1`:                              `2`,
		`1 || 0 && 0`:                         `0`,
		`n>5&&n<=7`:                           `1`,
		`nope == 1 || n`:                      `1`,
		`!nope`:                               `null`,
		`n-1`:                                 `6`,
		`-9223372036854775808`:                `-9223372036854775808`,
		`2.5E-1 + .5 + 1.`:                    `1.75`,
		`-Infinity`:                           `"-Infinity"`,
		`'it\'s\t\u00e9\ud83d\ude00' + '\\u'`: `"it's\té😀\\u"`,
		`[1, -2.5, null]`:                     `[1.0,-2.5,null]`,
		`<STRING>[1]`:                         `["1"]`,
		`ARRAY<ARRAY<LONG>> [[1], []]`:        `[[1],[]]`,
		`STRLEN('abc')`:                       `3`,
		`map((x) -> x + n, "a b")`:            `[8,9]`,
		`map(n -> n * 2, "a b")`:              `[2,4]`,
		`map(() -> n, "a b")`:                 `[7,7]`,
		`fold((x, total) -> total + x / 2.0, "a b", 0)`:    `1.5`,
		`any((x) -> all((y) -> x >= y, "a b"), [1, 2, 0])`: `1`,
	} {
		if got, err := evaluate(text); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestBadExpressions(t *testing.T) {
	for text, want := range map[string]string{
		``:                             `expected a value at the end`,
		`1 +`:                          `expected a value at the end`,
		`(1`:                           `expected [)] at the end`,
		`n n`:                          `expected an operator at character 3`,
		`n = 1`:                        `cannot read [= 1] at character 3`,
		`'open`:                        `cannot read ['open] at character 1`,
		`strlne('a')`:                  `strlen`,
		`[n]`:                          `write array(n, …)`,
		`2 ^ 63`:                       `is not a long`,
		`map(1, [1])`:                  `expected a lambda`,
		`map((x, y) -> x, [1])`:        `must take 1 parameters`,
		strings.Repeat("(", 999) + "1": `nested more than`,
		strings.Repeat("!", 999) + "1": `nested more than`,
		strings.Repeat("[", 999):       `nested more than`,
	} {
		if _, err := evaluate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestOrderings(t *testing.T) {
	for order, ascending := range map[ordering][]string{
		alphanumeric: {"", "2", "02", "10", "-5", "a", "a9", "A10", "a10b", "ab"},
		numeric:      {"abc", "x", "-5", "2.5", "007", "10"},
		byLength:     {"", "z", "aa", "ab"},
		byVersion:    {"1-alpha", "1.0-beta", "1-rc1", "1-rc2", "1.0-SNAPSHOT", "1", "1-sp", "1.0.1", "1.2", "1.10"},
	} {
		s := readSpec(nil, "", nil)
		for i, text := range ascending[1:] {
			if !order.compare(s, expr.OpLess, expr.Text(ascending[i]), expr.Text(text)).Is(true) {
				t.Errorf("%s: %q is not before %q", order, ascending[i], text)
			}
		}
	}
}
