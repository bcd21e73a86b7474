package exec

import (
	"fmt"
	"slices"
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
	did   Step // but for the rows
}

// Step is what a node did on one server, or on several.
type Step struct {
	Rows  int64    `json:"rows,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// The rest is for scans.
	Segments       int      `json:"segments,omitempty"`
	SegmentsRead   int      `json:"segmentsRead,omitempty"`
	SegmentsCached int      `json:"segmentsCached,omitempty"`
	RowsTested     int64    `json:"rowsTested,omitempty"`
	Indexes        []string `json:"indexes,omitempty"`
	// ScannedBytes is for a whole fragment: see Allowance.Report.
	ScannedBytes int64 `json:"scannedBytes,omitempty"`
}

// steps returns what some nodes did.
func (p Profile) steps(nodes []plan.Node) []Step {
	steps := make([]Step, len(nodes))
	for i, node := range nodes {
		if profile := p[node]; profile != nil {
			steps[i] = profile.did
			steps[i].Rows = profile.rows.Load()
		}
	}
	return steps
}

// Describe returns a line about a node that has run, or "" if it was folded into another.
func (p Profile) Describe(node plan.Node) string {
	did := p[node]
	if did == nil {
		return ""
	}
	summary := fmt.Sprintf("rows=%d time=%v", did.rows.Load(), time.Duration(did.elapsed.Load()).Round(time.Microsecond))
	if _, scans := node.(*plan.Scan); scans {
		s := did.did
		summary += fmt.Sprintf(" segmentsRead=%d segmentsPruned=%d rowsTested=%d indexes=%v",
			s.SegmentsRead, max(s.Segments-s.SegmentsRead-s.SegmentsCached, 0), s.RowsTested, slices.Compact(slices.Sorted(slices.Values(s.Indexes))))
		if s.SegmentsCached > 0 {
			summary += fmt.Sprint(" segmentsCached=", s.SegmentsCached)
		}
	}
	return strings.Join(append([]string{summary}, did.did.Notes...), " ")
}

// note adds a "name=value" to what a node reports.
func (r *execution) note(node plan.Node, format string, args ...any) {
	if r.query.Profile != nil {
		r.record(node, Step{Notes: []string{fmt.Sprintf(format, args...)}})
	}
}

// record adds to what a node reports.
func (r *execution) record(node plan.Node, more Step) {
	profile := r.query.Profile[node]
	if profile == nil {
		return
	}
	profile.rows.Add(more.Rows)
	profile.mutex.Lock()
	defer profile.mutex.Unlock()
	did := &profile.did
	did.Notes, did.Indexes = append(did.Notes, more.Notes...), append(did.Indexes, more.Indexes...)
	did.Segments, did.SegmentsRead = did.Segments+more.Segments, did.SegmentsRead+more.SegmentsRead
	did.SegmentsCached, did.RowsTested = did.SegmentsCached+more.SegmentsCached, did.RowsTested+more.RowsTested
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
