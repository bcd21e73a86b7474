package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xwb1989/sqlparser"

	"github.com/ogham-db/ogham/sql"
)

func (c *converter) function(f *sqlparser.FuncExpr) sql.Expr {
	t := c.token(f.Name.String())
	name, at := strings.ToUpper(t.text()), t.At
	c.at = at
	if !f.Qualifier.IsEmpty() {
		refuse(at, "a stored function")
	}
	if aggregate, ok := aggregates[name]; ok {
		return c.aggregate(aggregate, f)
	}
	if f.Distinct {
		refuse(at, "DISTINCT in "+name)
	}
	if name == "CAST" || name == "CONVERT" {
		return c.cast(f.Exprs)
	}
	args := c.arguments(f.Exprs)
	if len(args) > 0 && !slices.Contains([]string{"CONCAT", "LOCATE", "POSITION"}, name) {
		c.checkNotDoubleQuoted(args[0])
	}
	if template, ok := functions()[fmt.Sprintf("%s/%d", name, len(args))]; ok {
		return c.fill(template, args)
	}
	if e := c.timeFunction(name, args); e != nil {
		return e
	}
	switch {
	case name == "CONCAT" && len(args) > 0:
		return c.concat(args)
	case (name == "GREATEST" || name == "LEAST") && len(args) > 1:
		// Druid's skip nulls, while MySQL's give null.
		present := c.call(sql.OpAnd)
		for _, arg := range args {
			present.Args = append(present.Args, c.call(sql.OpNot, c.call(sql.OpIsNull, c.expr(arg))))
		}
		return &sql.Case{At: at, Whens: []sql.When{{If: present, Then: c.call(name, c.exprs(args)...)}}}
	case !slices.Contains(sameFunctions, name) && !isDruidFunction(name):
		refuse(at, fmt.Sprintf("the function %.60s with %d argument(s)%s", name, len(args), alternatives[name]))
	}
	return &sql.Call{At: at, Name: name, Args: c.exprs(args)}
}

func isDruidFunction(name string) bool {
	return slices.ContainsFunc(druidPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// arguments unwraps a call's arguments, which the library reads as select items.
func (c *converter) arguments(items sqlparser.SelectExprs) (args []sqlparser.Expr) {
	for _, item := range items {
		arg, ok := item.(*sqlparser.AliasedExpr)
		if !ok {
			invalid(c.at, "only COUNT takes *")
		}
		if !arg.As.IsEmpty() {
			c.syntaxError(c.token(arg.As.String()))
		}
		args = append(args, arg.Expr)
	}
	return args
}

func (c *converter) aggregate(name string, f *sqlparser.FuncExpr) *sql.Call {
	call := c.call(name)
	if len(f.Exprs) == 0 {
		invalid(c.at, "%s needs an argument", name)
	}
	if star, ok := f.Exprs[0].(*sqlparser.StarExpr); ok && name == "COUNT" && len(f.Exprs) == 1 && !f.Distinct && star.TableName.IsEmpty() {
		return call
	}
	call.Distinct = f.Distinct
	for _, arg := range c.arguments(f.Exprs) {
		call.Args = append(call.Args, c.subject(arg))
	}
	return call
}

func (c *converter) castTo(typeName string, e sql.Expr) *sql.Cast {
	return &sql.Cast{At: c.at, Expr: e, Type: sql.Type{Name: typeName}}
}

func (c *converter) concat(args []sqlparser.Expr) sql.Expr {
	parts := c.exprs(args)
	for i, part := range parts {
		if literal, ok := part.(*sql.Literal); !ok || literal.Kind != sql.String {
			parts[i] = c.castTo("VARCHAR", part)
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return c.call("CONCAT", parts...)
}

func (c *converter) groupConcat(g *sqlparser.GroupConcatExpr) *sql.Call {
	args, separator := c.arguments(g.Exprs), ","
	c.checkNotDoubleQuoted(args[0])
	if g.Separator != "" {
		separator = c.token(strings.Split(g.Separator, "'")[1]).text()
	}
	if g.Distinct != "" && len(args) > 1 {
		refuse(c.at, "GROUP_CONCAT of several DISTINCT expressions")
	}
	call := c.call("STRING_AGG", c.concat(args), c.text(separator))
	call.Distinct, call.OrderBy = g.Distinct != "", c.orderBy(g.OrderBy)
	for _, key := range call.OrderBy {
		if _, ok := key.Expr.(*sql.Literal); ok {
			refuse(c.at, "ORDER BY a position inside GROUP_CONCAT")
		}
	}
	return call
}

// typePattern matches a type's tokens, each followed by a space.
var typePattern = regexp.MustCompile(`^(\w+) (?:INT |INTEGER |PRECISION )?(?:\( (\d+) (?:, (\d+) )?\) )?$`)

// cast finds its type through the alias that skeleton gave the argument.
func (c *converter) cast(items sqlparser.SelectExprs) sql.Expr {
	var arg *sqlparser.AliasedExpr
	if len(items) == 1 {
		arg, _ = items[0].(*sqlparser.AliasedExpr)
	}
	if arg == nil || arg.As.IsEmpty() {
		invalid(c.at, "write CAST(value AS type)")
	}
	var spelling strings.Builder
	for _, t := range c.typeTokens(index(arg.As.String())) {
		spelling.WriteString(strings.ToUpper(t.raw) + " ")
	}
	if match := typePattern.FindStringSubmatch(spelling.String()); match != nil {
		value, size, scale := c.subject(arg.Expr), match[2], match[3]
		switch match[1] {
		case "SIGNED":
			return c.castTo("BIGINT", c.call("ROUND", value))
		case "DOUBLE", "REAL":
			return c.castTo("DOUBLE", value)
		case "FLOAT", "DATE":
			return c.castTo(match[1], value)
		case "DATETIME":
			return c.castTo("TIMESTAMP", value)
		case "DECIMAL":
			return c.call("ROUND", c.castTo("DOUBLE", value), c.number(c.at, "0"+scale))
		case "CHAR", "NCHAR":
			if size == "" {
				return c.castTo("VARCHAR", value)
			}
			return c.call("LEFT", c.castTo("VARCHAR", value), c.number(c.at, size))
		}
	}
	refuse(c.at, fmt.Sprintf("CAST to %.60s(use SIGNED, DOUBLE, DECIMAL, CHAR, DATE or DATETIME)", spelling.String()))
	return nil
}
