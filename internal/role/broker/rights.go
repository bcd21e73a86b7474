package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

// permitted returns a table as the caller may see it. It refuses one that does not exist just as one that does.
func (s *snapshot) permitted(schema, name string) (*plan.Table, error) {
	if schema != plan.DataSchema {
		return s.find(schema, name)
	}
	filter, err := s.caller.RowFilter(name)
	if err != nil {
		return nil, err
	}
	table, err := s.find(schema, name)
	if table == nil || filter == "" {
		return table, err
	}
	return binder.FilterRows(*table, plan.RowFilter{SQL: filter, NowMillis: s.takenMillis}, s.lookups().Entries)
}

// tablesWhere lists those of the tenant's tables whose names pass a test.
func (s *snapshot) tablesWhere(allowed func(name string) bool) []*metadata.Table {
	return slices.DeleteFunc(s.commit.Tables(s.tenant), func(table *metadata.Table) bool { return !allowed(table.Name) })
}

// rowFilters returns the filters of the tables named so far, as text.
func (s *snapshot) rowFilters() (all string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, table := range s.planned.Tables {
		all += table.Filter.SQL
	}
	return all
}

var errProfileOfHiddenRows = errs.New(errs.Forbidden, "EXPLAIN ANALYZE would count the rows that a row filter hides; use EXPLAIN")

// filteredSegments presents the rows that pass a filter as one segment, since the real ones would tell of the rest.
func (r *runner) filteredSegments(name string) ([]native.Segment, error) {
	table, err := r.snapshot.Table(plan.DataSchema, name)
	if table == nil {
		return nil, err
	}
	times, rows, err := r.extent(name)
	if rows == 0 {
		return nil, err
	}
	summarise := func(_ context.Context, question native.TextQuestion) (map[string]native.TextSummary, error) {
		summaries := map[string]native.TextSummary{}
		for _, column := range question.Columns {
			row, err := r.askRow(`SELECT COUNT(v), COALESCE(SUM(n * STRLEN(v)), 0), COALESCE(MIN(v), ''), COALESCE(MAX(v), '')
				FROM (SELECT t.%s AS v, COUNT(*) AS n FROM druid.%s t GROUP BY 1)`, column, name)
			if err != nil {
				return nil, err
			}
			summaries[column] = native.TextSummary{
				Cardinality: row[0].(int64), SizeBytes: row[1].(int64), Least: []byte(row[2].(string)), Greatest: []byte(row[3].(string)),
			}
		}
		return summaries, nil
	}
	return []native.Segment{{ID: name, Interval: times, Rows: rows, Schema: slices.Clone(table.Schema), Summarise: summarise}}, nil
}

// extent returns the number of a table's rows that the caller may see, and the least interval that holds them.
func (r *runner) extent(name string) (times chrono.Interval, rows int64, err error) {
	row, err := r.askRow(`SELECT COUNT(*), MIN(%[1]s), MAX(%[1]s) FROM druid.%[2]s`, types.TimeColumn, name)
	if err != nil || row[1] == nil {
		return times, 0, err
	}
	return chrono.Interval{Start: row[1].(int64), End: row[2].(int64) + 1}, row[0].(int64), nil
}

// askRow runs, on the same snapshot, SQL that gives one row. It puts quoted names in the text.
func (r *runner) askRow(format string, names ...string) (row []any, err error) {
	quoted := make([]any, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	_, rows, err := r.ask(fmt.Sprintf(format, quoted...))
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}
