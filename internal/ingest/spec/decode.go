// Package spec reads Druid's ingestion specs: batch tasks and Kafka supervisors.
//
// It checks what can be checked without the data, fills in defaults, and refuses by name what is valid in Druid
// but not offered. Expressions, filters and aggregators stay as they were written, for package pipeline to compile.
// As in Druid, a null is the same as an absent field, and numbers and booleans may be quoted.
package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Bool is a boolean that may be written as text.
type Bool bool

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bool) UnmarshalJSON(data []byte) error {
	if !present(data) {
		return nil
	}
	value, err := strconv.ParseBool(strings.Trim(string(data), `"`))
	if err != nil {
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[bool]()}
	}
	*b = Bool(value)
	return nil
}

// Or returns the value, or fallback if there is none.
func (b *Bool) Or(fallback bool) bool {
	if b == nil {
		return fallback
	}
	return bool(*b)
}

// Int is a whole number that may be written as text.
type Int int64

// UnmarshalJSON implements json.Unmarshaler.
func (n *Int) UnmarshalJSON(data []byte) error {
	if !present(data) {
		return nil
	}
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil {
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[int64]()}
	}
	const largest = 1 << 62
	*n = Int(min(max(value, -largest), largest))
	return nil
}

// present reports whether a field was written, and was not null.
func present(raw []byte) bool { return len(raw) > 0 && !bytes.Equal(raw, []byte("null")) }

// decode reads a whole spec, and words what is wrong with it for its author.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errs.Invalid("the spec's field [%s] must be %s, but is %s", mismatch.Field, describe(mismatch.Type), mismatch.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return errs.Invalid("the spec is not valid JSON: %w, on line %d", err, line)
	}
	if err != nil && errs.KindOf(err) == errs.Internal {
		return errs.Invalid("the spec is not valid: %w", err)
	}
	return err
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int64:
		return "a whole number"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	}
	return "an object"
}

func unsupported(format string, args ...any) error {
	return errs.New(errs.Unsupported, format, args...)
}
