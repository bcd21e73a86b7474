package binder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// Verb says what a statement does.
type Verb string

// The verbs.
const (
	Select  Verb = "SELECT"
	Insert  Verb = "INSERT"
	Replace Verb = "REPLACE"
	Export  Verb = "EXPORT"
	Restore Verb = "RESTORE"
	Clone   Verb = "CLONE"
	Delete  Verb = "DELETE"
	Update  Verb = "UPDATE"
	Purge   Verb = "PURGE"
)

// Change is what a statement writes. Each verb uses only its own fields.
type Change struct {
	Verb  Verb
	Table string

	// For Insert and Replace.
	PartitionedBy chrono.Granularity
	ClusteredBy   []string
	Overwrite     []chrono.Interval
	Rollup        *Rollup // nil unless the rows are groups that can be merged again

	// For Export. Destination is LOCAL or S3.
	Destination, Format string
	Arguments           map[string]any

	// For Delete and Update. Reads names the table's columns that WHERE and subqueries read.
	Sets  []Set
	Reads []string

	AsOfMillis int64  // for Restore
	Source     string // for Clone

	KeepRejects, DropRejects bool // for Purge; with neither, the table must have none
}

var destinations = map[string][]string{
	"LOCAL": {"exportPath"},
	"S3":    {"bucket", "prefix", "tempDir", "chunkSize", "maxRetry"},
}

// BindChange checks what a statement writes, given the plan that Bind made of it.
func BindChange(statement *sql.Statement, rows plan.Node, options Options) (change Change, err error) {
	b := newBinder(options)
	err = attempt(func() {
		switch written := statement.Change.(type) {
		case nil:
			change.Verb = Select
		case *sql.Insert:
			change = b.insert(written, statement.Query, rows)
		case *sql.Export:
			change = b.export(written, rows.Columns())
		case *sql.Restore:
			asOf := place{written}.must(function.Cast(b.Env, b.newScope(nil, enclosure{}, "AS OF").expr(written.AsOf), types.Timestamp))
			millis, isTime := asOf.Value.(int64)
			if !asOf.IsLiteral() || !isTime {
				fail(written.AsOf, "AS OF takes a time, such as TIMESTAMP '2030-01-02 03:04:05'")
			}
			change = Change{Verb: Restore, Table: targetName(written.Table), AsOfMillis: millis}
		case *sql.Modify:
			_, change = b.modify(written)
		case *sql.Purge:
			change = Change{Verb: Purge, Table: targetName(written.Table), KeepRejects: written.KeepRejects, DropRejects: written.DropRejects}
		case *sql.Clone:
			change = Change{Verb: Clone, Table: targetName(written.Table), Source: targetName(written.Source)}
			b.read(written.Source, plan.DataSchema, change.Source, nil)
		}
	})
	return change, err
}

func targetName(table *sql.Table) string {
	if path := table.Path; len(path) > 2 || len(path) == 2 && path[0] != plan.DataSchema {
		fail(table, "only tables in the schema %s can be written; a name that has a dot in it goes in double quotes", plan.DataSchema)
	}
	return table.Path[len(table.Path)-1]
}

// rowsToStore gives a query's columns the types that tables have.
func (b *binder) rowsToStore(insert *sql.Insert, node plan.Node) plan.Node {
	if b.KeepSketches {
		node = keepSketches(node)
	}
	stored := &plan.Project{Input: node}
	for _, column := range node.Columns() {
		value := function.AsNative(column)
		switch {
		case column.Name == types.TimeColumn && (column.Type.IsTime() || column.Type == types.Long):
			value = expr.Retype(column, types.Timestamp)
		case column.Name == types.TimeColumn:
			fail(insert, "__time must be a TIMESTAMP, but is %s; use TIME_PARSE or MILLIS_TO_TIMESTAMP", column.Type.SQL())
		case column.Type == types.Null:
			value = expr.Null(types.String)
		}
		stored.Output = append(stored.Output, plan.Assign(column.Name, value))
	}
	return stored
}

var unnamedColumn = regexp.MustCompile(`^EXPR\$\d+$`)

func checkDistinctNames(at sql.Node, columns []*expr.Column) {
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.Name] || column.Name == "" {
			fail(at, "each column that is written needs a name of its own, but '%s' has none; use AS", column.Name)
		}
		seen[column.Name] = true
	}
}

func (b *binder) insert(insert *sql.Insert, query *sql.Query, rows plan.Node) Change {
	change := Change{Verb: Insert, Table: targetName(insert.Table), PartitionedBy: b.partitioning(insert.PartitionedBy)}
	columns := rows.Columns()
	checkDistinctNames(insert, columns)
	if at := slices.IndexFunc(columns, func(c *expr.Column) bool { return unnamedColumn.MatchString(c.Name) }); at >= 0 {
		fail(insert, "column %d of the SELECT has no name; give it one with AS", at+1)
	}
	if !change.PartitionedBy.IsAll() && !slices.ContainsFunc(columns, func(c *expr.Column) bool { return c.Name == types.TimeColumn }) {
		fail(insert.PartitionedBy, "the rows have no __time column: select one AS __time, or write PARTITIONED BY ALL")
	}
	for _, key := range insert.ClusteredBy {
		change.ClusteredBy = append(change.ClusteredBy, clusterColumn(key, query, columns).Name)
	}
	if insert.Replace {
		change.Verb, change.Overwrite = Replace, b.overwritten(insert.Where, change.PartitionedBy)
	}
	if b.KeepSketches {
		change.Rollup = rollupOf(rows)
	}
	return change
}

var partitionWords = []string{
	"SECOND", "MINUTE", "FIVE_MINUTE", "TEN_MINUTE", "FIFTEEN_MINUTE", "THIRTY_MINUTE", "HOUR", "SIX_HOUR", "EIGHT_HOUR",
	"DAY", "WEEK", "MONTH", "QUARTER", "YEAR", "ALL",
}

// timeScope has only the column __time.
func (b *binder) timeScope(clause string) (*scope, *expr.Column) {
	time := expr.NewColumn(types.TimeColumn, types.Timestamp)
	return b.newScope([]field{{name: time.Name, column: time}}, enclosure{}, clause), time
}

func (b *binder) partitioning(written sql.Expr) (granularity chrono.Granularity) {
	s, time := b.timeScope("PARTITIONED BY")
	value, ok := s.expr(written), false
	if word, isText := value.Value.(string); isText && value.IsLiteral() {
		var err error
		if word = strings.ToUpper(word); slices.Contains(partitionWords, word) {
			granularity, err = chrono.ParseGranularity(strings.ToLower(word))
		} else if period, notPeriod := chrono.ParsePeriod(word); notPeriod == nil {
			granularity, err = chrono.NewPeriodGranularity(period, nil, nil)
		} else {
			err = notPeriod
		}
		ok = err == nil
	} else if granularity, ok = flooring(value); ok {
		ok = value.Args[0] == time
	}
	if millis, fixed := granularity.FixedMillis(); !ok || fixed && millis < 1000 {
		fail(written, "PARTITIONED BY takes HOUR, DAY, MONTH, YEAR, ALL, a period such as 'PT6H', FLOOR(__time TO unit) or TIME_FLOOR(__time, period)")
	}
	return granularity
}

// flooring returns the granularity that an expression rounds its first argument down to, if it does that.
func flooring(e *expr.Expr) (_ chrono.Granularity, ok bool) {
	if e.Op != expr.OpCall || e.Name != "TIME_FLOOR" || len(e.Args) < 3 {
		return chrono.None, false
	}
	zoneName, _ := e.Args[1].Value.(string)
	periodText, _ := e.Args[2].Value.(string)
	zone, zoneErr := chrono.LoadZone(zoneName)
	period, periodErr := chrono.ParsePeriod(periodText)
	var origin *int64
	if millis, given := e.Args[len(e.Args)-1].Value.(int64); given {
		origin = &millis
	}
	if zoneErr != nil || periodErr != nil || !e.Args[1].IsLiteral() || len(e.Args) > 3 && origin == nil {
		return chrono.None, false
	}
	granularity, err := chrono.NewPeriodGranularity(period, origin, zone)
	return granularity, err == nil
}

func clusterColumn(key sql.Expr, query *sql.Query, columns []*expr.Column) *expr.Column {
	at := -1
	switch key := key.(type) {
	case *sql.Literal:
		if key.Kind == sql.Integer && key.Int >= 1 && key.Int <= int64(len(columns)) {
			at = int(key.Int - 1)
		}
	case *sql.Column:
		at = slices.IndexFunc(columns, func(c *expr.Column) bool { return c.Name == key.Path[len(key.Path)-1] })
	}
	if block, plain := query.Body.(*sql.Select); plain && at < 0 {
		for _, item := range block.Items {
			if item.Alias != "" && sql.Format(item.Expr) == sql.Format(key) {
				at = slices.IndexFunc(columns, func(c *expr.Column) bool { return c.Name == item.Alias })
			}
		}
	}
	if at < 0 {
		fail(key, "CLUSTERED BY takes columns of the SELECT, and %s is not one", sql.Format(key))
	}
	if columns[at].Type.Layout() == types.Objects {
		fail(key, "rows cannot be clustered by '%s', which is %s", columns[at].Name, columns[at].Type.Native())
	}
	return columns[at]
}

func (b *binder) overwritten(where sql.Expr, chunks chrono.Granularity) (intervals []chrono.Interval) {
	if where == nil {
		return []chrono.Interval{chrono.Eternity}
	}
	s, time := b.timeScope("OVERWRITE WHERE")
	intervals, ok := eval.TimesWhere(s.condition(where), time)
	switch {
	case !ok:
		fail(where, "OVERWRITE WHERE may only compare __time with constants, joined by AND, OR and NOT")
	case len(intervals) == 0:
		fail(where, "no time meets the condition of OVERWRITE WHERE")
	}
	aligned := func(millis int64) bool {
		return millis == chrono.Eternity.Start || millis == chrono.Eternity.End || !chunks.IsAll() && chunks.Floor(millis) == millis
	}
	for _, interval := range intervals {
		if !aligned(interval.Start) || !aligned(interval.End) {
			fail(where, "OVERWRITE WHERE covers %s, which is not whole chunks of PARTITIONED BY %s; write __time >= start AND __time < end", interval, chunks)
		}
	}
	return intervals
}

func (b *binder) export(export *sql.Export, columns []*expr.Column) Change {
	to := export.Destination
	if destinations[to.Name] == nil {
		refuse(to, "exporting to %s is not supported; use local(exportPath => ...) or s3(bucket => ..., prefix => ...)", to.Name)
	}
	if export.Format != "CSV" && export.Format != "PARQUET" {
		refuse(export, "exporting AS %s is not supported; use CSV or PARQUET", export.Format)
	}
	checkDistinctNames(export, columns)
	return Change{Verb: Export, Destination: to.Name, Format: export.Format, Arguments: b.arguments(to, 0, destinations[to.Name]...)}
}
