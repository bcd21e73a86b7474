package format

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func init() {
	declare("lines", kind{reader: newLineReader, cut: cutAtLine})
	declare("regex", kind{check: checkRegex, prepare: prepareRegex, reader: newLineReader, cut: cutAtLine})
}

func checkRegex(given spec.Format) error {
	if given.Pattern == "" {
		return errs.Invalid("inputFormat of type regex needs a pattern")
	}
	return nil
}

// lineEnd returns the position of the first line break at or after a position, or the end of the data.
func lineEnd(data string, at int) int { return cellEnd(data, at, '\n') }

// cellEnd finds the first line break or stop byte.
func cellEnd(data string, at int, stop byte) int {
	zeros := func(word uint64) uint64 { return (word - ones) &^ word }
	for ; at+8 <= len(data); at += 8 {
		word := eightBytes(data, at)
		if marks := (zeros(word^uint64(stop)*ones) | zeros(word^'\n'*ones) | zeros(word^'\r'*ones)) & topBits; marks != 0 {
			return at + firstMarked(marks)
		}
	}
	for at < len(data) && data[at] != stop && !isBreak(data[at]) {
		at++
	}
	return at
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

func skipBreaks(data string, at int) int {
	for isBreak(peek(data, at)) {
		at++
	}
	return at
}

// nextLine returns the start of the line after the one that holds a position.
func nextLine(data string, at int) int {
	if at = lineEnd(data, at); strings.HasPrefix(data[at:], "\r\n") {
		at++
	}
	return min(at+1, len(data))
}

// cutLines returns the length of the whole lines at the start of data.
func cutLines(data string) int {
	// A carriage return at the very end may be half of a line break.
	return strings.LastIndexAny(strings.TrimSuffix(data, "\r"), "\r\n") + 1
}

// CountLines counts line breaks. Carriage returns count only where there is no other kind.
func CountLines(data []byte) int {
	if count := strings.Count(view(data), "\n"); count > 0 {
		return count
	}
	return strings.Count(view(data), "\r")
}

// lineReader makes a row of each line: the whole of it, or the groups of a pattern.
type lineReader struct {
	*table
	pattern       *regexp.Regexp
	names         []string
	listDelimiter string
}

func prepareRegex(f *Format) (err error) {
	if f.pattern, err = regexp.Compile(`^(?:` + f.spec.Pattern + `)$`); err != nil {
		return errs.Invalid("the pattern of inputFormat cannot be used: %w", err)
	}
	return nil
}

func cutAtLine(_ *Format, data string) int { return cutLines(data) }

func newLineReader(f *Format, t *table) recordReader {
	r := &lineReader{table: t, pattern: f.pattern, names: f.spec.Columns, listDelimiter: cmp.Or(f.spec.ListDelimiter, defaultListDelimiter)}
	if r.pattern != nil && len(r.names) == 0 {
		r.names = make([]string, r.pattern.NumSubexp())
	}
	return r
}

// columnName gives a column that has no name one that no other has.
func columnName(names []string, at int) string {
	if names[at] != "" {
		return names[at]
	}
	name := "column_" + strconv.Itoa(at+1)
	for slices.Contains(names, name) {
		name += "_"
	}
	return name
}

func (r *lineReader) begin(string) (int, error) { return 0, nil }

func (r *lineReader) read(data string, at int) (from, to int, bad *trouble) {
	from = skipBreaks(data, at)
	to = lineEnd(data, from)
	line := data[from:to]
	switch {
	case line == "":
	case !utf8.ValidString(line):
		bad = &trouble{from, notUTF8}
	case r.pattern == nil:
		r.child(r.root, "line").texts.put(r.row, line)
	default:
		groups := r.pattern.FindStringSubmatch(line)
		if groups == nil {
			return from, to, &trouble{from, "the line does not match the pattern"}
		}
		for i, group := range groups[1:min(len(groups), len(r.names)+1)] {
			r.putText(r.child(r.root, columnName(r.names, i)), group, r.listDelimiter)
		}
	}
	return from, to, bad
}
