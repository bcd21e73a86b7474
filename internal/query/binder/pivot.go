package binder

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/sql"
)

// pivot groups by the columns that the clause does not mention, with a filtered measure for each case.
func (b *binder) pivot(pivot *sql.Pivot, input relation, around enclosure) relation {
	rows := b.newScope(input.fields, around, "PIVOT")
	groups := rows.groupBy(nil)
	g := groups.groups
	axes := rows.columnsOf(pivot.For)
	used := slices.Clone(axes)
	for _, it := range pivot.Aggregates {
		if !contains(it.Expr, isAggregate) {
			fail(it.Expr, "PIVOT needs an aggregate here, such as SUM(...)")
		}
		sql.Walk(it.Expr, func(e sql.Expr) bool {
			if name, ok := e.(*sql.Column); ok {
				used = append(used, rows.expr(name))
			}
			return true
		})
	}
	for _, f := range input.except(used) {
		g.keys = append(g.keys, plan.GroupKey(f.name, f.column))
	}
	output := plan.Pass(g.order())
	for _, c := range pivot.In {
		b.countRelation(pivot, len(pivot.Aggregates))
		g.only = rows.compareRows(pivot, expr.OpEqual, axes, rows.exprs(c.Values))
		labels := make([]string, len(c.Values))
		for i, value := range c.Values {
			labels[i] = sql.Format(value)
		}
		for _, it := range pivot.Aggregates {
			name := cmp.Or(c.Alias, strings.Join(labels, "_"))
			if it.Alias != "" {
				name += "_" + it.Alias
			}
			output = append(output, plan.Assign(name, groups.expr(it.Expr)))
		}
	}
	return relationOf(&plan.Project{Input: groups.apply(g.aggregate(rows.apply(input.node))), Output: output})
}

// unpivot reads its input once for each case.
func (b *binder) unpivot(unpivot *sql.Unpivot, around enclosure, lateral *scope) relation {
	var inputs []*plan.Project
	for _, c := range unpivot.In {
		input := b.source(unpivot.Input, around, lateral)
		s := b.newScope(input.fields, around, "UNPIVOT")
		var used []*expr.Expr
		for _, other := range unpivot.In {
			used = append(used, s.columnsOf(other.Columns)...)
		}
		branch := new(plan.Project)
		for _, f := range input.except(used) {
			branch.Output = append(branch.Output, plan.Assign(f.name, f.column))
		}
		values, labels := s.columnsOf(c.Columns), s.exprs(c.Labels)
		if len(labels) == 0 {
			names := make([]string, len(c.Columns))
			for i, column := range c.Columns {
				names[i] = column.Path[len(column.Path)-1]
			}
			labels = slices.Repeat([]*expr.Expr{expr.Text(strings.Join(names, "_"))}, len(unpivot.For))
		}
		checkWidths(unpivot, len(unpivot.For), len(labels))
		checkWidths(unpivot, len(unpivot.Measures), len(values))
		for i, label := range labels {
			branch.Output = append(branch.Output, plan.Assign(unpivot.For[i], label))
		}
		kept := expr.Bool(unpivot.IncludeNulls)
		for i, value := range values {
			branch.Output, kept = append(branch.Output, plan.Assign(unpivot.Measures[i], value)), expr.Or(kept, expr.Not(expr.IsNull(value)))
		}
		branch.Input, inputs = plan.Where(s.apply(input.node), kept), append(inputs, branch)
	}
	return relationOf(unionOf(b.unifyColumns(unpivot, inputs), inputs))
}

func (s *scope) columnsOf(names []*sql.Column) []*expr.Expr {
	columns := make([]*expr.Expr, len(names))
	for i, name := range names {
		columns[i] = s.expr(name)
	}
	return columns
}

// except returns the fields of * other than some columns.
func (r relation) except(columns []*expr.Column) []field {
	return slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.merged || slices.Contains(columns, f.column) })
}
