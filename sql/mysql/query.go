package mysql

import (
	"slices"
	"strings"

	"github.com/xwb1989/sqlparser"

	"github.com/ogham-db/ogham/sql"
)

func (c *converter) query(s sqlparser.SelectStatement) *sql.Query {
	defer c.descend(1)()
	q := &sql.Query{At: c.at}
	var order sqlparser.OrderBy
	var limit *sqlparser.Limit
	switch s := s.(type) {
	case *sqlparser.ParenSelect:
		return c.query(s.Select)
	case *sqlparser.Select:
		q.Body, order, limit = c.selectBlock(s), s.OrderBy, s.Limit
	case *sqlparser.Union:
		q.Body, order, limit = c.union(s), s.OrderBy, s.Limit
	}
	q.OrderBy = c.orderBy(order)
	if limit != nil {
		q.Limit, q.Offset = c.rowCount(limit.Rowcount), c.rowCount(limit.Offset)
	}
	return q
}

func (c *converter) union(u *sqlparser.Union) *sql.SetOp {
	op := &sql.SetOp{At: c.at, Kind: sql.Union, All: u.Type == sqlparser.UnionAllStr}
	inputs := []sqlparser.SelectStatement{u.Right}
	for {
		left, ok := u.Left.(*sqlparser.Union)
		if !ok || left.Type != u.Type || left.OrderBy != nil || left.Limit != nil {
			break
		}
		inputs, u = append(inputs, left.Right), left
	}
	for _, input := range slices.Backward(append(inputs, u.Left)) {
		if q := c.query(input); q.OrderBy == nil && q.Limit == nil {
			op.Inputs = append(op.Inputs, q.Body)
		} else {
			op.Inputs = append(op.Inputs, q)
		}
	}
	return op
}

func (c *converter) rowCount(e sqlparser.Expr) sql.Expr {
	count := c.expr(e)
	if n, ok := count.(*sql.Literal); ok && n.Kind == sql.Integer && n.Int >= 0 {
		return count
	}
	if _, ok := count.(*sql.Param); !ok && count != nil {
		invalid(c.at, "LIMIT and OFFSET take a whole number from 0 to 9223372036854775807")
	}
	return count
}

func (c *converter) orderBy(keys sqlparser.OrderBy) (order []sql.Order) {
	for _, key := range keys {
		order = append(order, sql.Order{Expr: c.subject(key.Expr), Descending: key.Direction == sqlparser.DescScr})
	}
	return order
}

func (c *converter) selectBlock(s *sqlparser.Select) *sql.Select {
	block := &sql.Select{At: c.at, Distinct: s.Distinct != ""}
	for _, item := range s.SelectExprs {
		switch item := item.(type) {
		case *sqlparser.StarExpr:
			block.Items = append(block.Items, sql.Item{Expr: &sql.Star{Table: c.tablePath(item.TableName), At: c.at}})
		case *sqlparser.AliasedExpr:
			block.Items = append(block.Items, sql.Item{Expr: c.subject(item.Expr), Alias: c.alias(item.As.String())})
		}
	}
	if !isDual(s.From) {
		block.From = c.sources(s.From)
	}
	if s.Where != nil {
		block.Where = c.expr(s.Where.Expr)
	}
	if s.GroupBy != nil {
		block.GroupBy = &sql.GroupBy{At: c.at}
		for _, key := range s.GroupBy {
			block.GroupBy.Keys = append(block.GroupBy.Keys, c.subject(key))
		}
	}
	if s.Having != nil {
		block.Having = c.expr(s.Having.Expr)
	}
	return block
}

// isDual spots FROM DUAL, which the library also supplies when there is no FROM.
func isDual(from sqlparser.TableExprs) bool {
	table, ok := from[0].(*sqlparser.AliasedTableExpr)
	return ok && len(from) == 1 && table.Expr == sqlparser.TableName{Name: sqlparser.NewTableIdent("dual")}
}

func (c *converter) alias(reference string) string {
	t := c.token(reference)
	if t.kind == quoted && c.before(reference) != "AS" {
		// The library also reads 'a' 'b', x'1F' and TIME '10:00' as something with an alias.
		refuse(t.At, "a string straight after an expression (for an alias, write AS)")
	}
	return t.text()
}

// path returns the names that are present, and moves c.at to the first.
func (c *converter) path(references ...string) (path []string) {
	for _, reference := range references {
		if reference == "" {
			continue
		}
		t := c.token(reference)
		if path == nil {
			c.at = t.At
		}
		path = append(path, t.text())
	}
	return path
}

func (c *converter) tablePath(name sqlparser.TableName) []string {
	return c.path(name.Qualifier.String(), name.Name.String())
}

func (c *converter) sources(list sqlparser.TableExprs) sql.Source {
	defer c.descend(len(list))()
	left := c.source(list[0])
	for _, right := range list[1:] {
		left = &sql.Join{At: c.at, Kind: sql.CrossJoin, Left: left, Right: c.source(right)}
	}
	return left
}

// source drops index hints, which change no result.
func (c *converter) source(table sqlparser.TableExpr) sql.Source {
	switch table := table.(type) {
	case *sqlparser.ParenTableExpr:
		return c.sources(table.Exprs)
	case *sqlparser.JoinTableExpr:
		return c.join(table)
	}
	aliased := table.(*sqlparser.AliasedTableExpr)
	alias := sql.Alias{Name: c.alias(aliased.As.String())}
	if subquery, ok := aliased.Expr.(*sqlparser.Subquery); ok {
		return &sql.Derived{At: c.at, Query: c.query(subquery.Select), Alias: alias}
	}
	path := c.tablePath(aliased.Expr.(sqlparser.TableName))
	return &sql.Table{At: c.at, Path: path, Alias: alias}
}

func (c *converter) join(j *sqlparser.JoinTableExpr) *sql.Join {
	defer c.descend(1)()
	join := &sql.Join{Left: c.source(j.LeftExpr), Right: c.source(j.RightExpr), Natural: strings.HasPrefix(j.Join, "natural")}
	join.At = c.at
	join.On = c.expr(j.Condition.On)
	for _, column := range j.Condition.Using {
		join.Using = append(join.Using, c.token(column.String()).text())
	}
	switch {
	case strings.Contains(j.Join, "left"):
		join.Kind = sql.LeftJoin
	case strings.Contains(j.Join, "right"):
		join.Kind = sql.RightJoin
	case join.Natural || join.On != nil || join.Using != nil:
		join.Kind = sql.InnerJoin
	default:
		join.Kind = sql.CrossJoin
	}
	return join
}
