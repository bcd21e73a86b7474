package export

import (
	"encoding/base64"
	"io"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// csvEncoder writes null as nothing and empty text as "", which encoding/csv cannot tell apart.
type csvEncoder struct {
	*Job
	w       io.Writer
	escaped *int64
	lines   []byte
}

func newCSV(w io.Writer, job *Job, escaped *int64) (*csvEncoder, error) {
	c := &csvEncoder{Job: job, w: w, escaped: escaped}
	for _, field := range job.Columns {
		c.lines = append(c.appendText(c.lines, field.Name), ',')
	}
	c.lines[len(c.lines)-1] = '\n'
	_, err := w.Write(c.lines)
	return c, err
}

func (c *csvEncoder) write(_ *vector.Arena, batch vector.Batch) (err error) {
	lines := c.lines[:0]
	for row := range batch.Len {
		for i, column := range batch.Columns {
			if !column.IsNull(row) {
				if lines, err = c.appendValue(lines, c.Columns[i].Type, column, row); err != nil {
					return err
				}
			}
			lines = append(lines, ',')
		}
		lines[len(lines)-1] = '\n'
	}
	c.lines = lines
	_, err = c.w.Write(lines)
	return err
}

func (*csvEncoder) finish() error { return nil }

func (c *csvEncoder) appendValue(dst []byte, t types.Type, column *vector.Vector, row int) ([]byte, error) {
	switch t.Kind() {
	case types.KindLong:
		return strconv.AppendInt(dst, column.Longs[row], 10), nil
	case types.KindBoolean:
		return strconv.AppendBool(dst, column.Longs[row] != 0), nil
	case types.KindFloat:
		return types.AppendDouble(dst, column.Doubles[row], 32), nil
	case types.KindDouble:
		return types.AppendDouble(dst, column.Doubles[row], 64), nil
	case types.KindTimestamp, types.KindDate:
		return chrono.AppendISO(dst, column.Longs[row], c.Zone), nil
	case types.KindString:
		return c.appendText(dst, column.Strings[row]), nil
	default:
		text, err := textOf(t, column.Value(row))
		return c.appendText(dst, text), err
	}
}

// textOf spells a list, an object or a sketch.
func textOf(t types.Type, value any) (string, error) {
	switch value := value.(type) {
	case types.Sketch:
		data, err := value.AppendBinary(nil)
		return base64.StdEncoding.EncodeToString(data), err
	case []any:
		if t == types.MultiString && len(value) == 1 {
			text, _ := value[0].(string)
			return text, nil
		}
	}
	return string(types.AppendJSON(nil, value)), nil
}

func (c *csvEncoder) appendText(dst []byte, text string) []byte {
	if c.EscapeFormulas && needsEscape(text) {
		text = "'" + text
		*c.escaped++
	}
	if text != "" && !strings.ContainsAny(text, "\",;\t\r\n") {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// needsEscape also holds for text that only looks escaped, so that taking one apostrophe off restores every value.
func needsEscape(text string) bool {
	start := strings.TrimLeft(strings.TrimLeft(text, "'"), " \t\r\n")
	if start == "" || !strings.Contains("=+-@", start[:1]) {
		return false
	}
	isNumber := start[0] == '-' && strings.Trim(start[1:], "0123456789.") == ""
	return !isNumber
}
