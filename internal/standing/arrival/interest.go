package arrival

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/index"
)

// A larger guard, or a further one, is left out, which only lets more rows through.
const (
	maxTests  = 4096
	maxGuards = 8
)

// Interest is what one scan wants of new rows.
type Interest struct {
	ID     uint64  `json:"id"`
	Fields []Field `json:"fields"`
	// Guards are each passed by every row that matches, so any one of them will do for an index.
	Guards []Guard `json:"guards,omitempty"`
}

// Guard is passed by the rows that pass any of its tests.
type Guard []Test

// Test is a simple condition on a field or, if that is a list, on any of its elements.
type Test struct {
	Field Field    `json:"field"`
	Kind  TestKind `json:"kind"`
	Text  []byte   `json:"text,omitempty"`
	Low   int64    `json:"low,omitempty"`
	High  int64    `json:"high,omitempty"`
}

// TestKind says what a test asks. The earlier kinds tend to let fewer rows through.
type TestKind uint8

// The kinds of test.
const (
	Equals   TestKind = iota // the value is Text, or its sort key is Low
	Contains                 // folded, the value has Text in it
	Between                  // its sort key is from Low to High
)

// InterestOf returns a scan's interest, still without an id.
func InterestOf(scan *plan.Scan) *Interest {
	interest, fields := &Interest{Fields: make([]Field, len(scan.Fields))}, operands{}
	for i, field := range scan.Fields {
		if interest.Fields[i] = fieldOf(field); field.Path[0] != types.TimeColumn { // new rows have much the same time
			fields[field.Column] = interest.Fields[i]
		}
	}
	guards := fields.guardsOf(scan.Filter)
	interest.Guards = guards[:min(len(guards), maxGuards)]
	return interest
}

// operands maps the columns that can be tested to their fields.
type operands map[*expr.Column]Field

func (g Guard) kind() (loosest TestKind) {
	for _, test := range g {
		loosest = max(loosest, test.Kind)
	}
	return loosest
}

// guardsOf returns guards that are passed wherever a condition is true, the most promising first.
func (o operands) guardsOf(condition *expr.Expr) (guards []Guard) {
	for _, conjunct := range expr.Conjuncts(condition) {
		if e := conjunct.Untyped(); e.Op == expr.OpCall && e.Kernel.Needle != "" {
			guards = append(guards, o.containing(e.Args[0], e.Kernel)...)
			continue
		}
		guard := o.guardOf(conjunct.Untyped())
		if len(guard) == 0 || len(guard) > maxTests {
			continue
		}
		isRange := func(g Guard) bool { return len(g) == 1 && g[0].Kind == Between && g[0].Field == guard[0].Field }
		if at := slices.IndexFunc(guards, isRange); at >= 0 && isRange(guard) {
			known := &guards[at][0]
			known.Low, known.High = max(known.Low, guard[0].Low), min(known.High, guard[0].High)
		} else {
			guards = append(guards, guard)
		}
	}
	slices.SortStableFunc(guards, func(a, b Guard) int { return int(a.kind()) - int(b.kind()) })
	return guards
}

// guardOf returns nil for a condition that no guard covers.
func (o operands) guardOf(e *expr.Expr) (guard Guard) {
	switch {
	case e.Op == expr.OpOr:
		for _, branch := range e.Args {
			guards := o.guardsOf(branch)
			if len(guards) == 0 {
				return nil
			}
			guard = append(guard, guards[0]...)
		}
		return guard
	case e.Op == expr.OpIn:
		for _, value := range e.Value.([]any) {
			test := o.comparison(expr.OpEqual, e.Args[0], value)
			if guard = append(guard, test...); test == nil {
				return nil
			}
		}
		return guard
	case e.Op.IsComparison() && e.Args[1].IsLiteral():
		return o.comparison(e.Op, e.Args[0], e.Args[1].Value)
	case e.Op == expr.OpCall && e.Name == "ANY" && e.Args[0].Op == expr.OpMap:
		list, element, body := e.Args[0].Args[0], e.Args[0].Args[1], e.Args[0].Args[2]
		if list.Op == expr.OpCall && list.Name == "VALUES" { // which only gives an empty list a null
			list = list.Args[0]
		}
		if field, known := o[list.Untyped()]; known && field.Type.IsList() {
			if guards := (operands{element: field}).guardsOf(body); len(guards) > 0 {
				return guards[0]
			}
		}
	}
	return nil
}

func (o operands) comparison(op expr.Op, operand *expr.Expr, value any) Guard {
	column := operand.Untyped()
	field, known := o[column]
	if !known || op == expr.OpNotEqual {
		return nil
	}
	text, isText := value.(string)
	long, isLong := value.(int64)
	double, isDouble := value.(float64)
	switch layout := column.Type.Layout(); {
	case isText && layout == types.Strings && op == expr.OpEqual:
		return Guard{{Field: field, Kind: Equals, Text: []byte(text)}}
	case isDouble && layout == types.Doubles:
		long = types.SortKey(double)
	case !isLong || layout != types.Longs:
		return nil
	}
	test := Test{Field: field, Kind: Between, Low: long, High: long}
	switch {
	case op == expr.OpEqual:
		test.Kind = Equals
	case op.Holds(-1):
		test.Low = math.MinInt64
	default:
		test.High = math.MaxInt64
	}
	return Guard{test}
}

// containing returns a guard for each text that a kernel needs to find, the longest first.
func (o operands) containing(text *expr.Expr, kernel *expr.Kernel) (guards []Guard) {
	if text.Op == expr.OpCall && text.Name == "LOWER" {
		text = text.Args[0]
	}
	field, known := o[text]
	if !known || text.Type != types.String || !utf8.ValidString(kernel.Needle) { // part of a letter has no case
		return nil
	}
	needles := []string{kernel.Needle}
	if kernel.NeedleIsWords {
		needles = strings.Fields(kernel.Needle)
	}
	slices.SortStableFunc(needles, func(a, b string) int { return len(b) - len(a) })
	for _, needle := range needles {
		if folded := index.AppendFolded(nil, needle); len(folded) >= shortestGram {
			guards = append(guards, Guard{{Field: field, Kind: Contains, Text: folded}})
		}
	}
	return guards
}

// passes reports whether a row of a flat vector of the test's field passes it.
func (t *Test) passes(v *vector.Vector, row int, scratch *[]byte) bool {
	var key int64
	switch layout := v.Type.Layout(); {
	case v.IsNull(row):
		return false
	case layout == types.Lists:
		from, to := v.Span(row)
		for ; from < to && !t.passes(v.Elements, from, scratch); from++ {
		}
		return from < to
	case t.Kind == Contains:
		*scratch = index.AppendFolded((*scratch)[:0], v.Strings[row])
		return bytes.Contains(*scratch, t.Text)
	case layout == types.Strings:
		return v.Strings[row] == string(t.Text)
	case layout == types.Doubles:
		key = types.SortKey(v.Doubles[row])
	default:
		key = v.Longs[row]
	}
	return t.Low <= key && key <= t.High
}
