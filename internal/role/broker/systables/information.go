package systables

import (
	"context"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

const catalogName = "druid"

func init() {
	define := func(name, names string, fill func(*Source, context.Context, addRow) error) {
		definitions = append(definitions, definition{plan.InformationSchema, name, columns(names), fill})
	}
	define("COLUMNS", `TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME #ORDINAL_POSITION COLUMN_DEFAULT IS_NULLABLE DATA_TYPE
		CHARACTER_MAXIMUM_LENGTH CHARACTER_OCTET_LENGTH #NUMERIC_PRECISION #NUMERIC_PRECISION_RADIX #NUMERIC_SCALE #DATETIME_PRECISION
		CHARACTER_SET_NAME COLLATION_NAME #JDBC_TYPE`, (*Source).listColumns)
	define("ROUTINES", "ROUTINE_CATALOG ROUTINE_SCHEMA ROUTINE_NAME ROUTINE_TYPE IS_AGGREGATOR SIGNATURES", (*Source).listRoutines)
	define("SCHEMATA", `CATALOG_NAME SCHEMA_NAME SCHEMA_OWNER DEFAULT_CHARACTER_SET_CATALOG DEFAULT_CHARACTER_SET_SCHEMA
		DEFAULT_CHARACTER_SET_NAME SQL_PATH`, (*Source).listSchemas)
	define("TABLES", "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE IS_JOINABLE IS_BROADCAST", (*Source).listTables)
}

func (*Source) listSchemas(_ context.Context, add addRow) error {
	for _, schema := range []string{plan.LookupSchema, "view", plan.DataSchema, plan.SystemSchema, plan.InformationSchema} {
		add(catalogName, schema, nil, nil, nil, nil, nil)
	}
	return nil
}

func (s *Source) everyTable() ([]definition, error) {
	tables, err := s.Tables()
	stored := make([]definition, len(tables))
	for i, table := range tables {
		stored[i] = definition{schema: plan.DataSchema, name: table.Name, columns: table.Schema}
	}
	for _, table := range s.External() {
		stored = append(stored, definition{schema: plan.DataSchema, name: table.Name, columns: table.Columns})
	}
	slices.SortFunc(stored, func(a, b definition) int { return strings.Compare(a.name, b.name) })
	return slices.Concat(stored, s.unstored()), err
}

// External lists the external tables that the caller may query, by name.
func (s *Source) External() []*metadata.ExternalTable {
	return slices.DeleteFunc(metadata.ExternalTables.List(s.Commit, s.Tenant), func(t *metadata.ExternalTable) bool { return !s.Caller.CanSee(t.Name) })
}

func yesOrNo(yes bool) string {
	if yes {
		return "YES"
	}
	return "NO"
}

func (s *Source) listTables(_ context.Context, add addRow) error {
	tables, err := s.everyTable()
	for _, table := range tables {
		if table.schema == plan.DataSchema && metadata.IsMonitoring(table.name) {
			continue
		}
		kind, isLookup := "TABLE", yesOrNo(table.schema == plan.LookupSchema)
		if table.schema == plan.SystemSchema || table.schema == plan.InformationSchema {
			kind = "SYSTEM_TABLE"
		}
		add(catalogName, table.schema, table.name, kind, isLookup, isLookup)
	}
	return err
}

// typeFacts is what INFORMATION_SCHEMA.COLUMNS says about a type. What does not apply is nil.
type typeFacts struct {
	jdbc                                   int64 // as in java.sql.Types
	precision, radix, scale, timePrecision any
	characterSet, collation                any
}

const jdbcOther = 1111

var (
	textFacts = typeFacts{jdbc: 12, characterSet: "UTF-16LE", collation: "UTF-16LE$en_US$primary"}
	kindFacts = map[types.Kind]typeFacts{
		types.KindBoolean:     {jdbc: 16},
		types.KindLong:        {jdbc: -5, precision: int64(19), radix: int64(10), scale: int64(0)},
		types.KindFloat:       {jdbc: 6, precision: int64(15), radix: int64(10)},
		types.KindDouble:      {jdbc: 8, precision: int64(15), radix: int64(10)},
		types.KindDate:        {jdbc: 91, timePrecision: int64(0)},
		types.KindTimestamp:   {jdbc: 93, timePrecision: int64(3)},
		types.KindArray:       {jdbc: 2003},
		types.KindString:      textFacts,
		types.KindMultiString: textFacts,
		types.KindNull:        textFacts,
		types.KindJSON:        {jdbc: jdbcOther},
		types.KindSketch:      {jdbc: jdbcOther},
	}
)

// JDBCType returns a type's number in java.sql.Types.
func JDBCType(t types.Type) int64 { return kindFacts[t.Kind()].jdbc }

func (s *Source) listColumns(_ context.Context, add addRow) error {
	tables, err := s.everyTable()
	for _, table := range tables {
		for i, field := range table.columns {
			facts := kindFacts[field.Type.Kind()]
			add(catalogName, table.schema, table.name, field.Name, int64(i+1), "", yesOrNo(field.Name != types.TimeColumn), field.Type.SQL(),
				nil, nil, facts.precision, facts.radix, facts.scale, facts.timePrecision, facts.characterSet, facts.collation, facts.jdbc)
		}
	}
	return err
}

func (*Source) listRoutines(_ context.Context, add addRow) error {
	for _, name := range function.SQLNames() {
		add(catalogName, plan.InformationSchema, name, "FUNCTION", "NO", function.SQL(name).Usage())
	}
	for _, name := range aggregate.Names() {
		add(catalogName, plan.InformationSchema, name, "FUNCTION", "YES", aggregate.Find(name).Usage)
	}
	return nil
}
