package wide

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
)

// Values follows the values of stored fields through the planning of one query. A nil one orders all text as text.
type Values struct {
	hasOnlyNumbers func(Field) bool
	sources        map[*expr.Expr][]source
	answers        map[Field]bool
}

// Follow takes a function that reports whether a field's OtherTextSQL gives no row, and sees to its own failures.
func Follow(hasOnlyNumbers func(Field) bool) *Values {
	return &Values{hasOnlyNumbers, map[*expr.Expr][]source{}, map[Field]bool{}}
}

type source struct {
	table *plan.Table
	path  string
}

// Stored notes that a value is what a table has at a path.
func (v *Values) Stored(value *expr.Expr, table *plan.Table, path string) {
	if table != nil && table.Forms != nil && !strings.Contains(path, "[]") {
		v.note(value, []source{{table, path}})
	}
}

// PassOn notes that a value is always one of some others.
func (v *Values) PassOn(value *expr.Expr, from ...*expr.Expr) {
	v.note(value, v.sourcesOf(from))
}

func (v *Values) note(value *expr.Expr, sources []source) {
	if v != nil && value.Type == types.String && len(sources) > 0 {
		v.sources[value] = sources
	}
}

// sourcesOf returns the fields that the values come from, or nil if one may be text from elsewhere.
func (v *Values) sourcesOf(values []*expr.Expr) (sources []source) {
	if v == nil {
		return nil
	}
	for pending := slices.Clone(values); len(pending) > 0; pending = pending[1:] {
		switch value := pending[0]; {
		case v.sources[value] != nil:
			for _, s := range v.sources[value] {
				if !slices.Contains(sources, s) {
					sources = append(sources, s)
				}
			}
		case isNumber(value):
		case value.Op == expr.OpCase:
			for i, arg := range value.Args {
				if i%2 == 1 || i == len(value.Args)-1 {
					pending = append(pending, arg)
				}
			}
		default:
			return nil
		}
	}
	return sources
}

var spelledNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// isNumber reports whether a value is null or a number, though it may have been made text.
func isNumber(value *expr.Expr) bool {
	if value.Type == types.String && value.Op == expr.OpCall && value.Name == "CAST" {
		value = value.Args[0]
	}
	text, isText := value.Value.(string)
	return value.Type.IsNumeric() || value.Type == types.Null || value.IsNullLiteral() || value.IsLiteral() && isText && spelledNumber.MatchString(text)
}

// AreNumbers reports whether values are numbers, of which some are text only because their field has some beyond a long.
func (v *Values) AreNumbers(values ...*expr.Expr) bool {
	sources := v.sourcesOf(values)
	return len(sources) > 0 && !slices.ContainsFunc(sources, source.rulesOut) && !slices.ContainsFunc(sources, v.hasOtherText)
}

// rulesOut reports whether the field is anything but numbers among text.
func (s source) rulesOut() bool {
	forms, numbers := s.table.Forms(s.path), types.Forms(0).With(types.FormLong).With(types.FormDouble)
	return forms&numbers == 0 || forms.With(types.FormNull)&^numbers != types.Forms(0).With(types.FormNull).With(types.FormString)
}

func (v *Values) hasOtherText(s source) bool {
	field := Field{s.table.Name, s.path}
	if _, asked := v.answers[field]; !asked {
		v.answers[field] = v.hasOnlyNumbers(field)
	}
	return !v.answers[field]
}

// InOrder returns what to sort a value by.
func (v *Values) InOrder(value *expr.Expr) *expr.Expr {
	if v.AreNumbers(value) {
		return function.NumberOrder(value)
	}
	return value
}

// Compare is function.Compare, which by itself goes by number only if one side has the type of one.
func (v *Values) Compare(env *expr.Env, op expr.Op, a, b *expr.Expr) (*expr.Expr, error) {
	if op != expr.OpEqual && op != expr.OpNotEqual && a.Type == types.String && b.Type == types.String && v.AreNumbers(a, b) {
		a, b = function.NumberRank(a), function.NumberRank(b)
	}
	return function.Compare(env, op, a, b)
}

// Call binds a function. GREATEST and LEAST go by number if they should.
func (v *Values) Call(env *expr.Env, definition *function.Definition, args ...*expr.Expr) (*expr.Expr, error) {
	if names := definition.SQLNames; !slices.Contains(names, "GREATEST") && !slices.Contains(names, "LEAST") || !v.AreNumbers(args...) {
		return definition.Bind(env, args...)
	}
	keys, err := function.Unify(env, args...)
	if err != nil {
		return nil, err
	}
	for i, text := range keys {
		keys[i] = function.NumberOrder(text)
	}
	key, err := definition.Bind(env, keys...)
	if err != nil {
		return nil, err
	}
	extreme := function.TextOfNumberOrder(key)
	v.PassOn(extreme, args...)
	return extreme, nil
}
