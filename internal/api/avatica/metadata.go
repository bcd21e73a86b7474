package avatica

import (
	"fmt"
	"strings"

	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/types"
)

const noText, noNumber = "CAST(NULL AS VARCHAR)", "CAST(NULL AS BIGINT)"

// metadataQuery asks INFORMATION_SCHEMA for the columns and order that java.sql.DatabaseMetaData lays down.
func metadataQuery(call *request) (query broker.Request) {
	where := " WHERE TRUE"
	filter := func(condition string, value *string) {
		if value != nil {
			where += " AND " + condition
			query.Parameters = append(query.Parameters, broker.Parameter{Value: *value})
		}
	}
	like := func(column string, pattern *string) { filter(column+` LIKE ? ESCAPE '\'`, pattern) }
	filterTables := func() {
		filter("TABLE_CATALOG = ?", call.Catalog)
		like("TABLE_SCHEMA", call.SchemaPattern)
		like("TABLE_NAME", call.TableNamePattern)
	}
	const table = "SELECT TABLE_CATALOG AS TABLE_CAT, TABLE_SCHEMA AS TABLE_SCHEM, TABLE_NAME, "

	switch call.Request {
	case "getCatalogs":
		query.SQL = "SELECT DISTINCT CATALOG_NAME AS TABLE_CAT FROM INFORMATION_SCHEMA.SCHEMATA"
	case "getTableTypes":
		query.SQL = "SELECT 'SYSTEM_TABLE' AS TABLE_TYPE UNION ALL SELECT 'TABLE' ORDER BY 1"
	case "getTypeInfo":
		query.SQL = typeInfoQuery()
	case "getSchemas":
		filter("CATALOG_NAME = ?", call.Catalog)
		like("SCHEMA_NAME", call.SchemaPattern)
		query.SQL = "SELECT SCHEMA_NAME AS TABLE_SCHEM, CATALOG_NAME AS TABLE_CATALOG FROM INFORMATION_SCHEMA.SCHEMATA" + where + " ORDER BY 2, 1"
	case "getTables":
		filterTables()
		if call.TypeList != nil {
			where += " AND TABLE_TYPE IN (''" + strings.Repeat(", ?", len(call.TypeList)) + ")"
		}
		for _, kind := range call.TypeList {
			query.Parameters = append(query.Parameters, broker.Parameter{Value: kind})
		}
		query.SQL = table + "TABLE_TYPE" + all(noText, "REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME SELF_REFERENCING_COL_NAME REF_GENERATION") +
			" FROM INFORMATION_SCHEMA.TABLES" + where + " ORDER BY 4, 1, 2, 3"
	case "getColumns":
		filterTables()
		like("COLUMN_NAME", call.ColumnNamePattern)
		query.SQL = table + "COLUMN_NAME, JDBC_TYPE AS DATA_TYPE, DATA_TYPE AS TYPE_NAME, NUMERIC_PRECISION AS COLUMN_SIZE" + all(noNumber, "BUFFER_LENGTH") +
			", COALESCE(NUMERIC_SCALE, DATETIME_PRECISION) AS DECIMAL_DIGITS, NUMERIC_PRECISION_RADIX AS NUM_PREC_RADIX" +
			", CASE IS_NULLABLE WHEN 'YES' THEN 1 ELSE 0 END AS NULLABLE" + all(noText, "REMARKS COLUMN_DEF") +
			all(noNumber, "SQL_DATA_TYPE SQL_DATETIME_SUB CHAR_OCTET_LENGTH") + ", ORDINAL_POSITION, IS_NULLABLE" +
			all(noText, "SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE") + all(noNumber, "SOURCE_DATA_TYPE") + all("'NO'", "IS_AUTOINCREMENT IS_GENERATEDCOLUMN") +
			" FROM INFORMATION_SCHEMA.COLUMNS" + where + " ORDER BY 1, 2, 3, ORDINAL_POSITION"
	}
	return query
}

// all continues a select list with one value under several names.
func all(value, names string) (list string) {
	for name := range strings.FieldsSeq(names) {
		list += ", " + value + ` AS "` + name + `"`
	}
	return list
}

func typeInfoQuery() string {
	const nullable, searchable = "1", "3"
	var rows []string
	for _, t := range []types.Type{types.Long, types.Float, types.Double, types.String, types.Boolean, types.Date, types.Timestamp} {
		prefix, suffix := noText, noText
		if t == types.String {
			prefix, suffix = "''''", "''''"
		} else if t.IsTime() {
			prefix, suffix = "'"+t.SQL()+" '''", "''''"
		}
		rows = append(rows, fmt.Sprintf(`SELECT '%s' AS TYPE_NAME, %d AS DATA_TYPE, %d AS "PRECISION"`, t.SQL(), systables.JDBCType(t), javaTypeOf(t).precision)+
			all(prefix, "LITERAL_PREFIX")+all(suffix, "LITERAL_SUFFIX")+all(noText, "CREATE_PARAMS")+all(nullable, "NULLABLE")+
			all(fmt.Sprint(t == types.String), "CASE_SENSITIVE")+all(searchable, "SEARCHABLE")+all("FALSE", "UNSIGNED_ATTRIBUTE FIXED_PREC_SCALE AUTO_INCREMENT")+
			all(noText, "LOCAL_TYPE_NAME")+all("0", "MINIMUM_SCALE MAXIMUM_SCALE")+all(noNumber, "SQL_DATA_TYPE SQL_DATETIME_SUB")+all("10", "NUM_PREC_RADIX"))
	}
	return strings.Join(rows, " UNION ALL ") + " ORDER BY 2"
}
