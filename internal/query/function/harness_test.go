package function_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/sql"
)

// testBinder binds just enough SQL to call functions. A name that starts with N_ is native, MV(…) is a multi-value
// string, and a lambda's body names its parameters x, y and z.
type testBinder struct {
	env     *expr.Env
	columns map[string]*expr.Expr
	// The constant part numbered variable, counting from 1, is replaced by a column.
	variable, constants int
	column              *expr.Column
	value               any
}

var comparisonOps = map[string]expr.Op{
	"=": expr.OpEqual, "<>": expr.OpNotEqual, "<": expr.OpLess, "<=": expr.OpLessOrEqual, ">": expr.OpGreater, ">=": expr.OpGreaterOrEqual,
}

var sqlTypes = map[string]types.Type{
	"BIGINT": types.Long, "DOUBLE": types.Double, "FLOAT": types.Float, "VARCHAR": types.String,
	"BOOLEAN": types.Boolean, "TIMESTAMP": types.Timestamp, "DATE": types.Date, "JSON": types.JSON,
}

func (b *testBinder) bindText(text string) (*expr.Expr, error) {
	node, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return b.bind(node)
}

func (b *testBinder) bind(node sql.Expr) (*expr.Expr, error) {
	e, err := b.bindNode(node)
	if err == nil && e.IsLiteral() && e.Type != types.Null {
		if b.constants++; b.constants == b.variable {
			b.column, b.value = expr.NewColumn("variable", e.Type), e.Value
			return b.column, nil
		}
	}
	return e, err
}

func (b *testBinder) bindNode(node sql.Expr) (*expr.Expr, error) {
	switch node := node.(type) {
	case *sql.Column:
		return b.columns[node.Path[0]], nil
	case *sql.Literal:
		switch node.Kind {
		case sql.Timestamp:
			return function.Cast(b.env, expr.Text(node.Text), types.Timestamp)
		case sql.Null:
			return expr.Null(types.Null), nil
		}
		return map[sql.LiteralKind]*expr.Expr{
			sql.Boolean: expr.Bool(node.Bool), sql.Integer: expr.Long(node.Int), sql.String: expr.Text(node.Text),
			sql.Decimal: expr.Double(node.Float), sql.Double: expr.Double(node.Float),
		}[node.Kind], nil
	case *sql.Cast:
		e, err := b.bind(node.Expr)
		if err != nil {
			return nil, err
		}
		to := sqlTypes[node.Type.Name]
		for range node.Type.Arrays {
			to = types.ArrayOf(to)
		}
		return function.Cast(b.env, e, to)
	}
	return b.bindCall(node.(*sql.Call))
}

func (b *testBinder) bindCall(call *sql.Call) (e *expr.Expr, err error) {
	definition, nodes := function.SQL(call.Name), call.Args
	if name, isNative := strings.CutPrefix(call.Name, "N_"); isNative {
		definition = function.Native(name)
	}
	var lambda function.Lambda
	if definition != nil && definition.TakesLambda() {
		nodes, lambda = nodes[1:], func(parameters []*expr.Column) (*expr.Expr, error) {
			inner := &testBinder{env: b.env, columns: map[string]*expr.Expr{}}
			for i, parameter := range parameters {
				inner.columns["xyz"[i:i+1]] = parameter
			}
			return inner.bind(call.Args[0])
		}
	}
	args := make([]*expr.Expr, len(nodes))
	for i, node := range nodes {
		if args[i], err = b.bind(node); err != nil {
			return nil, err
		}
	}
	if op, isComparison := comparisonOps[call.Name]; isComparison {
		return function.Compare(b.env, op, args[0], args[1])
	}
	switch call.Name {
	case "+", "-", "*", "/":
		return function.Arithmetic(b.env, call.Name, args[0], args[1])
	case sql.OpIn:
		return function.In(b.env, args[0], args[1:]...)
	case sql.OpIsDistinct:
		return function.IsDistinctFrom(b.env, args[0], args[1])
	case sql.OpIsNull:
		return function.IsNull(args[0]), nil
	case sql.OpSimilar:
		definition = function.SQL("SIMILAR")
	case "MV":
		array, _ := function.SQL("ARRAY").Bind(nil, args...)
		return function.Cast(nil, array, types.MultiString)
	}
	if definition == nil {
		return nil, function.Unknown(call.Name, function.SQLNames())
	}
	return definition.BindLambda(b.env, lambda, args...)
}

// results evaluates the expression over a flat and a coded column in which the value alternates with null.
func (b *testBinder) results(text string) (results []string, err error) {
	e, err := b.bindText(text)
	if err != nil {
		return nil, err
	}
	if b.column == nil {
		b.column = expr.NewColumn("unused", types.Long)
	}
	a := vector.NewArena()
	defer a.Release()
	flat := vector.Of(b.column.Type, nil, b.value, nil, b.value)
	for _, column := range []*vector.Vector{flat, a.Coded(&vector.Listed{Values: flat}, []uint32{2, 1, 0, 3})} {
		out, err := eval.Compile([]*expr.Column{b.column}, e).Run(a, vector.Batch{Len: 4, Columns: []*vector.Vector{column}})
		if err != nil {
			return nil, err
		}
		results = append(results, string(types.AppendJSON(nil, out.Columns[0].Value(1))), string(types.AppendJSON(nil, out.Columns[0].Value(3))))
	}
	return results, nil
}

// check runs lines of "expression => JSON" or "expression => error: part of the message". Each runs as written,
// and again with each of its constant parts as a column, unless the line ends in "(literal)".
func check(t *testing.T, zoneName, script string) {
	t.Helper()
	zone, err := chrono.LoadZone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	env := &expr.Env{Zone: zone, NowMillis: 1704164645000, Lookups: map[string]map[string]string{"country": {"FR": "France"}}}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		text, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		want, asWritten := strings.CutSuffix(want, " (literal)")
		for variable, constants := 0, 0; variable <= constants; variable++ {
			b := &testBinder{env: env, variable: variable}
			results, err := b.results(text)
			if variable == 0 && !asWritten {
				constants = b.constants
			}
			if message, fails := strings.CutPrefix(want, "error: "); fails || err != nil {
				if got := fmt.Sprint(err); (!fails || !strings.Contains(got, message)) && (variable == 0 || !strings.Contains(got, "literal")) {
					t.Errorf("%s (variable %d) gives %v, %v; want %s", text, variable, results, err, want)
				}
			} else if got := strings.Join(results, " "); got != want+strings.Repeat(" "+want, 3) {
				t.Errorf("%s (variable %d) = %s, want %s", text, variable, got, want)
				break
			}
		}
	}
}
