package binder

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/sql"
)

// item is one column of a select list, after stars have been expanded.
type item struct {
	name, alias string
	written     sql.Expr
	field       *field // if a star stood for it
	value       *expr.Expr
}

func (b *binder) selectBlock(block *sql.Select, orderBy []sql.Order, around enclosure) plan.Node {
	from := relation{node: plan.OneRow()}
	if block.From != nil {
		from = b.source(block.From, around, around.outer)
	}
	return b.selectFrom(from, block, orderBy, around)
}

// selectFrom binds the clauses of a block other than FROM. One without items keeps the columns as they are.
func (b *binder) selectFrom(from relation, block *sql.Select, orderBy []sql.Order, around enclosure) plan.Node {
	rows := b.newScope(from.fields, around, "")
	rows.items = rows.expand(block)
	b.countRelation(block, len(rows.items))
	rows.filter("WHERE", block.Where)

	s := rows
	if isGrouped(block, orderBy) {
		s = rows.groupBy(block.GroupBy)
		s.aliases = aliasesFirst
		s.filter("HAVING", block.Having)
	}
	s.clause, s.aliases, s.allowsWindows, s.namedWindows = "SELECT", noAliases, true, block.Windows
	output := make([]plan.Assignment, len(s.items))
	for i, it := range s.items {
		output[i] = plan.Assign(it.name, s.valueOf(it))
		b.inherit(output[i].Column, output[i].Value, false)
		b.wide.PassOn(output[i].Column, output[i].Value)
	}
	s.clause, s.aliases = "ORDER BY", aliasesFirst
	order := make([]plan.SortKey, len(orderBy))
	for i, key := range orderBy {
		s.checkQuotedName(key.Expr)
		if it := s.itemAt(key.Expr); it != nil {
			order[i] = sortKey(key, b.wide.InOrder(s.valueOf(it)))
		} else {
			order[i] = sortKey(key, b.wide.InOrder(s.expr(key.Expr)))
		}
	}
	s.filter("QUALIFY", block.Qualify)

	node := rows.apply(from.node)
	var groupOrder []*expr.Column
	if s.groups != nil {
		groupOrder = s.groups.order()
		s.breakWindowTies(groupOrder)
		node = s.apply(s.groups.aggregate(node))
	}
	if block.Distinct {
		distinct := distinctRows(node, output, order, orderBy)
		node, groupOrder = distinct, distinct.Columns()
		written := output
		output = plan.Pass(groupOrder)
		for i := range output {
			b.wide.PassOn(output[i].Column, written[i].Column)
		}
	}
	// Druid gives groups in the order of their keys, and clients have come to rely on that.
	for _, column := range groupOrder {
		order = append(order, plan.SortKey{Value: column})
	}
	if len(order) > 0 {
		node = &plan.Sort{Input: node, Keys: order}
	}
	return &plan.Project{Input: node, Output: output}
}

// sortKey puts nulls lowest unless told otherwise.
func sortKey(key sql.Order, value *expr.Expr) plan.SortKey {
	nullsLast := key.Nulls == sql.NullsLast || key.Nulls == sql.NullsDefault && key.Descending
	return plan.SortKey{Value: value, Descending: key.Descending, NullsLast: nullsLast}
}

// distinctRows groups by the output, and changes the sort keys to read the groups.
func distinctRows(node plan.Node, output []plan.Assignment, order []plan.SortKey, written []sql.Order) *plan.Aggregate {
	g := new(grouping)
	for _, a := range output {
		g.keys = append(g.keys, plan.GroupKey(a.Column.Name, a.Value))
	}
	for i, key := range order {
		order[i].Value = expr.Rewrite(key.Value, func(part *expr.Expr) *expr.Expr {
			if k := g.keyOf(part); k >= 0 && (part == key.Value || part.Type == g.keys[k].Column.Type) {
				return g.keys[k].Column
			}
			if part.Op == expr.OpColumn && slices.Contains(expr.Columns(key.Value), part) {
				fail(written[i].Expr, "with SELECT DISTINCT, ORDER BY can only use what is in the select list")
			}
			return nil
		})
	}
	return g.aggregate(node)
}

// expand lists and names a block's items. As in Druid, only the columns of a star are renamed to be unique.
func (s *scope) expand(block *sql.Select) []*item {
	var items []*item
	if block.Items == nil {
		for i, f := range s.fields {
			items = append(items, &item{name: f.name, written: &sql.Star{At: block.At}, field: &s.fields[i]})
		}
	}
	taken := map[string]bool{}
	for _, written := range block.Items {
		star, isStar := written.Expr.(*sql.Star)
		if !isStar {
			it := &item{name: written.Alias, alias: written.Alias, written: written.Expr}
			if column, ok := written.Expr.(*sql.Column); ok && it.name == "" {
				it.name = column.Path[len(column.Path)-1]
			} else if call, ok := written.Expr.(*sql.Call); ok && it.name == "" && call.Name == sql.OpField {
				it.name = call.Args[1].(*sql.Literal).Text
			} else if it.name == "" {
				it.name = unnamed(len(items))
			}
			items, taken[it.name] = append(items, it), true
			continue
		}
		before := len(items)
		for i, f := range s.fields {
			if !f.isIn(star.Table) {
				continue
			}
			name := f.name
			for suffix := 0; taken[name]; suffix++ {
				name = numbered(f.name, suffix)
			}
			items, taken[name] = append(items, &item{name: name, written: star, field: &s.fields[i]}), true
		}
		s.countRelation(star, len(items)-before)
		if len(items) == before && len(star.Table) > 0 {
			check(star, s.unknownQualifier(star.Table))
		} else if len(items) == before {
			fail(star, "SELECT * needs a FROM clause with at least one column")
		}
	}
	return items
}

// valueOf binds an item, once for the select list and all that refer to it.
func (s *scope) valueOf(it *item) *expr.Expr {
	if s.clause == groupByClause {
		return s.bindItem(it) // over rows, where the select list will see groups
	}
	if it.value == nil {
		it.value = s.bindItem(it)
	}
	return it.value
}

func (s *scope) bindItem(it *item) *expr.Expr {
	if it.field != nil {
		return s.read(it.written, it.field)
	}
	return s.withAliases(noAliases, it.written)
}

// aliased returns the item that has a name, or nil.
func (s *scope) aliased(name *sql.Column) *item {
	var found *item
	for _, it := range s.items {
		switch {
		case len(name.Path) > 1 || it.name != name.Path[0]:
		case found == nil:
			found = it
		case !s.isSameItem(found, it):
			fail(name, "'%s' is ambiguous, since two columns of the select list have that name", it.name)
		}
	}
	return found
}

func (s *scope) isSameItem(a, b *item) bool {
	fieldOf := func(it *item) *field {
		if column, ok := it.written.(*sql.Column); ok {
			return s.find(column)
		}
		return it.field
	}
	if fieldOf(a) != nil {
		return fieldOf(a) == fieldOf(b)
	}
	return sql.Format(a.written) == sql.Format(b.written)
}

// itemAt returns the item that e gives the position of, or nil if e is not a whole number.
func (s *scope) itemAt(e sql.Expr) *item {
	position, ok := e.(*sql.Literal)
	if !ok || position.Kind != sql.Integer {
		return nil
	}
	if position.Int < 1 || position.Int > int64(len(s.items)) {
		fail(e, "%s %d is out of range: the select list has columns 1 to %d", s.clause, position.Int, len(s.items))
	}
	return s.items[position.Int-1]
}
