// Package results prints the rows of a SQL query in Druid's five result formats.
//
// A batch is printed a column at a time, so that types are looked at once for each vector, and the cells are
// then woven into rows. JSON has no white space, since some clients parse it by counting braces as it arrives.
package results

import (
	"slices"
	"strings"
	"sync"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Format is how rows are laid out.
type Format struct {
	ContentType string

	name               string
	open, close        string // around all rows
	rowOpen, rowClose  string
	between            string // rows
	named, commaValues bool
}

// The line formats end in a blank line, which tells a whole result from one that was cut short.
var formats = []*Format{
	{name: "object", ContentType: "application/json", open: "[", close: "]\n", rowOpen: "{", rowClose: "}", between: ",", named: true},
	{name: "array", ContentType: "application/json", open: "[", close: "]\n", rowOpen: "[", rowClose: "]", between: ","},
	{name: "objectLines", ContentType: "text/plain; charset=utf-8", close: "\n", rowOpen: "{", rowClose: "}\n", named: true},
	{name: "arrayLines", ContentType: "text/plain; charset=utf-8", close: "\n", rowOpen: "[", rowClose: "]\n"},
	{name: "csv", ContentType: "text/csv; charset=utf-8", close: "\n", rowClose: "\n", commaValues: true},
}

// Named returns the format with Druid's name in any letter case; the empty name means the default.
func Named(name string) (*Format, error) {
	var names []string
	for _, format := range formats {
		if name == "" || strings.EqualFold(name, format.name) {
			return format, nil
		}
		names = append(names, format.name)
	}
	return nil, errs.Invalid("the resultFormat [%s] is not one of %s", name, strings.Join(names, ", "))
}

// IsCSV reports whether the format has commas between bare values.
func (f *Format) IsCSV() bool { return f.commaValues }

// Options says what to print besides the rows, and how to print values.
type Options struct {
	Header, TypesHeader, SQLTypesHeader bool

	Zone            *chrono.Zone // of timestamps
	StringifyArrays bool         // print an array as a string that holds its JSON
}

// Printer prints one result: Begin, then Rows for each batch, then End. Once it has printed a row, several
// goroutines may call Rows at once.
type Printer struct {
	format  *Format
	options Options
	schema  types.Schema
	leads   []string // what comes before each column's value in a row
	started bool     // a row, or a header, has been printed
}

// NewPrinter returns a printer for rows of the given columns.
func NewPrinter(format *Format, schema types.Schema, options Options) *Printer {
	p := &Printer{format: format, options: options, schema: schema, leads: make([]string, len(schema))}
	var lead []byte
	for i, field := range schema {
		if lead = append(lead[:0], ','); i == 0 {
			lead = append(append(lead[:0], format.between...), format.rowOpen...)
		}
		if format.named {
			lead = append(types.AppendJSONString(lead, field.Name), ':')
		}
		p.leads[i] = string(lead)
	}
	return p
}

// Begin appends what comes before the rows.
func (p *Printer) Begin(dst []byte) []byte {
	dst = append(dst, p.format.open...)
	if !p.options.Header {
		return dst
	}
	if p.format.named {
		return p.headerRow(dst, p.appendTypes)
	}
	dst = p.headerRow(dst, func(dst []byte, f types.Field) []byte { return p.appendText(dst, f.Name) })
	if p.options.TypesHeader {
		dst = p.headerRow(dst, func(dst []byte, f types.Field) []byte { return p.appendText(dst, f.Type.Native()) })
	}
	if p.options.SQLTypesHeader {
		dst = p.headerRow(dst, func(dst []byte, f types.Field) []byte { return p.appendText(dst, SQLTypeName(f.Type)) })
	}
	return dst
}

func (p *Printer) headerRow(dst []byte, appendCell func([]byte, types.Field) []byte) []byte {
	for i, field := range p.schema {
		dst = appendCell(append(dst, p.leads[i][p.skipped():]...), field)
	}
	return append(dst, p.format.rowClose...)
}

// skipped returns how many bytes to leave off the next lead: the very first row has no other before it.
func (p *Printer) skipped() int {
	if p.started {
		return 0
	}
	p.started = true
	return len(p.format.between)
}

func (p *Printer) appendTypes(dst []byte, field types.Field) []byte {
	if !p.options.TypesHeader && !p.options.SQLTypesHeader {
		return append(dst, "null"...)
	}
	next := byte('{')
	if p.options.TypesHeader {
		dst, next = types.AppendJSONString(append(dst, `{"type":`...), field.Type.Native()), ','
	}
	if p.options.SQLTypesHeader {
		dst = types.AppendJSONString(append(append(dst, next), `"sqlType":`...), SQLTypeName(field.Type))
	}
	return append(dst, '}')
}

// SQLTypeName names a type as Druid's headers do, which have one name for all complex types.
func SQLTypeName(t types.Type) string {
	if t.Layout() == types.Objects {
		return "OTHER"
	}
	return t.SQL()
}

// End appends what comes after the rows.
func (p *Printer) End(dst []byte) []byte { return append(dst, p.format.close...) }

const (
	// shortBytes is the size up to which text is moved by one fixed-size copy, which beats a call of copy.
	shortBytes = 32
	// maxPooledBytes keeps a batch of huge values from pinning its memory.
	maxPooledBytes = 4 << 20
)

// cells is the printed values of a batch, one column after another. Value i spans text[ends[i]:ends[i+1]].
type cells struct {
	text []byte
	ends []int
}

var spareCells = sync.Pool{New: func() any { return new(cells) }}

// Rows appends a batch.
func (p *Printer) Rows(dst []byte, a *vector.Arena, batch vector.Batch) []byte {
	if batch.Len == 0 {
		return dst
	}
	c := spareCells.Get().(*cells)
	c.text, c.ends = c.text[:0], append(c.ends[:0], 0)
	for i, column := range withTextDecoded(a, batch) {
		if texts := column.Printed(a); texts != nil {
			p.printColumn(c, p.leads[i], types.String, texts)
		} else {
			p.printColumn(c, p.leads[i], p.schema[i].Type, column.Flatten(a))
		}
	}
	c.ends[0] = p.skipped()
	dst = c.weave(dst, batch.Len, p.format.rowClose)
	if cap(c.text) <= maxPooledBytes {
		spareCells.Put(c)
	}
	return dst
}

// withTextDecoded decodes all text of a few rows before any is printed, so that the waits for memory overlap.
func withTextDecoded(a *vector.Arena, batch vector.Batch) []*vector.Vector {
	const fewRows = 64
	if batch.Len > fewRows {
		return batch.Columns
	}
	columns := a.Vectors(len(batch.Columns))
	for i, column := range batch.Columns {
		if columns[i] = column; column.Type == types.String {
			columns[i] = column.Flatten(a)
		}
	}
	return columns
}

func (c *cells) weave(dst []byte, rows int, rowClose string) []byte {
	at, count := len(dst), len(c.ends)-1
	c.text = slices.Grow(c.text, shortBytes)
	dst = slices.Grow(dst, len(c.text)+rows*len(rowClose)+shortBytes)
	text, ends, out := c.text[:cap(c.text)], c.ends, dst[:cap(dst)]
	for row := range rows {
		for cell := row; cell < count; cell += rows {
			from, to := ends[cell], ends[cell+1]
			if to-from <= shortBytes {
				low, high := [shortBytes / 2]byte(text[from:]), [shortBytes / 2]byte(text[from+shortBytes/2:])
				*(*[shortBytes / 2]byte)(out[at:]), *(*[shortBytes / 2]byte)(out[at+shortBytes/2:]) = low, high
			} else {
				copy(out[at:], text[from:to])
			}
			at += to - from
		}
		for i := range len(rowClose) {
			out[at] = rowClose[i]
			at++
		}
	}
	return out[:at]
}
