package join

import (
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// The columns of an event in a state file. The stream's own follow.
const (
	timeAt  = iota // as in every state file
	idAt           // unique within the pipeline
	tardyAt        // whether the watermark had passed it when it was read
	partitionAt
	offsetAt
	declaredAt
)

// input is one of the streams in a pipeline's FROM.
type input struct {
	stream *declaredStream
	node   *plan.External
	// The rest is for inputs other than the leading one. An event can only match where its key is the same as
	// the wanted one of an event of the parent.
	join        *plan.Join
	parent      int
	key, wanted *eval.Program
	keyText     string
	// compared names, for each equality, the columns of this input and those of the parent.
	compared [][2][]string
}

// findKeys chooses the earliest input that the join has equalities with, and reports whether there is one.
func (in *input) findKeys(earlier []*input) bool {
	for number, parent := range earlier {
		var own, wanted []*expr.Expr
		for _, condition := range expr.Conjuncts(in.join.Condition) {
			for side := 0; condition.Op == expr.OpEqual && side < 2; side++ {
				if a, b := condition.Args[side], condition.Args[1-side]; in.decides(a) && parent.decides(b) {
					own, wanted = append(own, a), append(wanted, b)
					in.compared = append(in.compared, [2][]string{namesIn(a), namesIn(b)})
				}
			}
		}
		if own != nil {
			in.parent, in.keyText = number, fmt.Sprint(own)
			in.key, in.wanted = eval.Compile(in.node.Output, own...), eval.Compile(parent.node.Output, wanted...)
			return true
		}
	}
	return false
}

func namesIn(e *expr.Expr) (names []string) {
	for _, column := range expr.Columns(e) {
		names = append(names, column.Name)
	}
	return names
}

func (in *input) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the stream [%s]: %w", in.stream.Name, err)
}

// decides reports whether an expression's value follows from one of the input's events, and will never change.
func (in *input) decides(e *expr.Expr) bool {
	var looksUp func(*expr.Expr) bool
	looksUp = func(e *expr.Expr) bool {
		return e.Op == expr.OpCall && e.Name == "LOOKUP" || slices.ContainsFunc(e.Args, looksUp)
	}
	columns := expr.Columns(e)
	return len(columns) > 0 && !looksUp(e) && !slices.ContainsFunc(columns, func(c *expr.Column) bool { return !slices.Contains(in.node.Output, c) })
}

// layout returns that of the input's events.
func (in *input) layout() layout {
	l := layout{columns: []types.Type{types.Timestamp, types.Long, types.Boolean, types.Long, types.Long}, key: in.key}
	for _, field := range in.stream.Columns {
		l.columns = append(l.columns, field.Type)
	}
	return l
}

// visible returns the columns of events that the SELECT sees.
func visible(a *vector.Arena, events vector.Batch) vector.Batch {
	columns := append(a.Vectors(len(events.Columns))[:0], events.Columns[timeAt])
	return vector.Batch{Len: events.Len, Columns: append(columns, events.Columns[declaredAt:]...)}
}

// hashKeys returns a hash of each event's key, and the events in whose key something is null.
func hashKeys(a *vector.Arena, key *eval.Program, events vector.Batch) (hashes []uint32, nulls vector.Mask, err error) {
	keys, err := key.Run(a, visible(a, events))
	if err != nil {
		return nil, nil, err
	}
	hashes, nulls = a.Codes(events.Len), a.Mask(events.Len)
	for row, hash := range vector.HashRows(a, events.Len, keys.Columns, 0) {
		hashes[row] = uint32(uint64(hash) >> 32)
	}
	for _, column := range keys.Columns {
		nulls.Or(column.NullMask(a))
	}
	return hashes, nulls, nil
}
