package function

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	const atPath = "json json, path text"
	texts := types.ArrayOf(types.String)
	JSON.define(jsonQueryName, "json_query", atPath, "The JSON value at a path such as $.a[0].",
		bindAtPath(types.JSON, reshaping(func(_ *vector.Arena, args []*vector.Vector, _ types.Type) *vector.Vector { return args[0] })))
	JSON.define("JSON_QUERY_ARRAY", "json_query_array", atPath, "The value at a path as an array of JSON values.",
		bindAtPath(types.ArrayOf(types.JSON), boxed(func(args []any) (any, error) { return types.Convert(args[0], types.ArrayOf(types.JSON)), nil })))
	JSON.define("JSON_KEYS", "json_keys", atPath, "The keys of the object, or the indexes of the array, at a path.",
		bindAtPath(texts, boxed(func(args []any) (any, error) { return keysOf(args[0]), nil })))
	JSON.define("JSON_PATHS", "json_paths", "json json", "The paths of all scalars and arrays of scalars.",
		always(texts, keepingNulls(boxed(func(args []any) (any, error) { return appendPaths([]any{}, "$", args[0]), nil }))))
	JSON.define("JSON_OBJECT", "json_object", "[key text], [value any]...", "An object of keys and values, written KEY k VALUE v in SQL.", bindObject)
	JSON.define("JSON_MERGE", "json_merge", "json any, other any...",
		"Merges JSON values or text: objects by key, and arrays end to end; otherwise the later value wins.", bindMerge)
	JSON.define("TO_JSON_STRING", "to_json_string", "json json", "A value as JSON text.", always(types.String, keepingNulls(anyForm(printJSON))))
	JSON.define("PARSE_JSON", "parse_json", "value text", "Reads JSON text, or fails.",
		func(c *call) (*expr.Expr, error) { return parseJSON(c.name, c.args[0]), nil })
	JSON.define("TRY_PARSE_JSON", "try_parse_json", "value text", "Reads JSON text; null if it is not JSON.",
		always(types.JSON, parsingKernel(func(string, error) error { return errNull })))
}

var printBoxed = writer1(func(dst []byte, value any) ([]byte, error) { return types.AppendJSON(dst, value), nil })

func printJSON(a *vector.Arena, args []*vector.Vector, out *vector.Vector) (err error) {
	texts := args[0].Printed(a)
	if texts == nil {
		texts, err = printBoxed.Apply(a, types.String, out.Len, args)
	}
	*out = *texts
	return err
}

func parseJSON(name string, text *expr.Expr) *expr.Expr {
	return expr.Call("PARSE_JSON", types.JSON, parsingKernel(func(text string, err error) error {
		return fmt.Errorf("%s: [%.100s] is %w", name, text, err)
	}), text)
}

// parsingKernel reads JSON text, and asks invalid what becomes of text that is not JSON.
func parsingKernel(invalid func(text string, err error) error) *expr.Kernel {
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		texts := operandOf[string](a, args[0])
		return fillRows(a, out, func(row int) (any, error) {
			if err := a.Charge(types.ParsedJSONBytes(texts.at(row))); err != nil {
				return nil, err
			}
			switch value, err := types.ParseJSON(texts.at(row)); {
			case err != nil:
				return nil, invalid(texts.at(row), err)
			case value == nil:
				return nil, errNull
			default:
				return value, nil
			}
		})
	})
}

// bindAtPath returns the bind function of a kernel that takes the value at a path.
func bindAtPath(result types.Type, kernel *expr.Kernel) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		return c.specialise(result, func(settings []any) (*expr.Kernel, error) {
			path, err := parseJSONPath(settings[0].(string))
			return keepingNulls(anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
				found, err := kernel.Apply(a, result, out.Len, []*vector.Vector{path.findAll(a, args[0])})
				*out = *found
				return err
			})), err
		})
	}
}

func keysOf(value any) any {
	keys := []any{}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			keys = append(keys, key)
		}
	case []any:
		for i := range value {
			keys = append(keys, strconv.Itoa(i))
		}
	default:
		return nil
	}
	return keys
}

func appendPaths(paths []any, path string, value any) []any {
	if object, isObject := value.(map[string]any); isObject {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			paths = appendPaths(paths, appendPathKey(path, key), object[key])
		}
		return paths
	}
	array, _ := value.([]any)
	if !slices.ContainsFunc(array, isContainer) {
		return append(paths, path)
	}
	for i, item := range array {
		paths = appendPaths(paths, path+"["+strconv.Itoa(i)+"]", item)
	}
	return paths
}

func bindObject(c *call) (*expr.Expr, error) {
	if len(c.args)%2 != 0 {
		return nil, c.invalid("each key needs a value, but there are %d arguments", len(c.args))
	}
	for i := 0; i < len(c.args); i += 2 {
		if err := c.coerce(i, kinds["text"]); err != nil {
			return nil, err
		}
		c.args[i+1] = convert(nil, AsNative(c.args[i+1]), types.JSON)
	}
	return c.apply(types.JSON, keepingNulls(boxed(func(args []any) (any, error) {
		object := make(map[string]any, len(args)/2)
		for pair := range slices.Chunk(args, 2) {
			key, isText := pair[0].(string)
			if !isText {
				return nil, c.invalid("a key must not be null")
			}
			object[key] = pair[1]
		}
		return object, checkJSONSize(args)
	})))
}

func bindMerge(c *call) (*expr.Expr, error) {
	for i, arg := range c.args {
		if c.args[i] = convert(nil, arg, types.JSON); arg.Type == types.String {
			c.args[i] = parseJSON(c.name, arg)
		}
	}
	return c.apply(types.JSON, keepingNulls(boxed(func(args []any) (any, error) {
		if err := checkJSONSize(args); err != nil {
			return nil, err
		}
		merged := args[0]
		for _, next := range args[1:] {
			if merged != nil && next != nil {
				merged = mergeJSON(merged, next)
			}
		}
		return merged, nil
	})))
}

func mergeJSON(earlier, later any) any {
	switch later := later.(type) {
	case map[string]any:
		if object, isObject := earlier.(map[string]any); isObject {
			object = maps.Clone(object)
			for key, value := range later {
				object[key] = mergeJSON(object[key], value)
			}
			return object
		}
	case []any:
		if array, isArray := earlier.([]any); isArray {
			return append(slices.Clip(array), later...)
		}
	}
	return later
}
