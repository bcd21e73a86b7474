package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"net/http"
)

// Column describes a column of a result.
type Column struct {
	Name    string
	SQLType string
}

// Value is a cell as the server wrote it, so that no number loses a digit.
type Value struct{ json.RawMessage }

// IsNull reports whether the value is SQL's NULL.
func (v Value) IsNull() bool { return string(v.RawMessage) == "null" }

// IsText reports whether the value is a JSON string.
func (v Value) IsText() bool { return bytes.HasPrefix(v.RawMessage, []byte(`"`)) }

// String returns text without its quotes, and anything else as JSON.
func (v Value) String() string {
	var text string
	if v.IsText() && json.Unmarshal(v.RawMessage, &text) == nil {
		return text
	}
	return string(v.RawMessage)
}

// Result is a query's rows on their way in. Closing it early cancels the query.
type Result struct {
	Columns []Column

	io.Closer
	lines *bufio.Reader
	fail  func(error) error
}

// Query starts a SQL query with the given context keys. Ending ctx cancels it.
func (c *Client) Query(ctx context.Context, query string, settings map[string]any) (*Result, error) {
	keys := map[string]any{"sqlStringifyArrays": false}
	maps.Copy(keys, settings)
	request, err := json.Marshal(map[string]any{
		"query": query, "context": keys, "resultFormat": "arrayLines", "header": true, "sqlTypesHeader": true,
	})
	if err != nil {
		return nil, err
	}
	reply, err := c.post(ctx, c.base.JoinPath("druid/v2/sql"), http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	result := &Result{Closer: reply, lines: bufio.NewReader(reply), fail: func(cause error) error {
		return c.unreachable(ctx, "got only part of the result from", cause)
	}}
	if err := result.readHeader(); err != nil {
		reply.Close()
		return nil, result.fail(err)
	}
	return result, nil
}

// Select returns all rows of a query with a small result, as text.
func (c *Client) Select(ctx context.Context, query string) (rows [][]string, err error) {
	result, err := c.Query(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for row, err := range result.Rows() {
		if err != nil {
			return nil, err
		}
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = value.String()
		}
		rows = append(rows, texts)
	}
	return rows, nil
}

var errRagged = errors.New("a row does not match the columns")

func (r *Result) readHeader() error {
	names, err := r.next()
	if err != nil {
		return err
	}
	r.Columns = make([]Column, len(names))
	sqlTypes, err := r.next()
	if err == nil && sqlTypes == nil {
		return errRagged
	}
	for i, sqlType := range sqlTypes {
		r.Columns[i] = Column{Name: names[i].String(), SQLType: sqlType.String()}
	}
	return err
}

// next returns nil at the blank line that ends a whole result.
func (r *Result) next() (row []Value, err error) {
	line, err := r.lines.ReadBytes('\n')
	if err != nil || len(line) == 1 {
		return nil, err
	}
	if err := json.Unmarshal(line, &row); err != nil {
		return nil, err
	}
	if row == nil || r.Columns != nil && len(row) != len(r.Columns) {
		return nil, errRagged
	}
	return row, nil
}

// Rows yields each row. After an error there are no more.
func (r *Result) Rows() iter.Seq2[[]Value, error] {
	return func(yield func([]Value, error) bool) {
		for {
			row, err := r.next()
			if err != nil {
				yield(nil, r.fail(err))
			}
			if row == nil || !yield(row, nil) {
				return
			}
		}
	}
}
