package format

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/ogham-db/ogham/internal/types"
)

// cellKind is what the sample showed a column to hold.
type cellKind uint8

const (
	textCells cellKind = iota
	booleanCells
	// numberCells print as they were written, so nothing is lost if text turns up among them later.
	numberCells
	// respelledCells are numbers that would not read back as they were written, such as 1.50.
	respelledCells
)

var (
	pointNumber = regexp.MustCompile(`^[-−]?(?:[1-9]\d{0,2}(?:[,'’ \x{a0}\x{202f}]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-−]?(?:[1-9]\d{0,2}(?:[.'’ \x{a0}\x{202f}]\d{3})+|\d*)(?:,\d+)?(?:[eE][-+]?\d+)?$`)
	// accountingNegative matches (7) and 7-.
	accountingNegative = regexp.MustCompile(`^(?:\((.+)\)|(.+)-)$`)
	// doubtfulNumber matches those, which may be footnotes, and 912 345 678, which may be a telephone's.
	doubtfulNumber = regexp.MustCompile(accountingNegative.String() + `|^\d+(?: \d+)+$`)

	fromPoint = strings.NewReplacer("−", "-", ",", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
	fromComma = strings.NewReplacer("−", "-", ".", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "", ",", ".")
)

// plainNumber rewrites a number as JSON has it, and reports whether it is one that a long or a double can hold.
// Digits with a leading zero or a plus sign are not: they are postcodes and telephone numbers.
func plainNumber(cell string, decimalComma bool) (string, bool) {
	isNumber := func(text string) bool {
		kind, _, _ := ParseNumber(text)
		return kind == Long || kind == Double
	}
	cell = strings.TrimSpace(cell)
	if isNumber(cell) && (!decimalComma || !strings.Contains(cell, ".")) {
		return cell, true
	}
	cell = accountingNegative.ReplaceAllString(width.Narrow.String(cell), "-$1$2")
	spelling, rewrite := pointNumber, fromPoint
	if decimalComma {
		spelling, rewrite = commaNumber, fromComma
	}
	if !spelling.MatchString(cell) {
		return "", false
	}
	plain := rewrite.Replace(cell)
	if digits := strings.TrimPrefix(plain, "-"); strings.HasPrefix(digits, ".") {
		plain = plain[:len(plain)-len(digits)] + "0" + digits
	}
	return plain, isNumber(plain)
}

// cutUnit takes a currency or percent sign from before or after the digits of a cell such as -$5 or 5 €. The sign is 0 if there is none.
func cutUnit(cell string) (amount string, sign rune) {
	const digits = "0123456789"
	at := strings.IndexFunc(cell, func(r rune) bool { return r == '$' || r == '%' || r >= utf8.RuneSelf && unicode.Is(unicode.Sc, r) })
	if at < 0 {
		return cell, 0
	}
	sign, size := utf8.DecodeRuneInString(cell[at:])
	before, after := strings.TrimSpace(cell[:at]), strings.TrimSpace(cell[at+size:])
	switch digitsFirst := strings.ContainsAny(before, digits); {
	case before+after == "-": // a spreadsheet's accounting format writes zero so
		return "0", sign
	case digitsFirst == strings.ContainsAny(after, digits), sign == '%' && !digitsFirst:
		return cell, 0
	}
	return before + after, sign
}

// amountOf reads a number that may have any unit.
func amountOf(cell string, decimalComma bool) (float64, bool) {
	cell, _ = cutUnit(cell)
	plain, ok := plainNumber(cell, decimalComma)
	amount, _ := types.ParseDouble(plain)
	return amount, ok
}

// isAmount reports whether a cell is a number by either decimal mark.
func isAmount(cell string) bool {
	_, ok := amountOf(cell, false)
	if !ok {
		_, ok = amountOf(cell, true)
	}
	return ok
}

func parseBoolean(cell string) (value, ok bool) {
	cell = strings.TrimSpace(cell)
	value = strings.EqualFold(cell, "true")
	return value, value || strings.EqualFold(cell, "false")
}

// These are how databases, R, Python, spreadsheets and people write a missing number. Without numbers beside them,
// the maybeNullWords are more likely text: NA is also a region.
var (
	nullWords      = []string{`\N`, "null", "N/A", "NaN", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
	maybeNullWords = []string{"NA", "n.a.", "<NA>", "None", "-", "--", "–", "—"}
)

func isOneOf(words []string, cell string) bool {
	cell = strings.TrimSpace(cell)
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(cell, word) })
}

func standsForNull(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell == "" || !isDigit(cell[len(cell)-1]) && (isOneOf(nullWords, cell) || isOneOf(maybeNullWords, cell))
}

// putGuessed stores a cell of a column that held no text in the sample.
func (r *delimitedReader) putGuessed(f *field, column int, cell string) error {
	kind, amount := r.kinds[column], cell
	if unit := r.units[column]; unit != 0 {
		if rest, sign := cutUnit(cell); sign == unit {
			amount = rest
		}
	}
	if kind == booleanCells {
		if value, ok := parseBoolean(cell); ok {
			f.booleans.put(r.row, types.FromBool(value))
			return nil
		}
	} else if !r.decimalComma && r.putNumber(f, amount) {
		return nil
	} else if plain, ok := plainNumber(amount, r.decimalComma); ok && (kind == respelledCells || plain == strings.TrimSpace(cell)) {
		r.putNumber(f, plain)
		return nil
	}
	switch {
	case standsForNull(cell):
	case kind == respelledCells:
		cause := fmt.Sprintf("column [%s] has held numbers so far, and now has the text %.40q", f.path[0], cell)
		return needsOption(cause, "textColumns", "--text-columns", f.path[0]+" to keep the whole column as it is written")
	default:
		f.texts.put(r.row, cell)
	}
	return nil
}

// evidence is what a column's cells allow.
type evidence struct {
	seen                           bool
	notBoolean, notPoint, notComma bool
	respelled                      bool
	unit                           rune // the one sign that amounts may have; with another the column is text
	ordinary                       bool // some cell is not a doubtfulNumber
	maybeCode                      bool // some cell is one of the maybeNullWords
	// The first cells that hold a comma or a point, and the first that are no number with each as the decimal mark.
	withComma, withPoint       sampleCell
	notCommaCell, notPointCell sampleCell
}

// sampleCell is a cell, and where its record starts.
type sampleCell struct {
	text string
	at   int
}

func (e *evidence) add(cell string, at int) {
	if e.notBoolean && e.notPoint && e.notComma {
		return
	}
	if standsForNull(cell) {
		e.maybeCode = e.maybeCode || isOneOf(maybeNullWords, cell)
		return
	}
	e.seen = true
	written := sampleCell{cell, at}
	if amount, sign := cutUnit(cell); sign != 0 && (e.unit == 0 || sign == e.unit) {
		cell, e.unit, e.respelled, e.ordinary = amount, sign, true, true
	}
	e.ordinary = e.ordinary || !doubtfulNumber.MatchString(strings.TrimSpace(cell))
	if !e.notBoolean {
		_, isBoolean := parseBoolean(cell)
		e.notBoolean = !isBoolean
	}
	if kind, _, _ := ParseNumber(cell); kind == Long {
		return
	}
	if !e.notPoint {
		plain, ok := plainNumber(cell, false)
		if !ok {
			e.notPoint, e.notPointCell = true, written
		}
		e.respelled = e.respelled || plain != strings.TrimSpace(cell) || !readsBack(plain)
	}
	if !e.notComma {
		if _, ok := plainNumber(cell, true); !ok {
			e.notComma, e.notCommaCell = true, written
		}
	}
	if e.withComma.text == "" && strings.Contains(cell, ",") {
		e.withComma = written
	}
	if e.withPoint.text == "" && strings.Contains(cell, ".") {
		e.withPoint = written
	}
}

func readsBack(plain string) bool {
	kind, _, double := ParseNumber(plain)
	var buffer [32]byte
	return kind != Double || string(types.AppendDouble(buffer[:0], double, 64)) == plain
}

// guessKinds sets the kinds of a dialect's columns, and its decimal mark, from the rows at and after first.
func (f *Format) guessKinds(d *dialect, sample string, first sampleRow, whole bool) error {
	columns := make([]evidence, len(d.names))
	for row := range d.body(sample, first) {
		for i, cell := range row.cells[:min(len(row.cells), len(columns))] {
			columns[i].add(cell, row.from)
		}
	}
	for i := range d.names {
		if slices.Contains(f.spec.TextColumns, columnName(d.names, i)) || columns[i].seen && !columns[i].ordinary {
			columns[i] = evidence{seen: true, notBoolean: true, notPoint: true, notComma: true}
		}
	}
	var err error
	if d.decimalComma, err = f.guessDecimalMark(d, sample, columns); err != nil {
		return err
	}
	d.kinds, d.units = make([]cellKind, len(columns)), make([]rune, len(columns))
	for i, e := range columns {
		d.units[i] = e.unit
		switch {
		case !e.seen && (whole || e.maybeCode), d.decimalComma && e.notComma && e.notBoolean, !d.decimalComma && e.notPoint && e.notBoolean:
		case e.seen && !e.notBoolean:
			d.kinds[i] = booleanCells
		case e.respelled || d.decimalComma && e.withComma.text+e.withPoint.text != "":
			d.kinds[i] = respelledCells
		default:
			d.kinds[i] = numberCells
		}
	}
	f.noteColumns(d, sample, first, columns)
	return nil
}

// guessDecimalMark reports whether the file writes decimals with a comma.
func (f *Format) guessDecimalMark(d *dialect, sample string, columns []evidence) (bool, error) {
	if f.spec.DecimalMark != "" {
		return f.spec.DecimalMark == ",", nil
	}
	onlyPoint := slices.IndexFunc(columns, func(e evidence) bool { return !e.notPoint && e.notComma })
	onlyComma := slices.IndexFunc(columns, func(e evidence) bool { return e.notPoint && !e.notComma && e.withComma.text != "" })
	either := slices.IndexFunc(columns, func(e evidence) bool {
		return !e.notPoint && !e.notComma && (e.withComma.text != "" || e.withPoint.text != "" && d.delimiter == ";")
	})
	doubtful := onlyComma
	switch {
	case onlyComma >= 0 && onlyPoint < 0 && d.delimiter == ";": // semicolons are used because the comma is taken
		return true, nil
	case onlyComma >= 0:
	case onlyPoint >= 0 || either < 0:
		return false, nil
	default:
		doubtful = either
	}
	cell := cmp.Or(columns[doubtful].withComma, columns[doubtful].withPoint)
	cause := fmt.Sprintf("line %d has %q in column [%s], and it is not clear whether the file's decimal mark is a point or a comma",
		lineAt(sample, cell.at), cell.text, columnName(d.names, doubtful))
	return false, needsOption(cause, "decimalMark", "--decimal-mark", `"." or ","`)
}
