package binder

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// One whole number beyond a long is stored as text, and so makes its field VARCHAR. Such a field must still be ordered
// by number, and only its rows tell it from one with other text. They are asked, since files say nothing of it.

// StoredField is a path in a stored table.
type StoredField struct {
	Table string `json:"table"`
	Path  string `json:"path"`
}

var pathKeys = regexp.MustCompile(`"(?:[^"]|"")*"|[^."]+`)

// OtherTextSQL returns a query that gives a row if the field has text other than a whole number beyond a long.
func (f StoredField) OtherTextSQL() string {
	value := "t." + pathKeys.ReplaceAllStringFunc(f.Path, func(key string) string {
		if key[0] == '"' {
			return key
		}
		return `"` + key + `"` // it may be a keyword
	})
	return fmt.Sprintf(`SELECT 1 FROM %s AS t WHERE TYPEOF(%[2]s) = 'string'
		AND NOT (REGEXP_LIKE(%[2]s, '^-?[1-9][0-9]{18,}$') AND CAST(%[2]s AS BIGINT) IS NULL) LIMIT 1`, sql.QuoteName(f.Table), value)
}

// passOn notes that a column has some of an expression's values, though no longer as they were sent.
func (b *binder) passOn(column *expr.Column, from *expr.Expr) {
	if o := b.shownFrom(from); o.table != nil {
		b.shown[column] = o
	}
}

func (b *binder) shownFrom(value *expr.Expr) origin {
	if o, known := b.origins[value]; known {
		return o
	}
	return b.shown[value]
}

// holdsOnlyNumbers reports whether a value is text only because some of its field's numbers are beyond a long.
func (b *binder) holdsOnlyNumbers(value *expr.Expr) bool {
	o := b.shownFrom(value)
	if b.HasOnlyNumbers == nil || value.Type != types.String || strings.Contains(o.path, "[]") {
		return false
	}
	forms, numbers := o.forms(o.path), types.Forms(0).With(types.FormLong).With(types.FormDouble)
	if forms&numbers == 0 || forms.With(types.FormNull)&^numbers != types.Forms(0).With(types.FormNull).With(types.FormString) {
		return false
	}
	only, err := b.HasOnlyNumbers(StoredField{o.table.Name, o.path})
	if err != nil {
		panic(failure{err})
	}
	return only
}

// inOrder returns what to sort a value by.
func (b *binder) inOrder(value *expr.Expr) *expr.Expr {
	if b.holdsOnlyNumbers(value) {
		return function.NumberOrder(value)
	}
	return value
}

func isExtreme(call *sql.Call) bool { return call.Name == "MIN" || call.Name == "MAX" }

// extremeNumber binds MIN or MAX of a value that holdsOnlyNumbers.
func (b *binder) extremeNumber(call *sql.Call, value *expr.Expr) *aggregate.Call {
	ofKeys, err := aggregate.Find(call.Name).Bind(b.Env, function.NumberOrder(value))
	check(call, err)
	key := expr.NewColumn("key", types.String)
	b.passOn(ofKeys.Args[0], value)
	return aggregate.Then(ofKeys, key, function.TextOfNumberOrder(key))
}
