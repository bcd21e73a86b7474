package binder

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// WindowFunction describes a function that can only be called with OVER.
type WindowFunction struct {
	Name, Usage, Doc string

	function         plan.WindowFunction
	minArgs, maxArgs int
}

// WindowFunctions lists them all. Every aggregate can be called with OVER too.
var WindowFunctions = []WindowFunction{
	{"ROW_NUMBER", "ROW_NUMBER()", "The row's position in its partition, from 1.", plan.RowNumber, 0, 0},
	{"RANK", "RANK()", "The position of the first row that ties with this one.", plan.Rank, 0, 0},
	{"DENSE_RANK", "DENSE_RANK()", "The rank without gaps after ties.", plan.DenseRank, 0, 0},
	{"PERCENT_RANK", "PERCENT_RANK()", "The share of the other rows that rank before this one.", plan.PercentRank, 0, 0},
	{"CUME_DIST", "CUME_DIST()", "The share of rows that come before this one or tie with it.", plan.CumeDist, 0, 0},
	{"NTILE", "NTILE(buckets)", "The row's bucket, from 1, when the partition is cut evenly.", plan.NTile, 1, 1},
	{"LAG", "LAG(expr[, offset[, default]])", "The value some rows before this one.", plan.Lag, 1, 3},
	{"LEAD", "LEAD(expr[, offset[, default]])", "The value some rows after this one.", plan.Lead, 1, 3},
	{"FIRST_VALUE", "FIRST_VALUE(expr)", "The value in the first row of the frame.", plan.FirstValue, 1, 1},
	{"LAST_VALUE", "LAST_VALUE(expr)", "The value in the last row of the frame.", plan.LastValue, 1, 1},
	{"NTH_VALUE", "NTH_VALUE(expr, position)", "The value at a position in the frame, from 1.", plan.NthValue, 2, 2},
}

func findWindowFunction(name string) *WindowFunction {
	if i := slices.IndexFunc(WindowFunctions, func(f WindowFunction) bool { return f.Name == name }); i >= 0 {
		return &WindowFunctions[i]
	}
	return nil
}

// windowCall returns the column of a call with OVER.
func (s *scope) windowCall(call *sql.Call) *expr.Expr {
	if !s.allowsWindows {
		fail(call, "a window function cannot be used in %s; use QUALIFY, or compute it in a subquery", s.clause)
	}
	defer func(clause string, aliases aliasRule) { s.allowsWindows, s.clause, s.aliases = true, clause, aliases }(s.clause, s.aliases)
	s.allowsWindows, s.clause = false, "another window function"
	if s.aliases == aliasesFirst {
		s.aliases = aliasesLast
	}
	spec := s.completeWindow(call.Over, s.namedWindows)
	window := &plan.Window{PartitionBy: s.exprs(spec.PartitionBy)}
	checkSortKeys(call, len(spec.PartitionBy)+len(spec.OrderBy))
	for _, key := range spec.OrderBy {
		window.OrderBy = append(window.OrderBy, sortKey(key, s.wide.InOrder(s.expr(key.Expr))))
	}
	bound, result := s.windowFunction(call)
	if frame := s.frame(spec.Frame, window.OrderBy); bound.Function.UsesFrame() {
		bound.Frame = frame
	}
	window = s.windowStep(window)
	for _, known := range window.Calls {
		if isSameWindowCall(known, bound) {
			return known.Column
		}
	}
	bound.Column = expr.NewColumn(numbered("w", s.windowCalls), result)
	window.Calls = append(window.Calls, bound)
	s.windowCalls++
	return bound.Column
}

// completeWindow fills in what a window takes from the named one that it extends.
func (s *scope) completeWindow(w *sql.Window, named []sql.NamedWindow) sql.Window {
	if w.Base == "" {
		return *w
	}
	i := slices.IndexFunc(named, func(other sql.NamedWindow) bool { return other.Name == w.Base })
	if i < 0 {
		fail(w, "window '%s' not found; define it as WINDOW %s AS (...)", w.Base, sql.QuoteName(w.Base))
	}
	whole := s.completeWindow(named[i].Window, slices.Delete(slices.Clone(named), i, i+1))
	if len(w.PartitionBy) > 0 || len(w.OrderBy) > 0 && len(whole.OrderBy) > 0 || w.Frame != nil && whole.Frame != nil {
		fail(w, "a window that extends '%s' can only add an ORDER BY or a frame that it lacks", w.Base)
	}
	if len(w.OrderBy) > 0 {
		whole.OrderBy = w.OrderBy
	}
	if w.Frame != nil {
		whole.Frame = w.Frame
	}
	return whole
}

// windowStep returns the step that has a window's partitions and order, adding it if there is none since the
// last subquery, which the new call may need.
func (s *scope) windowStep(window *plan.Window) *plan.Window {
	for _, step := range slices.Backward(s.steps) {
		known, ok := step.(*plan.Window)
		if !ok {
			break
		}
		if slices.EqualFunc(known.PartitionBy, window.PartitionBy, expr.Equal) && slices.EqualFunc(known.OrderBy, window.OrderBy, isSameSortKey) {
			return known
		}
	}
	s.steps = append(s.steps, window)
	return window
}

// breakWindowTies makes the windows that number or count rows take tied groups in the order of their keys, as in Druid.
func (s *scope) breakWindowTies(keys []*expr.Column) {
	seesPeers := func(call plan.WindowCall) bool {
		if call.Function.UsesFrame() {
			return call.Frame.Unit != plan.RowsFrame
		}
		return !slices.Contains([]plan.WindowFunction{plan.RowNumber, plan.NTile, plan.Lag, plan.Lead}, call.Function)
	}
	for _, step := range s.steps {
		window, isWindow := step.(*plan.Window)
		if !isWindow || slices.ContainsFunc(window.Calls, seesPeers) {
			continue
		}
		for _, key := range keys {
			isKey := func(other plan.SortKey) bool { return other.Value == key }
			if !slices.Contains(window.PartitionBy, key) && !slices.ContainsFunc(window.OrderBy, isKey) {
				window.OrderBy = append(window.OrderBy, plan.SortKey{Value: key})
			}
		}
	}
}

func isSameSortKey(a, b plan.SortKey) bool {
	return a.Descending == b.Descending && a.NullsLast == b.NullsLast && expr.Equal(a.Value, b.Value)
}

func isSameWindowCall(a, b plan.WindowCall) bool {
	return a.Function == b.Function && a.Frame == b.Frame && a.IgnoreNulls == b.IgnoreNulls && a.Distinct == b.Distinct &&
		slices.EqualFunc(a.Args, b.Args, expr.Equal) && expr.Equal(a.Filter, b.Filter) && (a.Aggregate == nil || a.Aggregate.Equal(b.Aggregate))
}

func (s *scope) windowFunction(call *sql.Call) (plan.WindowCall, types.Type) {
	if s.windowsSeen++; s.windowsSeen > maxWindowCalls {
		check(call, errs.New(errs.ResourceLimit, "the query has more than %d window functions", maxWindowCalls))
	}
	f := findWindowFunction(call.Name)
	switch {
	case f == nil && aggregate.Find(call.Name) != nil:
		m := s.aggregateCall(call)
		if m.CountsValues() {
			m.Call, m.Distinct = s.countValues(call, m.Call.Args), false
		}
		return plan.WindowCall{Aggregate: m.Call, Filter: m.Filter, Distinct: m.Distinct}, m.Call.Type
	case f == nil && function.SQL(call.Name) == nil && call.Name != groupingFunction:
		check(call, unknownFunction(call.Name))
	case f == nil:
		fail(call, "%s is not an aggregate or a window function, so it cannot take OVER", call.Name)
	case len(call.Args) < f.minArgs || len(call.Args) > f.maxArgs || call.Distinct || call.Filter != nil || call.OrderBy != nil:
		fail(call, "wrong arguments for %s; write %s OVER (...)", f.Name, f.Usage)
	}
	bound := plan.WindowCall{Function: f.function, IgnoreNulls: call.IgnoreNulls}
	switch f.function {
	case plan.RowNumber, plan.Rank, plan.DenseRank:
		return bound, types.Long
	case plan.PercentRank, plan.CumeDist:
		return bound, types.Double
	case plan.NTile:
		bound.Args = []*expr.Expr{s.positive(call.Args[0], "the number of buckets")}
		return bound, types.Long
	case plan.Lag, plan.Lead:
		bound.Function, bound.Args = s.offsetCall(f.function, call)
	case plan.NthValue:
		bound.Args = []*expr.Expr{s.expr(call.Args[0]), s.positive(call.Args[1], "the position")}
	default:
		bound.Args = s.exprs(call.Args)
	}
	return bound, bound.Args[0].Type
}

func (s *scope) positive(e sql.Expr, what string) *expr.Expr {
	number := s.wholeNumber(e, what)
	if number < 1 && s.guessed == nil {
		fail(e, "%s must be at least 1", what)
	}
	return expr.Long(number)
}

// offsetCall gives LAG or LEAD all three arguments, and an offset that is not negative.
func (s *scope) offsetCall(f plan.WindowFunction, call *sql.Call) (plan.WindowFunction, []*expr.Expr) {
	value, offset, otherwise := s.expr(call.Args[0]), int64(1), expr.Null(types.Null)
	if len(call.Args) > 1 {
		offset = s.wholeNumber(call.Args[1], "the offset")
	}
	if len(call.Args) > 2 {
		otherwise = s.expr(call.Args[2])
	}
	if offset < 0 {
		f, offset = plan.Lag+plan.Lead-f, -max(offset, -math.MaxInt64)
	}
	unified, err := function.Unify(s.Env, value, otherwise)
	check(call, err)
	return f, []*expr.Expr{unified[0], expr.Long(offset), unified[1]}
}

var frameUnits = map[sql.FrameUnit]plan.FrameUnit{sql.Rows: plan.RowsFrame, sql.Range: plan.RangeFrame, sql.Groups: plan.GroupsFrame}

// frame binds a frame. Without one, a call sees every row up to its last peer.
func (s *scope) frame(frame *sql.Frame, order []plan.SortKey) plan.Frame {
	if frame == nil {
		return plan.Frame{Start: plan.FrameBound{Unbounded: true}, End: plan.FrameBound{Unbounded: len(order) == 0}}
	}
	return plan.Frame{Unit: frameUnits[frame.Unit], Start: s.frameBound(frame, frame.Start, order), End: s.frameBound(frame, frame.End, order)}
}

func (s *scope) frameBound(frame *sql.Frame, bound sql.Bound, order []plan.SortKey) plan.FrameBound {
	if bound.Offset == nil {
		return plan.FrameBound{Unbounded: bound.Kind != sql.CurrentRow}
	}
	var offset float64
	if frame.Unit == sql.Range {
		offset = s.rangeOffset(bound.Offset, order)
	} else {
		offset = float64(s.wholeNumber(bound.Offset, "the size of a frame"))
	}
	if !(offset >= 0) {
		fail(bound.Offset, "the size of a frame cannot be negative")
	}
	if bound.Kind == sql.Preceding && offset > 0 {
		offset = -offset
	}
	return plan.FrameBound{Offset: offset}
}

func (s *scope) rangeOffset(e sql.Expr, order []plan.SortKey) float64 {
	if len(order) != 1 || !order[0].Value.Type.IsNumeric() && !order[0].Value.Type.IsTime() {
		fail(e, "RANGE with an offset needs ORDER BY with one number or time; to count rows, use ROWS")
	}
	if isInterval(e) && s.interval(e).months != nil {
		refuse(e, "RANGE cannot take months or years, whose length varies; give the interval in days")
	}
	value := s.expr(e)
	offset, ok := types.ToDouble(value.Value)
	if !value.IsLiteral() || !ok && s.guessed == nil {
		fail(e, "the size of a frame must be a constant number or interval")
	}
	return offset
}
