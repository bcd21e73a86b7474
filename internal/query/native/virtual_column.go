package native

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
)

var virtualColumns = family[func(spec, Scope) *expr.Expr]{what: "virtual column", instead: map[string]string{"fallback": "expression, with nvl"}}

func init() {
	virtualColumns.add("expression", expressionColumn)
	virtualColumns.add("nested-field", nestedFieldColumn)
	for name, test := range map[string]string{"mv-filtered": "listFiltered", "mv-regex-filtered": "regexFiltered", "mv-prefix-filtered": "prefixFiltered"} {
		virtualColumns.add(name, func(s spec, scope Scope) *expr.Expr { return s.filteredDelegate(scope, valueTests[test]).value })
	}
}

func (s spec) virtualName() string { return s.get("name", "outputName").text() }

func (s spec) virtualColumn(scope Scope) *expr.Expr {
	read, found := virtualColumns.find(s, s.get("type").textOr("expression"))
	if !found {
		return unknown
	}
	return s.bounded(read(s, scope))
}

// VirtualColumns reads a list of virtual columns, and returns a scope that has them too. Errors start with place.
func VirtualColumns(env *expr.Env, place string, text []byte, stored Scope) (Scope, error) {
	s := readSpec(env, place, text)
	scope, _ := s.virtualScope(stored)
	return scope, s.err
}

// withVirtualColumns adds the columns that the spec lists.
func (s spec) withVirtualColumns(rows relation) relation {
	_, added := s.virtualScope(rows.scope())
	return rows.with(rows.node, added...)
}

// virtualScope lets the columns name each other, in any order.
func (s spec) virtualScope(stored Scope) (scope Scope, added []named) {
	specs, values := map[string]spec{}, map[string]*expr.Expr{}
	scope = func(name string) *expr.Expr {
		column, isVirtual := specs[name]
		if !isVirtual {
			return stored(name)
		}
		if value, started := values[name]; !started {
			values[name] = nil
			values[name] = column.virtualColumn(scope)
		} else if value == nil {
			column.fail("the virtual column [%s] depends on itself", name)
		}
		return values[name]
	}
	names := each(s.list(), func(column spec) string {
		name := column.virtualName()
		if _, taken := specs[name]; taken || name == types.TimeColumn {
			column.fail("the name [%s] is taken", name)
		}
		specs[name] = column
		return name
	})
	added = make([]named, len(names))
	for i, name := range names {
		added[i] = named{name, scope(name)}
	}
	return scope, added
}

// expressionColumn takes outputType as Druid does: it settles only what the expression's own type leaves open.
func expressionColumn(s spec, scope Scope) *expr.Expr {
	value := function.AsNative(s.get("expression").expression(scope))
	switch declared := s.get("outputType").typeOr(value.Type); {
	case value.Type == types.JSON || value.Type == types.Null:
		return s.cast(value, declared)
	case value.Type.Kind() == types.KindArray && declared == types.String:
		return s.cast(value, types.MultiString)
	}
	return value
}

func nestedFieldColumn(s spec, scope Scope) *expr.Expr {
	source, path := scope.value(s.get("columnName").text()), s.jsonPath()
	expected := s.get("expectedType").typeOr(types.JSON)
	if s.get("processFromRaw").flagOr(false) {
		return s.cast(s.call("json_query", source, expr.Text(path)), expected)
	}
	return s.built(function.JSONValue(source, path, expected))
}

var jqStep = regexp.MustCompile(`^(?:\.?\[(-?\d+)]|\.?\["([^"]*)"]|\."([^"]*)"|\.([^.\["?]+))\??`)

// jsonPath returns a nested field's path as JSONPath, in whichever of three ways it was given.
func (s spec) jsonPath() string {
	var path strings.Builder
	path.WriteString("$")
	switch written := s.get("path"); {
	case !written.present():
		for _, part := range s.get("pathParts").list() {
			if part.get("type").choice("field", "arrayElement") == "field" {
				fmt.Fprintf(&path, "['%s']", part.get("field").text())
			} else {
				fmt.Fprintf(&path, "[%d]", part.get("index").required().longOr(0))
			}
		}
	case !s.get("useJqSyntax").flagOr(false):
		return written.text()
	default:
		for rest := written.text(); rest != "" && rest != "."; {
			step := jqStep.FindStringSubmatch(rest)
			if step == nil {
				written.mustBe(`a jq path such as .a."b c"[0]`)
				break
			}
			if rest = rest[len(step[0]):]; step[1] != "" {
				fmt.Fprintf(&path, "[%s]", step[1])
			} else {
				fmt.Fprintf(&path, "['%s']", step[2]+step[3]+step[4])
			}
		}
	}
	return path.String()
}
