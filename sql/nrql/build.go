package nrql

import (
	"slices"
	"strconv"

	"github.com/ogham-db/ogham/sql"
)

// place builds parts of the SQL tree that stand at one place in the text.
type place struct{ sql.At }

func (p place) null() sql.Expr { return &sql.Literal{At: p.At} }

func (p place) long(n int64) sql.Expr { return &sql.Literal{At: p.At, Kind: sql.Integer, Int: n} }

func (p place) double(x float64) sql.Expr {
	return &sql.Literal{At: p.At, Kind: sql.Double, Float: x, Text: strconv.FormatFloat(x, 'e', -1, 64)}
}

func (p place) text(text string) sql.Expr {
	return &sql.Literal{At: p.At, Kind: sql.String, Text: text}
}

func (p place) time(millis int64) sql.Expr { return p.call("MILLIS_TO_TIMESTAMP", p.long(millis)) }

func (p place) column(path ...string) sql.Expr {
	return &sql.Column{At: p.At, Path: path, Quoted: true}
}

func (p place) call(name string, args ...sql.Expr) *sql.Call {
	return &sql.Call{At: p.At, Name: name, Args: args}
}

func (p place) longs(numbers []int64) sql.Expr {
	array := p.call(sql.OpArray)
	for _, n := range numbers {
		array.Args = append(array.Args, p.long(n))
	}
	return array
}

// all returns the AND of the conditions that are not nil, or nil.
func (p place) all(conditions ...sql.Expr) sql.Expr {
	switch conditions = slices.DeleteFunc(slices.Clone(conditions), func(e sql.Expr) bool { return e == nil }); len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return p.call(sql.OpAnd, conditions...)
}

// fill returns a template: Druid SQL in which $1 to $9 stand for the arguments.
func (p place) fill(template string, args ...sql.Expr) sql.Expr {
	var put func(sql.Expr) sql.Expr
	put = func(e sql.Expr) sql.Expr {
		switch e := e.(type) {
		case *sql.Column:
			return args[e.Path[0][1]-'1']
		case *sql.Literal:
			e.At = p.At
		case *sql.Cast:
			e.At, e.Expr = p.At, put(e.Expr)
		case *sql.Case:
			e.At, e.Else = p.At, put(e.Else)
			for i, when := range e.Whens {
				e.Whens[i] = sql.When{If: put(when.If), Then: put(when.Then)}
			}
		case *sql.Call:
			e.At = p.At
			for i, arg := range e.Args {
				e.Args[i] = put(arg)
			}
		}
		return e
	}
	parsed, err := sql.ParseExpr(template)
	if err != nil {
		panic(err)
	}
	return put(parsed)
}

func (p place) query(body sql.Body) *sql.Query { return &sql.Query{At: p.At, Body: body} }

func (p place) derived(body sql.Body, alias string) sql.Source {
	return &sql.Derived{At: p.At, Query: p.query(body), Alias: sql.Alias{Name: alias}}
}

// unnest returns a source, and its column that holds each element of a list.
func (p place) unnest(list sql.Expr, alias string) (sql.Source, sql.Expr) {
	const element = "element"
	return &sql.Unnest{At: p.At, Arrays: []sql.Expr{list}, Alias: sql.Alias{Name: alias, Columns: []string{element}}}, p.column(alias, element)
}

// repeat gives each row of a block once for each element of a list, and returns the element.
func (p place) repeat(block *sql.Select, list sql.Expr) sql.Expr {
	elements, element := p.unnest(list, "each")
	block.From = &sql.Join{At: p.At, Kind: sql.CrossJoin, Left: block.From, Right: elements}
	return element
}

func (p place) unionAll(blocks []*sql.Select) sql.Body {
	if len(blocks) == 1 {
		return blocks[0]
	}
	union := &sql.SetOp{At: p.At, Kind: sql.Union, All: true}
	for _, block := range blocks {
		union.Inputs = append(union.Inputs, block)
	}
	return union
}

// add gives a block another column, and returns its name.
func add(block *sql.Select, value sql.Expr) string {
	name := "c" + strconv.Itoa(len(block.Items))
	block.Items = append(block.Items, sql.Item{Expr: value, Alias: name})
	return name
}
