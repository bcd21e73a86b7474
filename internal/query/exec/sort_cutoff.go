package exec

import (
	"sync"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/order"
	"github.com/ogham-db/ogham/internal/vector"
)

// cutoff turns the last row that a limited sort keeps into conditions that better rows meet: one on all keys
// for the worker that found it, and one on the first key for the scan below.
type cutoff struct {
	sort *sorting
	keys []*expr.Column
	hint hint

	mutex  sync.Mutex
	hinted *vector.Vector // the first key's value in the hint
}

func newCutoff(s *sorting) *cutoff {
	c := &cutoff{sort: s}
	for _, position := range s.keys {
		c.keys = append(c.keys, expr.NewColumn("key", s.columns[position]))
	}
	c.hint.column, c.hint.highFirst = c.keys[0], s.order[0].Descending
	offerHint(s.input, s.keys[0], &c.hint)
	return c
}

// boundary is the keys of the last row that a worker keeps.
type boundary struct {
	*cutoff
	values []any
	// Rows from batches at this position or later lose a tie.
	position   uint64
	conditions map[bool]*eval.Condition // by whether ties pass
}

func (c *cutoff) at(keys []*vector.Vector, row int, position uint64) *boundary {
	b := &boundary{cutoff: c, position: position, conditions: map[bool]*eval.Condition{}}
	for _, key := range keys {
		b.values = append(b.values, key.Value(row))
	}
	first := []*vector.Vector{keys[0].Take(nil, []uint32{uint32(row)})}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.hinted == nil || c.sort.order[:1].Compare(first, 0, []*vector.Vector{c.hinted}, 0) < 0 {
		c.hinted = first[0]
		c.hint.condition.Store(precedes(c.keys[0], c.sort.order[0], b.values[0], true))
	}
	return b
}

// precedes is the condition that a key sorts before a value, or also with it.
func precedes(key *expr.Column, direction order.Direction, value any, orTies bool) *expr.Expr {
	isNull := expr.IsNull(key)
	if value == nil {
		return expr.Or(expr.And(expr.Bool(direction.NullsLast), expr.Not(isNull)), expr.And(expr.Bool(orTies), isNull))
	}
	ops := [2]expr.Op{expr.OpLess, expr.OpLessOrEqual}
	if direction.Descending {
		ops = [2]expr.Op{expr.OpGreater, expr.OpGreaterOrEqual}
	}
	op := ops[0]
	if orTies {
		op = ops[1]
	}
	return expr.Or(expr.Compare(op, key, expr.Literal(key.Type, value)), expr.And(expr.Bool(!direction.NullsLast), isNull))
}

func (b *boundary) condition(orTies bool) *eval.Condition {
	if b.conditions[orTies] == nil {
		last := len(b.keys) - 1
		better := precedes(b.keys[last], b.sort.order[last], b.values[last], orTies)
		for i := last - 1; i >= 0; i-- {
			key, direction := b.keys[i], b.sort.order[i]
			better = expr.And(precedes(key, direction, b.values[i], true), expr.Or(precedes(key, direction, b.values[i], false), better))
		}
		b.conditions[orTies] = eval.CompileCondition(b.keys, better)
	}
	return b.conditions[orTies]
}

// filter returns the rows of a batch that would displace the boundary.
func (b *boundary) filter(a *vector.Arena, batch vector.Batch, position uint64) (vector.Batch, error) {
	keys := columnsAt(a, batch, b.sort.keys)
	for i, key := range keys.Columns {
		if key.Domain != nil { // the condition will be replaced too soon to be worth working out for a whole domain
			keys.Columns[i] = a.Copy(key)
			keys.Columns[i].Expected = 0
		}
	}
	passed, err := b.condition(position < b.position).Match(a, keys)
	if err != nil || !passed.Any() {
		return vector.Batch{}, err
	}
	selected := vector.Select(passed)
	return batch.Filter(a, &selected), nil
}
