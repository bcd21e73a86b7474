package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func init() {
	delimited := kind{check: checkDelimited, prepare: prepareDelimited, reader: newDelimitedReader, cut: cutDelimited}
	declare("csv", delimited)
	declare("tsv", delimited)
}

func checkDelimited(given spec.Format) error {
	if !bool(given.FindColumnsFromHeader || given.HasHeaderRow) && len(given.Columns) == 0 {
		return errs.Invalid("inputFormat of type %s needs columns, or findColumnsFromHeader", given.Type)
	}
	if given.Delimiter != "" && given.Delimiter == given.ListDelimiter {
		return errs.Invalid("inputFormat has the same delimiter and listDelimiter")
	}
	return nil
}

// delimitedReader reads CSV and its kin.
type delimitedReader struct {
	*table
	*dialect
	header  []string
	columns []*field // nil where a column is not wanted
	boundTo *field   // the root that the columns are under
	cells   []string
}

func prepareDelimited(f *Format) error {
	given := f.spec
	f.text = &dialect{
		delimiter: ",", quotes: true, listDelimiter: cmp.Or(given.ListDelimiter, defaultListDelimiter),
		skipLines: linesToSkip(given), hasHeader: bool(given.FindColumnsFromHeader || given.HasHeaderRow),
		names: given.Columns, tryNumbers: bool(given.TryParseNumbers),
	}
	if given.Type == "tsv" {
		f.text.delimiter, f.text.quotes = cmp.Or(given.Delimiter, "\t"), false
	}
	return nil
}

func linesToSkip(given spec.Format) int {
	if given.SkipHeaderRows == nil {
		return 0
	}
	return int(*given.SkipHeaderRows)
}

func newDelimitedReader(f *Format, t *table) recordReader {
	return &delimitedReader{table: t, dialect: f.text}
}

func cutDelimited(f *Format, data string) int { return f.text.cut(data) }

func (r *delimitedReader) begin(data string) (int, error) {
	at := 0
	for line := 0; line < r.skipLines && at < len(data); line++ {
		at = nextLine(data, at)
	}
	if !r.hasHeader {
		return at, nil
	}
	at = skipBreaks(data, at)
	header, end, bad := r.split(nil, data, at)
	switch {
	case bad != nil:
		return 0, errs.Invalid("the header cannot be read: %s", bad.reason)
	case !utf8.ValidString(data[at:end]):
		return 0, errs.Invalid("the header cannot be read: %s", notUTF8)
	case len(header) > maxFields:
		return 0, errs.Invalid("the header has more than %d columns", maxFields)
	}
	if !slices.Equal(header, r.header) {
		for i, name := range header {
			header[i] = strings.Clone(name)
		}
		r.header, r.boundTo = header, nil
	}
	if r.guessed {
		return end, nil
	}
	return end, checkNames(header)
}

func (r *delimitedReader) bind() {
	names := r.names
	if r.hasHeader && !r.guessed {
		names = r.header
	}
	r.columns, r.boundTo = make([]*field, len(names)), r.root
	for i, name := range names {
		if f := r.child(r.root, columnName(names, i)); !f.unwanted {
			r.columns[i], f.declared = f, name != ""
		}
	}
}

func (r *delimitedReader) read(data string, at int) (from, to int, bad *trouble) {
	if from = skipBreaks(data, at); from == len(data) {
		return from, from, nil
	}
	if r.cells, to, bad = r.split(r.cells[:0], data, from); bad != nil {
		return from, to, bad
	}
	record, cells := data[from:to], r.cells
	if r.guessed && (isBlank(cells) || slices.Equal(cells, r.header)) {
		return to, to, nil
	}
	if len(r.summaries) > 0 && r.summaries[record] != "" {
		return from, to, &trouble{from, r.summaries[record]}
	}
	if !utf8.ValidString(record) {
		return from, to, &trouble{from, notUTF8}
	}
	if r.boundTo != r.root {
		r.bind()
	}
	if len(cells) > len(r.columns) {
		// A spec that lists fewer columns than there are means to leave the rest out.
		if (r.hasHeader || r.guessed) && !isBlank(cells[len(r.columns):]) {
			return from, to, &trouble{from, fmt.Sprintf("the row has %d cells, but there are %d columns", len(cells), len(r.columns))}
		}
		cells = cells[:len(r.columns)]
	}
	hasLists := r.listDelimiter != "" && strings.Contains(record, r.listDelimiter)
	for i, cell := range cells {
		f := r.columns[i]
		if f == nil || cell == "" {
			continue
		}
		f.seenIn = r.attempt
		switch {
		case r.guessed && r.kinds[i] != textCells:
			if err := r.putGuessed(f, i, cell); err != nil {
				return from, to, &trouble{from, err.Error()}
			}
		case hasLists && strings.Contains(cell, r.listDelimiter):
			r.putList(f, cell)
		case !r.tryNumbers || !r.putNumber(f, cell):
			f.texts.put(r.row, cell)
		}
	}
	return from, to, nil
}

func (r *delimitedReader) putList(f *field, cell string) {
	r.putText(f, cell, r.listDelimiter)
	if !r.tryNumbers {
		return
	}
	list := f.boxed.values[len(f.boxed.values)-1].([]any)
	for i, element := range list {
		text, _ := element.(string)
		if kind, long, double := ParseNumber(text); kind == Long {
			list[i] = long
		} else if kind == Double {
			list[i] = double
		}
	}
}

func (r *delimitedReader) putNumber(f *field, cell string) bool {
	kind, long, double := ParseNumber(cell)
	switch kind {
	case Long:
		f.longs.put(r.row, long)
	case Double:
		f.doubles.put(r.row, double)
	}
	return kind == Long || kind == Double
}

func isBlank(cells []string) bool {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			return false
		}
	}
	return true
}
