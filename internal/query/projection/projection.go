// Package projection plans the declared rollups of a segment, and the queries that they can answer.
//
// A projection has a row for each group of a segment's rows: its keys and measures, how many rows it stands for,
// and their first and last times. Those times prove, for each query, that no group straddles one of its bounds or buckets.
package projection

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/native"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// The stored names of a projection's columns. Its first times are its __time.
const (
	lastColumn = "last"
	rowsColumn = "rows"
)

func keyColumn(i int) string   { return "key" + strconv.Itoa(i) }
func valueColumn(i int) string { return "value" + strconv.Itoa(i) }

// Definition is Druid's projection of type aggregate.
type Definition struct {
	Type, Name      string
	VirtualColumns  json.RawMessage
	GroupingColumns []groupingColumn
	Aggregators     []json.RawMessage
	Filter          json.RawMessage
}

// groupingColumn keeps the type that it has in the rows, whatever is declared.
type groupingColumn struct{ Name string }

func (c *groupingColumn) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &c.Name)
	}
	type fields groupingColumn
	return json.Unmarshal(data, (*fields)(c))
}

// Parse reads a definition, and checks what can be checked without rows.
func Parse(text []byte) (*Definition, error) {
	d := new(Definition)
	switch err := json.Unmarshal(text, d); {
	case err != nil:
		return nil, errs.Invalid("a projection is not valid: %v", err)
	case cmp.Or(d.Type, "aggregate") != "aggregate":
		return nil, errs.New(errs.Unsupported, "a projection of type [%s] is not supported: use aggregate", d.Type)
	case d.Name == "" || len(d.GroupingColumns)+len(d.Aggregators) == 0:
		return nil, errs.Invalid("a projection needs a name, and groupingColumns or aggregators")
	}
	_, _, err := d.Plan(types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}})
	return d, err
}

// bound is a definition in terms of some columns.
type bound struct {
	keys     []*expr.Expr
	measures []plan.Measure
	filter   *expr.Expr // nil takes every row
}

func (d *Definition) bind(stored native.Scope) (b bound, err error) {
	// It has no lookups, whose entries may change after the rows are stored.
	env, place := &expr.Env{Zone: chrono.UTC}, fmt.Sprintf("projection [%s]", d.Name)
	scope := stored
	if given(d.VirtualColumns) {
		if scope, err = native.VirtualColumns(env, place+".virtualColumns", d.VirtualColumns, stored); err != nil {
			return b, err
		}
	}
	for _, column := range d.GroupingColumns {
		b.keys = append(b.keys, cmp.Or(scope(column.Name), expr.Null(types.String)))
	}
	for i, text := range d.Aggregators {
		aggregator, err := native.ReadAggregator(env, fmt.Sprintf("%s.aggregators[%d]", place, i), text, scope)
		if err == nil {
			_, err = aggregator.Combine(env, aggregator.Measure.Column)
		}
		if err != nil {
			return b, err
		}
		b.measures = append(b.measures, aggregator.Measure)
	}
	if given(d.Filter) {
		b.filter, err = native.Filter(env, place+".filter", d.Filter, scope)
	}
	return b, err
}

func given(text json.RawMessage) bool { return len(text) > 0 && string(text) != "null" }

// Plan returns a plan that gives the projection's stored columns from a table with some schema, and lists what it
// reads there. A column that the table lacks is listed with the type Null.
func (d *Definition) Plan(schema types.Schema) (_ plan.Node, inputs types.Schema, err error) {
	time := expr.NewColumn(types.TimeColumn, types.Timestamp)
	scan := &plan.Scan{Fields: []plan.Field{{Column: time, Path: []string{types.TimeColumn}}}}
	columns := map[string]*expr.Column{types.TimeColumn: time}
	b, err := d.bind(func(name string) *expr.Expr {
		if _, asked := columns[name]; !asked {
			field := types.Field{Name: name}
			if columns[name] = nil; schema.Index(name) >= 0 {
				field = schema[schema.Index(name)]
				columns[name] = expr.NewColumn(name, field.Type)
				scan.Fields = append(scan.Fields, plan.Field{Column: columns[name], Path: []string{name}})
			}
			inputs = append(inputs, field)
		}
		return columns[name]
	})
	if err != nil {
		return nil, nil, err
	}
	scan.Filter = b.filter
	groups := &plan.Aggregate{Input: scan}
	measure := func(name string, m plan.Measure) *expr.Column {
		m.Column = expr.NewColumn(name, m.Call.Type)
		groups.Measures = append(groups.Measures, m)
		return m.Column
	}
	first, _ := aggregate.Find("MIN").Bind(nil, time) // any time will do
	last, _ := aggregate.Find("MAX").Bind(nil, time)
	rows := measure(rowsColumn, plan.Measure{Call: aggregate.Count()})
	output := []*expr.Column{measure(types.TimeColumn, plan.Measure{Call: first}), measure(lastColumn, plan.Measure{Call: last}), rows}
	for i, key := range b.keys {
		if !key.IsLiteral() {
			groups.Keys = append(groups.Keys, plan.Assign(keyColumn(i), key))
			output = append(output, groups.Keys[len(groups.Keys)-1].Column)
		}
	}
	for i, m := range b.measures {
		output = append(output, measure(valueColumn(i), m))
	}
	return &plan.Project{Input: plan.Where(groups, expr.Compare(expr.OpGreater, rows, expr.Long(0))), Output: plan.Pass(output)}, inputs, nil
}
