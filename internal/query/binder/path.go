package binder

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// origin is the path in a stored table whose values an expression has.
type origin struct {
	table *plan.Table
	path  string // as types.PathToKey writes it
}

func (o origin) forms(path string) types.Forms {
	if o.table == nil || o.table.Forms == nil {
		return 0
	}
	return o.table.Forms(path)
}

// inherit notes that a column has the values of an expression, or else their elements.
func (b *binder) inherit(column *expr.Column, from *expr.Expr, elements bool) {
	if o, known := b.origins[from]; known {
		if elements {
			o.path = types.PathToElements(o.path)
		}
		b.origins[column] = o
	}
}

// trail is a value and, if it is JSON, steps into it: keys (strings) and positions from zero (ints).
type trail struct {
	from  *expr.Expr
	steps []any
	// whole keeps what is found JSON, as object['key'] does.
	whole bool
}

func isPath(e sql.Expr) bool {
	call, isCall := e.(*sql.Call)
	_, isColumn := e.(*sql.Column)
	return isColumn || isCall && (call.Name == sql.OpItem || call.Name == sql.OpField)
}

// trail binds an expression, but for the steps that end it.
func (s *scope) trail(e sql.Expr) trail {
	if name, ok := e.(*sql.Column); ok {
		return s.column(name)
	}
	if !isPath(e) {
		return trail{from: s.expr(e)}
	}
	call := e.(*sql.Call)
	t := s.trail(call.Args[0])
	s.guess(call.Args[1], types.Long)
	step := s.expr(call.Args[1])
	key, isKey := step.Value.(string)
	position, isPosition := step.Value.(int64)
	switch isJSON := t.from.Type == types.JSON; {
	case isJSON && isKey:
		return trail{t.from, append(t.steps, key), call.Name == sql.OpItem}
	case isJSON && isPosition:
		return trail{from: t.from, steps: append(t.steps, int(position))}
	case isJSON:
		t.whole = true
		array := s.follow(call, t)
		element := s.invoke(call, "ARRAY_OFFSET", place{call}.must(function.Cast(s.Env, array, types.ArrayOf(types.JSON))), step)
		s.inherit(element, array, true)
		return trail{from: element}
	case call.Name == sql.OpField:
		fail(call, "the key '%s' cannot be read from %s, which holds no objects", key, sql.Format(call.Args[0]))
	}
	return trail{from: s.invoke(call, "ARRAY_ORDINAL", t.from, step)}
}

// follow returns what a trail leads to, as the type that the table's values there have.
func (s *scope) follow(at sql.Node, t trail) *expr.Expr {
	if len(t.steps) == 0 {
		return t.from
	}
	o, as := s.origins[t.from], types.JSON
	for _, step := range t.steps {
		if key, isKey := step.(string); isKey {
			o.path = types.PathToKey(o.path, key)
		} else {
			o.path = types.PathToElements(o.path)
		}
	}
	if !t.whole {
		as = types.Natural(o.path, o.forms)
	}
	found := place{at}.must(function.AtPath(t.from, t.steps, as))
	if o.table != nil {
		s.origins[found] = o
		s.wide.Stored(found, o.table, o.path)
	}
	return found
}

// dotted resolves a name that is not simply a column's: as a column with dots in its name, or as a JSON column and keys.
// Reading its start as a table's name comes first, and then the longest name of a column.
func (s *scope) dotted(name *sql.Column) (trail, bool) {
	const mostQualifiers = 2
	for qualifiers := min(mostQualifiers, len(name.Path)-1); qualifiers >= 0; qualifiers-- {
		for end := len(name.Path); end > qualifiers; end-- {
			path := append(slices.Clone(name.Path[:qualifiers]), strings.Join(name.Path[qualifiers:end], "."))
			if t, ok := s.startingAt(name, path, name.Path[end:]); ok {
				return t, true
			}
		}
	}
	// A table with more columns than it can list has any name.
	for qualifiers := min(mostQualifiers, len(name.Path)-1); qualifiers >= 0; qualifiers-- {
		if t, ok := s.startingAt(name, append(slices.Clone(name.Path[:qualifiers]), types.OverflowColumn), name.Path[qualifiers:]); ok {
			return t, true
		}
	}
	return trail{}, false
}

func (s *scope) startingAt(name *sql.Column, column, keys []string) (t trail, ok bool) {
	for at := s; at != nil; at = at.outer {
		f := at.find(&sql.Column{At: name.At, Path: column})
		if f == nil || len(keys) > 0 && f.column.Type != types.JSON {
			continue
		}
		for _, key := range keys {
			t.steps = append(t.steps, key)
		}
		t.from = at.read(name, f)
		return t, true
	}
	return t, false
}

// noteOrigin records where a field of a stored table comes from.
func (b *binder) noteOrigin(f *field) {
	if _, known := b.origins[f.column]; f.stored == nil || known {
		return
	}
	o := origin{table: f.stored}
	if f.column.Name != types.OverflowColumn {
		o.path = types.PathToKey("", f.column.Name)
	}
	b.wide.Stored(f.column, o.table, o.path)
	if b.origins[f.column] = o; f.column.Type == types.String {
		if forms := o.forms(o.path); forms.Has(types.FormLong) || forms.Has(types.FormDouble) {
			b.readsAsSent = true
		}
	}
}
