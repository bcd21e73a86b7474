package nrql

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// cellsAlias is what each stage calls the one before it.
const cellsAlias = "cells"

// stages lowers TIMESERIES and COMPARE WITH. Events are aggregated once for each period, into a cell for each
// facet and pane. A join with the top facets keeps their cells, and a last grouping gathers the cells of each row
// of the result, of which there may be none. The join stands above the aggregations so that live and progressive
// queries can keep those up; the executor still skips the events of other facets.
type stages struct {
	place
	q       *query
	grid    *grid // nil without TIMESERIES
	periods []*period
	// spreadsEvents means that an event joins a cell for each bucket that holds it, since panes cannot be merged.
	spreadsEvents bool

	// These are columns of the cells. Without a grid there is no pane, and with one period no number.
	facets       []sql.Expr
	pane, number sql.Expr
}

// period is the current range of time, or the one that it is compared with.
type period struct {
	*scope
	cells *sql.Select
}

// cell returns the column of the cells that has an aggregate's result.
func (p *period) cell(call *sql.Call) sql.Expr {
	return place{call.At}.column(cellsAlias, add(p.cells, call))
}

func (s *scope) staged(q *query) *result {
	st := &stages{place: place{q.At}, q: q}
	shifts := []int64{0}
	if earlier := q.compareWith; earlier != nil && earlier.agoMillis != nil {
		shifts = append(shifts, *earlier.agoMillis)
	} else if earlier != nil {
		shifts = append(shifts, s.span.Start-earlier.resolve(s.NowMillis, s.zone))
	}
	if q.series != nil {
		st.grid = s.newGrid(q)
		st.spreadsEvents = len(st.grid.reach) > 1 && slices.ContainsFunc(q.items, isUnmergeable)
	}
	var blocks []*sql.Select
	for _, shift := range shifts {
		blocks = append(blocks, st.addPeriod(*s, shift))
	}
	return st.gather(st.derived(st.unionAll(blocks), cellsAlias))
}

func (st *stages) addPeriod(s scope, shift int64) *sql.Select {
	s.span.Start, s.span.End = s.span.Start-shift, s.span.End-shift
	p := &period{scope: &s, cells: s.read(st.q)}
	st.facets = nil
	for _, facet := range st.q.facets {
		st.facets = append(st.facets, st.column(cellsAlias, add(p.cells, s.expr(facet))))
	}
	if st.grid != nil {
		time := s.time(st.grid.place)
		if shift != 0 {
			time = st.fill("MILLIS_TO_TIMESTAMP(TIMESTAMP_TO_MILLIS($1) + $2)", time, st.long(shift))
		}
		pane := st.grid.paneOf(time)
		if st.spreadsEvents {
			pane = st.fill("TIMESTAMP_TO_MILLIS($1) - $2", pane, st.repeat(p.cells, st.longs(st.grid.reach)))
		}
		st.pane = st.call("TIMESTAMP_TO_MILLIS", st.column(cellsAlias, add(p.cells, pane)))
	}
	st.q.groupByItems(p.cells)
	if st.q.compareWith != nil {
		st.number = st.column(cellsAlias, add(p.cells, st.long(int64(len(st.periods)))))
	}
	st.periods = append(st.periods, p)
	return p.cells
}

// in returns the condition that a cell is of a period, or nil if there is only one.
func (st *stages) in(period int) sql.Expr {
	if st.number == nil {
		return nil
	}
	return st.fill("$1 = $2", st.number, st.long(int64(period)))
}

// fromCells returns the scope that reads a period's aggregates from those of its cells that meet a condition.
// Unless they are merged, there is at most one such cell. Periods must be asked for the same values in the same order.
func (st *stages) fromCells(period int, merged bool, condition sql.Expr) *scope {
	p := st.periods[period]
	s := p.over(st.place, func(call *sql.Call) sql.Expr {
		at := place{call.At}
		read := at.call("ANY_VALUE", p.cell(call))
		if read.Filter = at.all(condition, st.in(period)); merged {
			read.Name, read.Args = merges[call.Name], append(read.Args, call.Args[min(1, len(call.Args)):]...)
		}
		if call.Name == "COUNT" {
			return at.fill("COALESCE($1, 0)", read)
		}
		return read
	})
	s.groups.merged = merged
	return s
}

// top keeps the cells of the facets that score highest over the whole range. It adds the score, and a mark on one
// cell of each facet.
func (st *stages) top(cells sql.Source) (kept sql.Source, score, marked sql.Expr) {
	const topAlias = "top"
	s := *st.periods[0].scope
	top := newResult(s.read(st.q))
	var same []sql.Expr
	for i, facet := range st.q.facets {
		same = append(same, st.call(sql.OpEqual, st.facets[i], st.column(topAlias, add(top.block, s.expr(facet)))))
	}
	st.q.groupByItems(top.block)
	name := add(top.block, s.directly(st.place).expr(st.q.score()))
	top.OrderBy = []sql.Order{st.q.ranked(st.column(name))}
	top.cut(st.q)

	number := st.call("ROW_NUMBER")
	number.Over = &sql.Window{At: st.At, PartitionBy: st.facets}
	joined := &sql.Select{
		At:   st.At,
		From: &sql.Join{At: st.At, Kind: sql.InnerJoin, Left: cells, Right: st.derived(top.Query, topAlias), On: st.all(same...)},
		Items: []sql.Item{
			{Expr: &sql.Star{At: st.At, Table: []string{cellsAlias}}},
			{Expr: st.column(topAlias, name), Alias: "score"}, {Expr: st.fill("$1 = 1", number), Alias: "marked"},
		},
	}
	return st.derived(joined, cellsAlias), st.column(cellsAlias, "score"), st.column(cellsAlias, "marked")
}

// fillBuckets pairs a result's cells with buckets, so that no bucket is missing. It returns a bucket's start, and
// the condition that the bucket holds the cell.
func (st *stages) fillBuckets(r *result, reach []int64) (start, holds sql.Expr) {
	starts, block := st.grid.starts, r.block
	holding := func() sql.Expr {
		if len(reach) == 1 {
			return st.call(sql.OpEqual, st.pane, start)
		}
		return st.fill("$1 BETWEEN $2 AND $2 + $3", st.pane, start, st.long(reach[len(reach)-1]))
	}
	if st.facets == nil {
		var buckets sql.Source
		buckets, start = st.unnest(st.longs(starts), "buckets")
		block.From = &sql.Join{At: st.At, Kind: sql.LeftJoin, Left: buckets, Right: block.From, On: holding()}
		block.GroupBy.Keys, r.OrderBy = []sql.Expr{start}, []sql.Order{{Expr: start}}
		return start, nil
	}
	var score, marked sql.Expr
	block.From, score, marked = st.top(block.From)
	own := st.call(sql.OpArray)
	for _, back := range reach {
		own.Args = append(own.Args, st.call(sql.OpSubtract, st.pane, st.long(back)))
	}
	start = st.repeat(block, st.fill("CASE WHEN $1 THEN $2 ELSE $3 END", marked, st.longs(starts), own))
	block.Where = st.call(sql.OpBetween, start, st.long(starts[0]), st.long(starts[len(starts)-1]))
	block.GroupBy.Keys = slices.Concat(st.facets, []sql.Expr{start, score})
	r.OrderBy = []sql.Order{st.q.ranked(score)} // ties come in the order of the keys
	return start, holding()
}

// gather makes the result.
func (st *stages) gather(cells sql.Source) *result {
	r := newResult(&sql.Select{At: st.At, From: cells, GroupBy: &sql.GroupBy{At: st.At, Keys: st.facets}})
	var start, holds sql.Expr
	merged := false
	switch {
	case st.grid != nil:
		reach := st.grid.reach
		if st.spreadsEvents {
			reach = reach[:1]
		}
		start, holds = st.fillBuckets(r, reach)
		r.Time, merged = r.give(timestampName, st.call("MILLIS_TO_TIMESTAMP", start), types.Timestamp), len(reach) > 1
	case st.facets != nil:
		r.block.Having = st.fill("MIN($1) = 0", st.number)
		r.OrderBy = []sql.Order{st.q.ranked(st.fromCells(0, false, nil).expr(st.q.score()))}
		st.fromCells(1, false, nil).expr(st.q.score()) // so that both periods have the same columns
		r.cut(st.q)
	}
	for i, facet := range st.q.facets {
		r.Facets = append(r.Facets, r.give(nameOf(facet), st.facets[i], st.periods[0].typeOf(facet)))
	}
	for i := range st.periods {
		s := st.fromCells(i, merged, holds)
		if start != nil {
			s.groups.start, s.groups.end = start, st.call("LEAST", st.grid.endOf(start), st.long(st.periods[0].span.End))
		}
		for column, value := range st.q.values() {
			if i == 0 {
				r.Values = append(r.Values, r.give(nameOf(value), s.expr(value), types.Null))
			} else {
				r.Previous = append(r.Previous, r.give("previous."+r.Values[column], s.expr(value), types.Null))
			}
		}
	}
	return r
}
