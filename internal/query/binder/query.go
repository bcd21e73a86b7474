package binder

import (
	"slices"
	"strconv"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// cte is an entry of WITH, and through its enclosure those before it. It is bound anew at each use.
type cte struct {
	*sql.CTE
	enclosure
}

// query returns a plan whose columns are new, and have the result's names.
func (b *binder) query(q *sql.Query, around enclosure) plan.Node {
	checkSortKeys(q, len(q.OrderBy))
	for i, entry := range q.With {
		if slices.ContainsFunc(q.With[:i], func(other sql.CTE) bool { return other.Name == entry.Name }) {
			fail(entry, "WITH defines '%s' twice", entry.Name)
		}
		around.ctes = &cte{&q.With[i], around}
	}
	var node plan.Node
	if block, ok := q.Body.(*sql.Select); ok {
		node = b.selectBlock(block, q.OrderBy, around)
	} else if node = b.body(q.Body, around); len(q.OrderBy) > 0 {
		node = b.selectFrom(relationOf(node), &sql.Select{At: q.At}, q.OrderBy, around)
	}
	if q.Limit == nil && q.Offset == nil {
		return node
	}
	s := b.newScope(nil, enclosure{}, "LIMIT")
	return &plan.Limit{Input: node, Offset: s.rowCount(q.Offset, 0), Count: s.rowCount(q.Limit, plan.NoLimit)}
}

func (s *scope) rowCount(e sql.Expr, absent int64) int64 {
	if e == nil {
		return absent
	}
	count := s.wholeNumber(e, "LIMIT or OFFSET")
	if count < 0 {
		fail(e, "LIMIT and OFFSET cannot be negative")
	}
	return count
}

func (b *binder) body(body sql.Body, around enclosure) plan.Node {
	switch body := body.(type) {
	case *sql.Select:
		return b.selectBlock(body, nil, around)
	case *sql.SetOp:
		return b.setOperation(body, around)
	case *sql.Values:
		return b.values(body, around)
	case *sql.Late:
		return b.late(body, around)
	}
	return b.query(body.(*sql.Query), around)
}

func numbered(prefix string, number int) string { return prefix + strconv.Itoa(number) }

func unnamed(position int) string { return numbered("EXPR$", position) }

func (b *binder) values(values *sql.Values, around enclosure) plan.Node {
	rows := make([]*plan.Project, len(values.Rows))
	constant := true
	for i, row := range values.Rows {
		s := b.newScope(nil, around, "VALUES")
		rows[i] = new(plan.Project)
		for j, value := range s.exprs(row) {
			rows[i].Output = append(rows[i].Output, plan.Assign(unnamed(j), value))
		}
		rows[i].Input = s.apply(plan.OneRow())
	}
	columns := b.unifyColumns(values, rows)
	boxed := make([][]any, len(rows))
	for i, row := range rows {
		for _, a := range row.Output {
			boxed[i], constant = append(boxed[i], a.Value.Value), constant && a.Value.IsLiteral()
		}
	}
	if constant {
		return plan.ValuesOf(columns, boxed...)
	}
	for range rows {
		b.countRelation(values, len(columns))
	}
	return unionOf(columns, rows)
}

// unifyColumns casts the outputs of inputs of one width to common types, and returns columns for their union.
func (b *binder) unifyColumns(at sql.Node, inputs []*plan.Project) []*expr.Column {
	columns := make([]*expr.Column, len(inputs[0].Output))
	values := make([]*expr.Expr, len(inputs))
	for i, first := range inputs[0].Output {
		for j, input := range inputs {
			values[j] = input.Output[i].Value
		}
		columns[i] = expr.NewColumn(first.Column.Name, function.CommonType(values...))
		b.wide.PassOn(columns[i], values...)
		for j, input := range inputs {
			input.Output[i] = plan.Assign(first.Column.Name, place{at}.must(function.CastExactly(b.Env, values[j], columns[i].Type)))
		}
	}
	return columns
}

func unionOf(columns []*expr.Column, inputs []*plan.Project) *plan.Union {
	union := &plan.Union{Output: columns, Ordered: true}
	for _, input := range inputs {
		union.Inputs = append(union.Inputs, input)
	}
	return union
}

func (b *binder) setOperation(op *sql.SetOp, around enclosure) plan.Node {
	inputs := make([]*plan.Project, len(op.Inputs))
	for i, body := range op.Inputs {
		node := b.body(body, around)
		inputs[i] = &plan.Project{Input: node, Output: plan.Pass(node.Columns())}
		if want, got := len(inputs[0].Output), len(inputs[i].Output); got != want {
			fail(body, "each side of %s must have the same number of columns, but the first has %d and this one has %d", op.Kind, want, got)
		}
	}
	union := unionOf(b.unifyColumns(op, inputs), inputs)
	switch {
	case op.Kind == sql.Union && op.All:
		return union
	case op.Kind == sql.Union:
		return &plan.Aggregate{Input: union, Keys: plan.Pass(union.Output)}
	case op.Kind == sql.Except && len(inputs) > 2:
		union.Inputs = []plan.Node{inputs[0], &plan.Union{Inputs: union.Inputs[1:], Output: inputs[1].Columns()}}
	}
	return compareInputs(op, union)
}

// compareInputs does INTERSECT or EXCEPT by counting the inputs that have each row.
// For ALL, the copies of a row are first told apart by numbering them.
func compareInputs(op *sql.SetOp, union *plan.Union) plan.Node {
	keys := slices.Clip(union.Output)
	if op.All {
		keys = append(keys, expr.NewColumn("copy", types.Long))
	}
	side := expr.NewColumn("side", types.Long)
	tagged := &plan.Union{Output: append(slices.Clip(keys), side)}
	grouped := &plan.Aggregate{Input: tagged, Keys: plan.Pass(keys)}
	var conditions []*expr.Expr
	for i, input := range union.Inputs {
		if op.All {
			number := plan.WindowCall{Column: expr.NewColumn("copy", types.Long), Function: plan.RowNumber}
			input = &plan.Window{Input: input, PartitionBy: input.Columns(), Calls: []plan.WindowCall{number}}
		}
		tag, count := expr.Long(int64(i)), expr.NewColumn(numbered("in", i), types.Long)
		tagged.Inputs = append(tagged.Inputs, plan.Extend(input, plan.Assign(side.Name, tag)))
		grouped.Measures = append(grouped.Measures, plan.Measure{Column: count, Call: aggregate.Count(), Filter: expr.Compare(expr.OpEqual, side, tag)})
		present := expr.Compare(expr.OpGreater, count, expr.Long(0))
		if op.Kind == sql.Except && i > 0 {
			present = expr.Not(present)
		}
		conditions = append(conditions, present)
	}
	return &plan.Project{Input: plan.Where(grouped, conditions...), Output: plan.Pass(union.Output)}
}
