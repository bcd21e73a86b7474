package function

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const jsonValueName, jsonQueryName = "JSON_VALUE", "JSON_QUERY"

func init() {
	JSON.define(jsonValueName, "json_value", "json json, path text, [type text]",
		"The scalar at a path. It is text unless RETURNING, a cast, arithmetic or a comparison with a number says otherwise.",
		func(c *call) (_ *expr.Expr, err error) {
			t := types.String
			if len(c.args) == 3 {
				if t, err = c.typeArgument(2); err != nil {
					return nil, err
				}
			} else if c.native {
				t = types.JSON
			}
			return jsonValue(c.args[0], c.args[1], t)
		})
}

// JSONValue returns the scalar, or array of scalars, at a path such as $.a[0], converted to a type.
// With types.JSON, each value keeps its own type.
func JSONValue(e *expr.Expr, path string, t types.Type) (*expr.Expr, error) {
	return jsonValue(convert(nil, e, types.JSON), expr.Text(path), t)
}

func jsonValue(source, path *expr.Expr, t types.Type) (*expr.Expr, error) {
	// Bound to a stand-in, the call is not folded into a literal, which could no longer take another type.
	e, err := specialise(jsonValueName, t, []*expr.Expr{expr.NewColumn("", types.JSON), path}, 1, func(settings []any) (*expr.Kernel, error) {
		path, err := parseJSONPath(settings[0].(string))
		return leafKernel(path), err
	})
	if err != nil || e.IsLiteral() {
		return e, err
	}
	if e.Args[0] = source; isOpenJSONValue(e) {
		return e, nil
	}
	return jsonValueAs(e, t), nil
}

// leafKernel takes its result's type from out, so that one call can be given another type.
func leafKernel(path jsonPath) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		leaves := a.Flat(types.JSON, out.Len)
		for row, document := range args[0].Flatten(a).Objects {
			if leaves.Objects[row] = nil; !out.IsNull(row) {
				leaves.Objects[row] = asLeaf(path.find(document))
			}
			if leaves.Objects[row] == nil {
				leaves.SetNull(a, row)
			}
		}
		*out = *convertVector(a, leaves, types.JSON, out.Type, nil)
		return nil
	})
}

// asLeaf returns a scalar or an array of them as Druid sees it, with booleans as longs, and nil for anything else.
func asLeaf(found any) any {
	switch value := found.(type) {
	case bool:
		return types.FromBool(value)
	case map[string]any:
		return nil
	case []any:
		if slices.ContainsFunc(value, isContainer) {
			return nil
		}
		if types.Of(value) != types.ArrayOf(types.String) && slices.ContainsFunc(value, isBool) { // among text, a boolean is its name
			value = slices.Clone(value)
			for i, item := range value {
				value[i] = asLeaf(item)
			}
			return value
		}
	}
	return found
}

func isBool(value any) bool { return value == true || value == false }

func isContainer(value any) bool {
	switch value.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

func isJSONValue(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Name == jsonValueName }

// isOpenJSONValue reports whether e is a JSON_VALUE that can still take its type from how it is used.
func isOpenJSONValue(e *expr.Expr) bool {
	return isJSONValue(e) && (e.Type == types.String || e.Type == types.JSON)
}

func jsonValueAs(e *expr.Expr, t types.Type) *expr.Expr {
	return expr.Call(e.Name, t, e.Kernel, e.Args...)
}

// JSONValueOf recognises a JSON_VALUE of a column at a path of one or more plain keys, which LeafValue(leaf, e.Type)
// can replace. A cast of a JSON_VALUE is either one itself, or has it as its argument.
func JSONValueOf(e *expr.Expr) (source *expr.Expr, keys []string, ok bool) {
	if isJSONValue(e) {
		source, keys = columnAndKeys(e)
	}
	return source, keys, source != nil
}

// JSONQueryOf recognises a JSON_QUERY of that kind, or else returns nil.
func JSONQueryOf(e *expr.Expr) (source *expr.Expr, keys []string) {
	if e.Op != expr.OpCall || e.Name != jsonQueryName {
		return nil, nil
	}
	return columnAndKeys(e)
}

func columnAndKeys(e *expr.Expr) (source *expr.Expr, keys []string) {
	if e.Args[0].Op != expr.OpColumn || !e.Args[1].IsLiteral() {
		return nil, nil
	}
	text, _ := e.Args[1].Value.(string)
	path, _ := parseJSONPath(text) // an invalid path has no steps
	for _, step := range path {
		key, isKey := step.(string)
		if !isKey {
			return nil, nil
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, nil
	}
	return e.Args[0], keys
}

// AtPath returns what JSON has after some keys (strings) and positions (ints): as JSON_QUERY does for the type
// JSON, and as JSON_VALUE for any other.
func AtPath(source *expr.Expr, steps []any, t types.Type) (_ *expr.Expr, err error) {
	// A scan can take over the keys before the first position.
	if keys := slices.IndexFunc(steps, func(step any) bool { _, isKey := step.(string); return !isKey }); keys > 0 {
		if source, err = AtPath(source, steps[:keys], types.JSON); err != nil {
			return nil, err
		}
		steps = steps[keys:]
	}
	path := "$"
	for _, step := range steps {
		switch step := step.(type) {
		case int:
			path += "[" + strconv.Itoa(step) + "]"
		case string:
			if strings.Contains(step, "']") {
				return nil, errs.New(errs.Unsupported, "a key of a path cannot hold '], as [%s] does", step)
			}
			path = appendPathKey(path, step)
		}
	}
	if t == types.JSON {
		return SQL(jsonQueryName).Bind(nil, source, expr.Text(path))
	}
	return JSONValue(source, path, t)
}

// LeafValue returns what JSON_VALUE of the given type gives at a path whose values, of any type, are stored.
func LeafValue(stored *expr.Expr, t types.Type) *expr.Expr {
	if leaf := leafOf(stored.Type); leaf == types.JSON || stored.Type.IsList() && (leaf == types.Boolean || leaf != stored.Type.Element()) {
		return expr.Call("JSON_LEAF", t, byStoredType(leafKernel(nil), convertLeaves), convert(nil, stored, types.JSON))
	}
	return convert(nil, AsNative(stored), t)
}

func convertLeaves(a *vector.Arena, values *vector.Vector, from, to types.Type) *vector.Vector {
	if from == types.Boolean {
		from = types.Long
	}
	return convertVector(a, values, from, to, nil)
}
