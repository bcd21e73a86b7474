package format

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func init() { declare("auto", kind{check: checkAuto}) }

func checkAuto(given spec.Format) error {
	if !slices.Contains([]string{"", "dmy", "mdy"}, given.DateOrder) {
		return errs.Invalid("dateOrder is [%s], not dmy or mdy", given.DateOrder)
	}
	if !slices.Contains([]string{"", ".", ","}, given.DecimalMark) {
		return errs.Invalid("decimalMark is [%s], not a point or a comma", given.DecimalMark)
	}
	return nil
}

// sampleBytes is how much of a file the format auto looks at before it reads any row.
const sampleBytes = 8 << 20

var binaryFormats = []struct{ magic, name string }{
	{"ORC\x0a", "ORC"}, {"ORC\x11", "ORC"}, {"\xd0\xcf\x11\xe0", "an Excel workbook"}, {"SQLite format", "a SQLite database"},
}

// jsonUnderTitle matches JSON after a few lines of something else, which are then rejected by name
// rather than taken for a header.
var jsonUnderTitle = regexp.MustCompile(`^(?:[^\n]*\n){1,5}(?:\[\s*)?\{\s*"[^"\n]*"\s*:`)

// guess works out a file's format from its first bytes, which are all of them if whole.
func (f *Format) guess(sample string, whole bool) (*Format, TimeColumn, error) {
	for _, binary := range binaryFormats {
		if strings.HasPrefix(sample, binary.magic) {
			return nil, TimeColumn{}, errs.New(errs.Unsupported, "it is %s, which cannot be read: convert it to CSV, JSON or Parquet", binary.name)
		}
	}
	found := *f
	found.spec.Type = "json"
	if start := sample[skipSpace(sample, 0):]; start != "" && start[0] != '{' && !opensArray(start) && !jsonUnderTitle.MatchString(start) {
		if !whole {
			sample = sample[:cutLines(sample)]
		}
		if err := checkEncoding(sample); err != nil {
			return nil, TimeColumn{}, err
		}
		var err error
		if found.text, err = f.guessDialect(sample, whole); err != nil {
			return nil, TimeColumn{}, err
		}
		found.spec.Type = "csv"
	}
	time, err := found.guessTime(func(only string) ([]candidate, int) { return found.candidates(sample, only) })
	return &found, time, err
}

func checkEncoding(sample string) error {
	if utf8.ValidString(sample) && !strings.Contains(sample[:min(len(sample), 64)], "\x00") {
		return nil
	}
	at := strings.IndexFunc(sample, func(r rune) bool { return r == utf8.RuneError || r == 0 })
	cause := fmt.Sprintf("line %d is not UTF-8 text (it has the byte 0x%02X)", lineAt(sample, at), sample[at])
	return needsOption(cause, "encoding", "--encoding", "the file's own, such as windows-1252 or utf-16le")
}

func lineAt(sample string, at int) int { return 1 + CountLines([]byte(sample[:at])) }

// sampleRow is a record that is not blank.
type sampleRow struct {
	from, to int
	cells    []string
}

func (r sampleRow) clone() sampleRow { return sampleRow{r.from, r.to, slices.Clone(r.cells)} }

// body yields the rows of data at and after first. Their cells last until the next.
func (d *dialect) body(sample string, first sampleRow) iter.Seq[sampleRow] {
	return func(yield func(sampleRow) bool) {
		for row := (sampleRow{from: first.from}); row.from < len(sample); row.from = skipBreaks(sample, row.to) {
			var bad *trouble
			row.cells, row.to, bad = d.split(row.cells[:0], sample, row.from)
			isHeader := d.hasHeader && slices.Equal(row.cells, first.cells)
			if bad == nil && !isHeader && !isBlank(row.cells) && d.summaries[sample[row.from:row.to]] == "" && !yield(row) {
				return
			}
		}
	}
}

// rows splits up to limit records, stepping over those that are blank or malformed.
func (d *dialect) rows(sample string, at, limit int) (rows []sampleRow, malformed int) {
	for at = skipBreaks(sample, at); at < len(sample) && len(rows) < limit; {
		cells, end, bad := d.split(nil, sample, at)
		if bad != nil {
			malformed++
		} else if !isBlank(cells) {
			rows = append(rows, sampleRow{at, end, cells})
		}
		at = skipBreaks(sample, end)
	}
	return rows, malformed
}

// usualWidth returns the commonest number of cells, the larger in a tie, and how many rows have it.
func usualWidth(rows []sampleRow) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		n := len(row.cells)
		if counts[n]++; counts[n] > count || counts[n] == count && n > width {
			width, count = n, counts[n]
		}
	}
	return width, count
}

var separatorHint = regexp.MustCompile(`^"?sep=(.)"?[\r\n]`)

const layoutRows = 500

func (f *Format) guessDialect(sample string, whole bool) (*dialect, error) {
	delimiters, start := []string{"\t", ";", ",", "|"}, 0
	for line := 0; line < linesToSkip(f.spec) && start < len(sample); line++ {
		start = nextLine(sample, start)
	}
	if hint := separatorHint.FindStringSubmatch(sample[start:]); hint != nil {
		delimiters, start = []string{strings.Clone(hint[1])}, nextLine(sample, start)
	}
	if f.spec.Delimiter != "" {
		delimiters = []string{f.spec.Delimiter}
	}
	d, rows := bestDelimiter(sample, start, delimiters)
	if len(rows) == 0 {
		d.skipLines = len(sample)
		return d, nil
	}
	var titles []sampleRow
	if f.spec.SkipHeaderRows == nil && len(f.spec.Columns) == 0 {
		titles = rows[:firstOfTable(rows)]
		rows = rows[len(titles):]
	}
	first := rows[0]
	if d.padded = slices.ContainsFunc(first.cells[1:], func(cell string) bool { return strings.HasPrefix(cell, " ") }); d.padded {
		first.cells, _, _ = d.split(nil, sample, first.from)
	}
	for at := 0; at < first.from; at = nextLine(sample, at) {
		d.skipLines++
	}
	d.hasHeader = bool(f.spec.FindColumnsFromHeader) || len(f.spec.Columns) == 0 && !looksLikeData(first.cells, rows[1:])
	switch width, _ := usualWidth(rows); {
	case len(f.spec.Columns) > 0:
		d.names = f.spec.Columns
	case d.hasHeader:
		d.names = distinctNames(first.cells)
	default:
		d.names = make([]string, width)
	}
	if len(d.names) > maxFields {
		return nil, errs.Invalid("there are more than %d columns", maxFields)
	}
	if err := f.checkTextColumns(d.names); err != nil {
		return nil, err
	}
	f.noteLayout(d, titles, sample, first)
	d.noteSwallowedRows(sample, first)
	if whole {
		d.summaries = f.findSummaries(d, sample, first)
	}
	return d, f.guessKinds(d, sample, first, whole)
}

// checkTextColumns keeps a misspelt name from turning codes into numbers after all.
func (f *Format) checkTextColumns(header []string) error {
	names := make([]string, len(header))
	for i := range header {
		names[i] = columnName(header, i)
	}
	for _, name := range f.spec.TextColumns {
		// One that resembles no column may be meant for another file of the load.
		if hint := errs.Suggest(name, names); hint != "" && !slices.Contains(names, name) {
			return errs.Invalid("there is no column [%s] to keep as text%s", name, hint)
		}
	}
	return nil
}

// bestDelimiter picks the one that cuts the most rows into the same number of cells.
func bestDelimiter(sample string, start int, delimiters []string) (best *dialect, bestRows []sampleRow) {
	bestScore := -1.0
	for _, delimiter := range delimiters {
		d := &dialect{delimiter: delimiter, quotes: true, guessed: true}
		rows, malformed := d.rows(sample, start, layoutRows)
		width, count := usualWidth(rows)
		share := float64(count) / float64(len(rows)+malformed+1)
		const widest = 100
		score := share / 4
		if width > 1 {
			score = share + float64(min(width, widest))/1e5
			if delimiter != "," && hasOnlyDecimalCommas(rows) { // with no header, those cut the rows just as evenly
				score = share + (widest+1)/1e5
			}
		}
		if score > bestScore || score == bestScore && delimiter == "," {
			best, bestRows, bestScore = d, rows, score
		}
	}
	return best, bestRows
}

func hasOnlyDecimalCommas(rows []sampleRow) (found bool) {
	for _, row := range rows {
		for _, cell := range row.cells {
			if strings.Contains(cell, ",") {
				if _, found = amountOf(cell, true); !found {
					return false
				}
			}
		}
	}
	return found
}

// firstOfTable steps over titles and notes, which fill few of the table's cells. It stops at anything that
// could be a header or a row, so that no data is passed over.
func firstOfTable(rows []sampleRow) int {
	const mostTitles = 50
	width := 0
	for _, row := range rows {
		width = max(width, filledCells(row.cells))
	}
	usual, _ := usualWidth(rows)
	width = min(width, usual)
	for i, row := range rows[:min(len(rows), mostTitles)] {
		filled := filledCells(row.cells)
		isRemark := strings.HasPrefix(row.cells[0], "# ") || filled <= 2 && width > 2 && strings.HasSuffix(row.cells[0], ":")
		switch wide := len(row.cells) >= width; {
		case isRemark:
		case filled > 2, wide && (2*filled > width || isSparseStart(row.cells, rows[i+1:])):
			return i
		}
	}
	return 0
}

// isSparseStart reports whether a row with few filled cells belongs to the table all the same: as data, or as
// a header that leaves its first columns unnamed, like those of pandas and R.
func isSparseStart(cells []string, below []sampleRow) bool {
	if len(below) == 0 {
		return false
	}
	alike, heads := compareWithBelow(cells, below)
	_, nextHeads := compareWithBelow(below[0].cells, below[1:])
	return !nextHeads && (alike && !heads || isBlank(cells[:1]) && !isBlank(cells[len(cells)-1:]))
}

func filledCells(cells []string) (count int) {
	for i := range cells {
		if !isBlank(cells[i : i+1]) {
			count++
		}
	}
	return count
}

// looksLikeData reports whether the first row holds numbers or times wherever the rows below it do.
func looksLikeData(first []string, below []sampleRow) bool {
	alike, heads := compareWithBelow(first, below)
	return alike && !heads
}

func isValue(cell string) bool {
	kind, _, _ := ParseNumber(cell)
	return isAmount(cell) || kind == LongID || looksLikeTime(cell)
}

// compareWithBelow looks at the columns that hold only numbers or times below a row. It reports whether the row has
// such a value in any of them, and whether it has other text in any.
func compareWithBelow(first []string, below []sampleRow) (alike, heads bool) {
	for i, cell := range first {
		values, filled := 0, 0
		for _, row := range below {
			if i < len(row.cells) && values == filled && !standsForNull(row.cells[i]) {
				if filled++; isValue(row.cells[i]) {
					values++
				}
			}
		}
		_, year, _ := ParseNumber(cell)
		switch {
		case standsForNull(cell) || values < filled || filled == 0 && len(below) > 0:
		case !isValue(cell) && filled > 0:
			heads = true
		case isValue(cell) && (year < 1800 || year > 2200): // years often head columns
			alike = true
		}
	}
	return alike, heads
}

func distinctNames(header []string) []string {
	names, taken := make([]string, len(header)), map[string]bool{}
	for i, cell := range header {
		name := strings.Clone(strings.TrimSpace(cell))
		names[i] = name
		for n := 2; taken[names[i]] && name != ""; n++ {
			names[i] = fmt.Sprintf("%s_%d", name, n)
		}
		taken[names[i]] = true
	}
	return names
}
