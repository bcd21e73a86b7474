package sql

import (
	"fmt"
	"strconv"
	"strings"
)

// levelOf returns the precedence of e as printed, which is postfixLevel if it never needs parentheses.
func levelOf(e Expr) precedence {
	switch e := e.(type) {
	case *Literal:
		if e.Kind == Integer && e.Int < 0 || (e.Kind == Decimal || e.Kind == Double) && strings.HasPrefix(e.Text, "-") {
			return signLevel
		}
	case *Subquery:
		if e.Left != nil {
			return comparisonLevel
		}
	case *Call:
		switch e.Name {
		case OpNot:
			return notLevel
		case OpIsNull, OpIsTrue, OpIsFalse:
			return isLevel
		case OpIsDistinct:
			return comparisonLevel
		case OpSimilar:
			return predicateLevel
		case OpNegate:
			return signLevel
		}
		if level := infixLevel(e.Name); level != noPrecedence && e.Name != "SIMILAR" {
			return level
		}
	}
	return postfixLevel
}

// above prints e, in parentheses unless it binds more tightly than floor.
func (f *formatter) above(floor precedence, e Expr) {
	loose := levelOf(e) <= floor
	f.writeIf(loose, "(")
	f.expr(e)
	f.writeIf(loose, ")")
}

func (f *formatter) expr(e Expr) {
	switch e := e.(type) {
	case *Literal:
		f.literal(e)
	case *Column:
		f.column(e)
	case *Star:
		f.qualifiers(e.Table)
		f.write("*")
	case *Param:
		f.write("?")
	case *Call:
		f.call(e, "")
	case *Cast:
		f.clause("CAST(", e.Expr)
		f.write(" AS ", e.Type.String(), ")")
	case *Case:
		f.write("CASE")
		f.clause(" ", e.Operand)
		for _, when := range e.Whens {
			f.clause(" WHEN ", when.If)
			f.clause(" THEN ", when.Then)
		}
		f.clause(" ELSE ", e.Else)
		f.write(" END")
	case *Subquery:
		f.writeIf(e.Kind == Exists, "EXISTS ")
		if e.Left != nil {
			f.above(predicateLevel, e.Left)
			f.write(" ", e.Op)
			f.writeIf(e.Kind == Any, " ANY ")
			f.writeIf(e.Kind == All, " ALL ")
		}
		f.body(e.Query)
	}
}

func (f *formatter) column(c *Column) {
	last := len(c.Path) - 1
	if f.qualifiers(c.Path[:last]); c.Quoted {
		f.write(quote(c.Path[last], `"`))
	} else {
		f.name(c.Path[last])
	}
}

func (f *formatter) literal(l *Literal) {
	switch l.Kind {
	case Null:
		f.write("NULL")
	case Boolean:
		f.write(strings.ToUpper(strconv.FormatBool(l.Bool)))
	case Integer:
		f.write(strconv.FormatInt(l.Int, 10))
	case Decimal, Double:
		f.write(l.Text)
	case String, Timestamp, Date:
		f.writeIf(l.Kind == Timestamp, "TIMESTAMP ")
		f.writeIf(l.Kind == Date, "DATE ")
		f.write(quote(l.Text, "'"))
	case IntervalMonths, IntervalMillis:
		for _, field := range intervalFields {
			if field.kind == l.Kind && l.Int%field.size == 0 && field.unit != "QUARTER" && field.unit != "WEEK" {
				fmt.Fprintf(f, "INTERVAL '%d' %s", l.Int/field.size, field.unit)
				return
			}
		}
	}
}

// call prints c. For the operators that have a negated form, not may be "NOT ".
func (f *formatter) call(c *Call, not string) {
	level := levelOf(c)
	switch c.Name {
	case OpNot:
		if inner, ok := c.Args[0].(*Call); ok && (levelOf(inner) == predicateLevel || strings.HasPrefix(inner.Name, "IS ")) {
			f.call(inner, "NOT ")
			return
		}
		f.write("NOT ")
		f.above(level, c.Args[0])
	case OpNegate:
		f.write("-")
		f.above(level, c.Args[0])
	case OpIsNull, OpIsTrue, OpIsFalse, OpIsDistinct:
		f.above(level, c.Args[0])
		if f.write(" IS ", not, strings.TrimPrefix(c.Name, "IS ")); c.Name == OpIsDistinct {
			f.write(" ")
			f.above(level, c.Args[1])
		}
	case OpIn:
		f.above(level, c.Args[0])
		each(f, " "+not+"IN (", c.Args[1:], f.expr, ")")
	case OpBetween, OpLike, OpILike, OpSimilar:
		f.above(level, c.Args[0])
		f.write(" ", not, c.Name, " ")
		if f.above(level, c.Args[1]); len(c.Args) > 2 {
			f.writeIf(c.Name == OpBetween, " AND ")
			f.writeIf(c.Name != OpBetween, " ESCAPE ")
			f.above(level, c.Args[2])
		}
	case OpItem:
		f.above(signLevel, c.Args[0])
		f.clause("[", c.Args[1])
		f.write("]")
	case OpField:
		inner, _ := c.Args[0].(*Call)
		bare := inner != nil && (inner.Name == OpItem || inner.Name == OpField)
		f.writeIf(!bare, "(")
		f.expr(c.Args[0])
		f.writeIf(!bare, ")")
		f.write(".", QuoteName(c.Args[1].(*Literal).Text))
	case OpArray:
		f.write("ARRAY[")
		each(f, "", c.Args, f.expr, "")
		f.write("]")
	default:
		if level == postfixLevel {
			f.function(c)
		} else {
			f.infix(c, level)
		}
	}
}

func (f *formatter) infix(c *Call, level precedence) {
	if level >= sumLevel {
		f.above(level-1, c.Args[0])
	} else {
		f.above(level, c.Args[0])
	}
	for _, arg := range c.Args[1:] {
		f.write(" ", c.Name, " ")
		f.above(level, arg)
	}
}

func (f *formatter) function(c *Call) {
	switch c.Name {
	case "ALL", "ANY", "SOME", "VALUES", "INTERVAL", "ROLLUP", "CUBE", "KEY", "UNBOUNDED", "SYMMETRIC", "ASYMMETRIC":
		f.write(quote(c.Name, `"`), "(") // bare, these could read as keywords
	default:
		f.write(c.Name, "(")
	}
	f.writeIf((c.Name == "COUNT" || c.Name == "AS_SENT") && len(c.Args) == 0, "*")
	f.writeIf(c.Distinct, "DISTINCT ")
	floor := noPrecedence
	if c.Name == "POSITION" {
		floor = predicateLevel
	}
	each(f, "", c.Args, func(arg Expr) { f.above(floor, arg) }, "")
	f.writeIf(c.IgnoreNulls && len(c.Args) > 0, " IGNORE NULLS")
	if !c.WithinGroup {
		each(f, " ORDER BY ", c.OrderBy, f.order, "")
	}
	f.write(")")
	f.writeIf(c.IgnoreNulls && len(c.Args) == 0, " IGNORE NULLS")
	if c.WithinGroup {
		each(f, " WITHIN GROUP (ORDER BY ", c.OrderBy, f.order, ")")
	}
	f.clause(" FILTER (WHERE ", c.Filter)
	f.writeIf(c.Filter != nil, ")")
	if c.Over != nil {
		f.write(" OVER ")
		f.window(c.Over)
	}
}

func (f *formatter) window(w *Window) {
	f.write("(")
	start := f.Len()
	space := func(needed bool) { f.writeIf(needed && f.Len() > start, " ") }
	if w.Base != "" {
		f.name(w.Base)
	}
	space(len(w.PartitionBy) > 0)
	each(f, "PARTITION BY ", w.PartitionBy, f.field, "")
	space(len(w.OrderBy) > 0)
	each(f, "ORDER BY ", w.OrderBy, f.order, "")
	if space(w.Frame != nil); w.Frame != nil {
		f.write(string(w.Frame.Unit), " BETWEEN ")
		f.bound(w.Frame.Start)
		f.write(" AND ")
		f.bound(w.Frame.End)
	}
	f.write(")")
}

func (f *formatter) bound(b Bound) {
	if b.Offset != nil {
		f.above(predicateLevel, b.Offset)
		f.write(" ")
	}
	f.write(boundWords[b.Kind])
}

// String prints the type as in SQL.
func (t Type) String() string {
	var f formatter
	if t.Native {
		f.write("TYPE(", quote(t.Name, "'"), ")")
	} else {
		f.name(t.Name)
	}
	each(&f, "(", t.Args, func(n int) { f.write(strconv.Itoa(n)) }, ")")
	return f.String() + strings.Repeat(" ARRAY", t.Arrays)
}
