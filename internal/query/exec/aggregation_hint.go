package exec

import (
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/vector"
)

// takeHint passes on what is known of a key, since a group that is of no use needs none of its rows.
func (g *aggregation) takeHint(position int, h *hint) {
	if position >= len(g.keyTypes) {
		return
	}
	if g.hints == nil {
		g.hints = map[*hint]int{}
	}
	g.hints[h] = position
	offerHint(g.input, position, h)
}

// takeHint drops the hint: exported groups may be kept for other queries, so must be whole.
func (merging) takeHint(int, *hint) {}

// onlyWhole drops the groups that a hint rules out. A scan may have skipped just some of their rows, and what is
// computed from such a group could fail.
func (g *aggregation) onlyWhole(open func() sink) func() sink {
	for h, position := range g.hints {
		inner := open
		open = func() sink {
			push := inner()
			var wanted *eval.Condition
			return func(a *vector.Arena, batch vector.Batch, at uint64) error {
				if condition := h.condition.Load(); wanted == nil && condition != nil { // the scan is over by now
					wanted = eval.CompileCondition([]*expr.Column{h.column}, condition)
				} else if wanted == nil {
					return push(a, batch, at)
				}
				passed, err := wanted.Match(a, columnsAt(a, batch, []int{position}))
				if err != nil || !passed.Any() {
					return err
				}
				selected := vector.Select(passed)
				return push(a, batch.Filter(a, &selected), at)
			}
		}
	}
	return open
}
