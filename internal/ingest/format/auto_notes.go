package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
)

// Notes returns the guesses of the format auto that whoever loads the file would not expect to be made for them.
func (s *Splitter) Notes() []string {
	var notes []string
	given := s.format.options.Timestamp
	switch {
	case !s.time.guessed || s.time.Name == types.TimeColumn:
	case s.time.Name != "":
		notes = append(notes, fmt.Sprintf("column [%s] gives the rows' times, so queries call it %s", s.time.Name, types.TimeColumn))
	case !given.UseArrival || given.MissingMillis != nil:
	case s.time.withGaps != "":
		notes = append(notes, fmt.Sprintf("column [%s] is empty in some rows, so all have the time of loading; --time-column takes it anyway", s.time.withGaps))
	default:
		notes = append(notes, "no column of times was found, so the rows have the time of loading; --time-column and --time-format name one")
	}
	if d := s.format.text; d != nil {
		notes = append(notes, d.notes...)
	}
	return notes
}

func (d *dialect) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// noteLayout tells of lines that are not stored, and of a first line that is.
func (f *Format) noteLayout(d *dialect, titles []sampleRow, sample string, header sampleRow) {
	if len(titles) > 0 {
		d.note("the table begins on line %d; what is above it, such as %.40q, is left out", lineAt(sample, header.from), sample[titles[0].from:titles[0].to])
	}
	if !d.hasHeader && len(f.spec.Columns) == 0 {
		d.note("line %d is taken for a row, not a header; --columns names the columns", lineAt(sample, header.from))
	}
}

// noteSwallowedRows tells of quotes in a file of tabs that may be text, such as inch marks, and yet pair up across rows.
func (d *dialect) noteSwallowedRows(sample string, first sampleRow) {
	if d.delimiter != "\t" || !strings.Contains(sample, "\t\"") && !strings.Contains(sample, "\n\"") {
		return
	}
	for row := range d.body(sample, first) {
		if slices.ContainsFunc(row.cells, func(cell string) bool { return strings.Contains(cell, "\n") && strings.Contains(cell, "\t") }) {
			d.note("the quote on line %d makes one cell of several lines with tabs; if those are rows, load with the format tsv", lineAt(sample, row.from))
			return
		}
	}
}

// noteColumns tells of numbers that lose a percent sign, and of numbers that stay text, which sums would pass over.
func (f *Format) noteColumns(d *dialect, sample string, first sampleRow, columns []evidence) {
	const enoughRows = 100
	var firstRows []sampleRow
	for row := range d.body(sample, first) {
		if firstRows = append(firstRows, row.clone()); len(firstRows) == enoughRows {
			break
		}
	}
	for i, e := range columns {
		name, odd := columnName(d.names, i), e.notPointCell
		if d.decimalComma {
			odd = e.notCommaCell
		}
		switch {
		case d.kinds[i] != textCells && e.unit == '%':
			d.note("column [%s] holds percentages: 50%% is stored as 50", name)
		case d.kinds[i] == textCells && odd.text != "" && !slices.Contains(f.spec.TextColumns, name) && mostlyAmounts(firstRows, i):
			d.note("column [%s] is text, not numbers, since line %d has %.40q", name, lineAt(sample, odd.at), odd.text)
		}
	}
}

// wordedAmount matches +1.5, CHF 20.00, R$ 20,00 and 1,5 kg.
var wordedAmount = regexp.MustCompile(`^(?:\+|-?\D{1,3}[\p{Zs}\p{Sc}])?-?[\d.,'’]*\d[.,]\d\d?(?:\p{Zs}\D{1,4})?$`)

func mostlyAmounts(rows []sampleRow, column int) bool {
	var cells candidate
	for _, row := range rows {
		if column < len(row.cells) && !standsForNull(row.cells[column]) {
			cells.values = append(cells.values, strings.TrimSpace(row.cells[column]))
		}
	}
	return cells.mostly(func(cell string) bool {
		return isAmount(cell) || wordedAmount.MatchString(cell) && strings.ContainsFunc(cell, isNotOfNumber)
	})
}

// isNotOfNumber tells a worded amount from a version or an address.
func isNotOfNumber(r rune) bool { return !strings.ContainsRune("0123456789.", r) }
