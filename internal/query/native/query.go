package native

import (
	"cmp"
	"context"
	"io"
	"maps"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/wide"
	"github.com/ogham-db/ogham/internal/vector"
)

// Runner is one snapshot of the data, and the engine that runs plans on it. A query may run several.
type Runner interface {
	plan.Catalog
	Env() *expr.Env
	// Run rewrites and executes a plan. It calls emit from one goroutine at a time, in the plan's order.
	Run(ctx context.Context, node plan.Node, emit func(*vector.Arena, vector.Batch) error) error
	// Segments lists a table's segments and sets of live rows. An unknown table has none.
	Segments(ctx context.Context, table string) ([]Segment, error)
	// HasOnlyNumbers reports whether a field's OtherTextSQL gives no row.
	HasOnlyNumbers(wide.Field) (bool, error)
}

// Query is a native query whose outline has been checked. The rest depends on the tables, so Run checks it.
type Query struct {
	// Type is the queryType.
	Type string
	// Context holds the query's context as boxed values, without those that are null.
	Context map[string]any

	body any
	read func(request) answer
}

// answer is a query that has been lowered.
type answer struct {
	// rows is what it gives as a subquery; its node is nil if it cannot be one.
	rows relation
	// write adds the items of the reply's array.
	write func(ctx context.Context, out *reply) error
}

// request is a query, or a subquery, that is being lowered.
type request struct {
	spec
	runner Runner
	// finalizes says whether aggregators are finalized when the context does not.
	finalizes bool
	// showsOrder says whether the order of its rows reaches the reply, as it does through a scan.
	showsOrder bool
}

var queries = family[func(request) answer]{what: "query", instead: map[string]string{
	"select": "scan", "movingAverage": "a window function in SQL", "windowOperator": "a window function in SQL",
}}

func init() {
	for name, read := range map[string]func(request) answer{
		"timeseries": timeseries, "topN": topN, "groupBy": groupBy, "scan": scan, "search": search,
		"timeBoundary": timeBoundary, "dataSourceMetadata": dataSourceMetadata, "segmentMetadata": segmentMetadata,
	} {
		queries.add(name, read)
	}
}

// Parse reads the body of a request.
func Parse(body []byte) (*Query, error) {
	s := readSpec(nil, "", body)
	if !s.isObject() {
		s.fail("a native query must be a JSON object")
	}
	q := &Query{Type: s.get("queryType").text(), Context: map[string]any{}, body: s.value}
	q.read, _ = queries.find(s, q.Type)
	s.get("dataSource").required()
	maps.Copy(q.Context, s.get("context").fields())
	maps.DeleteFunc(q.Context, func(_ string, value any) bool { return value == nil })
	if bySegment := s.get("context").get("bySegment"); bySegment.flagOr(false) {
		bySegment.refuse("is not supported; segmentMetadata describes each segment")
	}
	if s.err != nil {
		return nil, s.err
	}
	return q, nil
}

// Run answers the query in Druid's JSON. It writes nothing until it has a good many rows or all of them, so that
// most failures leave w untouched. After a later one, the JSON is left unfinished.
func (q *Query) Run(ctx context.Context, runner Runner, w io.Writer) error {
	r := request{spec: spec{reading: &reading{env: runner.Env()}, value: q.body}, runner: runner, finalizes: true, showsOrder: true}
	r.wide = wide.Follow(func(field wide.Field) bool {
		only, err := runner.HasOnlyNumbers(field)
		r.err = cmp.Or(r.err, err)
		return only
	})
	lowered := q.read(r)
	out := &reply{w: w, runner: runner, text: []byte{'['}, timesAsLongs: r.option("serializeDateTimeAsLong")}
	if r.err != nil {
		return r.err
	}
	if err := lowered.write(ctx, out); err != nil {
		return err
	}
	out.put("]")
	return out.flush()
}

// option reads a flag of the context that is off by default.
func (r request) option(key string) bool { return r.get("context").get(key).flagOr(false) }

// at returns the request for another part of the JSON.
func (r request) at(s spec) request {
	r.spec = s
	return r
}
