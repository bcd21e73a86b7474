package join

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// withinWindow returns a query in which each stream that is joined to the first must also be near it in time, and
// how many streams that leaves in its FROM.
func withinWindow(query *sql.Query, window *sql.Literal, isStream func(name string) bool) (_ *sql.Query, count int, err error) {
	block, plain := query.Body.(*sql.Select)
	if !plain {
		return query, 0, nil
	}
	timeOf := func(source sql.Source) sql.Expr {
		table, is := source.(*sql.Table)
		if !is || len(table.Path) != 1 || !isStream(table.Path[0]) || slices.ContainsFunc(query.With, func(c sql.CTE) bool { return c.Name == table.Path[0] }) {
			return nil
		}
		if table.Alias.Columns != nil {
			err = errs.At(table.Pos(), errs.Invalid("a stream's columns cannot be renamed in FROM"))
		}
		count++
		return &sql.Column{At: table.At, Path: []string{cmp.Or(table.Alias.Name, table.Path[0]), types.TimeColumn}}
	}
	var lead sql.Expr
	var bounded func(sql.Source) sql.Source
	bounded = func(source sql.Source) sql.Source {
		given, is := source.(*sql.Join)
		if !is {
			lead = timeOf(source)
			return source
		}
		join := *given
		join.Left = bounded(join.Left)
		call := func(name string, args ...sql.Expr) sql.Expr { return &sql.Call{At: join.At, Name: name, Args: args} }
		switch own := timeOf(join.Right); {
		case own == nil:
		case lead == nil:
			err = errs.At(join.Pos(), cannotStream("FROM must start with a stream, named directly"))
		case join.On == nil:
			err = errs.At(join.Pos(), cannotStream("streams are joined with ON and an equality, as in ON c.auction = a.id"))
		case window == nil:
			err = errs.At(join.Pos(), errs.Invalid("a join of streams needs a window: write WITHIN INTERVAL '20' MINUTE, or the like, before AS"))
		default:
			join.On = call(sql.OpAnd, join.On,
				call(sql.OpGreaterEqual, own, call(sql.OpSubtract, lead, window)), call(sql.OpLessEqual, own, call(sql.OpAdd, lead, window)))
		}
		return &join
	}
	changed, changedBlock := *query, *block
	changed.Body, changedBlock.From = &changedBlock, bounded(block.From)
	return &changed, count, err
}

func cannotStream(reason string) error {
	return errs.New(errs.Unsupported, "this cannot run as a pipeline: %s", reason)
}
