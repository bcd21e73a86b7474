package database

import (
	"context"
	"database/sql"
	"io"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Rows is a query's result. It implements format.Records.
type Rows struct {
	Names []string

	db       *sql.DB
	rows     *sql.Rows
	cancel   context.CancelFunc
	sqlTypes []string
	postgres *pgtype.Map
}

func (r *Rows) describe() error {
	columns, err := r.rows.ColumnTypes()
	for _, column := range columns {
		if slices.Contains(r.Names, column.Name()) {
			return errs.Invalid("it has two columns named [%s]", column.Name())
		}
		r.Names, r.sqlTypes = append(r.Names, column.Name()), append(r.sqlTypes, column.DatabaseTypeName())
	}
	r.postgres = pgtype.NewMap()
	return err
}

// Next returns a row, or io.EOF after the last.
func (r *Rows) Next() (names []string, values []any, err error) {
	if !r.rows.Next() {
		if err := r.rows.Err(); err != nil {
			return nil, nil, errs.Invalid("the query failed: %w", err)
		}
		return nil, nil, io.EOF
	}
	values = make([]any, len(r.Names))
	targets := make([]any, len(values))
	for i := range targets {
		targets[i] = &values[i]
	}
	err = r.rows.Scan(targets...)
	for i := 0; err == nil && i < len(values); i++ {
		switch value := values[i].(type) {
		case []byte:
			values[i], err = r.fromText(r.sqlTypes[i], string(value))
		case string:
			values[i], err = r.fromText(r.sqlTypes[i], value)
		case time.Time:
			if value.IsZero() { // MySQL's 0000-00-00
				values[i] = nil
			}
		}
	}
	return r.Names, values, err
}

// fromText reads what the drivers leave as text or bytes.
func (r *Rows) fromText(sqlType, text string) (any, error) {
	switch {
	case sqlType == "NUMERIC" || sqlType == "DECIMAL" || sqlType == "UNSIGNED BIGINT":
		if whole, ok := new(big.Int).SetString(text, 10); ok {
			return whole, nil
		}
		double, _ := types.ParseDouble(text)
		return double, nil
	case sqlType == "JSON" || sqlType == "JSONB":
		return types.ParseJSON(text)
	case sqlType == "BIT" && strings.Trim(text, "01") != "": // MySQL sends bytes, and PostgreSQL digits
		return new(big.Int).SetBytes([]byte(text)), nil
	case sqlType == "BYTEA" || sqlType == "GEOMETRY" || strings.HasSuffix(sqlType, "BLOB") || strings.HasSuffix(sqlType, "BINARY"):
		return []byte(text), nil
	case slices.Contains([]string{"_INT2", "_INT4", "_INT8", "_FLOAT4", "_FLOAT8", "_BOOL", "_DATE", "_TIMESTAMP", "_TIMESTAMPTZ"}, sqlType):
		array, _ := r.postgres.TypeForName(strings.ToLower(sqlType))
		return array.Codec.DecodeValue(r.postgres, array.OID, pgtype.TextFormatCode, []byte(text))
	case strings.HasPrefix(sqlType, "_"): // any other array of PostgreSQL's
		var list []any
		err := r.postgres.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &list)
		for i := 0; err == nil && i < len(list); i++ {
			if element, isText := list[i].(string); isText {
				list[i], err = r.fromText(sqlType[1:], element)
			}
		}
		return list, err
	}
	return text, nil
}

// Close ends the query and its connection.
func (r *Rows) Close() error {
	r.cancel()
	return r.db.Close()
}
