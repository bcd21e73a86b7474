package function

import (
	"math"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Cast converts e to a type; a value that does not fit becomes null. A nil environment is UTC.
// The result has that type, except that a multi-value string cast to String stays as it is.
func Cast(env *expr.Env, e *expr.Expr, to types.Type) (*expr.Expr, error) {
	if e.Type == types.MultiString && to == types.String {
		return e, nil
	}
	return CastExactly(env, e, to)
}

// CastExactly is Cast without its exception: as a String, a row of several values is null.
func CastExactly(env *expr.Env, e *expr.Expr, to types.Type) (*expr.Expr, error) {
	isSketch := e.Type.Kind() == types.KindSketch || to.Kind() == types.KindSketch
	if isSketch && e.Type != to && e.Type != types.Null && e.Type != types.JSON && to != types.JSON && to.Element() != e.Type {
		return nil, errs.Invalid("cannot cast %s to %s", describe(e), typeName(to))
	}
	return convert(env, e, to), nil
}

func convert(env *expr.Env, e *expr.Expr, to types.Type) *expr.Expr {
	from := e.Type
	switch {
	case from == to:
		return e
	case from == types.Null || to == types.Null:
		return expr.Null(to)
	case keepsValues(from, to):
		return expr.Retype(e, to)
	case isOpenJSONValue(e) && to != types.JSON && !to.IsTime():
		return jsonValueAs(e, to)
	case from.IsNumeric() && to == types.Boolean:
		return expr.Compare(expr.OpGreater, e, convert(nil, expr.Long(0), from))
	}
	zone, args := zoneOf(env), []*expr.Expr{e}
	if !zone.IsUTC() && (leafOf(from).IsTime() || leafOf(to).IsTime()) {
		args = append(args, expr.Text(zone.String()))
	}
	k := scalarCast(from, to, zone)
	if k == nil {
		k = reshaping(func(a *vector.Arena, args []*vector.Vector, _ types.Type) *vector.Vector {
			return convertVector(a, args[0], from, to, zone)
		})
	}
	return expr.Call("CAST", to, k, args...)
}

func leafOf(t types.Type) types.Type {
	for t.IsList() {
		t = t.Element()
	}
	return t
}

// keepsValues reports whether every value of one type is held in the same way by another.
func keepsValues(from, to types.Type) bool {
	switch {
	case from == to:
		return true
	case from.IsList() && to.Kind() == types.KindArray:
		return keepsValues(from.Element(), to.Element())
	case to == types.Long || to == types.Timestamp:
		return from.Layout() == types.Longs
	}
	return from == types.Float && to == types.Double
}

// convertVector converts a vector of any form.
func convertVector(a *vector.Arena, v *vector.Vector, from, to types.Type, zone *chrono.Zone) *vector.Vector {
	switch {
	case keepsValues(from, to):
		return v
	case from == types.Null:
		return nullRows(to, v.Len)
	case from.IsList() && to.IsList():
		lists := a.Copy(v.Flatten(a))
		lists.Type, lists.Elements = to, convertVector(a, lists.Elements, from.Element(), to.Element(), zone)
		if to == types.MultiString {
			nullIfEmpty(a, lists)
		}
		return lists
	case from.IsList() && to != types.JSON:
		return convertVector(a, onlyElements(a, v.Flatten(a)), from.Element(), to, zone)
	case to.IsList() && from != types.JSON:
		return singletons(a, convertVector(a, v, from, to.Element(), zone), v.NullMask(a), to)
	}
	k := scalarCast(from, to, zone)
	if k == nil {
		k = boxed(func(args []any) (any, error) { return convertBoxed(args[0], from, to, zone), nil })
	}
	converted, _ := k.Apply(a, to, v.Len, []*vector.Vector{v}) // casts do not fail
	return converted
}

func convertBoxed(value any, from, to types.Type, zone *chrono.Zone) any {
	switch text, isText := value.(string); {
	case to == types.JSON && from == types.Boolean:
		return value != int64(0)
	case to.IsTime() && isText:
		if millis, ok := chrono.TryParseISO(text, zone); ok {
			return millis
		}
		return nil
	}
	return types.Convert(value, to)
}

// scalarCast returns the kernel for two scalar types, or nil where values are boxed on the way.
func scalarCast(from, to types.Type, zone *chrono.Zone) *expr.Kernel {
	if to == types.Date && !from.IsList() {
		return dateCast(from, zone)
	}
	switch from.Layout() {
	case types.Longs:
		return longCast(from, to, zone)
	case types.Doubles:
		return doubleCast(from, to)
	case types.Strings:
		return textCast(to, zone)
	}
	if from == types.JSON {
		return jsonCasts[to]
	}
	return nil
}

// jsonCasts spares the commonest casts of JSON the boxing of their results.
var jsonCasts map[types.Type]*expr.Kernel

func init() {
	scalars := func(a *vector.Arena, values *vector.Vector, from, to types.Type) *vector.Vector {
		return convertVector(a, values, from, to, nil)
	}
	jsonCasts = map[types.Type]*expr.Kernel{
		types.Long:   byStoredType(unboxing(types.ToLong), scalars),
		types.Double: byStoredType(unboxing(types.ToDouble), scalars),
		types.String: byStoredType(unboxing(jsonText), scalars),
	}
}

// jsonText gives a scalar's text, and an object's JSON.
func jsonText(value any) (string, bool) {
	if _, isObject := value.(map[string]any); isObject {
		return string(types.AppendJSON(nil, value)), true
	}
	return types.ToString(value)
}

func unboxing[T any](read func(any) (T, bool)) *expr.Kernel {
	return partial(func(value any) (T, bool) {
		for list, _ := value.([]any); len(list) == 1; list, _ = value.([]any) {
			value = list[0]
		}
		return read(value)
	})
}

func dateCast(from types.Type, zone *chrono.Zone) *expr.Kernel {
	days, _ := chrono.NewPeriodGranularity(chrono.Period{Days: 1}, nil, zone) // a day is a valid period
	k := anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		times := convertVector(a, args[0], from, types.Timestamp, zone).Flatten(a)
		out.Nulls = times.Nulls
		days.FloorAll(out.Longs, times.Longs)
		return nil
	})
	k.Monotonic = from.Layout() == types.Longs
	return k
}

func longCast(from, to types.Type, zone *chrono.Zone) *expr.Kernel {
	switch {
	case to == types.Double:
		return monotonic(whole(kernel.LongsToDoubles))
	case to == types.Float:
		return monotonic(unary(func(x int64) float64 { return float64(float32(x)) }))
	case to != types.String:
		return nil
	case from == types.Boolean:
		return unary(func(x int64) string { return strconv.FormatBool(x != 0) })
	case from == types.Date:
		return writer1(func(dst []byte, x int64) ([]byte, error) { return chrono.AppendDate(dst, x, zone), nil })
	case from == types.Timestamp:
		return writer1(func(dst []byte, x int64) ([]byte, error) {
			return chrono.AppendSQL(dst, chrono.BySecond.Floor(x), zone), nil
		})
	}
	return &expr.Kernel{Run: printLongs}
}

// printLongs is writeRows for text that is short and cannot fail, so needs no check for each row.
func printLongs(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
	pooled := textBuffers.Get().(*[]byte)
	defer textBuffers.Put(pooled)
	buffer, ends := (*pooled)[:0], a.Codes(out.Len)
	for row, value := range args[0].Longs[:len(ends)] {
		buffer = types.AppendLong(buffer, value)
		ends[row] = uint32(len(buffer))
	}
	return cutRows(a, out, pooled, buffer, ends)
}

func doubleCast(from, to types.Type) *expr.Kernel {
	switch to {
	case types.Long, types.Timestamp:
		return whole(truncateDoubles)
	case types.Float:
		return monotonic(unary(toFloat))
	case types.String:
		bits := 64
		if from == types.Float {
			bits = 32
		}
		return writer1(func(dst []byte, x float64) ([]byte, error) { return types.AppendDouble(dst, x, bits), nil })
	}
	return nil
}

func toFloat(x float64) float64 { return float64(float32(x)) }

func truncateDoubles(dst []int64, src []float64) {
	for i, x := range src {
		if dst[i] = int64(x); !(math.Abs(x) < math.MaxInt64) {
			dst[i] = types.Truncate(x)
		}
	}
}

func textCast(to types.Type, zone *chrono.Zone) *expr.Kernel {
	switch to {
	case types.Boolean:
		return predicate(func(text string) bool { return types.IsTrue(text) })
	case types.Long:
		return partial(types.ParseLong)
	case types.Double:
		return partial(types.ParseDouble)
	case types.Float:
		return partial(func(text string) (float64, bool) {
			x, ok := types.ParseDouble(text)
			return toFloat(x), ok
		})
	case types.Timestamp:
		return partial(func(text string) (int64, bool) { return chrono.TryParseISO(text, zone) })
	}
	return nil
}

// Numeric returns e as a Long, Float or Double, which is how arithmetic and sums take it.
// Text and JSON are read as doubles.
func Numeric(e *expr.Expr) (*expr.Expr, error) {
	switch t := e.Type; {
	case t.IsNumeric():
		return e, nil
	case t.Kind() == types.KindArray || t.Kind() == types.KindSketch:
		return nil, errs.Invalid("expected a number, but found %s", describe(e))
	case t.Layout() == types.Longs:
		return convert(nil, e, types.Long), nil
	}
	return convert(nil, e, types.Double), nil
}

// CommonType returns the type that Unify gives to the expressions.
func CommonType(exprs ...*expr.Expr) types.Type {
	// Firm leaves out what takes its type from its company: JSON_VALUE, and literal text among times.
	all, firm, firmWithoutText := types.Null, types.Null, types.Null
	for _, e := range exprs {
		all = types.Widen(all, e.Type)
		if !isOpenJSONValue(e) {
			firm = types.Widen(firm, e.Type)
			if e.Type != types.String || !e.IsLiteral() || !e.IsNullLiteral() && convert(nil, e, types.Timestamp).IsNullLiteral() {
				firmWithoutText = types.Widen(firmWithoutText, e.Type)
			}
		}
	}
	switch {
	case firmWithoutText.IsTime():
		return firmWithoutText
	case firm.IsNumeric() && all != firm:
		return types.Double
	}
	return all
}

// Unify converts the expressions to one type.
func Unify(env *expr.Env, exprs ...*expr.Expr) (unified []*expr.Expr, err error) {
	common := CommonType(exprs...)
	unified = make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		if unified[i], err = CastExactly(env, e, common); err != nil {
			return nil, err
		}
	}
	return unified, nil
}

func init() {
	Conditional.define("", "cast", "value any, type text", "Converts a value to a type such as 'LONG' or 'ARRAY<STRING>'; what does not fit is null.",
		func(c *call) (*expr.Expr, error) {
			to, err := c.typeArgument(1)
			if err != nil {
				return nil, err
			}
			if to.IsList() || to == types.JSON {
				return Cast(nil, c.args[0], to)
			}
			return Lift(c.args[:1], func(args []*expr.Expr) (*expr.Expr, error) { return Cast(nil, args[0], to) })
		})
}

// typeArgument reads a literal that names a native type.
func (c *call) typeArgument(i int) (types.Type, error) {
	name, _ := c.args[i].Value.(string)
	if element, isOld := strings.CutSuffix(strings.ToUpper(name), "_ARRAY"); isOld {
		name = "ARRAY<" + element + ">"
	}
	t, err := types.Parse(name)
	if err != nil {
		return t, c.wrongArgument(i, "a literal such as 'LONG', 'DOUBLE', 'STRING' or 'ARRAY<LONG>'")
	}
	return t, nil
}
