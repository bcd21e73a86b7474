package binder

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/sql"
)

// CheckRowFilter refuses text that could limit the rows of no table.
func CheckRowFilter(text string) error {
	_, err := parseRowFilter(text)
	return err
}

func parseRowFilter(text string) (sql.Expr, error) {
	condition, err := sql.ParseExpr(text)
	sql.Walk(condition, func(e sql.Expr) bool {
		switch e := e.(type) {
		case *sql.Call:
			if e.Name == "TYPEOF" || e.Name == function.AsSentName {
				err = errs.Invalid("a row filter cannot use %s", e.Name)
			}
		case *sql.Subquery, *sql.Param:
			err = errs.Invalid("a row filter cannot have a subquery or a parameter")
		}
		return err == nil
	})
	return condition, err
}

// FilterRows returns a table of only the rows that pass a filter. Nothing that a query sets, such as its time zone
// or its idea of the present, changes what the filter means.
func FilterRows(table plan.Table, filter plan.RowFilter, lookups map[string]map[string]string) (*plan.Table, error) {
	written, err := parseRowFilter(filter.SQL)
	var columns []*expr.Column
	var condition *expr.Expr
	if err == nil {
		rows := relationOf(table.Read())
		b := newBinder(Options{Env: &expr.Env{Zone: chrono.UTC, NowMillis: filter.NowMillis, Lookups: lookups}})
		columns = rows.node.Columns()
		err = attempt(func() { condition = b.newScope(rows.fields, enclosure{}, "a row filter").condition(written) })
	}
	if err != nil {
		return nil, errs.New(errs.Forbidden, "the table [%s] cannot be read, since a role's row filter does not fit it: %v", table.Name, err) //nolint:errorlint // its position is not in the query
	}
	table.Filter = filter
	table.Condition = func(read []*expr.Column) *expr.Expr {
		own := map[*expr.Column]*expr.Expr{}
		for i, column := range columns {
			own[column] = read[i]
		}
		return expr.Substitute(condition, own)
	}
	return &table, nil
}
