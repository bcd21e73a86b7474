package binder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// field is a column under the names by which a query can refer to it.
type field struct {
	schema, table, name string
	column              *expr.Column
	// merged marks a column of USING, which only its table's name reaches.
	merged bool
	// stored is set for the columns of a stored table itself.
	stored *plan.Table
}

func (f *field) isIn(qualifiers []string) bool {
	switch len(qualifiers) {
	case 0:
		return !f.merged
	case 1:
		return qualifiers[0] == f.table
	}
	return len(qualifiers) == 2 && qualifiers[0] == f.schema && qualifiers[1] == f.table
}

// relation is a plan and the names of its columns.
type relation struct {
	node   plan.Node
	fields []field
}

func relationOf(node plan.Node) relation {
	columns := node.Columns()
	fields := make([]field, len(columns))
	for i, column := range columns {
		fields[i] = field{name: column.Name, column: column}
	}
	return relation{node, fields}
}

// enclosure is what a query can see of those around it.
type enclosure struct {
	outer *scope
	ctes  *cte
}

// aliasRule says how the names of the select list rank against those of columns.
type aliasRule uint8

const (
	noAliases aliasRule = iota
	aliasesFirst
	aliasesLast
)

// scope binds expressions over the rows of one relation, or over their groups.
type scope struct {
	*binder
	enclosure
	fields []field
	clause string // what is being bound, for messages

	// steps are what must be done to the relation before the expressions bound so far can be evaluated.
	// Each is a Join, Filter or Window that still lacks its input.
	steps []plan.Node

	groups  *grouping // nil over plain rows
	items   []*item
	aliases aliasRule

	timeDifferences []*expr.Expr // those bound so far; they are plain numbers

	allowsWindows bool
	namedWindows  []sql.NamedWindow
	windowCalls   int
}

func (b *binder) newScope(fields []field, around enclosure, clause string) *scope {
	return &scope{binder: b, enclosure: around, fields: fields, clause: clause}
}

// inside returns the enclosure of a subquery.
func (s *scope) inside() enclosure { return enclosure{outer: s, ctes: s.ctes} }

// apply does the scope's steps to its relation.
func (s *scope) apply(node plan.Node) plan.Node {
	for _, step := range s.steps {
		node = applyStep(step, node)
	}
	return node
}

func applyStep(step, input plan.Node) plan.Node {
	if join, ok := step.(*plan.Join); ok {
		joined := *join
		joined.Left, joined.Correlated = input, len(plan.Correlation(input, join.Right)) > 0
		return &joined
	}
	return plan.WithInputs(step, input)
}

// filter adds a step that keeps the rows for which a clause, if there is one, is true.
func (s *scope) filter(clause string, condition sql.Expr) {
	if condition != nil {
		s.clause = clause
		bound := s.condition(condition)
		s.steps = append(s.steps, &plan.Filter{Condition: bound})
	}
}

// withAliases binds with another rule for aliases.
func (s *scope) withAliases(rule aliasRule, e sql.Expr) *expr.Expr {
	defer func(before aliasRule) { s.aliases = before }(s.aliases)
	s.aliases = rule
	return s.expr(e)
}

// find returns the one field of this scope that a name refers to, or nil.
func (s *scope) find(name *sql.Column) *field {
	var found *field
	last := len(name.Path) - 1
	for i := range s.fields {
		f := &s.fields[i]
		if f.name != name.Path[last] || !f.isIn(name.Path[:last]) {
			continue
		}
		if found != nil && found.table == f.table {
			fail(name, "column '%s' is ambiguous; give the columns of that name different aliases", f.name)
		} else if found != nil {
			fail(name, "column '%s' is ambiguous; put its table's name or alias before it, as in %s.%s",
				f.name, sql.QuoteName(max(f.table, found.table)), sql.QuoteName(f.name))
		}
		found = f
	}
	return found
}

// column resolves a name, from the innermost scope outwards.
func (s *scope) column(name *sql.Column) trail {
	for at := s; at != nil; at = at.outer {
		if at.aliases == aliasesFirst && at == s {
			if it := s.aliased(name); it != nil {
				return trail{from: s.valueOf(it)}
			}
		}
		if f := at.find(name); f != nil {
			return trail{from: at.read(name, f)}
		}
		if at.aliases == aliasesLast && at == s {
			if it := s.aliased(name); it != nil {
				return trail{from: s.valueOf(it)}
			}
		}
	}
	if len(name.Path) == 1 && !name.Quoted && strings.EqualFold(name.Path[0], "PI") {
		return trail{from: place{name}.must(function.SQL("PI").Bind(s.Env))}
	}
	t, found := s.dotted(name)
	if !found {
		check(name, s.unknownColumn(name))
	}
	return t
}

// read returns a field's value in one of the scope's rows or groups.
func (s *scope) read(at sql.Node, f *field) *expr.Expr {
	if s.noteOrigin(f); s.groups == nil {
		return f.column
	}
	key := s.groups.keyOf(f.column)
	if key < 0 {
		fail(at, "column '%s' is not being grouped; add it to GROUP BY, or put it in an aggregate such as ANY_VALUE(%s)", f.name, sql.QuoteName(f.name))
	}
	return s.groups.keys[key].Column
}

// timeName matches what a file or an event may have called its time.
var timeName = regexp.MustCompile(`(?i)(?:^|[_ @])(?:date|time|datetime|timestamp|ts|day|at|created)$`)

func (s *scope) unknownColumn(column *sql.Column) error {
	last := len(column.Path) - 1
	qualifiers, name := column.Path[:last], column.Path[last]
	var names []string
	for at := s; at != nil; at = at.outer {
		for _, f := range at.fields {
			if f.isIn(qualifiers) {
				names = append(names, f.name)
			}
		}
	}
	if len(names) == 0 && last > 0 {
		return s.unknownQualifier(qualifiers)
	}
	if s.aliases != noAliases {
		for _, it := range s.items {
			names = append(names, it.name)
		}
	}
	hint := suggest(name, names)
	switch {
	case last > 0:
	case slices.ContainsFunc(s.items, func(it *item) bool { return it.alias == name }):
		hint = "; an alias from the select list cannot be used in " + s.clause + ", so repeat its expression or use a subquery"
	case hint == "" && timeName.MatchString(name) && slices.Contains(names, types.TimeColumn):
		hint = "; the column that gave the rows their times is called " + types.TimeColumn
	case hint == "" && column.Quoted:
		hint = "; double quotes name a column, and text goes in single quotes"
	}
	return errs.Invalid("column '%s' not found in any table%s", strings.Join(column.Path, "."), hint)
}

func (s *scope) unknownQualifier(qualifiers []string) error {
	var tables []string
	hint := ""
	for at := s; at != nil; at = at.outer {
		for _, f := range at.fields {
			tables = append(tables, f.table)
			if f.name == qualifiers[0] {
				hint = "; the column " + sql.QuoteName(f.name) + " holds no objects"
			}
		}
	}
	if hint == "" {
		hint = suggest(qualifiers[len(qualifiers)-1], slices.Compact(tables))
	}
	return errs.Invalid("table '%s' is not in the FROM clause%s", strings.Join(qualifiers, "."), hint)
}

// suggest is errs.Suggest that also explains a difference in letter case.
func suggest(name string, known []string) string {
	hint := errs.Suggest(name, known)
	if slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(name, other) }) {
		hint += " Names are case-sensitive"
	}
	return hint
}
