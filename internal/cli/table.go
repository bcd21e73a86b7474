package cli

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	// pageRows is how many rows are held back to size the columns. Later rows can only widen them.
	pageRows = 1000
	// maxPaddedWidth stops one long value from widening every row. It is still printed whole.
	maxPaddedWidth = 80
)

type heading struct {
	name    string
	numeric bool // so aligned on the right
}

// table prints rows in aligned columns.
type table struct {
	out      io.Writer
	headings []heading
	widths   []int
	page     [][]string
	begun    bool
}

func newTable(out io.Writer, headings ...heading) *table {
	t := &table{out: out, headings: headings, widths: make([]int, len(headings))}
	names := make([]string, len(headings))
	for i, heading := range headings {
		names[i] = heading.name
	}
	t.add(names...)
	return t
}

// add keeps the cells until the next flush.
func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
		t.widths[i] = max(t.widths[i], min(uniseg.StringWidth(cells[i]), maxPaddedWidth))
	}
	t.page = append(t.page, cells)
}

func (t *table) flush() error {
	var text strings.Builder
	for _, row := range t.page {
		t.writeLine(&text, row)
		if !t.begun {
			rules := make([]string, len(t.widths))
			for i, width := range t.widths {
				rules[i] = strings.Repeat("─", width)
			}
			t.writeLine(&text, rules)
			t.begun = true
		}
	}
	t.page = t.page[:0]
	_, err := io.WriteString(t.out, text.String())
	return err
}

func (t *table) writeLine(text *strings.Builder, cells []string) {
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(t.widths[i]-uniseg.StringWidth(cell), 0))
		if i > 0 {
			text.WriteString("  ")
		}
		switch {
		case t.headings[i].numeric:
			text.WriteString(padding + cell)
		case i < len(cells)-1:
			text.WriteString(cell + padding)
		default:
			text.WriteString(cell)
		}
	}
	text.WriteByte('\n')
}
