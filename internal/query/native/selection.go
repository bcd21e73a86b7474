package native

import (
	"math"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// maxFilledBuckets is how many buckets of time a reply may list regardless of whether they have rows.
const maxFilledBuckets = 1_000_000

// selection is the rows that a query works on: those of its data source that are in its intervals and pass its filter.
type selection struct {
	relation
	names       Scope
	time        *expr.Expr
	intervals   []chrono.Interval // in order, and apart
	granularity chrono.Granularity
}

// intervals reads one interval, a list of them, or an object that holds a list.
func (s spec) intervals() []chrono.Interval {
	if s.isObject() {
		s.get("type").choice("intervals", "LegacySegmentSpec")
		s = s.get("intervals")
	}
	return chrono.Condense(each(s.required().list(), spec.interval))
}

func (r request) selection() selection { return r.selectionIn(r.get("intervals").intervals()) }

func (r request) selectionIn(intervals []chrono.Interval) selection {
	// Only between two groupBy queries do aggregators stay unfinalized, so that the outer one can merge sketches.
	r.finalizes = r.get("queryType").value != "groupBy"
	r.showsOrder = r.get("queryType").value == "scan"
	rows := selection{
		relation: r.get("virtualColumns").withVirtualColumns(r.source("dataSource")), intervals: intervals,
		granularity: r.get("granularity").granularity(), time: expr.Long(0),
	}
	rows.names = rows.scope()
	inTime := expr.True
	if time := rows.names(types.TimeColumn); time != nil {
		if rows.time = time; time.Type != types.Timestamp {
			rows.time = r.cast(time, types.Long)
		}
		if !slices.Equal(intervals, []chrono.Interval{chrono.Eternity}) {
			inTime = during(rows.time, intervals)
		}
	}
	rows.node = plan.Where(rows.node, inTime, r.get("filter").optionalFilter(rows.names))
	return rows
}

// bucketKeys returns the key that groups rows by time, or none if all of time is one bucket.
func (rows selection) bucketKeys() []plan.Assignment {
	if rows.granularity.IsAll() {
		return nil
	}
	return []plan.Assignment{plan.Assign(types.TimeColumn, floored(rows.time, rows.granularity))}
}

// bucketOf returns the start of a grouped row's bucket, given the keys that it was grouped by.
func (rows selection) bucketOf(keys []plan.Assignment) *expr.Expr {
	if !rows.granularity.IsAll() {
		return keys[0].Column
	}
	if spans := rows.spans(); len(spans) > 0 {
		return expr.Long(spans[0].Start)
	}
	return expr.Long(rows.start())
}

func (rows selection) start() int64 {
	if len(rows.intervals) == 0 {
		return chrono.MinMillis
	}
	return rows.intervals[0].Start
}

// spans returns the parts of the intervals that lie between the source's first row and the end of its last bucket.
func (rows selection) spans() (spans []chrono.Interval) {
	data := rows.times
	if !data.Empty() && !rows.granularity.IsAll() {
		data.End = rows.granularity.Bucket(data.End - 1).End
	}
	for _, interval := range rows.intervals {
		if span := interval.Intersect(data); !span.Empty() {
			spans = append(spans, span)
		}
	}
	return spans
}

// buckets lists the starts of the buckets in spans, from the first or from the last, up to a limit.
// It fails if that would be more than maxFilledBuckets.
func (rows selection) buckets(descending bool, limit int64) (starts []int64, ok bool) {
	spans, g := rows.spans(), rows.granularity
	if g.IsAll() && len(spans) > 0 {
		return []int64{spans[0].Start}, true
	}
	if descending {
		slices.Reverse(spans)
	}
	for _, span := range spans {
		at := span.Start
		if descending {
			at = span.End - 1
		}
		for span.Contains(at) && int64(len(starts)) != limit {
			if len(starts) > maxFilledBuckets {
				return nil, false
			}
			bucket := g.Bucket(at)
			if len(starts) == 0 || starts[len(starts)-1] != bucket.Start { // two spans may share one
				starts = append(starts, bucket.Start)
			}
			if at = bucket.End; descending {
				at = bucket.Start - 1
			}
		}
	}
	return starts, true
}

// sortKeys orders by some values, with null as the least. Constants are left out.
func sortKeys(descending bool, values ...*expr.Expr) (keys []plan.SortKey) {
	for _, value := range values {
		if !value.IsLiteral() {
			keys = append(keys, plan.SortKey{Value: value, Descending: descending, NullsLast: descending})
		}
	}
	return keys
}

// page sorts rows if there are keys, and then skips and limits them if asked.
func page(node plan.Node, keys []plan.SortKey, offset, limit int64) plan.Node {
	var distinct []plan.SortKey
	for _, key := range keys {
		if !slices.ContainsFunc(distinct, func(earlier plan.SortKey) bool { return earlier.Value == key.Value }) {
			distinct = append(distinct, key)
		}
	}
	if distinct != nil {
		node = &plan.Sort{Input: node, Keys: distinct}
	}
	if offset > 0 || limit != plan.NoLimit {
		node = &plan.Limit{Input: node, Offset: offset, Count: limit}
	}
	return node
}

// limit reads a count of rows. As in Druid, the greatest int or long stands for no limit, and so does zero.
func (s spec) limit() int64 {
	if n := s.count(0, 0); n != 0 && n != math.MaxInt32 && n != math.MaxInt64 {
		return n
	}
	return plan.NoLimit
}

// descending reads a direction, of which any start will do.
func (s spec) descending() bool {
	switch direction := strings.ToLower(s.textOr("")); {
	case strings.HasPrefix("ascending", direction):
		return false
	case !strings.HasPrefix("descending", direction):
		s.mustBe("ascending or descending")
	}
	return true
}
