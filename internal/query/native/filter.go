package native

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

// Filter reads a filter as a condition, which is true if the JSON is empty or null. Errors start with place.
func Filter(env *expr.Env, place string, text []byte, scope Scope) (*expr.Expr, error) {
	s := readSpec(env, place, text)
	condition := s.optionalFilter(scope)
	return condition, s.err
}

var filters = family[func(spec, Scope) *expr.Expr]{what: "filter", instead: map[string]string{
	"spatial": "a range filter on each coordinate", "bloom": "in",
}}

func init() {
	for name, test := range map[string]func(spec, *expr.Expr) *expr.Expr{
		"selector": selectorTest, "extraction": selectorTest, "equals": equalsTest, "in": inTest, "inType": typedInTest,
		"bound": boundTest, "range": rangeTest, "interval": intervalTest, "like": likeTest,
		"null":   func(_ spec, value *expr.Expr) *expr.Expr { return expr.IsNull(value) },
		"regex":  func(s spec, value *expr.Expr) *expr.Expr { return s.get("pattern").findsIn(value) },
		"search": func(s spec, value *expr.Expr) *expr.Expr { return s.get("query").searchMatches(value) },
	} {
		filters.add(name, func(s spec, scope Scope) *expr.Expr { return s.columnFilter(scope, test) })
	}
	subfilters := func(s spec, scope Scope) []*expr.Expr {
		return each(s.get("fields").some(), func(field spec) *expr.Expr { return field.filter(scope) })
	}
	filters.add("and", func(s spec, scope Scope) *expr.Expr { return expr.And(subfilters(s, scope)...) })
	filters.add("or", func(s spec, scope Scope) *expr.Expr { return expr.Or(subfilters(s, scope)...) })
	filters.add("not", func(s spec, scope Scope) *expr.Expr { return expr.Not(s.get("field").filter(scope)) })
	filters.add("istrue", func(s spec, scope Scope) *expr.Expr { return function.IsTrue(s.get("field").filter(scope)) })
	filters.add("isfalse", func(s spec, scope Scope) *expr.Expr { return function.IsTrue(expr.Not(s.get("field").filter(scope))) })
	filters.add("true", func(spec, Scope) *expr.Expr { return expr.True })
	filters.add("false", func(spec, Scope) *expr.Expr { return expr.False })
	filters.add("expression", func(s spec, scope Scope) *expr.Expr { return s.get("expression").expression(scope) })
	filters.add("columnComparison", columnComparison)
	filters.add("arrayContainsElement", arrayContainsElement)
}

func (s spec) filter(scope Scope) *expr.Expr {
	read, found := filters.of(s)
	if !found {
		return expr.False
	}
	return function.Condition(read(s, scope))
}

func (s spec) optionalFilter(scope Scope) *expr.Expr {
	if !s.present() {
		return expr.True
	}
	return s.filter(scope)
}

// columnFilter tests one column, after any extraction. A multi-value string passes if any of its values does.
func (s spec) columnFilter(scope Scope, test func(spec, *expr.Expr) *expr.Expr) *expr.Expr {
	return s.eachValue(scope.value(s.get("dimension", "column").text()), func(value *expr.Expr) *expr.Expr {
		if extraction := s.get("extractionFn"); extraction.present() {
			value = extraction.extract(value)
		}
		return function.Condition(test(s, value))
	})
}

// never is false, or unknown where the value is null.
func never(value *expr.Expr) *expr.Expr {
	return expr.And(expr.IsNull(value), expr.Null(types.Boolean))
}

// number reads a boxed scalar as a long if it is one, or else as a double. It gives nil for anything else.
func number(value any) any {
	text, _ := types.ToString(value)
	if long, err := strconv.ParseInt(text, 10, 64); err == nil {
		return long
	}
	return types.Convert(value, types.Double)
}

// fit converts a constant to the type of what it is matched with, or gives nil if no value of that type equals it.
func fit(constant any, to types.Type) any {
	if to.Layout() != types.Longs || to == types.Boolean && number(constant) == nil {
		return types.Convert(constant, to)
	}
	if text, _ := constant.(string); strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return types.FromBool(types.IsTrue(text)) // stored booleans are read as longs
	}
	constant = number(constant)
	if long := types.Convert(constant, types.Long); types.Compare(long, constant) == 0 {
		return long
	}
	return nil
}

// matchable gives a value the type in which constants of another type are matched with it.
func (s spec) matchable(value *expr.Expr, constants types.Type) *expr.Expr {
	switch {
	case value.Type == types.String && constants.IsNumeric():
		return s.cast(value, types.Double)
	case value.Type.Layout() == types.Objects && constants != types.JSON, value.Type == types.Null, constants.IsList() && !value.Type.IsList():
		return s.cast(value, constants)
	}
	return value
}

// isAmong tests whether a value equals one of some constants. A null among them matches null.
func (s spec) isAmong(value *expr.Expr, of types.Type, constants ...any) *expr.Expr {
	matched, isNull := s.matchable(value, of), expr.False
	var fitted []any
	for _, constant := range constants {
		if constant == nil {
			isNull = expr.IsNull(value)
		} else if constant = fit(types.Convert(constant, of), matched.Type); constant != nil {
			fitted = append(fitted, constant)
		}
	}
	if fitted == nil && isNull == expr.False {
		return never(value)
	}
	among := expr.In(matched, fitted)
	if value.Type == types.String && of == types.Long && slices.ContainsFunc(fitted, mayBeRounded) {
		ranks := make([]any, len(constants))
		for i, constant := range constants {
			ranks[i] = rankOf(types.Convert(constant, of)).Value
		}
		among = expr.Case(among, expr.In(function.NumberRank(value), slices.DeleteFunc(ranks, func(rank any) bool { return rank == nil })), among)
	}
	return expr.Or(among, isNull)
}

func mayBeRounded(constant any) bool {
	double, _ := types.ToDouble(constant)
	return math.Abs(double) >= firstRounded
}

func rankOf(constant any) *expr.Expr {
	return function.NumberRank(expr.Literal(types.String, types.Convert(constant, types.String)))
}

// textLimitedBy is limitedBy for the number that text spells, to its last digit.
func (s spec) textLimitedBy(text *expr.Expr, op expr.Op, constant any) *expr.Expr {
	double := s.cast(text, types.Double)
	within := limitedBy(double, op, constant)
	if !mayBeRounded(constant) {
		return within
	}
	return expr.Case(limitedBy(double, expr.OpEqual, constant), expr.Compare(op, function.NumberRank(text), rankOf(constant)), within)
}

func selectorTest(s spec, value *expr.Expr) *expr.Expr {
	return s.isAmong(value, types.String, s.get("value").value)
}

func inTest(s spec, value *expr.Expr) *expr.Expr {
	return s.isAmong(value, types.String, s.get("values").required().values()...)
}

func (s spec) matchType() types.Type { return s.get("matchValueType").required().typeOr(types.String) }

func equalsTest(s spec, value *expr.Expr) *expr.Expr {
	return s.isAmong(value, s.matchType(), s.get("matchValue").required().value)
}

func typedInTest(s spec, value *expr.Expr) *expr.Expr {
	return s.isAmong(value, s.matchType(), s.get("values", "sortedValues").required().values()...)
}

// limitedBy compares a value with a constant, by one of the four comparisons that order.
// It converts the constant rather than the value, so that the comparison can prune and run on codes.
func limitedBy(value *expr.Expr, op expr.Op, constant any) *expr.Expr {
	if fitted := fit(constant, value.Type); fitted != nil {
		return expr.Compare(op, value, expr.Literal(value.Type, fitted))
	}
	double, isNumber := number(constant).(float64)
	isLowerEnd := op.Holds(1)
	switch {
	case isNumber && math.Abs(double) < math.MaxInt64 && isLowerEnd:
		return limitedBy(value, expr.OpGreaterOrEqual, int64(math.Ceil(double)))
	case isNumber && math.Abs(double) < math.MaxInt64:
		return limitedBy(value, expr.OpLessOrEqual, int64(math.Floor(double)))
	case isLowerEnd == (double <= 0): // the constant is beyond every value, and what is no number is below them all
		return expr.Not(never(value))
	}
	return never(value)
}

// withinEnds joins the tests of the lower and upper ends that a filter has. The suffix names the flags that open them.
func (s spec) withinEnds(openSuffix string, test func(op expr.Op, end spec) *expr.Expr) *expr.Expr {
	if !s.get("lower", "upper").present() {
		s.fail("needs a lower end, an upper end or both")
	}
	end := func(name string, closed, open expr.Op) *expr.Expr {
		switch {
		case !s.get(name).present():
			return nil
		case s.get(name + openSuffix).flagOr(false):
			return test(open, s.get(name))
		}
		return test(closed, s.get(name))
	}
	return expr.And(end("lower", expr.OpGreaterOrEqual, expr.OpGreater), end("upper", expr.OpLessOrEqual, expr.OpLess))
}

func rangeTest(s spec, value *expr.Expr) *expr.Expr {
	of := s.matchType()
	return s.withinEnds("Open", func(op expr.Op, end spec) *expr.Expr {
		constant := types.Convert(end.value, of)
		if constant == nil {
			end.mustBe("a " + of.Native())
		}
		if value.Type == types.String && of == types.Long {
			return s.textLimitedBy(value, op, constant)
		}
		return limitedBy(s.matchable(value, of), op, constant)
	})
}

func boundTest(s spec, value *expr.Expr) *expr.Expr {
	order := s.get("ordering").ordering()
	if s.get("alphaNumeric").flagOr(false) {
		order = alphanumeric
	}
	isNumber := value.Type.Layout() <= types.Doubles && value.Type != types.Null
	key := value
	if order == numeric && !isNumber {
		key = s.cast(value, types.Double)
	}
	within := s.withinEnds("Strict", func(op expr.Op, end spec) *expr.Expr {
		switch {
		case order == numeric && value.Type == types.String:
			return s.textLimitedBy(value, op, end.text())
		case order == numeric:
			return limitedBy(key, op, end.text())
		}
		return order.compare(s, op, value, expr.Text(end.text()))
	})
	if s.get("lower").present() || isNumber && order == numeric {
		return within
	}
	return expr.Or(within, expr.IsNull(key))
}

func (s spec) interval() chrono.Interval {
	interval, err := chrono.ParseInterval(s.text(), nil)
	s.check(err)
	return interval
}

// during tests whether a time, which may be any long, is in one of some intervals.
func during(time *expr.Expr, intervals []chrono.Interval) *expr.Expr {
	tests := make([]*expr.Expr, len(intervals))
	for i, interval := range intervals {
		tests[i] = expr.And(limitedBy(time, expr.OpGreaterOrEqual, interval.Start), limitedBy(time, expr.OpLess, interval.End))
	}
	return expr.Or(tests...)
}

func intervalTest(s spec, value *expr.Expr) *expr.Expr {
	return during(s.matchable(value, types.Long), chrono.Condense(each(s.get("intervals").some(), spec.interval)))
}

func likeTest(s spec, value *expr.Expr) *expr.Expr {
	var escape *expr.Expr
	if character := s.get("escape").textOr(""); character != "" {
		escape = expr.Text(character)
	}
	return s.built(function.Like(s.asText(value), expr.Text(s.get("pattern").text()), escape))
}

// findsIn tests whether the regular expression that the spec is matches some part of a value.
func (s spec) findsIn(value *expr.Expr) *expr.Expr {
	return function.Condition(s.call("regexp_like", s.asText(value), expr.Text(s.text())))
}

// columnComparison compares as text, and takes two nulls as equal.
func columnComparison(s spec, scope Scope) *expr.Expr {
	sides := each(s.get("dimensions").some(), func(side spec) *expr.Expr { return s.asText(side.dimension(scope).value) })
	if len(sides) < 2 {
		s.get("dimensions").fail("must list at least two dimensions")
	}
	equal := expr.True
	for _, other := range sides[1:] {
		same := s.built(function.Lift([]*expr.Expr{sides[0], other}, func(pair []*expr.Expr) (*expr.Expr, error) {
			bothNull := expr.And(expr.IsNull(pair[0]), expr.IsNull(pair[1]))
			return expr.Or(function.IsTrue(expr.Compare(expr.OpEqual, pair[0], pair[1])), bothNull), nil
		}))
		equal = expr.And(equal, function.Condition(same))
	}
	return equal
}

func arrayContainsElement(s spec, scope Scope) *expr.Expr {
	list := scope.value(s.get("column").text())
	of := s.get("elementMatchValueType", "elementMatchType").required().typeOr(types.String)
	if !list.Type.IsList() {
		list = s.cast(list, types.ArrayOf(types.Widen(function.AsNative(list).Type, of)))
	}
	element := expr.NewColumn("element", list.Type.Element())
	list = s.cast(list, types.ArrayOf(element.Type))
	matches := function.FilterList(list, element, s.isAmong(element, of, s.get("elementMatchValue").value))
	return s.compare(expr.OpGreater, s.call("array_length", matches), expr.Long(0))
}

var searches = family[func(spec, *expr.Expr) *expr.Expr]{what: "search query"}

func init() {
	contains := func(s, needle spec, value *expr.Expr) *expr.Expr {
		name := "icontains_string"
		if s.get("caseSensitive", "case_sensitive").flagOr(false) && s.get("type").value != "insensitive_contains" {
			name = "contains_string"
		}
		return function.Condition(s.call(name, s.asText(value), expr.Text(needle.text())))
	}
	for _, name := range []string{"contains", "insensitive_contains"} {
		searches.add(name, func(s spec, value *expr.Expr) *expr.Expr { return contains(s, s.get("value"), value) })
	}
	searches.add("fragment", func(s spec, value *expr.Expr) *expr.Expr {
		return expr.And(each(s.get("values").some(), func(needle spec) *expr.Expr { return contains(s, needle, value) })...)
	})
	searches.add("regex", func(s spec, value *expr.Expr) *expr.Expr { return s.get("pattern").findsIn(value) })
	searches.add("all", func(spec, *expr.Expr) *expr.Expr { return expr.True })
}

// searchMatches tests a value by the search query that the spec is.
func (s spec) searchMatches(value *expr.Expr) *expr.Expr {
	test, found := searches.of(s)
	if !found {
		return expr.False
	}
	return test(s, value)
}
