package metadata

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// statements runs SQL and keeps the first failure, after which it does nothing.
type statements struct {
	ctx context.Context
	on  interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	err error
}

func (s *statements) fail(err error) {
	if s.err == nil {
		s.err = unavailable(err)
	}
}

// exec returns the number of rows changed.
func (s *statements) exec(query string, args ...any) int64 {
	if s.err != nil {
		return 0
	}
	result, err := s.on.ExecContext(s.ctx, query, storable(args)...)
	if err != nil {
		s.fail(err)
		return 0
	}
	changed, err := result.RowsAffected()
	s.fail(err)
	return changed
}

// each scans every row into the destinations and then calls visit, which must run no statement of its own.
func (s *statements) each(query string, args []any, visit func(), destinations ...any) {
	if s.err != nil {
		return
	}
	rows, err := s.on.QueryContext(s.ctx, query, storable(args)...)
	if err != nil {
		s.fail(err)
		return
	}
	defer rows.Close()
	for rows.Next() {
		if s.fail(rows.Scan(destinations...)); s.err != nil {
			return
		}
		visit()
	}
	s.fail(rows.Err())
}

// row scans the only row, and reports whether there was one.
func (s *statements) row(query string, args []any, destinations ...any) (found bool) {
	s.each(query, args, func() { found = true }, destinations...)
	return found
}

// storable replaces what PostgreSQL refuses in text, such as the raw input that a failure's message quotes.
func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = storableText(text)
		}
	}
	return args
}

func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// jsonColumn stores a value as JSON text.
type jsonColumn[T any] struct{ value *T }

func asJSON[T any](value *T) jsonColumn[T] { return jsonColumn[T]{value} }

func (c jsonColumn[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(c.value)
	return storableText(string(text)), err
}

// Scan decodes into a fresh value, so that rows never share a slice or map.
func (c jsonColumn[T]) Scan(source any) error {
	text, _ := source.(string)
	var decoded T
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		return errs.New(errs.Corrupt, "the catalog holds a damaged value: %w", err)
	}
	*c.value = decoded
	return nil
}
