package binder

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// Externals opens what table functions read from outside.
type Externals interface {
	// Open checks Druid's inputSource and inputFormat without reading from them. In the schema, it changes
	// String to MultiString for columns that may hold several values.
	Open(source, format []byte, schema types.Schema) (name string, read func(context.Context, plan.Reading) error, err error)
}

// sourceFunctions gives, for each table function, its type of inputSource and the field for each of its parameters.
// A dot leads into an object, and [] marks a list.
var sourceFunctions = map[string]struct {
	kind   string
	fields map[string]string
}{
	"INLINE":     {"inline", map[string]string{"data": "data[]"}},
	"LOCALFILES": {"local", map[string]string{"baseDir": "baseDir", "filter": "filter", "files": "files[]"}},
	"HTTP": {"http", map[string]string{
		"uris": "uris[]", "userName": "httpAuthenticationUsername", "password": "httpAuthenticationPassword",
		"passwordEnvVar": "httpAuthenticationPassword.variable", "headers": "requestHeaders",
	}},
	"S3": {"s3", map[string]string{
		"uris": "uris[]", "prefixes": "prefixes[]", "bucket": "bucket", "paths": "paths[]", "objectGlob": "objectGlob",
		"accessKeyId": "properties.accessKeyId", "secretAccessKey": "properties.secretAccessKey", "assumeRoleArn": "properties.assumeRoleArn",
	}},
}

var formatParameters = map[string]string{
	"format": "type", "listDelimiter": "listDelimiter", "delimiter": "delimiter", "skipHeaderRows": "skipHeaderRows", "skipRows": "skipHeaderRows",
	"findColumnsFromHeader": "findColumnsFromHeader", "keepNulls": "keepNullColumns",
}

func tableFunctionNames() []string {
	return append(slices.Sorted(maps.Keys(sourceFunctions)), "APPEND", "EXTERN")
}

// arguments returns the values of a table function's arguments, by name. The first few may come without names.
func (b *binder) arguments(call *sql.TableFunc, positional int, names ...string) map[string]any {
	if len(call.Args) > positional {
		fail(call, "%s takes its arguments by name, as in %s => 'value'", call.Name, names[0])
	}
	var items []sql.Item
	for i, arg := range call.Args {
		items = append(items, sql.Item{Alias: names[i], Expr: arg})
	}
	values, s := map[string]any{}, b.newScope(nil, enclosure{}, call.Name)
	for _, item := range append(items, call.NamedArgs...) {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, item.Alias) })
		if at < 0 {
			fail(item.Expr, "%s has no parameter '%s'; it has %s", call.Name, item.Alias, strings.Join(names, ", "))
		}
		value := s.expr(item.Expr)
		if _, repeated := values[names[at]]; repeated || !value.IsLiteral() {
			fail(item.Expr, "'%s' must be given once, as a constant", item.Alias)
		}
		if values[names[at]] = value.Value; value.Type == types.Boolean {
			values[names[at]] = value.Is(true)
		}
	}
	return values
}

// external binds a table function that reads files or URLs.
func (b *binder) external(call *sql.TableFunc) relation {
	var source, format []byte
	declared := declaredColumns(call)
	if call.Name == "EXTERN" {
		source, format, declared = b.extern(call, declared)
	} else {
		source, format = b.namedSource(call, declared, false)
	}
	if len(declared) == 0 {
		fail(call, "%s needs its columns, as in EXTEND (name VARCHAR, total BIGINT)", call.Name)
	}
	b.countRelation(call, len(declared))
	read := make(types.Schema, len(declared))
	for i, f := range declared {
		if declared.Index(f.Name) != i || f.Name == "" {
			fail(call, "each column of %s needs a name of its own, but '%s' has none", call.Name, f.Name)
		}
		read[i] = types.Field{Name: f.Name, Type: typeToRead(call, f)}
	}
	node := new(plan.External)
	if b.Externals != nil {
		var err error
		node.Name, node.Read, err = b.Externals.Open(source, format, read)
		check(call, err)
	}
	typed := &plan.Project{Input: node}
	for i, f := range read {
		value := expr.NewColumn(f.Name, f.Type)
		node.Output = append(node.Output, value)
		if t := declared[i].Type; t.Kind() == types.KindSketch {
			value = place{call}.must(function.AsSketch(t.SketchName(), place{call}.must(function.CastExactly(b.Env, value, types.String))))
		} else if f.Name == types.TimeColumn {
			value = expr.Retype(value, types.Timestamp)
		}
		typed.Output = append(typed.Output, plan.Assign(f.Name, value))
	}
	return relationOf(typed)
}

func declaredColumns(call *sql.TableFunc) (declared types.Schema) {
	for _, column := range call.Extend {
		declared = append(declared, types.Field{Name: column.Name, Type: castType(&sql.Cast{At: column.At, Type: column.Type})})
	}
	return declared
}

func typeToRead(at sql.Node, f types.Field) types.Type {
	switch element := f.Type.Element(); {
	case f.Name == types.TimeColumn && f.Type != types.Long && f.Type != types.Timestamp:
		fail(at, "an input column named __time must be BIGINT milliseconds; to parse text, give it another name with the format's columns or flattenSpec")
	case f.Name == types.TimeColumn:
		return types.Long
	case f.Type.Kind() == types.KindSketch:
		return types.String
	case !element.IsNumeric() && element != types.String && f.Type != types.JSON:
		refuse(at, "the input column '%s' cannot be %s; declare it VARCHAR, BIGINT or TYPE('COMPLEX<json>'), and convert it in the SELECT", f.Name, f.Type)
	}
	return f.Type
}

func (b *binder) extern(call *sql.TableFunc, declared types.Schema) (source, format []byte, _ types.Schema) {
	args := b.arguments(call, 3, "inputSource", "inputFormat", "signature")
	text := func(name string) []byte {
		value, isText := args[name].(string)
		if !isText {
			fail(call, "EXTERN needs its %s, as JSON in single quotes", name)
		}
		return []byte(value)
	}
	if args["signature"] != nil {
		if declared != nil {
			fail(call, "EXTERN takes its columns from a signature or from EXTEND, not from both")
		}
		var columns []struct{ Name, Type string }
		if err := json.Unmarshal(text("signature"), &columns); err != nil {
			fail(call, `EXTERN's signature must be like [{"name": "a", "type": "string"}]: %v`, err)
		}
		for _, column := range columns {
			t, err := types.Parse(column.Type)
			check(call, err)
			declared = append(declared, types.Field{Name: column.Name, Type: t})
		}
	}
	return text("inputSource"), text("inputFormat"), declared
}

// namedSource returns an inputSource and an inputFormat. If it guesses, a file says what the call leaves open.
func (b *binder) namedSource(call *sql.TableFunc, declared types.Schema, guesses bool) (_, _ []byte) {
	known, found := sourceFunctions[call.Name]
	if !found {
		refuse(call, "the table function %s is not supported%s", call.Name, errs.Suggest(call.Name, tableFunctionNames()))
	}
	source, format := map[string]any{"type": known.kind}, map[string]any{}
	names := slices.Concat(slices.Sorted(maps.Keys(known.fields)), slices.Sorted(maps.Keys(formatParameters)))
	args := b.arguments(call, 0, names...)
	if args["password"] != nil && args["passwordEnvVar"] != nil {
		fail(call, "give password or passwordEnvVar, not both")
	}
	for name, value := range args {
		if field := known.fields[name]; field != "" {
			setField(source, field, value)
		} else {
			format[formatParameters[name]] = value
		}
	}
	completeSource(call, source)
	kind, _ := format["type"].(string)
	format["type"] = strings.ToLower(kind)
	isDelimited := format["type"] == "csv" || format["type"] == "tsv"
	switch {
	case guesses && (kind == "" || isDelimited) && format["findColumnsFromHeader"] != false:
		if format["findColumnsFromHeader"] = true; kind == "" || format["listDelimiter"] == nil {
			format["type"] = "auto"
		}
	case kind == "":
		fail(call, "%s needs a format, as in format => 'csv'", call.Name)
	case format["findColumnsFromHeader"] != true && isDelimited:
		var columns []any
		for _, name := range declared.Names() {
			columns = append(columns, name)
		}
		format["columns"] = columns
	}
	return types.AppendJSON(nil, source), types.AppendJSON(nil, format)
}

func setField(object map[string]any, field string, value any) {
	if outer, inner, nested := strings.Cut(field, "."); nested {
		if object[outer] == nil {
			object[outer] = map[string]any{}
		}
		setField(object[outer].(map[string]any), inner, value)
		return
	}
	field, wantsList := strings.CutSuffix(field, "[]")
	if _, isList := value.([]any); wantsList && !isList {
		value = []any{value}
	}
	object[field] = value
}

// completeSource deals with the parameters that an inputSource spells otherwise.
func completeSource(call *sql.TableFunc, source map[string]any) {
	if lines, given := source["data"].([]any); given {
		var data strings.Builder
		for _, line := range lines {
			text, _ := types.ToString(line)
			data.WriteString(text + "\n")
		}
		source["data"] = data.String()
	}
	if provider, given := source["httpAuthenticationPassword"].(map[string]any); given {
		provider["type"] = "environment"
	}
	if text, given := source["requestHeaders"].(string); given {
		headers, err := types.ParseJSON(text)
		if source["requestHeaders"] = headers; err != nil {
			fail(call, "headers must be a JSON object: %v", err)
		}
	}
	if paths, given := source["paths"].([]any); given {
		objects := make([]any, len(paths))
		for i, path := range paths {
			objects[i] = map[string]any{"bucket": source["bucket"], "path": path}
		}
		source["objects"] = objects
	}
	if files, given := source["files"].([]any); given && source["filter"] == nil && source["baseDir"] != nil {
		folder, _ := types.ToString(source["baseDir"])
		files = slices.Clone(files)
		for i, file := range files {
			if name, _ := types.ToString(file); !strings.HasPrefix(name, "/") {
				files[i] = folder + "/" + name
			}
		}
		source["files"], source["baseDir"] = files, nil
	}
}
