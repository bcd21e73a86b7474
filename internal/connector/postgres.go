package connector

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source/database"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	connectors["postgres"] = connector{
		parameters: []string{"uri", "table", "schema", "user", "password", "passwordEnvVar"}, open: openPostgres, uses: postgresUses,
	}
}

// postgres is a table or view. Each column is cast there to its type here, and conditions test what the cast gives,
// so they mean the same on both sides even after the table has been altered.
type postgres struct {
	login spec.Database
	table string // quoted
}

func openPostgres(options json.RawMessage, _ string) (source, error) {
	var given struct{ URI, Table, Schema, User, Password, PasswordEnvVar string }
	if json.Unmarshal(options, &given) != nil {
		return nil, errs.Invalid("each argument of postgres is text, in single quotes")
	}
	scheme, address, _ := strings.Cut(strings.TrimPrefix(given.URI, "jdbc:"), "://")
	authority, _, _ := strings.Cut(address, "/")
	switch {
	case scheme != "postgres" && scheme != "postgresql" || strings.Contains(authority, "@"):
		return nil, errs.Invalid("postgres needs a uri like 'postgresql://host:5432/database', with user and password as arguments of their own")
	case given.Table == "" || given.User == "":
		return nil, errs.Invalid("postgres needs a table and a user, as in table => 'orders', user => 'reader'")
	case given.Password != "" && given.PasswordEnvVar != "":
		return nil, errs.Invalid("give password or passwordEnvVar, not both")
	}
	name := pgx.Identifier{given.Schema, given.Table}
	if given.Schema == "" {
		name = strings.SplitN(given.Table, ".", 2)
	}
	login := spec.Database{ConnectURI: "postgresql://" + address, User: given.User, Password: spec.NewPassword(given.Password, given.PasswordEnvVar)}
	return postgres{login, name.Sanitize()}, nil
}

func (p postgres) reach() spec.Reach { return p.login.Password.Reach() }

// session runs work with the table's columns as they are now. The lock that finding them takes keeps them so.
func (p postgres) session(ctx context.Context, work func(*pgx.Conn, []pgconn.FieldDescription) error) error {
	db, err := database.New(p.login)
	if err != nil {
		return err
	}
	return db.ReadOnly(ctx, func(conn *pgx.Conn) error {
		described, err := conn.PgConn().Prepare(ctx, "", "SELECT * FROM "+p.table, nil)
		if err != nil {
			return err
		}
		return work(conn, described.Fields)
	})
}

func (p postgres) describe(ctx context.Context, declared types.Schema) (description, error) {
	address, _, _ := strings.Cut(p.login.ConnectURI, "?")
	d := description{location: address + " " + p.table, columns: declared, selective: true}
	err := p.session(ctx, func(conn *pgx.Conn, fields []pgconn.FieldDescription) error {
		for i := 0; declared == nil && i < len(fields); i++ {
			d.columns = append(d.columns, types.Field{Name: fields[i].Name, Type: typeOfPostgres(fields[i])})
		}
		q := &postgresQuery{fields: fields}
		text := q.selection((&plan.Table{Schema: d.columns}).Read().Columns(), p.table)
		var plans []struct {
			Plan struct {
				Rows float64 `json:"Plan Rows"`
			}
		}
		if q.err == nil {
			q.err = conn.QueryRow(ctx, "EXPLAIN (FORMAT JSON) "+text, pgx.QueryExecModeDescribeExec).Scan(&plans)
		}
		for _, planned := range plans {
			d.estimatedRows = types.Truncate(planned.Plan.Rows)
		}
		return q.err
	})
	return d, err
}

var postgresTypes = map[uint32]types.Type{
	pgtype.Int2OID: types.Long, pgtype.Int4OID: types.Long, pgtype.Int8OID: types.Long, pgtype.BoolOID: types.Boolean,
	pgtype.Float4OID: types.Float, pgtype.Float8OID: types.Double, pgtype.NumericOID: types.Double,
	pgtype.DateOID: types.Timestamp, pgtype.TimestampOID: types.Timestamp, pgtype.TimestamptzOID: types.Timestamp,
	pgtype.JSONOID: types.JSON, pgtype.JSONBOID: types.JSON,
	pgtype.Int2ArrayOID: types.ArrayOf(types.Long), pgtype.Int4ArrayOID: types.ArrayOf(types.Long), pgtype.Int8ArrayOID: types.ArrayOf(types.Long),
	pgtype.Float4ArrayOID: types.ArrayOf(types.Double), pgtype.Float8ArrayOID: types.ArrayOf(types.Double),
	pgtype.TextArrayOID: types.ArrayOf(types.String), pgtype.VarcharArrayOID: types.ArrayOf(types.String), pgtype.UUIDArrayOID: types.ArrayOf(types.String),
}

func typeOfPostgres(field pgconn.FieldDescription) types.Type {
	const modifierOffset, longDigits = 4, 18
	if packed := field.TypeModifier - modifierOffset; field.DataTypeOID == pgtype.NumericOID && packed > 0 && packed&0xffff == 0 {
		if packed>>16 <= longDigits {
			return types.Long
		}
		return types.String // a double would run ids together
	}
	return cmp.Or(postgresTypes[field.DataTypeOID], types.String)
}

// maxPostgresValues bounds the constants of one condition.
const maxPostgresValues = 4 * plan.MaxKeys

// The times that can be written for PostgreSQL: the years 1 to 9999.
const firstPostgresMillis, lastPostgresMillis = -62135596800000, 253402300799998

func postgresUses(e *expr.Expr) plan.Use {
	isColumn := func(e *expr.Expr) bool {
		return e.Untyped().Op == expr.OpColumn && e.Untyped().Type.Layout() < types.Lists
	}
	applies := e.Is(true) || e.Op == expr.OpColumn && e.Type == types.Boolean
	switch {
	case e.Op == expr.OpAnd || e.Op == expr.OpOr || e.Op == expr.OpNot:
		const mostTerms = 64
		applies = len(e.Args) <= mostTerms && !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return postgresUses(arg) != plan.Applies })
	case e.Op == expr.OpIsNull:
		applies = isColumn(e.Args[0])
	case e.TestsConstants() && isColumn(e.Args[0]) && len(e.Constants()) <= maxPostgresValues:
		of := e.Args[0].Untyped().Type
		applies = !slices.ContainsFunc(e.Constants(), func(value any) bool {
			millis, _ := value.(int64)
			return types.Of(value).Layout() != of.Layout() || of == types.Timestamp && (millis < firstPostgresMillis || millis > lastPostgresMillis)
		})
	}
	if applies {
		return plan.Applies
	}
	return plan.Ignores
}

// postgresQuery writes a statement. No value is ever part of its text.
type postgresQuery struct {
	fields []pgconn.FieldDescription
	isUTF8 bool // the database's encoding
	// isExact forbids rows that only the column's collation finds equal, which a limit would count.
	isExact    bool
	parameters []any
	err        error
}

func (q *postgresQuery) field(column *expr.Column) (quoted string, oid uint32) {
	var names []string
	for _, field := range q.fields {
		if names = append(names, field.Name); field.Name == column.Name {
			return pgx.Identifier{field.Name}.Sanitize(), field.DataTypeOID
		}
	}
	q.err = errs.Invalid("it has no column [%s]%s", column.Name, errs.Suggest(column.Name, names))
	return "", 0
}

var postgresCasts = map[types.Type]string{
	types.Long: "::int8", types.Boolean: "::bool::int4::int8", types.Float: "::float4::float8", types.Double: "::float8",
	types.String: "::text", types.Timestamp: "::timestamptz",
}

// value writes a column as it is read.
func (q *postgresQuery) value(column *expr.Column) string {
	name, oid := q.field(column)
	switch cast := postgresCasts[column.Type]; {
	case cast == "":
		return "to_json(" + name + ")::text"
	case column.Type == types.Long && postgresTypes[oid] != types.Long:
		return name + "::text" + cast // so that a fraction is refused, not rounded
	default:
		return name + cast
	}
}

func (q *postgresQuery) selection(columns []*expr.Column, table string) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = q.value(column)
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + table
}

func (q *postgresQuery) parameter(value any, sqlType string) string {
	q.parameters = append(q.parameters, value)
	return fmt.Sprintf("$%d::%s", len(q.parameters), sqlType)
}

// condition writes one that postgresUses. Package expr leaves a Not only around IS NULL, IN and columns.
func (q *postgresQuery) condition(e *expr.Expr, negated bool) string {
	var text string
	switch e.Op {
	case expr.OpNot:
		return q.condition(e.Args[0], !negated)
	case expr.OpAnd, expr.OpOr:
		terms := make([]string, len(e.Args))
		for i, arg := range e.Args {
			terms[i] = q.condition(arg, negated)
		}
		if (e.Op == expr.OpAnd) != negated {
			return "(" + strings.Join(terms, " AND ") + ")"
		}
		return "(" + strings.Join(terms, " OR ") + ")"
	case expr.OpLiteral:
		text = "true"
	case expr.OpColumn:
		text = q.value(e) + " = 1"
	case expr.OpIsNull:
		text = q.value(e.Args[0].Untyped()) + " IS NULL"
	case expr.OpEqual, expr.OpIn, expr.OpNotEqual:
		negated = negated != (e.Op == expr.OpNotEqual)
		text = q.among(e.Args[0].Untyped(), e.Constants(), negated)
	default:
		text = q.ordered(e.Args[0].Untyped(), e.Op, e.Args[1].Value)
	}
	if negated {
		return "NOT (" + text + ")"
	}
	return "(" + text + ")"
}

var postgresIntegers = map[uint32]struct {
	name string
	most int64
}{pgtype.Int2OID: {"int2", math.MaxInt16}, pgtype.Int4OID: {"int4", math.MaxInt32}, pgtype.Int8OID: {"int8", math.MaxInt64}}

// among tests for any of some values. Unless it will be negated, it keeps to forms that an index can answer.
func (q *postgresQuery) among(column *expr.Column, values []any, negated bool) string {
	name, oid := q.field(column)
	switch integer, isInteger := postgresIntegers[oid]; {
	case column.Type == types.Timestamp && len(values) == 1:
		return q.ordered(column, expr.OpGreaterOrEqual, values[0]) + " AND " + q.ordered(column, expr.OpLessOrEqual, values[0])
	case column.Type == types.Timestamp:
		times := make([]time.Time, len(values))
		for i, millis := range values {
			times[i] = time.UnixMilli(millis.(int64))
		}
		return "date_trunc('milliseconds', " + q.value(column) + ") = ANY(" + q.parameter(times, "timestamptz[]") + ")"
	case negated:
	case column.Type == types.Long && isInteger: // a list is hashed only if it has the column's own type
		fitting := slices.DeleteFunc(slices.Clone(values), func(value any) bool { return value.(int64) > integer.most || value.(int64) < -integer.most-1 })
		return name + " = ANY(" + q.parameter(fitting, integer.name+"[]") + ")"
	case column.Type == types.String && oid == pgtype.UUIDOID:
		ids := []pgtype.UUID{}
		for _, text := range values {
			if id := (pgtype.UUID{}); id.Scan(text) == nil && id.String() == text {
				ids = append(ids, id)
			}
		}
		return name + " = ANY(" + q.parameter(ids, "uuid[]") + ")"
	}
	operand, sqlType, values := q.operand(column, values)
	list := " = ANY(" + q.parameter(values, sqlType+"[]") + ")"
	switch {
	case sqlType != "text" || negated:
		return operand + list
	case q.isExact:
		return q.value(column) + list + " AND " + operand + list
	}
	return q.value(column) + list // whatever the collation, the same bytes are equal
}

var postgresOrders = map[expr.Op]string{expr.OpLess: " < ", expr.OpLessOrEqual: " <= ", expr.OpGreater: " > ", expr.OpGreaterOrEqual: " >= "}

func (q *postgresQuery) ordered(column *expr.Column, op expr.Op, value any) string {
	operand, sqlType, values := q.operand(column, []any{value})
	if column.Type != types.Timestamp {
		return operand + postgresOrders[op] + q.parameter(values[0], sqlType)
	}
	// A time is read without its microseconds, so it counts as equal for a whole millisecond.
	millis := value.(int64)
	switch op {
	case expr.OpLessOrEqual:
		op, millis = expr.OpLess, millis+1
	case expr.OpGreater:
		op, millis = expr.OpGreaterOrEqual, millis+1
	}
	return operand + postgresOrders[op] + q.parameter(time.UnixMilli(millis), sqlType)
}

// operand returns a column and values in a form in which they compare as they do here: text by its bytes in UTF-8.
// Doubles need nothing, since both sides put NaN above all else and find the two zeros equal.
func (q *postgresQuery) operand(column *expr.Column, values []any) (operand, sqlType string, _ []any) {
	name, oid := q.field(column)
	if operand = q.value(column); postgresTypes[oid] == column.Type && (column.Type == types.Long || column.Type == types.Timestamp) {
		operand = name // a cast would hide it from its index
	}
	isNoText := func(value any) bool {
		return !utf8.ValidString(value.(string)) || strings.Contains(value.(string), "\x00")
	}
	switch {
	case column.Type == types.Timestamp:
		return operand, "timestamptz", values
	case column.Type.Layout() == types.Longs:
		return operand, "int8", values
	case column.Type != types.String:
		return operand, "float8", values
	case q.isUTF8 && !slices.ContainsFunc(values, isNoText):
		return operand + ` COLLATE "C"`, "text", values
	}
	encoded := make([]any, len(values))
	for i, text := range values {
		encoded[i] = []byte(text.(string))
	}
	return "convert_to(" + operand + ", 'UTF8')", "bytea", encoded
}

func (p postgres) read(ctx context.Context, reading plan.Reading) error {
	push := reading.Open()
	return p.session(ctx, func(conn *pgx.Conn, fields []pgconn.FieldDescription) error {
		q := &postgresQuery{fields: fields, isUTF8: conn.PgConn().ParameterStatus("server_encoding") == "UTF8", isExact: reading.Limit > 0}
		text := q.selection(reading.Columns, p.table)
		if reading.Filter != nil {
			text += " WHERE " + q.condition(reading.Filter, false)
		}
		if reading.Limit > 0 {
			text += " LIMIT " + q.parameter(reading.Limit, "int8")
		}
		if q.err != nil {
			return q.err
		}
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		rows, err := conn.Query(ctx, text, append([]any{pgx.QueryExecModeDescribeExec, pgx.QueryResultFormats{pgx.BinaryFormatCode}}, q.parameters...)...)
		if err != nil {
			return err
		}
		defer rows.Close()
		defer abandon() // first, or closing would read the rest
		return pushPostgresRows(rows, reading.Columns, push)
	})
}

func pushPostgresRows(rows pgx.Rows, columns []*expr.Column, push func(*vector.Arena, vector.Batch) error) error {
	const maxBatchBytes = 4 << 20
	a := vector.NewArena()
	defer a.Release()
	for more := true; more; a.Reset() {
		batch, sizeBytes := vector.Batch{Columns: a.Vectors(len(columns))}, 0
		for i, column := range columns {
			if column.Type.IsList() { // gathered boxed, and converted below
				batch.Columns[i] = a.Flat(types.JSON, vector.BatchRows)
			} else {
				batch.Columns[i] = a.Flat(column.Type, vector.BatchRows)
			}
		}
		for ; batch.Len < vector.BatchRows && sizeBytes < maxBatchBytes; batch.Len++ {
			if more = rows.Next(); !more {
				break
			}
			for i, data := range rows.RawValues() {
				if err := setPostgresValue(a, batch.Columns[i], batch.Len, columns[i].Type, data); err != nil {
					return errs.Invalid("column [%s]: %w", columns[i].Name, err)
				}
				sizeBytes += len(data)
			}
		}
		if batch.Len == 0 || rows.Err() != nil {
			break
		}
		for i, column := range columns {
			if batch.Columns[i] = batch.Columns[i].Slice(a, 0, batch.Len); column.Type.IsList() {
				batch.Columns[i] = vector.Of(column.Type, batch.Columns[i].Objects...)
			}
		}
		if err := push(a, batch); err != nil {
			return err
		}
	}
	return rows.Err()
}

// setPostgresValue reads the binary form of what postgresQuery.value selects.
func setPostgresValue(a *vector.Arena, v *vector.Vector, row int, of types.Type, data []byte) (err error) {
	switch layout := v.Type.Layout(); {
	case layout == types.Objects:
		if v.Objects[row], err = fromPostgresJSON(data, of); v.Objects[row] == nil {
			v.SetNull(a, row)
		}
	case data == nil:
		if v.SetNull(a, row); layout == types.Strings {
			v.Strings[row] = ""
		}
	case layout == types.Strings:
		v.Strings[row] = a.Text(data)
	case len(data) != 8:
		return errs.Invalid("the server sent a number of %d bytes", len(data))
	case layout == types.Doubles:
		v.Doubles[row] = math.Float64frombits(binary.BigEndian.Uint64(data))
	case of == types.Timestamp:
		v.Longs[row] = fromPostgresTime(int64(binary.BigEndian.Uint64(data)))
	default:
		v.Longs[row] = int64(binary.BigEndian.Uint64(data))
	}
	return err
}

func fromPostgresTime(micros int64) int64 {
	const epochMillis = 946684800000 // PostgreSQL counts from the year 2000
	switch micros {
	case math.MinInt64:
		return chrono.Eternity.Start
	case math.MaxInt64:
		return chrono.Eternity.End - 1
	}
	return epochMillis + micros/1000 + (micros%1000)>>63
}

func fromPostgresJSON(data []byte, of types.Type) (any, error) {
	if data == nil {
		return nil, nil
	}
	value, err := types.ParseJSON(string(data))
	if err != nil || !of.IsList() {
		return value, err
	}
	if list, _ := value.([]any); slices.ContainsFunc(list, func(element any) bool { _, nested := element.([]any); return nested }) {
		return nil, errors.New("an array has more than one dimension; declare the column JSON")
	}
	return types.Convert(value, of), nil
}
