package nrql

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

const (
	timestampName = "timestamp"
	// eventsAlias qualifies every attribute, so that SQL never takes one for a label.
	eventsAlias = "$events"
)

// attributeObjects are the columns whose keys are attributes, in the order of lookup. The last two are OpenTelemetry's.
var attributeObjects = []string{types.OverflowColumn, "attributes", "resource"}

// source is what FROM reads.
type source interface {
	from() sql.Source
	columns() types.Schema
	// typeOf returns Null for an attribute whose type is not known.
	typeOf(name string) types.Type
	attribute(at place, name string) sql.Expr
	eventType(at place) sql.Expr
}

func hasTime(events source) bool { return events.columns().Index(types.TimeColumn) >= 0 }

// table is a stored table or, without a source, the events that a lone expression is about.
type table struct {
	stored *sql.Table
	schema types.Schema
	open   bool // any name is a column

	pathType func(*sql.Table, []string) (types.Type, bool) // may be nil
}

func (l *lowering) table(written *sql.Table) *table {
	t := &table{stored: &sql.Table{At: written.At, Path: written.Path, Alias: sql.Alias{Name: eventsAlias}}, pathType: l.PathType}
	if t.schema = l.Columns(t.stored); t.schema == nil {
		t.schema = types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}}
	}
	return t
}

func (t *table) from() sql.Source      { return t.stored }
func (t *table) columns() types.Schema { return t.schema }

func (t *table) eventType(at place) sql.Expr {
	if t.stored == nil {
		refuse(at, "eventType() outside a query")
	}
	return at.text(t.stored.Path[len(t.stored.Path)-1])
}

// paths returns the column of a name, or else the nested paths that it can mean, and the type of their values.
func (t *table) paths(name string) (paths [][]string, of types.Type) {
	if name == timestampName && (t.open || hasTime(t)) {
		name = types.TimeColumn
	}
	if i := t.schema.Index(name); i >= 0 {
		return [][]string{{name}}, t.schema[i].Type
	} else if t.open {
		return [][]string{{name}}, types.Null
	}
	within := func(object, key string) {
		if i := t.schema.Index(object); i < 0 || t.schema[i].Type != types.JSON {
			return
		}
		if paths = append(paths, []string{object, key}); strings.Contains(key, ".") {
			paths = append(paths, append([]string{object}, strings.Split(key, ".")...))
		}
	}
	for end := strings.LastIndexByte(name, '.'); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		within(name[:end], name[end+1:])
	}
	for _, object := range attributeObjects {
		within(object, name)
	}
	if t.pathType == nil || paths == nil {
		return paths, types.Null
	}
	// A path of which nothing is known is read as text, and would make text of the others.
	var known [][]string
	for _, path := range paths {
		if its, hasValues := t.pathType(t.stored, path); hasValues {
			known, of = append(known, path), types.Widen(of, its)
		}
	}
	if known == nil {
		return paths, types.String
	}
	return known, of
}

func (t *table) typeOf(name string) types.Type {
	_, of := t.paths(name)
	return of
}

// attribute gives the first value that is not null among a name's paths.
func (t *table) attribute(at place, name string) sql.Expr {
	paths, _ := t.paths(name)
	first := at.call("COALESCE")
	for _, path := range paths {
		if t.stored != nil {
			path = slices.Insert(path, 0, eventsAlias)
		}
		first.Args = append(first.Args, at.column(path...))
	}
	switch len(paths) {
	case 0:
		return at.null()
	case 1:
		return first.Args[0]
	}
	return first
}

// union is several tables. Each gives only the attributes that are asked for, wherever it has them.
type union struct {
	place
	tables []*table
	blocks []*sql.Select
	schema types.Schema
	known  map[string]string // the columns of attributes
}

func (l *lowering) union(at place, written []*sql.Table) *union {
	u := &union{place: at, known: map[string]string{}}
	for _, one := range written {
		t := l.table(one)
		u.tables, u.blocks = append(u.tables, t), append(u.blocks, &sql.Select{At: one.At, From: t.from()})
		u.schema = u.schema.Widen(t.schema)
	}
	u.eventType(at) // a block needs a column
	return u
}

func (u *union) from() sql.Source      { return u.derived(u.unionAll(u.blocks), eventsAlias) }
func (u *union) columns() types.Schema { return u.schema }

func (u *union) typeOf(name string) (of types.Type) {
	for _, t := range u.tables {
		of = types.Widen(of, t.typeOf(name))
	}
	return of
}

func (u *union) eventType(at place) sql.Expr {
	return u.gather(at, "", func(t *table) sql.Expr { return t.eventType(at) })
}

func (u *union) attribute(at place, name string) sql.Expr {
	return u.gather(at, name, func(t *table) sql.Expr { return t.attribute(at, name) })
}

func (u *union) gather(at place, name string, valueIn func(*table) sql.Expr) sql.Expr {
	if u.known[name] == "" {
		for i, t := range u.tables {
			u.known[name] = add(u.blocks[i], valueIn(t))
		}
	}
	return at.column(eventsAlias, u.known[name])
}

// nested is a query in FROM. All of its columns are known, so naming another is a mistake.
type nested struct{ *result }

func (n nested) from() sql.Source { return place{n.At}.derived(n.Query, eventsAlias) }

func (n nested) columns() types.Schema {
	columns := slices.Clone(n.schema)
	if n.Time != "" {
		columns[0] = types.Field{Name: types.TimeColumn, Type: types.Timestamp}
	}
	return columns
}

func (n nested) typeOf(name string) types.Type {
	if i := n.schema.Index(name); i >= 0 {
		return n.schema[i].Type
	}
	return types.Null
}

func (n nested) eventType(at place) sql.Expr {
	invalid(at, "a nested query has no eventType(); FACET by it there, and give it a name with AS")
	return nil
}

func (n nested) attribute(at place, name string) sql.Expr {
	names := n.schema.Names()
	// As in New Relic, a value without a label also goes by the name of its function.
	i := slices.IndexFunc(names, func(known string) bool { return strings.HasPrefix(known, name+".") && slices.Contains(n.Values, known) })
	switch {
	case slices.Contains(names, name):
	case i >= 0:
		name = names[i]
	case n.hasStar:
		return at.null()
	case name == timestampName:
		invalid(at, "the nested query gives no timestamp; add TIMESERIES to it")
	default:
		invalid(at, "the nested query gives no '%s', only %.200s%s", name, strings.Join(names, ", "), errs.Suggest(name, names))
	}
	return at.column(eventsAlias, name)
}
