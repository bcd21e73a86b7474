package native

import (
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

// named is a value and the name under which it appears in results.
type named struct {
	name  string
	value *expr.Expr
}

var dimensionSpecs = family[func(spec, Scope) named]{what: "dimension spec"}

// valueTests are the ways to pick some of a multi-value string's values, by the names of their dimension specs.
var valueTests = map[string]func(s spec, value *expr.Expr) *expr.Expr{
	"listFiltered": func(s spec, value *expr.Expr) *expr.Expr {
		listed := function.IsTrue(inTest(s, value))
		if s.get("isWhitelist", "isAllowList").flagOr(true) {
			return listed
		}
		return expr.Not(listed)
	},
	"regexFiltered": func(s spec, value *expr.Expr) *expr.Expr {
		pattern := s.get("pattern")
		pattern.findsIn(value) // a fault in it could hide among the brackets added next
		pattern.value = `\A(?:` + pattern.text() + `)\z`
		return pattern.findsIn(value)
	},
	"prefixFiltered": func(s spec, value *expr.Expr) *expr.Expr {
		prefix := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(s.get("prefix").text())
		return function.Condition(s.built(function.Like(value, expr.Text(prefix+"%"), expr.Text("!"))))
	},
}

func init() {
	ofColumn := func(name string, convert func(s spec, value *expr.Expr) *expr.Expr) {
		dimensionSpecs.add(name, func(s spec, scope Scope) named {
			column := s.get("dimension").text()
			value := s.eachValue(scope.value(column), func(value *expr.Expr) *expr.Expr { return convert(s, value) })
			return named{s.get("outputName").textOr(column), s.asOutputType(value)}
		})
	}
	ofColumn("extraction", func(s spec, value *expr.Expr) *expr.Expr {
		return s.get("extractionFn", "dimExtractionFn").extract(value)
	})
	ofColumn("lookup", func(s spec, value *expr.Expr) *expr.Expr { return s.lookUp(s.get("name", "lookup"), s.asText(value)) })
	dimensionSpecs.add("default", func(s spec, scope Scope) named {
		column := s.get("dimension").text()
		return named{s.get("outputName").textOr(column), s.asOutputType(scope.value(column))}
	})
	for name, test := range valueTests {
		dimensionSpecs.add(name, func(s spec, scope Scope) named { return s.filteredDelegate(scope, test) })
	}
}

func (s spec) filteredDelegate(scope Scope, test func(spec, *expr.Expr) *expr.Expr) named {
	delegate := s.get("delegate").dimension(scope)
	return named{delegate.name, s.keepingValues(delegate.value, func(value *expr.Expr) *expr.Expr { return test(s, value) })}
}

// asOutputType converts a dimension's value. Without an outputType that means to text, which arrays and objects lack.
func (s spec) asOutputType(value *expr.Expr) *expr.Expr {
	if !s.get("outputType").present() && (value.Type.Kind() == types.KindArray || value.Type == types.JSON) {
		return value
	}
	return s.cast(value, s.get("outputType").typeOr(types.String))
}

// dimension reads a dimension spec, or the bare name of a column.
func (s spec) dimension(scope Scope) named {
	if !s.isObject() {
		s.value = map[string]any{"dimension": s.text()}
	}
	read, found := dimensionSpecs.find(s, s.get("type").textOr("default"))
	if !found {
		return named{value: expr.Null(types.String)}
	}
	return read(s, scope)
}
