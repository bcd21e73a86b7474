package results

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// printColumn adds a flat vector's values to the cells, each after the lead.
func (p *Printer) printColumn(c *cells, lead string, t types.Type, v *vector.Vector) {
	c.touched = touch(v.Strings)
	appendValue := p.valuePrinter(t, v)
	text, ends := c.text, c.ends
	for row := range v.Len {
		if len(lead) == 1 {
			text = append(text, lead[0])
		} else {
			text = append(text, lead...)
		}
		if v.IsNull(row) {
			text = p.appendNull(text)
		} else {
			text = appendValue(text, row)
		}
		ends = append(ends, len(text))
	}
	c.text, c.ends = text, ends
}

// touch reads the start of each string in one short loop, so that the cache misses on stored text overlap.
func touch(texts []string) (sum byte) {
	for _, text := range texts {
		if text != "" {
			sum += text[0]
		}
	}
	return sum
}

func (p *Printer) valuePrinter(t types.Type, v *vector.Vector) func(dst []byte, row int) []byte {
	switch t.Kind() {
	case types.KindBoolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, v.Longs[row] != 0) }
	case types.KindLong, types.KindNull:
		return func(dst []byte, row int) []byte { return types.AppendLong(dst, v.Longs[row]) }
	case types.KindDouble:
		return func(dst []byte, row int) []byte { return p.appendDouble(dst, v.Doubles[row], 64) }
	case types.KindFloat:
		return func(dst []byte, row int) []byte { return p.appendDouble(dst, v.Doubles[row], 32) }
	case types.KindString:
		return func(dst []byte, row int) []byte { return p.appendText(dst, v.Strings[row]) }
	case types.KindTimestamp, types.KindDate:
		return p.timePrinter(v.Longs)
	}
	var scratch []byte
	return func(dst []byte, row int) []byte {
		value := v.Value(row)
		if list, _ := value.([]any); t == types.MultiString && len(list) == 1 {
			if text, isText := list[0].(string); isText {
				return p.appendText(dst, text)
			}
			return p.appendNull(dst)
		}
		if t.Kind() == types.KindArray && !p.options.StringifyArrays && !p.format.commaValues {
			return types.AppendJSON(dst, value)
		}
		scratch = types.AppendJSON(scratch[:0], value)
		return p.appendText(dst, string(scratch))
	}
}

// timePrinter works out the text anew only when the minute changes, since rows mostly come in order of time.
func (p *Printer) timePrinter(times []int64) func(dst []byte, row int) []byte {
	var (
		text    []byte
		minute  chrono.Interval // in which text differs only in its seconds
		seconds int             // where they are
	)
	quote := `"`
	if p.format.commaValues {
		quote = ""
	}
	return func(dst []byte, row int) []byte {
		millis := times[row]
		if !minute.Contains(millis) {
			text = append(chrono.AppendISO(append(text[:0], quote...), millis, p.options.Zone), quote...)
			minute = chrono.Interval{}
			if start := millis - millis%chrono.Minute; millis >= 0 && p.options.Zone.OffsetAt(start)%chrono.Minute == 0 {
				minute = chrono.Interval{Start: start, End: start + chrono.Minute}
				seconds = bytes.IndexByte(text, '.') - len("00")
			}
			return append(dst, text...)
		}
		at, n := len(dst)+seconds, uint32(millis-minute.Start)
		dst = append(dst, text...)
		*(*[6]byte)(dst[at:]) = [6]byte{digit(n / 10000), digit(n / 1000), '.', digit(n / 100), digit(n / 10), digit(n)}
		return dst
	}
}

func digit(n uint32) byte { return byte('0' + n%10) }

func (p *Printer) appendDouble(dst []byte, value float64, bits int) []byte {
	if p.format.commaValues {
		return types.AppendDouble(dst, value, bits)
	}
	return types.AppendJSONDouble(dst, value, bits)
}

func (p *Printer) appendNull(dst []byte) []byte {
	if p.format.commaValues {
		return p.appendText(dst, "")
	}
	return append(dst, "null"...)
}

func (p *Printer) appendText(dst []byte, text string) []byte {
	switch {
	case !p.format.commaValues:
		return types.AppendJSONString(dst, text)
	case text == "" && len(p.schema) == 1: // a blank line would read as the end of the result
	case !needsQuotes(text):
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

func needsQuotes(text string) bool {
	for i := range len(text) {
		if c := text[i]; c <= ',' && (c == ',' || c == '"' || c == '\n' || c == '\r') {
			return true
		}
	}
	return false
}
