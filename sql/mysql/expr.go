package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/xwb1989/sqlparser"

	"github.com/ogham-db/ogham/sql"
)

// expr gives nil for nil.
func (c *converter) expr(e sqlparser.Expr) sql.Expr {
	defer c.descend(1)()
	if c.budget--; c.budget < 0 {
		invalid(c.at, "the query grows too large when its nested functions are translated from MySQL")
	}
	switch e := e.(type) {
	case nil:
		return nil
	case *sqlparser.ParenExpr:
		return c.expr(e.Expr)
	case *sqlparser.NullVal:
		return &sql.Literal{At: c.at}
	case sqlparser.BoolVal:
		return &sql.Literal{At: c.at, Kind: sql.Boolean, Bool: bool(e)}
	case *sqlparser.SQLVal:
		return c.value(e)
	case *sqlparser.ColName:
		path := c.path(e.Qualifier.Qualifier.String(), e.Qualifier.Name.String(), e.Name.String())
		return &sql.Column{At: c.at, Path: path, Quoted: true} // in MySQL a bare PI is a column too
	case sqlparser.ValTuple:
		return c.call(sql.OpRow, c.exprs(e)...)
	case *sqlparser.AndExpr:
		return c.call(sql.OpAnd, c.exprs(flatten(e, func(e *sqlparser.AndExpr) (_, _ sqlparser.Expr) { return e.Left, e.Right }))...)
	case *sqlparser.OrExpr:
		return c.call(sql.OpOr, c.exprs(flatten(e, func(e *sqlparser.OrExpr) (_, _ sqlparser.Expr) { return e.Left, e.Right }))...)
	case *sqlparser.NotExpr:
		return c.call(sql.OpNot, c.expr(e.Expr))
	case *sqlparser.IsExpr:
		return c.negatable(e.Operator, func(op string) sql.Expr { return c.call(op, c.subject(e.Expr)) })
	case *sqlparser.RangeCond:
		return c.negatable(e.Operator, func(op string) sql.Expr { return c.call(op, c.subject(e.Left), c.expr(e.From), c.expr(e.To)) })
	case *sqlparser.ComparisonExpr:
		return c.negatable(e.Operator, func(op string) sql.Expr { return c.comparison(op, e) })
	case *sqlparser.BinaryExpr:
		return c.binary(e)
	case *sqlparser.UnaryExpr:
		return c.operator("unary "+e.Operator, e.Expr)
	case *sqlparser.Subquery:
		return &sql.Subquery{At: c.at, Query: c.query(e.Select)}
	case *sqlparser.ExistsExpr:
		return &sql.Subquery{At: c.at, Kind: sql.Exists, Query: c.query(e.Subquery.Select)}
	case *sqlparser.CaseExpr:
		result := &sql.Case{At: c.at, Operand: c.subject(e.Expr)}
		for _, when := range e.Whens {
			result.Whens = append(result.Whens, sql.When{If: c.expr(when.Cond), Then: c.expr(when.Val)})
		}
		result.Else = c.expr(e.Else)
		return result
	case *sqlparser.FuncExpr:
		return c.function(e)
	case *sqlparser.GroupConcatExpr:
		return c.groupConcat(e)
	case *sqlparser.IntervalExpr:
		invalid(c.token(e.Unit).At, "an INTERVAL must be added to a time or subtracted from one")
	}
	refuse(c.at, "this kind of expression")
	return nil
}

func (c *converter) exprs(list []sqlparser.Expr) (converted []sql.Expr) {
	for _, e := range list {
		converted = append(converted, c.expr(e))
	}
	return converted
}

// subject is expr for places where "text" is far likelier to be a column, quoted as in Druid SQL, than a string.
func (c *converter) subject(e sqlparser.Expr) sql.Expr {
	c.checkNotDoubleQuoted(e)
	return c.expr(e)
}

func (c *converter) checkNotDoubleQuoted(e sqlparser.Expr) {
	if value, ok := e.(*sqlparser.SQLVal); ok && value.Type == sqlparser.StrVal {
		if t := c.token(string(value.Val)); t.raw[0] == '"' {
			invalid(t.At, "%.60s could be a name or a string here; %s", t.raw, doubleQuotesAdvice)
		}
	}
}

func (c *converter) call(name string, args ...sql.Expr) *sql.Call {
	return &sql.Call{At: c.at, Name: name, Args: args}
}

func (c *converter) text(text string) *sql.Literal {
	return &sql.Literal{At: c.at, Kind: sql.String, Text: text}
}

func (c *converter) value(v *sqlparser.SQLVal) sql.Expr {
	text := string(v.Val)
	switch v.Type {
	case sqlparser.StrVal:
		return c.stringLiteral(text)
	case sqlparser.ValArg:
		n, _ := strconv.Atoi(strings.TrimPrefix(text, ":v"))
		return &sql.Param{At: c.at, Index: n - 1}
	}
	return c.number(c.at, text)
}

func (c *converter) number(at sql.At, text string) *sql.Literal {
	e, _ := sql.ParseExpr(text)
	literal, ok := e.(*sql.Literal)
	if !ok {
		refuse(at, "the number "+text[:min(len(text), 60)])
	}
	literal.At = at
	return literal
}

func (c *converter) stringLiteral(reference string) *sql.Literal {
	t := c.token(reference)
	c.at = t.At
	literal := c.text(t.text())
	switch c.before(reference) {
	case "DATE":
		literal.Kind = sql.Date
	case "TIMESTAMP":
		literal.Kind = sql.Timestamp
	}
	return literal
}

// flatten lists the operands of a left-deep chain of T without recursing.
func flatten[T sqlparser.Expr](e sqlparser.Expr, split func(T) (left, right sqlparser.Expr)) (operands []sqlparser.Expr) {
	for link, ok := e.(T); ok; link, ok = e.(T) {
		left, right := split(link)
		e, operands = left, append(operands, right)
	}
	operands = append(operands, e)
	slices.Reverse(operands)
	return operands
}

// negatable builds an operator such as "is not null" from its plain form, "IS NULL".
func (c *converter) negatable(operator string, build func(plain string) sql.Expr) sql.Expr {
	plain := strings.Replace(operator, "not ", "", 1)
	e := build(strings.ToUpper(plain))
	if plain != operator {
		return c.call(sql.OpNot, e)
	}
	return e
}

func (c *converter) comparison(op string, e *sqlparser.ComparisonExpr) sql.Expr {
	c.checkNotDoubleQuoted(e.Left)
	switch op {
	case "<=>", "REGEXP":
		return c.operator(op, e.Left, e.Right)
	case sql.OpLike:
		like := c.call(op, c.expr(e.Left), c.expr(e.Right), c.text(`\`))
		if e.Escape != nil {
			like.Args[2] = c.expr(e.Escape)
		}
		return like
	case sql.OpIn:
		if list, ok := e.Right.(sqlparser.ValTuple); ok {
			return c.call(op, c.exprs(append([]sqlparser.Expr{e.Left}, list...))...)
		}
		return &sql.Subquery{At: c.at, Kind: sql.Any, Left: c.expr(e.Left), Op: sql.OpEqual, Query: c.query(e.Right.(*sqlparser.Subquery).Select)}
	case "!=":
		op = sql.OpNotEqual
	}
	return c.call(op, c.expr(e.Left), c.expr(e.Right))
}

func (c *converter) binary(e *sqlparser.BinaryExpr) sql.Expr {
	c.checkNotDoubleQuoted(e.Left)
	if e.Operator != sqlparser.JSONUnquoteExtractOp {
		c.checkNotDoubleQuoted(e.Right)
	}
	plus := e.Operator == sqlparser.PlusStr
	if interval, ok := e.Right.(*sqlparser.IntervalExpr); ok && (plus || e.Operator == sqlparser.MinusStr) {
		return c.shift(e.Left, interval, !plus)
	}
	if interval, ok := e.Left.(*sqlparser.IntervalExpr); ok && plus {
		return c.shift(e.Right, interval, false)
	}
	return c.operator(e.Operator, e.Left, e.Right)
}

func (c *converter) operator(op string, operands ...sqlparser.Expr) sql.Expr {
	template, ok := operators()[op]
	if !ok {
		refuse(c.at, "the operator "+op)
	}
	return c.fill(template, operands)
}
