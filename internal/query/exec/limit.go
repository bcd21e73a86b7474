package exec

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// limit passes on a run of the rows of an input that has one worker.
type limit struct {
	input    operator
	from, to int64
}

func (r *execution) newLimit(node *plan.Limit, wanted []*expr.Column) (_ operator, err error) {
	l := &limit{from: node.Offset, to: math.MaxInt64}
	kept := int64(plan.NoLimit)
	if node.Count != plan.NoLimit && node.Count < math.MaxInt64/2-node.Offset {
		l.to, kept = node.Offset+node.Count, node.Offset+node.Count
	}
	switch sort, isSort := node.Input.(*plan.Sort); {
	case node.Count == 0:
		return &values{execution: r}, nil
	case isSort:
		l.input, err = r.newSort(node, sort.Input, slices.Concat(sort.Keys, tieBreakers(sort.Input, wanted)), wanted, kept)
	case hasOneWorker(node.Input):
		l.input, err = r.compile(node.Input, wanted)
	default: // which rows make the cut must not depend on which worker is quicker
		l.input, err = r.newSort(node, node.Input, tieBreakers(node.Input, wanted), wanted, kept)
	}
	return l, err
}

// tieBreakers returns keys that settle which rows make a cut. Groups, and the partitions of a large window, come in an
// order that depends on workers, memory and earlier queries, so that pages of them would otherwise overlap.
func tieBreakers(node plan.Node, wanted []*expr.Column) (keys []plan.SortKey) {
	switch node := node.(type) {
	case *plan.Project:
		return tieBreakers(node.Input, wanted)
	case *plan.Filter:
		return tieBreakers(node.Input, wanted)
	case *plan.Window:
		if !isShared(node) {
			return nil
		}
	case *plan.Aggregate:
	default:
		return nil
	}
	for _, column := range wanted {
		if column.Type.Layout() != types.Objects {
			keys = append(keys, plan.SortKey{Value: column})
		}
	}
	return keys
}

func hasOneWorker(node plan.Node) bool {
	switch node := node.(type) {
	case *plan.Sort, *plan.Limit, *plan.Values:
		return true
	case *plan.Window:
		return !isShared(node)
	case *plan.External:
		return node.InOrder
	case *plan.Project:
		return hasOneWorker(node.Input)
	case *plan.Filter:
		return hasOneWorker(node.Input)
	case *plan.Unnest:
		return hasOneWorker(node.Input)
	}
	return false
}

func (l *limit) run(open func() sink) error {
	push, seen := open(), int64(0)
	var stopped error // by the sink, rather than by the limit
	err := l.input.run(func() sink {
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			from, to := max(l.from-seen, 0), min(l.to-seen, int64(batch.Len))
			if seen += int64(batch.Len); from < to {
				if stopped = push(a, batch.Slice(a, int(from), int(to)), position); stopped != nil {
					return stopped
				}
			}
			if seen >= l.to {
				return errEnough
			}
			return nil
		}
	})
	if err == errEnough { //nolint:errorlint // it is never wrapped
		return stopped
	}
	return err
}
