package results

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// printColumn adds a flat vector's values to the cells, each after the lead.
func (p *Printer) printColumn(c *cells, lead string, t types.Type, v *vector.Vector) {
	kernel.Prefetch(v.Strings)
	values := valuePrinter{Printer: p, of: t, kind: t.Kind(), v: v}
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
			text = values.appendValue(text, row)
		}
		ends = append(ends, len(text))
	}
	c.text, c.ends = text, ends
}

// valuePrinter prints one vector's values. It is no closure, so that a batch of one row allocates nothing.
type valuePrinter struct {
	*Printer
	of   types.Type
	kind types.Kind
	v    *vector.Vector

	scratch []byte          // the latest time's text, or the latest boxed value's
	minute  chrono.Interval // in which that time's text differs only in its seconds
	seconds int             // where they are
}

func (p *valuePrinter) appendValue(dst []byte, row int) []byte {
	switch v := p.v; p.kind {
	case types.KindBoolean:
		return strconv.AppendBool(dst, v.Longs[row] != 0)
	case types.KindLong, types.KindNull:
		return types.AppendLong(dst, v.Longs[row])
	case types.KindDouble:
		return p.appendDouble(dst, v.Doubles[row], 64)
	case types.KindFloat:
		return p.appendDouble(dst, v.Doubles[row], 32)
	case types.KindString:
		return p.appendText(dst, v.Strings[row])
	case types.KindTimestamp, types.KindDate:
		return p.appendTime(dst, v.Longs[row])
	}
	return p.appendBoxed(dst, p.v.Value(row))
}

func (p *valuePrinter) appendBoxed(dst []byte, value any) []byte {
	if list, _ := value.([]any); p.of == types.MultiString && len(list) == 1 {
		if text, isText := list[0].(string); isText {
			return p.appendText(dst, text)
		}
		return p.appendNull(dst)
	}
	if p.kind == types.KindArray && !p.options.StringifyArrays && !p.format.commaValues {
		return types.AppendJSON(dst, value)
	}
	p.scratch = types.AppendJSON(p.scratch[:0], value)
	return p.appendText(dst, string(p.scratch))
}

// appendTime works out the text anew only when the minute changes, since rows mostly come in order of time.
func (p *valuePrinter) appendTime(dst []byte, millis int64) []byte {
	if p.minute.Contains(millis) {
		at, n := len(dst)+p.seconds, uint32(millis-p.minute.Start)
		dst = append(dst, p.scratch...)
		*(*[6]byte)(dst[at:]) = [6]byte{digit(n / 10000), digit(n / 1000), '.', digit(n / 100), digit(n / 10), digit(n)}
		return dst
	}
	quote, at := `"`, len(dst)
	if p.format.commaValues {
		quote = ""
	}
	dst = append(chrono.AppendISO(append(dst, quote...), millis, p.options.Zone), quote...)
	if start := millis - millis%chrono.Minute; p.v.Len > 1 && millis >= 0 && p.options.Zone.OffsetAt(start)%chrono.Minute == 0 {
		p.scratch, p.minute = append(p.scratch[:0], dst[at:]...), chrono.Interval{Start: start, End: start + chrono.Minute}
		p.seconds = bytes.IndexByte(p.scratch, '.') - len("00")
	}
	return dst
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
	case types.IsPlain(text, ',') || !needsQuotes(text):
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

func needsQuotes(text string) bool { return strings.ContainsAny(text, ",\"\n\r") }
