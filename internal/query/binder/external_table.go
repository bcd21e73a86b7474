package binder

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// FilesConnector is the connector behind the table functions that read files. Its options are EXTERN's
// inputSource and inputFormat.
const FilesConnector = "files"

const timeoutParameter = "timeoutSeconds"

// ExternalTable is what a CREATE EXTERNAL TABLE says.
type ExternalTable struct {
	Name      string
	Connector string
	Options   json.RawMessage
	Columns   types.Schema // nil if the source is to tell
	// TimeoutSeconds is zero if none is given.
	TimeoutSeconds float64
}

// BindExternalTable checks a definition. Connectors lists, by name, the parameters of the sources other than files.
func BindExternalTable(create *sql.CreateExternalTable, connectors map[string][]string) (table ExternalTable, err error) {
	b, call := newBinder(Options{}), *create.Source
	if table.Name, err = BindTableName(create.Table); err != nil {
		return table, err
	}
	err = attempt(func() {
		table.TimeoutSeconds, table.Columns = b.takeTimeout(&call), declaredColumns(&call)
		table.Connector = strings.ToLower(call.Name)
		var source, format []byte
		switch _, readsFiles := sourceFunctions[call.Name]; {
		case call.Name == "EXTERN":
			source, format, table.Columns = b.extern(&call, table.Columns)
		case readsFiles:
			source, format = b.namedSource(&call, table.Columns, true)
		case connectors[table.Connector] != nil:
			table.Options = types.AppendJSON(nil, b.arguments(&call, 0, connectors[table.Connector]...))
		default:
			known := []string{"extern", "http", "localfiles", "s3"}
			for name := range connectors {
				known = append(known, name)
			}
			slices.Sort(known)
			refuse(&call, "an external table cannot use %s; there are %s", table.Connector, strings.Join(known, ", "))
		}
		if source != nil {
			table.Connector, table.Options = FilesConnector, types.AppendJSON(nil, map[string]any{"inputSource": string(source), "inputFormat": string(format)})
		}
		checkExternalColumns(&call, table.Columns)
	})
	return table, err
}

// takeTimeout removes from a call the argument that every source has.
func (b *binder) takeTimeout(call *sql.TableFunc) (seconds float64) {
	const longestSeconds = 24 * 60 * 60
	isTimeout := func(item sql.Item) bool { return strings.EqualFold(item.Alias, timeoutParameter) }
	own := &sql.TableFunc{At: call.At, Name: call.Name}
	own.NamedArgs = slices.DeleteFunc(slices.Clone(call.NamedArgs), func(item sql.Item) bool { return !isTimeout(item) })
	if len(own.NamedArgs) == 0 {
		return 0
	}
	call.NamedArgs = slices.DeleteFunc(slices.Clone(call.NamedArgs), isTimeout)
	if seconds, _ = types.ToDouble(b.arguments(own, 0, timeoutParameter)[timeoutParameter]); !(seconds > 0 && seconds <= longestSeconds) {
		fail(own.NamedArgs[0].Expr, "%s must be above 0, and at most %d", timeoutParameter, longestSeconds)
	}
	return seconds
}

func checkExternalColumns(at sql.Node, columns types.Schema) {
	for i, f := range columns {
		switch element := f.Type.Element(); {
		case columns.Index(f.Name) != i || f.Name == "":
			fail(at, "each column needs a name of its own, but '%s' has none", f.Name)
		case f.Name == types.TimeColumn && f.Type != types.Timestamp:
			fail(at, "a column named __time must be a TIMESTAMP")
		case f.Type == types.Date:
			refuse(at, "the column '%s' cannot be a DATE; declare it TIMESTAMP, which reads a date as its midnight in UTC", f.Name)
		case !element.IsNumeric() && element != types.String && !slices.Contains([]types.Type{types.Boolean, types.Timestamp, types.JSON}, f.Type):
			refuse(at, "the column '%s' cannot be of type %s; declare it VARCHAR or JSON, and convert it in the query", f.Name, f.Type)
		}
	}
}
