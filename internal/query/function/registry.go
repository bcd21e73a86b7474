// Package function holds every scalar function, cast and operator once, for all query languages.
//
// It is the only way from a front end to package expr: it checks arguments, applies Druid's implicit coercions,
// maps scalar functions over multi-value strings, and picks a kernel that is specialised on literal arguments.
// Each family of functions is a file, and a function is one call of define there.
package function

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// Family is the heading under which a function is documented.
type Family string

// The families.
const (
	Math        Family = "Numbers"
	Bitwise     Family = "Bits"
	Text        Family = "Text"
	Patterns    Family = "Patterns"
	Time        Family = "Time"
	Conditional Family = "Conditions"
	Arrays      Family = "Arrays"
	MultiValue  Family = "Multi-value strings"
	Lambdas     Family = "Lambdas"
	JSON        Family = "JSON"
	Addresses   Family = "IP addresses"
	Sketches    Family = "Sketches"
)

// Definition is a scalar function.
type Definition struct {
	Family      Family
	SQLNames    []string // upper case
	NativeNames []string // as Druid spells them
	Doc         string   // one sentence

	signature signature
	bind      func(c *call) (*expr.Expr, error)
	// These two say how the function was looked up.
	name   string
	native bool
}

var (
	definitions []*Definition
	bySQLName   = map[string]*Definition{}
	byNative    = map[string]*Definition{}
)

// define adds a function. Its names are separated by spaces, and parseSignature describes the parameters.
// By the time that bind runs, the arguments have their parameters' types.
func (f Family) define(sqlNames, nativeNames, parameters, doc string, bind func(c *call) (*expr.Expr, error)) {
	d := Definition{
		Family: f, SQLNames: strings.Fields(sqlNames), NativeNames: strings.Fields(nativeNames), Doc: doc,
		signature: parseSignature(parameters), bind: bind,
	}
	for i, name := range slices.Concat(d.SQLNames, d.NativeNames) {
		named, table, key := d, bySQLName, name
		if named.name, named.native = name, i >= len(d.SQLNames); named.native {
			table, key = byNative, strings.ToLower(name)
		}
		if table[key] != nil {
			panic("function " + name + " is defined twice")
		}
		if table[key] = &named; i == 0 {
			definitions = append(definitions, &named)
		}
	}
}

// SQL returns the function that SQL calls by an upper-case name, or nil.
func SQL(name string) *Definition { return bySQLName[name] }

// Native returns the function that native expressions call by a name in any letter case, or nil.
// It follows their conventions: positions start at 0, the default zone is UTC, and times are longs.
func Native(name string) *Definition { return byNative[strings.ToLower(name)] }

// All returns every function once, by family and name.
func All() []*Definition {
	return slices.SortedFunc(slices.Values(definitions), func(a, b *Definition) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(strings.ToUpper(a.name), strings.ToUpper(b.name)))
	})
}

// SQLNames returns the names that SQL finds, in order.
func SQLNames() []string { return slices.Sorted(maps.Keys(bySQLName)) }

// NativeNames returns the names that Native finds, in order.
func NativeNames() []string {
	names := make([]string, 0, len(byNative))
	for _, d := range byNative {
		names = append(names, d.name)
	}
	slices.Sort(names)
	return names
}

// missing gives, for each of Druid's functions that we lack, the nearest thing that we have.
var missing = map[string]string{
	"bloom_filter_test": "IN with a list or a subquery, or scalar_in_array",
}

// Unknown returns the error for a name that was not found among the known ones.
func Unknown(name string, known []string) error {
	if instead, isDruids := missing[strings.ToLower(name)]; isDruids {
		return errs.New(errs.Unsupported, "function [%s] is not supported; use %s", name, instead)
	}
	return errs.Invalid("unknown function [%s]%s", name, errs.Suggest(name, known))
}

// Name returns the name by which the function was looked up.
func (d *Definition) Name() string { return d.name }

// Usage shows how the function is called, as in LPAD(value, length[, padding]).
func (d *Definition) Usage() string { return d.name + "(" + d.signature.String() + ")" }

// Bind checks and coerces the arguments, and returns the call. The environment may be nil.
func (d *Definition) Bind(env *expr.Env, args ...*expr.Expr) (*expr.Expr, error) {
	return d.BindLambda(env, nil, args...)
}

// TakesLambda reports whether the function's first argument is a lambda, so that it needs BindLambda.
func (d *Definition) TakesLambda() bool { return d.signature.lambda }

// BindLambda is Bind with a lambda before the other arguments.
func (d *Definition) BindLambda(env *expr.Env, lambda Lambda, args ...*expr.Expr) (*expr.Expr, error) {
	if d.TakesLambda() != (lambda != nil) {
		return nil, errs.Invalid("wrong arguments to %s; it is called as %s", d.name, d.Usage())
	}
	if !d.signature.accepts(len(args)) {
		return nil, errs.Invalid("%s cannot take %d arguments; it is called as %s", d.name, len(args), d.Usage())
	}
	if env == nil {
		env = &expr.Env{}
	}
	takesScalar := func(i int) bool { return d.signature.at(i).kind.scalar }
	return lift(args, takesScalar, func(args []*expr.Expr) (*expr.Expr, error) {
		c := &call{Definition: d, env: env, lambda: lambda, args: slices.Clone(args)}
		if err := c.coerceArguments(); err != nil {
			return nil, err
		}
		result, err := d.bind(c)
		if err == nil && d.native && result.Type.IsTime() {
			result = expr.Retype(result, types.Long)
		}
		return result, err
	})
}

// call is a function being bound to its arguments.
type call struct {
	*Definition
	env    *expr.Env
	lambda Lambda
	args   []*expr.Expr
}

// apply returns the kernel applied to all of the arguments.
func (c *call) apply(result types.Type, kernel *expr.Kernel) (*expr.Expr, error) {
	return expr.Call(c.name, result, kernel, c.args...), nil
}

// always returns the bind function of a function that is one kernel.
func always(result types.Type, kernel *expr.Kernel) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) { return c.apply(result, kernel) }
}

// defaultTo supplies argument i, which must be the next one, if it was left out.
func (c *call) defaultTo(i int, value *expr.Expr) {
	if len(c.args) == i {
		c.args = append(c.args, value)
	}
}

// optional returns argument i, or another value if it is left out or NULL.
func (c *call) optional(i int, otherwise *expr.Expr) *expr.Expr {
	if i >= len(c.args) || c.args[i].IsNullLiteral() {
		return otherwise
	}
	return c.args[i]
}

// literalText returns argument i, which must be literal text.
func (c *call) literalText(i int) (string, error) {
	text, isText := c.args[i].Value.(string)
	if !isText {
		return "", c.wrongArgument(i, "literal text")
	}
	return text, nil
}

// invalid formats an error that names the function.
func (c *call) invalid(format string, args ...any) error {
	return errs.Invalid("%s: "+format, append([]any{c.name}, args...)...)
}

// wrongArgument says what argument i should have been.
func (c *call) wrongArgument(i int, expected string) error {
	return c.invalid("argument %d (%s) must be %s, but is %s", i+1, c.signature.at(i).name, expected, describe(c.args[i]))
}

func describe(e *expr.Expr) string {
	const longest = 80
	if text := e.String(); len(text) <= longest {
		return text + " of type " + typeName(e.Type)
	}
	return "of type " + typeName(e.Type)
}

func typeName(t types.Type) string {
	if t.Kind() == types.KindArray {
		return typeName(t.Element()) + " ARRAY"
	}
	return t.SQL()
}

func zoneOf(env *expr.Env) *chrono.Zone {
	if env == nil || env.Zone == nil {
		return chrono.UTC
	}
	return env.Zone
}
