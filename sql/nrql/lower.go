package nrql

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// New Relic's limits for a query that states none.
const (
	defaultFacets = 10
	defaultEvents = 100
)

// maxTerms bounds the work of lowering, since variables and some functions use an expression several times.
const maxTerms = 1 << 21

// lowering is what a query and those inside it share.
type lowering struct {
	sql.Circumstances
	terms int
}

func (l *lowering) spend(at sql.Node, terms int) {
	if l.terms += terms; l.terms > maxTerms {
		check(at, errs.New(errs.ResourceLimit, "the query is too large: written out, its expressions have more than %d terms", maxTerms))
	}
}

// span is a query's range of time. An end that is not fixed moves with the clock.
type span struct {
	chrono.Interval
	fixedStart, fixedEnd bool
}

// scope lowers the expressions of one query, over its events or over their groups.
type scope struct {
	*lowering
	zone      *chrono.Zone
	span      span
	source    source // nil outside any query
	variables []variable
	// groups is nil over events.
	groups *groups
}

// result is a lowered query.
type result struct {
	*sql.Query
	Shape
	block   *sql.Select
	schema  types.Schema
	hasStar bool
}

func newResult(block *sql.Select) *result {
	return &result{Query: place{block.At}.query(block), block: block}
}

// give adds a column, and returns the name that it got.
func (r *result) give(name string, value sql.Expr, of types.Type) string {
	unique := name
	for n := 2; r.schema.Index(unique) >= 0; n++ {
		unique = fmt.Sprintf("%s.%d", name, n)
	}
	r.block.Items, r.schema = append(r.block.Items, sql.Item{Expr: value, Alias: unique}), append(r.schema, types.Field{Name: unique, Type: of})
	return unique
}

func (r *result) cut(q *query) {
	if at := (place{q.At}); q.limit != nil {
		r.Limit = at.long(*q.limit)
	}
	if at := (place{q.At}); q.offset != nil {
		r.Offset = at.long(*q.offset)
	}
}

// lower gives the default limits only to the outermost query: a total over some of the groups would be wrong.
func lower(q *query, c sql.Circumstances) *result {
	outside := &scope{lowering: &lowering{Circumstances: c}, zone: cmp.Or(c.Zone, chrono.UTC)}
	outside.span.Interval = chrono.Interval{Start: c.NowMillis - chrono.Hour, End: c.NowMillis}
	limited := *q
	switch {
	case q.limit != nil || q.isKeyset():
	case q.aggregates():
		limited.limit = new(int64(defaultFacets))
	default:
		limited.limit = new(int64(defaultEvents))
	}
	return outside.query(&limited)
}

func (q *query) isKeyset() bool { return len(q.items) == 1 && q.items[0].isCall("keyset") }

func (q *query) aggregates() bool {
	return slices.ContainsFunc(q.items, func(item *node) bool { return item.contains(isAggregator) })
}

// query lowers a query that stands in this scope, whose range and zone it has unless it states its own.
func (s *scope) query(q *query) *result {
	s.spend(q, len(q.items))
	own := &scope{lowering: s.lowering, zone: cmp.Or(q.zone, s.zone), span: s.span, variables: q.variables}
	own.readSpan(q)
	switch {
	case q.slide != nil && q.series == nil:
		invalid(q.slide, "SLIDE BY needs TIMESERIES")
	case q.aggregates():
		return own.aggregation(q)
	case q.facets != nil || q.series != nil || q.compareWith != nil:
		invalid(q.items[0], "FACET, TIMESERIES and COMPARE WITH need an aggregator such as count(*) in SELECT")
	case q.isKeyset():
		return own.keyset(q)
	}
	return own.events(q)
}

func (s *scope) readSpan(q *query) {
	if q.until != nil {
		end := q.until.resolve(s.NowMillis, s.zone)
		fixed := q.until.agoMillis == nil
		s.span = span{chrono.Interval{Start: end - chrono.Hour, End: end}, fixed, fixed}
	}
	if q.since == nil {
		return
	}
	if q.until == nil {
		s.span.End, s.span.fixedEnd = s.NowMillis, false
	}
	if s.span.Start, s.span.fixedStart = q.since.resolveStart(s.NowMillis, s.zone), q.since.agoMillis == nil; s.span.Start > s.span.End {
		invalid(q.since, "the range starts at %s, which is after its end at %s", chrono.FormatISO(s.span.Start), chrono.FormatISO(s.span.End))
	}
}

// read gives the scope its source, and returns a block of the events that the query is about.
func (s *scope) read(q *query) *sql.Select {
	at := place{q.At}
	switch {
	case q.nested != nil:
		s.source = nested{s.query(q.nested)}
	case len(q.tables) == 1:
		s.source = s.table(q.tables[0])
	default:
		s.source = s.union(at, q.tables)
	}
	var conditions []sql.Expr
	if q.nested == nil && hasTime(s.source) {
		conditions = append(conditions, at.fill("$1 >= $2 AND $1 < $3", s.time(at), at.time(s.span.Start), at.time(s.span.End)))
	}
	for _, condition := range q.where {
		conditions = append(conditions, s.condition(condition))
	}
	return &sql.Select{At: q.At, From: s.source.from(), Where: at.all(conditions...)}
}

func (s *scope) time(at place) sql.Expr { return s.source.attribute(at, timestampName) }

// events lists events, with their times and newest first.
func (s *scope) events(q *query) *result {
	r, at := newResult(s.read(q)), place{q.At}
	for _, key := range q.orderBy {
		if value := s.expr(q.labelled(key.node)); !isLiteral(value) {
			r.OrderBy = append(r.OrderBy, sql.Order{Expr: value, Descending: key.descending, Nulls: sql.NullsLast})
		}
	}
	if hasTime(s.source) {
		r.Time = r.give(timestampName, s.time(at), types.Timestamp)
		r.OrderBy = append(r.OrderBy, sql.Order{Expr: s.time(at), Descending: true})
	}
	for _, item := range q.items {
		switch {
		case item.kind == starNode:
			r.hasStar = true
			for _, column := range s.source.columns() {
				if column.Name != types.TimeColumn && r.schema.Index(column.Name) < 0 {
					r.give(column.Name, s.source.attribute(at, column.Name), column.Type)
				}
			}
		case nameOf(item) != r.Time || item.kind != attributeNode:
			r.Values = append(r.Values, r.give(nameOf(item), s.expr(item), s.typeOf(item)))
		}
	}
	r.cut(q)
	return r
}

func isLiteral(e sql.Expr) bool {
	_, is := e.(*sql.Literal)
	return is
}

// labelled returns the item of SELECT whose label a sort key is, or else the key.
func (q *query) labelled(key *node) *node {
	if i := slices.IndexFunc(q.items, func(item *node) bool { return key.kind == attributeNode && item.label == key.name }); i >= 0 {
		return q.items[i]
	}
	return key
}

// keyset lists the attributes that some event has.
func (s *scope) keyset(q *query) *result {
	at := place{q.items[0].At}
	if q.items[0].args != nil {
		invalid(at, "keyset() takes no arguments")
	}
	counts, present := s.read(q), at.call(sql.OpArray)
	for _, column := range s.source.columns() {
		name, kind := column.Name, "string"
		switch t := column.Type; {
		case name == types.TimeColumn:
			name, kind = timestampName, "numeric"
		case t.IsNumeric() || t == types.Null:
			kind = "numeric"
		case t == types.JSON:
			kind = "object"
		case t.IsList():
			kind = "array"
		}
		count := at.call("COUNT", s.source.attribute(at, name))
		present.Args = append(present.Args, at.fill("CASE WHEN $1 > 0 THEN $2 END", count, at.text(kind+" "+name)))
	}
	list := add(counts, present)
	r := newResult(&sql.Select{At: q.At, From: at.derived(counts, "keys")})
	entry := at.repeat(r.block, at.column("keys", list))
	r.block.Where = at.fill("$1 IS NOT NULL", entry)
	r.Values = []string{
		r.give("key", at.fill("SUBSTRING($1, STRPOS($1, ' ') + 1)", entry), types.String),
		r.give("type", at.fill("SPLIT_PART($1, ' ', 1)", entry), types.String),
	}
	r.OrderBy = []sql.Order{{Expr: at.long(1)}}
	r.cut(q)
	return r
}

// subquery returns a query of one column: the first value of a query that stands in an expression.
func (s *scope) subquery(n *node, asSet bool) *sql.Query {
	q, at := *n.query, place{n.At}
	switch first := q.items[0]; {
	case s.Columns == nil:
		refuse(n, "a subquery outside a query")
	case q.series != nil || q.compareWith != nil:
		invalid(n, "a subquery cannot have TIMESERIES or COMPARE WITH")
	case len(q.items) > 1 || first.kind == starNode:
		invalid(n, "a subquery must select one value")
	case asSet && first.isCall("uniques") && len(first.args) == 1 && q.facets == nil:
		q.items, q.limit, q.offset = first.args, nil, nil // which needs no list, and so no limit to it
	}
	r := s.query(&q)
	block := &sql.Select{At: n.At, From: at.derived(r.Query, "answer")}
	value := at.column("answer", append(r.Values, r.Time)[0])
	if asSet && q.items[0].isCall("uniques") {
		value = at.repeat(block, value)
	}
	add(block, value)
	return at.query(block)
}
