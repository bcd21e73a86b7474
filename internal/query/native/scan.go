package native

import (
	"context"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func scan(r request) answer {
	rows := r.selection()
	if r.get("legacy").flagOr(false) {
		r.get("legacy").refuse("is not supported; ask for the column " + types.TimeColumn)
	}
	columns := each(r.get("columns").list(), func(name spec) named { return named{name.text(), rows.names.value(name.text())} })
	if len(columns) == 0 {
		columns = rows.columns
	}
	results := project(page(rows.node, r.scanOrder(rows), r.get("offset").count(0, 0), r.get("limit").limit()), columns...)
	for i, column := range results.columns {
		r.wide.PassOn(column.value, columns[i].value)
	}
	format := formatOf(columns, r.get("resultFormat").choice("list", "compactedList") == "list")
	start, end := scanBatchEnds(columns)
	// Grafana reads only the first batch, so there is one unless the query asks for more.
	batchRows := r.get("batchSize").count(0, 0)
	if batchRows == 0 {
		batchRows = math.MaxInt64
	}
	return answer{rows: results, write: func(ctx context.Context, out *reply) error {
		var written int64
		err := out.eachRow(ctx, results.node, func(columns []*vector.Vector, row int) {
			if written == 0 {
				out.item(start)
			}
			out.item("")
			out.row(format, columns, row)
			if written++; written == batchRows {
				out.put(end)
				written = 0
			}
		})
		if written > 0 {
			out.put(end)
		}
		return err
	}}
}

func (r request) scanOrder(rows selection) []plan.SortKey {
	if columns := r.get("orderBy").list(); len(columns) > 0 {
		return slices.Concat(each(columns, func(column spec) []plan.SortKey {
			return sortKeys(column.get("order").descending(), r.wide.InOrder(rows.names.value(column.get("columnName").text())))
		})...)
	}
	if order := r.get("order").choice("none", "ascending", "descending"); order != "none" {
		return sortKeys(order == "descending", rows.time)
	}
	return nil
}

// scanBatchEnds returns the text before and after a batch's events.
func scanBatchEnds(columns []named) (start, end string) {
	names, signature := make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		var typeName any
		if column.value != unknown {
			typeName = column.value.Type.Native()
		}
		names[i], signature[i] = column.name, object{{"name", column.name}, {"type", typeName}}
	}
	return `{"segmentId":null,"columns":` + string(types.AppendJSON(nil, names)) + `,"events":[`,
		`],"rowSignature":` + string(types.AppendJSON(nil, signature)) + "}"
}
