package exec

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/vector"
)

// Profile is what each node of a plan did, for EXPLAIN ANALYZE.
type Profile map[plan.Node]*NodeProfile

// NodeProfile is what one node did.
type NodeProfile struct {
	rows    atomic.Int64
	elapsed atomic.Int64 // nanoseconds from its start to its last row, so including what lies below

	mutex sync.Mutex
	notes []string
}

// Describe returns a line about a node that has run, or "" if it was folded into another.
func (p Profile) Describe(node plan.Node) string {
	did := p[node]
	if did == nil {
		return ""
	}
	summary := fmt.Sprintf("rows=%d time=%v", did.rows.Load(), time.Duration(did.elapsed.Load()).Round(time.Microsecond))
	return strings.Join(append([]string{summary}, did.notes...), " ")
}

// note adds a "name=value" to what a node reports.
func (r *execution) note(node plan.Node, format string, args ...any) {
	if did := r.query.Profile[node]; did != nil {
		did.mutex.Lock()
		defer did.mutex.Unlock()
		did.notes = append(did.notes, fmt.Sprintf(format, args...))
	}
}

// observe counts what an operator gives, if the query is being profiled.
func (r *execution) observe(node plan.Node, op operator) operator {
	if r.query.Profile == nil {
		return op
	}
	if r.query.Profile[node] == nil {
		r.query.Profile[node] = new(NodeProfile)
	}
	return &observed{op, r.query.Profile[node]}
}

type observed struct {
	input operator
	did   *NodeProfile
}

func (o *observed) run(open func() sink) error {
	start := time.Now()
	defer func() { o.did.elapsed.Add(int64(time.Since(start))) }()
	return o.input.run(func() sink {
		push := open()
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			o.did.rows.Add(int64(batch.Len))
			return push(a, batch, position)
		}
	})
}

func (o *observed) takeHint(position int, h *hint) { offerHint(o.input, position, h) }
func (o *observed) expectedRows() int              { return expectedRows(o.input) }
