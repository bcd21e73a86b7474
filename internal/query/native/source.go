package native

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/sketch"
	"github.com/ogham-db/ogham/internal/types"
)

// relation is a plan, and the names of its columns.
type relation struct {
	node    plan.Node
	columns []named
	// times holds the time of every row. It is empty for a table that has no rows or does not exist.
	times chrono.Interval
}

func relationOf(node plan.Node, times chrono.Interval) relation {
	rows := relation{node: node, times: times}
	for _, column := range node.Columns() {
		rows.columns = append(rows.columns, named{column.Name, column})
	}
	return rows
}

// project returns a relation of exactly the given values.
func project(input plan.Node, values ...named) relation {
	output := make([]plan.Assignment, len(values))
	for i, value := range values {
		output[i] = plan.Assign(value.name, value.value)
	}
	return relationOf(&plan.Project{Input: input, Output: output}, chrono.Eternity)
}

func noRows() relation {
	return relationOf(plan.ValuesOf([]*expr.Column{expr.NewColumn(types.TimeColumn, types.Timestamp)}), chrono.Interval{})
}

// scope finds the relation's columns. Of two with one name, it finds the later.
func (rows relation) scope() Scope {
	values := make(map[string]*expr.Expr, len(rows.columns))
	for _, column := range rows.columns {
		values[column.name] = column.value
	}
	return Scope(noNames).with(values)
}

// with returns the relation's columns followed by others, which hide any of the same name.
func (rows relation) with(node plan.Node, added ...named) relation {
	hides := relation{columns: added}.scope()
	rows.columns = slices.DeleteFunc(slices.Clone(rows.columns), func(column named) bool { return hides(column.name) != nil })
	rows.node, rows.columns = node, append(rows.columns, added...)
	return rows
}

func (rows relation) where(filter spec) relation {
	rows.node = plan.Where(rows.node, filter.optionalFilter(rows.scope()))
	return rows
}

var sources = family[func(request) relation]{what: "data source", instead: map[string]string{
	"restrict": "filter", "external": "EXTERN in SQL",
}}

func init() {
	for name, read := range map[string]func(request) relation{
		"table": tableSource, "globalTable": tableSource, "lookup": lookupSource, "union": unionSource, "inline": inlineSource,
		"query": querySource, "join": joinSource, "unnest": unnestSource,
		"filter": func(r request) relation { return r.source("base").where(r.get("filter")) },
	} {
		sources.add(name, read)
	}
}

// asSource rewrites the short forms of a data source: a table's name, and a list of them.
func (s spec) asSource() spec {
	if _, isList := s.value.([]any); isList {
		s.value = map[string]any{"type": "union", "dataSources": s.value}
	} else if !s.isObject() {
		s.value = map[string]any{"type": "table", "name": s.text()}
	}
	return s
}

// source reads the data source in one of the request's fields.
func (r request) source(key string) relation { return r.at(r.get(key)).relation() }

func (r request) relation() relation {
	r.spec = r.asSource()
	read, found := sources.of(r.spec)
	if !found || r.err != nil {
		return noRows()
	}
	return read(r)
}

func tableSource(r request) relation {
	table, err := r.runner.Table(plan.DataSchema, r.get("name").text())
	if !r.check(err) || table == nil {
		return noRows()
	}
	if table.Rows != nil || table.External != nil {
		return relationOf(table.Read(), chrono.Eternity)
	}
	rows := relationOf(table.Read(), table.Times)
	for _, column := range rows.columns {
		r.wide.Stored(column.value, table, types.PathToKey("", column.name))
	}
	return rows
}

func lookupSource(r request) relation {
	name := r.get("lookup").text()
	table, err := r.runner.Table(plan.LookupSchema, name)
	if !r.check(err) || table == nil {
		r.fail("there is no lookup named [%s]", name)
		return noRows()
	}
	return relationOf(table.Read(), chrono.Eternity)
}

// unionSource matches its members' columns by name.
func unionSource(r request) relation {
	members := each(r.get("dataSources").some(), func(member spec) relation { return r.at(member).relation() })
	var schema types.Schema
	var times chrono.Interval
	for _, member := range members {
		own := make(types.Schema, len(member.columns))
		for i, column := range member.columns {
			own[i] = types.Field{Name: column.name, Type: column.value.Type}
		}
		if schema = schema.Widen(own); times.Empty() {
			times = member.times
		} else if !member.times.Empty() {
			times = chrono.Interval{Start: min(times.Start, member.times.Start), End: max(times.End, member.times.End)}
		}
	}
	union := &plan.Union{}
	for _, field := range schema {
		union.Output = append(union.Output, expr.NewColumn(field.Name, field.Type))
	}
	united := make([][]*expr.Expr, len(schema))
	for _, member := range members {
		scope, values := member.scope(), make([]named, len(schema))
		for i, field := range schema {
			united[i] = append(united[i], scope.value(field.Name))
			values[i] = named{field.Name, r.built(function.CastExactly(nil, scope.value(field.Name), field.Type))}
		}
		union.Inputs = append(union.Inputs, project(member.node, values...).node)
	}
	for i, column := range union.Output {
		r.wide.PassOn(column, united[i]...)
	}
	return relationOf(union, times)
}

func inlineSource(r request) relation {
	names, declared := each(r.get("columnNames").some(), spec.text), r.get("columnTypes").list()
	rows := each(r.get("rows").list(), func(row spec) []any {
		values := row.values()
		if len(values) != len(names) {
			row.fail("has %d values, but there are %d columns", len(values), len(names))
		}
		return slices.Clone(values)
	})
	if r.err != nil {
		return noRows()
	}
	columns := make([]*expr.Column, len(names))
	for i, name := range names {
		found := types.Null
		for _, row := range rows {
			found = types.Widen(found, types.Of(row[i]))
		}
		t := found
		if i < len(declared) {
			t = declared[i].typeOr(found)
		}
		if t == types.String && found.IsList() {
			t = types.MultiString
		}
		columns[i] = expr.NewColumn(name, t)
		for _, row := range rows {
			row[i] = r.get("rows").inlineValue(row[i], t)
		}
	}
	return relationOf(plan.ValuesOf(columns, rows...), chrono.Eternity)
}

func (s spec) inlineValue(value any, t types.Type) any {
	text, isText := value.(string)
	if !isText || t.Kind() != types.KindSketch {
		return types.Convert(value, t)
	}
	decoded, err := sketch.DecodeBase64(t.SketchName(), text)
	s.check(err)
	return types.Convert(decoded, t)
}

func querySource(r request) relation {
	inner := r.at(r.get("query").required())
	kind := inner.get("queryType").text()
	inner.finalizes = r.finalizes || kind != "groupBy"
	read, found := queries.find(inner.spec, kind)
	if !found {
		return noRows()
	}
	rows := read(inner).rows
	if rows.node == nil {
		inner.refuse("a %s query cannot be a data source", kind)
		return noRows()
	}
	return rows
}

var joinKinds = map[string]plan.JoinKind{"INNER": plan.InnerJoin, "LEFT": plan.LeftJoin, "RIGHT": plan.RightJoin, "FULL": plan.FullJoin}

func joinSource(r request) relation {
	r.finalizes = true
	left, right := r.source("left").where(r.get("leftFilter")), r.source("right")
	prefix := r.get("rightPrefix").text()
	if strings.HasPrefix(types.TimeColumn, prefix) {
		r.get("rightPrefix").mustBe("text that is not the start of " + types.TimeColumn)
	}
	for i := range right.columns {
		right.columns[i].name = prefix + right.columns[i].name
	}
	join := &plan.Join{Left: left.node, Right: right.node, Kind: joinKinds[r.get("joinType").choice("INNER", "LEFT", "RIGHT", "FULL")]}
	joined := left.with(join, right.columns...)
	join.Condition = function.Condition(r.get("condition").expression(joined.scope()))
	return joined
}

func unnestSource(r request) relation {
	r.finalizes = true
	base, column := r.source("base"), r.get("virtualColumn").required()
	list := column.virtualColumn(base.scope())
	unnest := &plan.Unnest{Input: base.node, List: list, KeepEmpty: isText(list.Type)}
	if !list.Type.IsList() {
		unnest.List = r.cast(list, types.ArrayOf(list.Type))
	}
	unnest.Element = expr.NewColumn(column.virtualName(), unnest.List.Type.Element())
	return base.with(unnest, named{unnest.Element.Name, unnest.Element}).where(r.get("unnestFilter"))
}
