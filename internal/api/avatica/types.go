package avatica

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/types"
)

// javaType is how the driver holds a value: rep is its form on the wire, and class what the program gets.
type javaType struct {
	rep, class string
	precision  int
}

var (
	javaString = javaType{"STRING", "java.lang.String", 0}
	javaTypes  = map[types.Kind]javaType{
		types.KindBoolean:   {"BOOLEAN", "java.lang.Boolean", 1},
		types.KindLong:      {"NUMBER", "java.lang.Long", 19},
		types.KindFloat:     {"NUMBER", "java.lang.Float", 15},
		types.KindDouble:    {"NUMBER", "java.lang.Double", 15},
		types.KindTimestamp: {"NUMBER", "java.sql.Timestamp", 3},
		types.KindDate:      {"NUMBER", "java.sql.Date", 0},
		types.KindArray:     {"ARRAY", "java.sql.Array", 0},
	}
)

func javaTypeOf(t types.Type) javaType {
	if java, ok := javaTypes[t.Kind()]; ok {
		return java
	}
	return javaString
}

func describeType(t types.Type) object {
	described := object{"type": "scalar", "id": systables.JDBCType(t), "name": t.SQL(), "rep": javaTypeOf(t).rep}
	if t.Kind() == types.KindArray {
		element := t.Element()
		if element.IsTime() {
			element = types.Long // arrays hold times as milliseconds since 1970
		}
		described["type"], described["component"] = "array", describeType(element)
	}
	return described
}

func signature(query string, columns types.Schema, parameters []types.Type) object {
	const nullable = 1
	describedColumns, describedParameters := make([]object, len(columns)), make([]object, len(parameters))
	for i, column := range columns {
		java := javaTypeOf(column.Type)
		describedColumns[i] = object{
			"ordinal": i, "label": column.Name, "columnName": column.Name, "type": describeType(column.Type), "columnClassName": java.class,
			"nullable": nullable, "signed": true, "caseSensitive": true, "searchable": true, "readOnly": true, "precision": java.precision,
			"schemaName": "", "tableName": "", "catalogName": "",
		}
	}
	for i, t := range parameters {
		describedParameters[i] = object{
			"name": "?" + strconv.Itoa(i), "parameterType": systables.JDBCType(t), "typeName": t.SQL(), "className": javaTypeOf(t).class, "signed": t.IsNumeric(),
		}
	}
	return object{
		"sql": query, "columns": describedColumns, "parameters": describedParameters, "cursorFactory": object{"style": "LIST"}, "statementType": "SELECT",
	}
}

// parameterTypes gives the SQL type of each rep. Where it is empty, the value decides.
var parameterTypes = map[string]string{
	"BOOLEAN": "BOOLEAN", "BYTE": "BIGINT", "SHORT": "BIGINT", "INT": "BIGINT", "INTEGER": "BIGINT", "LONG": "BIGINT",
	"FLOAT": "FLOAT", "DOUBLE": "DOUBLE", "CHAR": "VARCHAR", "CHARACTER": "VARCHAR", "STRING": "VARCHAR",
	"JAVA_SQL_TIMESTAMP": "TIMESTAMP", "JAVA_UTIL_DATE": "TIMESTAMP", "JAVA_SQL_DATE": "DATE",
	"NUMBER": "", "ARRAY": "", "OBJECT": "", "NULL": "",
}

func readParameters(text json.RawMessage) ([]broker.Parameter, error) {
	if len(text) == 0 {
		return nil, nil
	}
	boxed, err := types.ParseJSON(string(text)) // which keeps every digit of a long
	values, isList := boxed.([]any)
	if err != nil || !isList && boxed != nil {
		return nil, errs.Invalid("[parameterValues] must be an array")
	}
	parameters := make([]broker.Parameter, len(values))
	for i, value := range values {
		typed, isSet := value.(map[string]any)
		rep, _ := typed["type"].(string)
		sqlType, known := parameterTypes[strings.TrimPrefix(rep, "PRIMITIVE_")]
		if !isSet {
			return nil, errs.Invalid("parameter %d has not been set", i+1)
		} else if !known {
			return nil, errs.New(errs.Unsupported, "parameter %d is of the type [%.80s], which is not supported", i+1, rep)
		}
		parameters[i] = broker.Parameter{Type: sqlType, Value: typed["value"]}
	}
	return parameters, nil
}
