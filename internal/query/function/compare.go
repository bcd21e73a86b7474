package function

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// Condition returns whether a value counts as true: a number above zero, or text that spells "true".
func Condition(e *expr.Expr) *expr.Expr {
	return liftOne(e, func(e *expr.Expr) *expr.Expr {
		if e.Untyped().Type == types.Boolean {
			return e.Untyped()
		}
		return convert(nil, e, types.Boolean)
	})
}

// IsTrue is Condition with null as false.
func IsTrue(e *expr.Expr) *expr.Expr { return expr.Case(Condition(e), expr.True, expr.False) }

// IsNull tests for null. A multi-value string is null if any of its values is.
func IsNull(e *expr.Expr) *expr.Expr { return liftOne(e, expr.IsNull) }

// Compare applies one of the six comparisons. A multi-value string passes if any of its values does,
// except that <> is the negation of =.
func Compare(env *expr.Env, op expr.Op, a, b *expr.Expr) (*expr.Expr, error) {
	if op == expr.OpNotEqual {
		equal, err := Compare(env, expr.OpEqual, a, b)
		if err != nil {
			return nil, err
		}
		return expr.Not(equal), nil
	}
	asScalars := a.Type.Kind() != types.KindArray && b.Type.Kind() != types.KindArray
	return lift([]*expr.Expr{a, b}, func(int) bool { return asScalars }, func(args []*expr.Expr) (*expr.Expr, error) {
		a, b, err := Comparable(env, args[0], args[1])
		switch {
		case err != nil:
			return nil, err
		case RoundsLongs(args[0], args[1]):
			// Where the doubles tie, the whole numbers decide.
			tie := expr.And(expr.Compare(expr.OpEqual, a, b), compareAsLongs(env, op, args[0], args[1]))
			if op == expr.OpEqual {
				return tie, nil
			}
			return expr.Or(tie, expr.And(expr.Compare(expr.OpNotEqual, a, b), expr.Compare(op, a, b))), nil
		case op != expr.OpEqual && a.Type == types.Long && isLoose(args[0].Type) && !args[0].IsLiteral():
			return compareAsLongs(env, op, args[0], b), nil
		case op != expr.OpEqual && b.Type == types.Long && isLoose(args[1].Type) && !args[1].IsLiteral():
			return compareAsLongs(env, op, a, args[1]), nil
		case op == expr.OpEqual && isTextAndNumber(args[0], args[1]):
			return unlessUnreadable(expr.Compare(op, a, b), args[0]), nil
		case op == expr.OpEqual && isTextAndNumber(args[1], args[0]):
			return unlessUnreadable(expr.Compare(op, a, b), args[1]), nil
		}
		return expr.Compare(op, a, b), nil
	})
}

// compareAsLongs compares a long with text or JSON. A number there that no long holds is on the same side of every
// long as it is of zero.
func compareAsLongs(env *expr.Env, op expr.Op, a, b *expr.Expr) *expr.Expr {
	left, right := convert(env, a, types.Long), convert(env, b, types.Long)
	exact := expr.Compare(op, left, right)
	switch {
	case op == expr.OpEqual: // a join needs it plain
		return exact
	case isLoose(a.Type):
		return expr.Case(expr.IsNull(left), expr.Compare(op, convert(env, a, types.Double), expr.Double(0)), exact)
	}
	return expr.Case(expr.IsNull(right), expr.Compare(op, expr.Double(0), convert(env, b, types.Double)), exact)
}

// RoundsLongs reports whether Comparable would make doubles of text and a long, in which 64-bit ids run together.
func RoundsLongs(a, b *expr.Expr) bool {
	if a.Type == types.Long {
		a, b = b, a
	}
	return a.Type == types.String && b.Type == types.Long && !a.IsLiteral() && !b.IsLiteral()
}

// NumberKey returns text that is equal for equal numbers, written as text or not, and keeps every digit of a long.
func NumberKey(e *expr.Expr) *expr.Expr {
	long, double := convert(nil, e, types.Long), convert(nil, e, types.Double)
	isWhole := expr.Compare(expr.OpEqual, convert(nil, long, types.Double), double)
	return expr.Case(isWhole, convert(nil, long, types.String), convert(nil, double, types.String))
}

func isTextAndNumber(text, number *expr.Expr) bool {
	return text.Type == types.String && !isOpenJSONValue(text) && number.Type.IsNumeric() && number.IsLiteral() && number.Value != nil
}

// unlessUnreadable makes a test for equality with numbers false, not unknown, where the text is no number at all.
func unlessUnreadable(equal, text *expr.Expr) *expr.Expr {
	return expr.Case(equal, expr.True, expr.IsNull(text), expr.Null(types.Boolean), expr.False)
}

// Comparable coerces two values to one layout, as comparing them does. It converts a literal, rather than the
// other side, wherever that gives the same answer.
func Comparable(env *expr.Env, a, b *expr.Expr) (left, right *expr.Expr, err error) {
	if a.Type.Kind() == types.KindSketch || b.Type.Kind() == types.KindSketch {
		return nil, nil, errs.Invalid("cannot compare %s with %s", describe(a), describe(b))
	}
	if a.Type == b.Type {
		return a, b, nil
	}
	if b, err = fitLiteral(env, b, a.Type); err != nil {
		return nil, nil, err
	}
	if a, err = fitLiteral(env, a, b.Type); err != nil {
		return nil, nil, err
	}
	if a.Type == b.Type || a.Type.Layout() == b.Type.Layout() && a.Type.Layout() <= types.Doubles {
		return a, b, nil
	}
	common := comparisonType(a, b)
	return convert(env, a, common), convert(env, b, common), nil
}

// exactLongs is the magnitude up to which doubles hold every whole number.
const exactLongs = 1 << 53

// fitLiteral returns e, if it is a literal, in the form nearest to the type that it is compared with.
func fitLiteral(env *expr.Env, e *expr.Expr, other types.Type) (*expr.Expr, error) {
	if !e.IsLiteral() || e.Type == other || e.Type == types.JSON {
		return e, nil
	}
	if text, isText := e.Value.(string); isText && (other.IsNumeric() || other.IsTime()) {
		if other.IsTime() {
			millis, err := chrono.ParseISO(text, zoneOf(env))
			return expr.Literal(types.Timestamp, millis), err
		}
		if long, err := strconv.ParseInt(text, 10, 64); err == nil {
			e = expr.Long(long)
		} else if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") { // stored booleans are read as longs
			e = expr.Long(types.FromBool(types.IsTrue(text)))
		} else {
			e = convert(nil, e, types.Double)
		}
	}
	double, isDouble := e.Value.(float64)
	switch {
	case e.Value == nil && other != types.Null, other == types.Float && e.Type.IsNumeric():
		return convert(env, e, other), nil
	case isDouble && other.Layout() == types.Longs && double == math.Trunc(double) && math.Abs(double) < exactLongs:
		return expr.Long(int64(double)), nil
	}
	return e, nil
}

func isLoose(t types.Type) bool {
	return t == types.String || t == types.JSON || t == types.MultiString
}

func comparisonType(a, b *expr.Expr) types.Type {
	if !isLoose(a.Type) || b.Type == types.JSON {
		a, b = b, a
	}
	long, _ := b.Value.(int64)
	switch {
	case !isLoose(a.Type) || b.Type == types.Null:
		return types.Widen(a.Type, b.Type)
	case b.Type.IsTime():
		return types.Timestamp
	case b.Type == types.Long && (long > exactLongs || long < -exactLongs):
		return types.Long
	case b.Type.IsNumeric():
		return types.Double
	case b.Type == types.Boolean || a.Type == types.JSON:
		return b.Type
	}
	return types.Widen(a.Type, b.Type)
}

// In tests whether a value equals any in a list.
func In(env *expr.Env, value *expr.Expr, list ...*expr.Expr) (*expr.Expr, error) {
	return Lift([]*expr.Expr{value}, func(args []*expr.Expr) (*expr.Expr, error) {
		var tests, numberTests []*expr.Expr
		for _, item := range list {
			if isTextAndNumber(args[0], item) {
				text, number, _ := Comparable(env, args[0], item) // text and numbers can always be compared
				numberTests = append(numberTests, expr.Compare(expr.OpEqual, text, number))
				continue
			}
			equal, err := Compare(env, expr.OpEqual, args[0], item)
			if err != nil {
				return nil, err
			}
			tests = append(tests, equal)
		}
		if numberTests != nil {
			tests = append(tests, unlessUnreadable(anyEquality(numberTests), args[0]))
		}
		return anyEquality(tests), nil
	})
}

// anyEquality is Or, with the literals gathered into one set for each expression that is compared with some.
func anyEquality(tests []*expr.Expr) *expr.Expr {
	var sides, others []*expr.Expr
	var sets [][]any
	for _, equal := range tests {
		if equal.Op != expr.OpEqual || !equal.Args[1].IsLiteral() {
			others = append(others, equal)
			continue
		}
		i := slices.IndexFunc(sides, func(side *expr.Expr) bool { return expr.Equal(side, equal.Args[0]) })
		if i < 0 {
			i, sides, sets = len(sides), append(sides, equal.Args[0]), append(sets, nil)
		}
		sets[i] = append(sets[i], equal.Args[1].Value)
	}
	for i, side := range sides {
		sides[i] = expr.In(side, sets[i])
	}
	return expr.Or(append(sides, others...)...)
}

// IsDistinctFrom tests whether two values differ, taking null as a value.
func IsDistinctFrom(env *expr.Env, a, b *expr.Expr) (*expr.Expr, error) {
	equal, err := Compare(env, expr.OpEqual, a, b)
	if err != nil {
		return nil, err
	}
	if a.Type == b.Type && a.Type != types.MultiString {
		// Unlike a CASE, this can be answered from ranges.
		equal = expr.And(equal, expr.Not(expr.IsNull(a)), expr.Not(expr.IsNull(b)))
	} else {
		equal = IsTrue(equal)
	}
	return expr.Not(expr.Or(equal, expr.And(IsNull(a), IsNull(b)))), nil
}
