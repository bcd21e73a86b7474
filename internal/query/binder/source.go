package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

var schemas = []string{plan.DataSchema, plan.LookupSchema, plan.SystemSchema, plan.InformationSchema}

// source binds part of a FROM clause. Lateral is the scope of what stands to its left.
func (b *binder) source(source sql.Source, around enclosure, lateral *scope) relation {
	beside := enclosure{outer: lateral, ctes: around.ctes}
	switch source := source.(type) {
	case *sql.Table:
		return b.table(source, around).as(source, source.Alias)
	case *sql.Derived:
		if source.Lateral {
			around = beside
		}
		return relationOf(b.query(source.Query, around)).as(source, source.Alias)
	case *sql.Unnest:
		return b.unnest(source, relation{node: plan.OneRow()}, beside, false)
	case *sql.TableFunc:
		return b.tableFunction(source).as(source, source.Alias)
	case *sql.Pivot:
		return b.pivot(source, b.source(source.Input, around, lateral), around).as(source, source.Alias)
	case *sql.Unpivot:
		return b.unpivot(source, around, lateral).as(source, source.Alias)
	}
	return b.join(source.(*sql.Join), around, lateral)
}

// as renames a relation, whose fields must be its own.
func (r relation) as(at sql.Node, alias sql.Alias) relation {
	if alias.Columns != nil && len(alias.Columns) != len(r.fields) {
		fail(at, "'%s' lists %d column names, but has %d columns", alias.Name, len(alias.Columns), len(r.fields))
	}
	for i := range r.fields {
		if alias.Name != "" {
			r.fields[i].schema, r.fields[i].table = "", alias.Name
		}
		if alias.Columns != nil {
			r.fields[i].name = alias.Columns[i]
		}
	}
	return r
}

func (b *binder) table(table *sql.Table, around enclosure) relation {
	path := table.Path
	var cteNames []string
	for c := around.ctes; c != nil && len(path) == 1; c = c.ctes {
		if c.Name == path[0] {
			return relationOf(b.query(c.Query, c.enclosure)).as(c, sql.Alias{Name: c.Name, Columns: c.Columns})
		}
		cteNames = append(cteNames, c.Name)
	}
	if len(path) == 3 && path[0] == plan.DataSchema { // the catalog that INFORMATION_SCHEMA and JDBC report
		path = path[1:]
	}
	if len(path) == 1 {
		path = []string{plan.DataSchema, path[0]}
	}
	if len(path) > 2 || !slices.Contains(schemas, path[0]) {
		hint := suggest(path[0], schemas)
		if path[0] == "public" || path[0] == "main" {
			hint = "; name the table alone"
		} else if hint == "" {
			hint = "; a table's name that has a dot in it goes in double quotes"
		}
		fail(table, "schema '%s' not found%s", strings.Join(path[:len(path)-1], "."), hint)
	}
	read := b.lookUp(table, path[0], path[1], cteNames)
	r := relationOf(read.Read())
	for i := range r.fields {
		if r.fields[i].schema, r.fields[i].table = path[0], path[1]; path[0] == plan.DataSchema && read.Name != "" {
			r.fields[i].stored = read
		}
	}
	return r
}

func (b *binder) read(at sql.Node, schema, name string, alsoKnown []string) plan.Node {
	return b.lookUp(at, schema, name, alsoKnown).Read()
}

func (b *binder) lookUp(at sql.Node, schema, name string, alsoKnown []string) *plan.Table {
	table, err := b.Catalog.Table(schema, name)
	check(at, err)
	if table == nil {
		where := ""
		if schema != plan.DataSchema {
			where = " within '" + schema + "'"
		}
		others := slices.DeleteFunc(slices.Concat(b.Catalog.TableNames(schema), alsoKnown), func(known string) bool { return known == name })
		fail(at, "Object '%s' not found%s%s", name, where, suggest(name, others))
	}
	b.countRelation(at, len(table.Schema))
	return table
}

// tableFunction binds one that reads external input, or APPEND, which unites tables by the names of their columns.
func (b *binder) tableFunction(call *sql.TableFunc) relation {
	if call.Name != "APPEND" {
		return b.external(call)
	}
	if len(call.Args) == 0 || call.NamedArgs != nil || call.Extend != nil {
		fail(call, "APPEND takes the names of tables, as in TABLE(APPEND('a', 'b'))")
	}
	var tables []plan.Node
	var schema types.Schema
	for i, arg := range b.newScope(nil, enclosure{}, "APPEND").exprs(call.Args) {
		name, ok := arg.Value.(string)
		if !ok {
			fail(call.Args[i], "APPEND takes the names of tables, in single quotes")
		}
		stored := b.lookUp(call.Args[i], plan.DataSchema, name, nil)
		table := stored.Read()
		var own types.Schema
		for _, column := range table.Columns() {
			b.wide.Stored(column, stored, types.PathToKey("", column.Name))
			own = append(own, types.Field{Name: column.Name, Type: column.Type})
		}
		tables, schema = append(tables, table), schema.Widen(own)
	}
	inputs := make([]*plan.Project, len(tables))
	for i, table := range tables {
		b.countRelation(call, len(schema))
		byName := map[string]*expr.Column{}
		for _, column := range table.Columns() {
			byName[column.Name] = column
		}
		inputs[i] = &plan.Project{Input: table}
		for _, f := range schema {
			inputs[i].Output = append(inputs[i].Output, plan.Assign(f.Name, cmp.Or(byName[f.Name], expr.Null(f.Type))))
		}
	}
	return relationOf(unionOf(b.unifyColumns(call, inputs), inputs))
}

// unnest repeats the rows of input for each element. The result's fields are only the new ones.
func (b *binder) unnest(source *sql.Unnest, input relation, around enclosure, keepEmpty bool) relation {
	if len(source.Arrays) != 1 {
		refuse(source, "UNNEST takes one array; to pair several, use WITH ORDINALITY and ARRAY_ORDINAL")
	}
	b.countRelation(source, 1)
	s := b.newScope(input.fields, around, "UNNEST")
	list := s.expr(source.Arrays[0])
	written := list
	if !list.Type.IsList() {
		list = place{source}.must(function.Cast(b.Env, list, types.ArrayOf(list.Type)))
	}
	// Druid reads a multi-value column as it does for grouping, where a row without values is one null.
	if stored := list.Untyped(); stored.Op == expr.OpColumn && stored.Type == types.MultiString && !source.Ordinality {
		keepEmpty = true
	}
	alias := source.Alias
	name := cmp.Or(alias.Name, unnamed(0))
	if len(alias.Columns) > 0 {
		name = alias.Columns[0]
	}
	node := &plan.Unnest{Input: s.apply(input.node), List: list, Element: expr.NewColumn(name, list.Type.Element()), KeepEmpty: keepEmpty}
	if node.Element.Type == types.JSON {
		b.inherit(node.Element, written, true)
	}
	fields := []field{{name: name, column: node.Element}}
	if source.Ordinality {
		node.Ordinal = expr.NewColumn("ORDINALITY", types.Long)
		fields = append(fields, field{name: node.Ordinal.Name, column: node.Ordinal})
	}
	return relation{node, fields}.as(source, alias)
}
