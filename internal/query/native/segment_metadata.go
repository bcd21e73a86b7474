package native

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
)

// Segment is what segmentMetadata needs to know of a segment, or of a set of live rows.
type Segment struct {
	ID              string
	Interval        chrono.Interval
	Rows, SizeBytes int64
	Schema          types.Schema
	// Summarise answers a question about its rows. It is only called for the analyses that look at values.
	Summarise func(context.Context, TextQuestion) (map[string]TextSummary, error)

	// The rest says how the rows were ingested. What is not known is nil.
	Metrics          []json.RawMessage // the metricsSpec
	TimestampSpec    json.RawMessage
	QueryGranularity *chrono.Granularity
	Rollup           *bool
}

// defaultHistory is how far back from a table's last segment a segmentMetadata query without intervals looks.
const defaultHistory = chrono.Week

// analysis is what a segmentMetadata query asks for.
type analysis struct {
	request
	wants    map[string]bool
	includes func(column string) bool
	strategy string
}

func segmentMetadata(r request) answer {
	a := analysis{request: r, wants: map[string]bool{"cardinality": true, "interval": true, "minmax": true}}
	if asked := r.get("analysisTypes"); asked.present() {
		clear(a.wants)
		for _, item := range asked.list() {
			a.wants[item.choice("cardinality", "interval", "minmax", "size", "timestampSpec", "queryGranularity", "aggregators", "rollup", "projections")] = true
		}
	}
	include, listed := r.get("toInclude").get("type").choice("all", "none", "list"), each(r.get("toInclude").get("columns").list(), spec.text)
	a.includes = func(column string) bool {
		return include == "all" || include == "list" && slices.Contains(listed, column)
	}
	if a.strategy = r.get("aggregatorMergeStrategy").choice("strict", "lenient", "earliest", "latest"); r.get("lenientAggregatorMerge").flagOr(false) {
		a.strategy = "lenient"
	}
	var intervals []chrono.Interval
	if r.get("intervals").present() && !r.get("usingDefaultInterval").flagOr(false) {
		intervals = append([]chrono.Interval{}, r.get("intervals").intervals()...)
	}
	tables, merge := r.get("dataSource").tableNames(), r.get("merge").flagOr(false)
	return answer{write: func(ctx context.Context, out *reply) error {
		segments, err := segmentsIn(ctx, r.runner, tables, intervals)
		if err != nil || len(segments) == 0 {
			return err
		}
		together := 1
		if merge {
			together = len(segments)
		}
		for some := range slices.Chunk(segments, together) {
			described, err := a.describe(ctx, some)
			if err != nil {
				return err
			}
			out.add(described)
			if err := out.flushIfFull(); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (s spec) tableNames() []string {
	if s = s.asSource(); s.get("type").choice("table", "union") == "union" {
		return slices.Concat(each(s.get("dataSources").list(), spec.tableNames)...)
	}
	return []string{s.get("name").text()}
}

// segmentsIn lists, in order of time, the tables' segments in some intervals or, if those are nil, the recent ones.
func segmentsIn(ctx context.Context, runner Runner, tables []string, intervals []chrono.Interval) ([]Segment, error) {
	var segments []Segment
	for _, table := range tables {
		own, err := runner.Segments(ctx, table)
		if err != nil {
			return nil, err
		}
		segments = append(segments, own...)
	}
	slices.SortStableFunc(segments, func(a, b Segment) int { return a.Interval.Compare(b.Interval) })
	if intervals == nil && len(segments) > 0 {
		intervals = []chrono.Interval{{Start: segments[len(segments)-1].Interval.End - defaultHistory, End: chrono.MaxMillis}}
	}
	return slices.DeleteFunc(segments, func(s Segment) bool { return !slices.ContainsFunc(intervals, s.Interval.Overlaps) }), nil
}

// describe returns one item of the reply, for one or more segments.
func (a analysis) describe(ctx context.Context, segments []Segment) (object, error) {
	columns, err := a.columns(ctx, segments)
	if err != nil {
		return nil, err
	}
	var rows, sizeBytes int64
	var intervals []chrono.Interval
	for _, s := range segments {
		rows, sizeBytes, intervals = rows+s.Rows, sizeBytes+s.SizeBytes, append(intervals, s.Interval)
	}
	id := segments[0].ID
	if len(segments) > 1 {
		id = "merged"
	}
	var covered []any
	for _, interval := range chrono.Condense(intervals) {
		covered = append(covered, interval.String())
	}
	aggregators := a.aggregators(segments)
	return object{
		{"id", id}, {"intervals", a.ifWanted("interval", covered)}, {"columns", columns}, {"size", sizeBytes}, {"numRows", rows},
		{"aggregators", aggregators}, {"projections", nil},
		{"timestampSpec", a.agreed("timestampSpec", segments, func(s Segment) any { return s.TimestampSpec })},
		{"queryGranularity", a.agreed("queryGranularity", segments, func(s Segment) any { return s.QueryGranularity })},
		{"rollup", a.agreed("rollup", segments, func(s Segment) any { return s.Rollup })},
	}, a.err
}

func (a analysis) ifWanted(name string, value any) any {
	if !a.wants[name] {
		return nil
	}
	return value
}

// agreed returns a property as boxed JSON if it is wanted, and the same for all segments.
func (a analysis) agreed(name string, segments []Segment, property func(Segment) any) any {
	texts := map[string]bool{}
	for _, s := range segments {
		text, err := json.Marshal(property(s))
		if err != nil {
			return nil
		}
		texts[string(text)] = true
	}
	if len(texts) != 1 {
		return nil
	}
	return a.ifWanted(name, readSpec(nil, "", []byte(slices.Collect(maps.Keys(texts))[0])).value)
}

// aggregators returns, by name, the aggregators that merge the segments' metrics. Where segments disagree, the
// strategy picks one, gives null for that name, or gives null for them all.
func (a analysis) aggregators(segments []Segment) any {
	if !a.wants["aggregators"] {
		return nil
	}
	merged, read := map[string]any{}, map[string]*Aggregator{}
	for _, s := range segments {
		for _, metric := range s.Metrics {
			aggregator := read[string(metric)]
			if aggregator == nil {
				var err error
				if aggregator, err = ReadAggregator(a.env, "metricsSpec of "+s.ID, metric, noNames); !a.check(err) {
					return nil
				}
				read[string(metric)] = aggregator
			}
			combining := readSpec(nil, "", aggregator.Combining).value
			switch earlier, seen := merged[aggregator.Name]; {
			case !seen || a.strategy == "latest":
				merged[aggregator.Name] = combining
			case a.strategy == "earliest" || types.Compare(earlier, combining) == 0:
			case a.strategy == "strict":
				return nil
			default:
				merged[aggregator.Name] = nil
			}
		}
	}
	return merged
}
