package format

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Records is an input whose records a library decodes into Go's own types.
type Records interface {
	// Next returns a record's fields, which the caller may keep and change, or io.EOF after the last.
	Next() (names []string, values []any, err error)
	io.Closer
}

// SplitRecords starts on records that need no format, and takes them over.
func SplitRecords(records Records, options Options) (*Splitter, error) {
	f := &Format{options: options}
	return f.splitParts(&recordFile{Records: records, format: f})
}

// recordFile decodes records in turn, and leaves the rest of the work on them to whoever reads the part.
type recordFile struct {
	Records
	format *Format
	row    int64
}

func (r *recordFile) next() (part, error) {
	const maxPartBytes = 8 << 20
	var names []string
	var records [][]any
	var sizeBytes int64
	for len(records) < vector.BatchRows && sizeBytes < maxPartBytes {
		recordNames, values, err := r.Next()
		if err == io.EOF && len(records) > 0 { //nolint:errorlint // a wrapped one is a failure
			break
		} else if err != nil {
			return part{}, err
		}
		names, records, sizeBytes = recordNames, append(records, values), sizeBytes+int64(types.SizeBytes(values))
	}
	first := r.row
	r.row += int64(len(records))
	return part{sizeBytes, func(a *vector.Arena, visit func(Rows) error) error {
		at := 0
		return r.format.readRecords(a, first, visit, func() ([]string, []any, error) {
			if at++; at > len(records) {
				return nil, nil, io.EOF
			}
			return names, records[at-1], nil
		})
	}}, nil
}

// readRecords gathers records into batches.
func (f *Format) readRecords(a *vector.Arena, first int64, visit func(Rows) error, next func() ([]string, []any, error)) error {
	t, rows := newTable(f.options.Wants), Rows{First: first}
	for {
		names, values, err := next()
		if err == nil {
			t.attempt++
			if err := f.putRecord(t, names, values); err != nil {
				rows.Faults = append(rows.Faults, RowFault{int(t.row), err.Error()})
			}
			if t.row++; t.row < vector.BatchRows {
				continue
			}
		} else if err != io.EOF { //nolint:errorlint // a wrapped one is a failure
			return err
		}
		if t.row == 0 {
			return nil
		}
		rows.Count, rows.Leaves = int(t.row), t.root.appendLeaves(a, t, rows.Leaves[:0])
		if err := visit(rows); err != nil {
			return err
		}
		rows.First, rows.Faults = rows.First+int64(rows.Count), nil
		t.reset()
		a.Reset()
	}
}

// putRecord stores a decoded record, and the fields that flattenSpec picks from it.
func (f *Format) putRecord(t *table, names []string, values []any) error {
	var whole map[string]any
	if len(f.pickers) > 0 {
		whole = make(map[string]any, len(names))
	}
	for i, name := range names {
		field := t.child(t.root, name)
		if field.unwanted && whole == nil {
			continue
		}
		value, err := f.plain(values[i], 0)
		if err != nil {
			return fmt.Errorf("field [%s]: %w", name, err)
		}
		if whole != nil {
			whole[name] = value
		}
		if field.unwanted {
			continue
		}
		t.claim(field)
		switch field.declared = true; typed := values[i].(type) {
		case time.Time:
			field.times.put(t.row, typed.UnixMilli())
		case float32:
			field.floats.put(t.row, float64(typed))
		default:
			t.putValue(field, value)
		}
	}
	return t.putPicks(f.pickers, whole)
}

var errNotText = errors.New("it is not UTF-8 text")

// plain turns what a library decoded into a boxed value. It changes lists and objects in place.
func (f *Format) plain(value any, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	switch v := value.(type) {
	case nil, bool, int64, float64:
	case string:
		if !utf8.ValidString(v) {
			return nil, errNotText
		}
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = f.plain(v[i], depth+1)
		}
	case map[string]any:
		for key, member := range v {
			if v[key], err = f.plain(member, depth+1); err != nil || !utf8.ValidString(key) {
				return nil, errors.Join(err, checkText(key))
			}
		}
	case []byte:
		if f.spec.BinaryAsString {
			return string(v), checkText(view(v))
		}
		return base64.StdEncoding.EncodeToString(v), nil
	case time.Time:
		return v.UnixMilli(), nil
	case [16]byte:
		return uuid.UUID(v).String(), nil
	default:
		return plainNumeric(value), nil
	}
	return value, err
}

func checkText(text string) error {
	if !utf8.ValidString(text) {
		return errNotText
	}
	return nil
}

// plainNumeric keeps a whole number that outgrows a long as its digits. What is no number is printed.
func plainNumeric(value any) any {
	switch v := value.(type) {
	case int16:
		return int64(v)
	case int32:
		return int64(v)
	case uint32:
		return int64(v)
	case uint64:
		return plainNumeric(new(big.Int).SetUint64(v))
	case float32:
		return float64(v)
	case *big.Int:
		if v.IsInt64() {
			return v.Int64()
		}
	}
	return fmt.Sprint(value)
}

// decodeMessage reads one message. An error of the kind Unavailable is not the message's fault.
type decodeMessage func(data []byte) (names []string, values []any, err error)

// messageReader reads a format in which a stream's record, or a whole file, is one message.
type messageReader struct {
	*table
	format *Format
}

func newMessageReader(f *Format, t *table) recordReader { return &messageReader{t, f} }

func (r *messageReader) begin(string) (int, error) { return 0, nil }

func (r *messageReader) read(data string, _ int) (from, to int, bad *trouble) {
	names, values, err := r.format.decodeMessage([]byte(data))
	if err == nil {
		err = r.format.putRecord(r.table, names, values)
	}
	if errs.KindOf(err) == errs.Unavailable {
		r.failure = err
	}
	if err != nil {
		return 0, len(data), &trouble{reason: strings.ToValidUTF8(err.Error(), "?")}
	}
	return 0, len(data), nil
}

// sortedFields takes an object apart.
func sortedFields(object map[string]any) (names []string, values []any) {
	for name := range object {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		values = append(values, object[name])
	}
	return names, values
}
