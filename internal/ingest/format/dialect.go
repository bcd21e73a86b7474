package format

import (
	"fmt"
	"strings"
)

// dialect says how a file of delimited text is written.
type dialect struct {
	delimiter     string
	quotes        bool   // a cell may be in double quotes, and then hold anything
	padded        bool   // spaces around a cell are not part of it
	listDelimiter string // empty if there are no lists
	skipLines     int
	hasHeader     bool
	names         []string // unless they come from the header
	tryNumbers    bool

	// The format auto knows each column's kind, and forgives what spreadsheets add.
	guessed      bool
	kinds        []cellKind
	units        []rune // each column's currency or percent sign, or 0
	decimalComma bool
	summaries    map[string]string // records that are no rows, and why
	notes        []string
}

// split appends the cells of the record that starts at a position, and returns where the record ends.
func (d *dialect) split(cells []string, data string, at int) ([]string, int, *trouble) {
	for {
		cell, end := "", failed
		if d.quotes && (d.padded || peek(data, at) == '"') {
			var bad *trouble
			if cell, end, bad = d.quotedCell(data, at); bad != nil {
				return cells, lineEnd(data, at), bad
			}
		}
		if end == failed {
			end = cellEnd(data, at, d.delimiter[0])
			for len(d.delimiter) > 1 && !d.endsCell(data, end) {
				end = cellEnd(data, end+1, d.delimiter[0])
			}
			if cell = data[at:end]; d.padded {
				cell = strings.Trim(cell, " ")
			}
		}
		if cells = append(cells, cell); len(cells) > maxRecordValues ||
			len(cell) > maxRecordValues && d.listDelimiter != "" && strings.Count(cell, d.listDelimiter) > maxRecordValues {
			return cells, lineEnd(data, end), &trouble{at, fmt.Sprintf("the record has more than %d values", maxRecordValues)}
		}
		if end == len(data) || isBreak(data[end]) {
			return cells, end, nil
		}
		at = end + len(d.delimiter)
	}
}

func (d *dialect) endsCell(data string, at int) bool {
	return at == len(data) || isBreak(data[at]) || strings.HasPrefix(data[at:], d.delimiter)
}

// quotedCell reads a cell in quotes. Its end is failed if the cell is to be taken as it stands.
func (d *dialect) quotedCell(data string, at int) (cell string, end int, bad *trouble) {
	for peek(data, at) == ' ' {
		at++
	}
	if peek(data, at) != '"' {
		return "", failed, nil
	}
	closing, end := d.closingQuote(data, at)
	switch {
	case end != failed:
	case d.delimiter == "\t": // programs that write tabs seldom quote, so the quote is part of the text
		return "", failed, nil
	case closing == failed:
		return "", failed, &trouble{at, "a quote is never closed"}
	default:
		return "", failed, &trouble{at, `text follows a cell's closing quote; write a quote inside a cell as two ("")`}
	}
	cell = strings.ReplaceAll(data[at+1:closing], `""`, `"`)
	if d.guessed {
		cell = strings.ReplaceAll(cell, "\r\n", "\n")
	}
	return cell, end, nil
}

// closingQuote finds the partner of an opening quote, and the end of the cell if the cell ends there.
func (d *dialect) closingQuote(data string, opening int) (closing, end int) {
	for closing = opening + 1; ; closing += 2 {
		distance := strings.IndexByte(data[closing:], '"')
		if distance < 0 {
			return failed, failed
		}
		if closing += distance; peek(data, closing+1) != '"' {
			break
		}
	}
	for end = closing + 1; !d.endsCell(data, end); end++ {
		if data[end] != ' ' {
			return closing, failed
		}
	}
	return closing, end
}

// cut returns the length of the whole records at the start of data. It hops from quote to quote.
func (d *dialect) cut(data string) int {
	data = data[:cutLines(data)]
	cut := 0
	for at := 0; d.quotes; {
		distance := strings.IndexByte(data[at:], '"')
		if distance < 0 {
			break
		}
		quote := at + distance
		if lines := cutLines(data[at : quote+1]); lines > 0 {
			cut = at + lines
		}
		before := data[:quote]
		if d.padded {
			before = strings.TrimRight(before, " ")
		}
		if at = quote + 1; before != "" && !isBreak(before[len(before)-1]) && !strings.HasSuffix(before, d.delimiter) {
			continue
		}
		switch closing, end := d.closingQuote(data, quote); {
		case closing == failed:
			return cut
		case end != failed:
			at = end
		case d.delimiter != "\t":
			at = lineEnd(data, quote)
		}
	}
	return len(data)
}
