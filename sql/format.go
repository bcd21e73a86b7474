package sql

import (
	"fmt"
	"strconv"
	"strings"
)

// Format prints a *Statement, Body, Source or Expr as one line of Druid SQL that parses back to the same meaning.
func Format(node Node) string {
	var f formatter
	switch node := node.(type) {
	case *Statement:
		f.statement(node)
	case *Query:
		f.query(node)
	case Body:
		f.body(node)
	case Source:
		f.source(node)
	case Expr:
		f.expr(node)
	}
	return f.String()
}

// QuoteName returns name as an identifier, in double quotes unless it is sure to need none.
func QuoteName(name string) string {
	switch upper := strings.ToUpper(name); upper {
	case "ALL", "VALUES", "INTERVAL", "ARRAY", "KEY", "LATERAL", "RECURSIVE", "SYMMETRIC", "ASYMMETRIC",
		"PARTITION", "ROWS", "RANGE", "GROUPS", "UNBOUNDED":
	default:
		if isWord(name) && !reserved(upper) && !niladic(upper) {
			return name
		}
	}
	return quote(name, `"`)
}

func isWord(s string) bool { return s != "" && !isDigit(s[0]) && wordLength(s) == len(s) }

func quote(text, mark string) string {
	return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
}

type formatter struct{ strings.Builder }

func (f *formatter) write(parts ...string) {
	for _, part := range parts {
		f.WriteString(part)
	}
}

func (f *formatter) writeIf(condition bool, text string) {
	if condition {
		f.WriteString(text)
	}
}

// each prints elements with commas between them, inside before and after. It prints nothing if there are none.
func each[T any](f *formatter, before string, elements []T, print func(T), after string) {
	for i, element := range elements {
		f.writeIf(i == 0, before)
		f.writeIf(i > 0, ", ")
		print(element)
	}
	f.writeIf(len(elements) > 0, after)
}

// clause prints e after its keyword, unless it is nil.
func (f *formatter) clause(keyword string, e Expr) {
	if e != nil {
		f.write(keyword)
		f.expr(e)
	}
}

func (f *formatter) name(name string) { f.write(QuoteName(name)) }

func (f *formatter) as(alias string) {
	if alias != "" {
		f.write(" AS ", QuoteName(alias))
	}
}

func (f *formatter) qualifiers(path []string) {
	for _, name := range path {
		f.write(QuoteName(name), ".")
	}
}

var explainWords = [...]string{"", "EXPLAIN PLAN FOR ", "EXPLAIN ", "EXPLAIN ANALYZE "}

func (f *formatter) statement(s *Statement) {
	for _, setting := range s.Settings {
		f.write("SET ", QuoteName(setting.Key), " = ")
		f.settingValue(setting.Value)
		f.write("; ")
	}
	f.write(explainWords[s.Explain])
	f.changeOrQuery(s)
}

func (f *formatter) settingValue(value any) {
	switch value := value.(type) {
	case nil:
		f.write("NULL")
	case string:
		f.write(quote(value, "'"))
	case float64:
		f.write(strconv.FormatFloat(value, 'e', -1, 64))
	case []any:
		f.write("ARRAY[")
		each(f, "", value, f.settingValue, "")
		f.write("]")
	default:
		f.write(fmt.Sprint(value))
	}
}

func (f *formatter) query(q *Query) {
	each(f, "WITH ", q.With, func(cte CTE) {
		f.name(cte.Name)
		each(f, " (", cte.Columns, f.name, ")")
		f.write(" AS ")
		f.body(cte.Query)
	}, " ")
	f.body(q.Body)
	each(f, " ORDER BY ", q.OrderBy, f.order, "")
	f.clause(" LIMIT ", q.Limit)
	f.clause(" OFFSET ", q.Offset)
}

func (f *formatter) order(key Order) {
	f.expr(key.Expr)
	f.writeIf(key.Descending, " DESC")
	f.writeIf(key.Nulls == NullsFirst, " NULLS FIRST")
	f.writeIf(key.Nulls == NullsLast, " NULLS LAST")
}

// body prints a *Query in parentheses.
func (f *formatter) body(body Body) {
	switch body := body.(type) {
	case *Query:
		f.write("(")
		f.query(body)
		f.write(")")
	case *Select:
		f.selectBlock(body)
	case *Late:
		f.write(body.Text)
	case *Values:
		each(f, "VALUES ", body.Rows, f.tuple, "")
	case *SetOp:
		for i, input := range body.Inputs {
			if i > 0 {
				f.write(" ", string(body.Kind), " ")
				f.writeIf(body.All, "ALL ")
			}
			if _, nested := input.(*SetOp); nested {
				input = &Query{Body: input}
			}
			f.body(input)
		}
	}
}

// tuple prints what fields reads back as the same list.
func (f *formatter) tuple(values []Expr) {
	f.writeIf(len(values) == 1 && fields(values[0])[0] != values[0], "ROW")
	f.write("(")
	each(f, "", values, f.expr, "")
	f.write(")")
}

// field is tuple for one value, without needless parentheses.
func (f *formatter) field(e Expr) {
	if fields(e)[0] != e {
		f.tuple([]Expr{e})
	} else {
		f.expr(e)
	}
}

func (f *formatter) selectBlock(s *Select) {
	f.write("SELECT")
	f.hints(s.Hints)
	f.writeIf(s.Distinct, " DISTINCT")
	each(f, " ", s.Items, f.item, "")
	if s.From != nil {
		f.write(" FROM ")
		f.source(s.From)
	}
	f.clause(" WHERE ", s.Where)
	if s.GroupBy != nil {
		f.groupBy(s.GroupBy)
	}
	f.clause(" HAVING ", s.Having)
	each(f, " WINDOW ", s.Windows, func(w NamedWindow) {
		f.write(QuoteName(w.Name), " AS ")
		f.window(w.Window)
	}, "")
	f.clause(" QUALIFY ", s.Qualify)
}

func (f *formatter) hints(hints []Hint) {
	each(f, " /*+ ", hints, func(hint Hint) {
		f.write(hint.Name)
		each(f, "(", hint.Args, func(arg string) { f.write(arg) }, ")")
	}, " */")
}

func (f *formatter) item(item Item) {
	f.expr(item.Expr)
	f.as(item.Alias)
}

func (f *formatter) groupBy(g *GroupBy) {
	f.write(" GROUP BY ")
	if g.All {
		f.write("ALL")
	} else if g.Sets == nil {
		f.writeIf(len(g.Keys) == 0, "()")
		each(f, "", g.Keys, f.field, "")
	}
	each(f, "GROUPING SETS (", g.Sets, func(set []int) {
		keys := make([]Expr, len(set))
		for i, index := range set {
			keys[i] = g.Keys[index]
		}
		f.tuple(keys)
	}, ")")
}

func (f *formatter) source(s Source) {
	switch s := s.(type) {
	case *Join:
		f.join(s)
		return
	case *Table:
		f.qualifiers(s.Path[:len(s.Path)-1])
		f.name(s.Path[len(s.Path)-1])
		f.hints(s.Hints)
	case *Derived:
		f.writeIf(s.Lateral, "LATERAL ")
		f.body(s.Query)
	case *Unnest:
		each(f, "UNNEST(", s.Arrays, f.expr, ")")
		f.writeIf(s.Ordinality, " WITH ORDINALITY")
	case *TableFunc:
		f.tableFunc("TABLE", s)
	case *Pivot:
		f.pivot(s)
	case *Unpivot:
		f.unpivot(s)
	}
	alias := aliasOf(s)
	f.as(alias.Name)
	each(f, " (", alias.Columns, f.name, ")")
}

// singleSource puts a join in parentheses.
func (f *formatter) singleSource(s Source) {
	_, isJoin := s.(*Join)
	f.writeIf(isJoin, "(")
	f.source(s)
	f.writeIf(isJoin, ")")
}

func (f *formatter) join(j *Join) {
	f.source(j.Left)
	f.writeIf(j.Natural, " NATURAL")
	f.write(" ", string(j.Kind), " JOIN ")
	f.singleSource(j.Right)
	f.clause(" ON ", j.On)
	each(f, " USING (", j.Using, f.name, ")")
}

func (f *formatter) tableFunc(keyword string, t *TableFunc) {
	f.write(keyword, "(")
	f.tableCall(t)
	f.write(")")
	each(f, " EXTEND (", t.Extend, f.columnDef, ")")
}

func (f *formatter) columnDef(c ColumnDef) { f.write(QuoteName(c.Name), " ", c.Type.String()) }

func (f *formatter) tableCall(t *TableFunc) {
	f.write(t.Name, "(")
	each(f, "", t.Args, f.expr, "")
	f.writeIf(len(t.Args) > 0 && len(t.NamedArgs) > 0, ", ")
	each(f, "", t.NamedArgs, func(arg Item) { f.clause(QuoteName(arg.Alias)+" => ", arg.Expr) }, "")
	f.write(")")
}

func (f *formatter) pivot(p *Pivot) {
	f.singleSource(p.Input)
	each(f, " PIVOT (", p.Aggregates, f.item, "")
	each(f, " FOR (", p.For, f.column, ")")
	each(f, " IN (", p.In, func(c PivotCase) {
		f.tuple(c.Values)
		f.as(c.Alias)
	}, "))")
}

func (f *formatter) unpivot(u *Unpivot) {
	f.singleSource(u.Input)
	f.write(" UNPIVOT")
	f.writeIf(u.IncludeNulls, " INCLUDE NULLS")
	each(f, " ((", u.Measures, f.name, ")")
	each(f, " FOR (", u.For, f.name, ")")
	each(f, " IN (", u.In, func(c UnpivotCase) {
		each(f, "(", c.Columns, f.column, ")")
		if c.Labels != nil {
			f.write(" AS ")
			f.tuple(c.Labels)
		}
	}, "))")
}
