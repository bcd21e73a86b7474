package format

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// totalWords label rows of totals, alone or, as in "Oslo Total", after a group's name.
var totalWords = []string{"total", "totals", "subtotal", "sub-total", "sum", "totale", "totaal", "summe", "gesamt", "gesamtergebnis", "合計", "合计"}

// maxSummaries is how many totals, or remarks, a file may have. More are taken for its data.
const maxSummaries = 1000

func isTotalLabel(cell string) bool {
	cell = strings.TrimRight(cell, " :*")
	return isOneOf(totalWords, cell[strings.LastIndexByte(cell, ' ')+1:]) || isOneOf([]string{"total général", "total general"}, cell)
}

func firstFilled(cells []string) int {
	return slices.IndexFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// findSummaries finds the totals among a table's rows and the remarks under them, which would pass for rows and
// spoil every sum and count. It gives the reason to reject each, by its text. To name as text the column in which one
// begins says that it is a row after all.
func (f *Format) findSummaries(d *dialect, sample string, first sampleRow) map[string]string {
	var labelled, remarks []sampleRow
	var last sampleRow
	ragged := false // rows like remarks are found within the table
	for row := range d.body(sample, first) {
		label := firstFilled(row.cells)
		if isTotalLabel(row.cells[label]) {
			labelled = append(labelled, row.clone())
		}
		if len(labelled) > maxSummaries || len(remarks) > maxSummaries {
			return nil
		}
		// Rows may leave cells empty too, so a remark must lack the separators, or stand apart.
		if !isBlank(row.cells[1:]) {
			ragged = ragged || len(remarks) > 0
			remarks, last = nil, sampleRow{row.from, row.to, append(last.cells[:0], row.cells...)}
		} else if last.cells != nil && (len(remarks) > 0 || len(row.cells) == 1 || CountLines([]byte(sample[last.to:row.from+1])) > 1) {
			remarks = append(remarks, row.clone())
		}
	}
	reasons := map[string]string{}
	blame := func(what string, rows ...sampleRow) {
		for _, row := range rows {
			if name := columnName(d.names, min(firstFilled(row.cells), len(d.names)-1)); !slices.Contains(f.spec.TextColumns, name) {
				cause := fmt.Sprintf("%.60q looks like %s: delete it, or skip bad rows (--skip-bad-rows). If it is data", sample[row.from:row.to], what)
				reasons[strings.Clone(sample[row.from:row.to])] = fmt.Sprintf("%s, set inputFormat's textColumns (--text-columns) to %s", cause, name)
			}
		}
	}
	if !ragged {
		blame("a remark under the table", remarks...)
	}
	const leastRows, leastRowsWithoutLabel = 2, 3 // fewer add up by chance
	if d.anyAddsUp(sample, first, labelled, leastRows) {
		blame("a row of totals", labelled...)
	} else if isUnlabelled(last.cells) && d.anyAddsUp(sample, first, []sampleRow{last}, leastRowsWithoutLabel) {
		blame("a row of totals", last)
	}
	return reasons
}

// isUnlabelled reports whether a row starts with an empty cell and has nothing but numbers.
func isUnlabelled(cells []string) bool {
	return firstFilled(cells) > 0 && !slices.ContainsFunc(cells, func(cell string) bool { return !standsForNull(cell) && !isValue(cell) })
}

// anyAddsUp reports whether one of some rows has the sum of a column: from the top, or since the one before it.
func (d *dialect) anyAddsUp(sample string, first sampleRow, suspects []sampleRow, leastRows int) bool {
	for _, decimalComma := range []bool{false, true} {
		all, group, left := make([]runningSum, len(d.names)), make([]runningSum, len(d.names)), suspects
		for row := range d.body(sample, first) {
			if len(left) == 0 {
				break
			}
			isSuspect := row.from == left[0].from
			for i, cell := range row.cells[:min(len(row.cells), len(d.names))] {
				switch amount, ok := amountOf(cell, decimalComma); {
				case !ok:
				case !isSuspect:
					all[i].add(amount)
					group[i].add(amount)
				case all[i].is(amount, leastRows) || group[i].is(amount, leastRows):
					return true
				}
			}
			if isSuspect {
				left = left[1:]
				clear(group)
			}
		}
	}
	return false
}

type runningSum struct {
	sum   float64
	terms int // that are not zero
}

func (s *runningSum) add(amount float64) {
	if amount != 0 {
		s.sum, s.terms = s.sum+amount, s.terms+1
	}
}

// is allows for a spreadsheet's having rounded the terms after it added them.
func (s *runningSum) is(total float64, leastTerms int) bool {
	return s.terms >= leastTerms && math.Abs(s.sum-total) <= min(math.Abs(total)/1000, float64(s.terms)/2)
}
