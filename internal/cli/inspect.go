package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/segment"
)

// Inspect is the command that explains a segment's bytes.
type Inspect struct {
	Segment string `arg:"" predictor:"file" help:"A segment's file, from the segments folder of the server's data."`
}

// Help adds to the list of flags.
func (Inspect) Help() string {
	return `It needs no server, changes nothing, and checks every checksum.

Example:

	find ogham-data/segments -type f | head -1 | xargs ogham inspect`
}

// Run prints the sizes, largest first, even if a column then proves to be damaged.
func (c *Inspect) Run(console Console) error {
	file, err := segment.Open(c.Segment)
	if err != nil {
		return err
	}
	defer file.Close()
	fmt.Fprintf(console.Out, "%s in %s, from %s to %s\n\n", count(int64(file.Rows()), "row"), count(file.SizeBytes(), "byte"),
		chrono.FormatISO(file.Times().Start), chrono.FormatISO(file.Times().End-1))

	t := newTable(console.Out, heading{name: "column"}, heading{name: "type"}, heading{"values", true}, heading{"dictionary", true},
		heading{"index", true}, heading{"total", true}, heading{"per row", true}, heading{"share", true})
	add := func(name, holds string, size segment.ColumnSize) {
		total := float64(size.TotalBytes())
		t.add(name, holds, humanize.Comma(size.ValueBytes), humanize.Comma(size.DictionaryBytes), humanize.Comma(size.IndexBytes),
			humanize.Comma(size.TotalBytes()), fmt.Sprintf("%.2f", total/float64(max(file.Rows(), 1))), fmt.Sprintf("%.1f%%", 100*total/float64(file.SizeBytes())))
	}
	sizes, rest := file.ColumnSizes(), file.SizeBytes()
	slices.SortStableFunc(sizes, func(a, b segment.ColumnSize) int { return cmp.Compare(b.TotalBytes(), a.TotalBytes()) })
	for _, size := range sizes {
		holds := size.Holds
		if holds == "values" {
			holds = size.Type.String()
		}
		add(strings.Join(size.Path, "."), holds, size)
		rest -= size.TotalBytes()
	}
	add("(header and footer)", "", segment.ColumnSize{ValueBytes: rest})
	if err := cmp.Or(t.flush(), file.Verify()); err != nil {
		return err
	}
	_, err = fmt.Fprintln(console.Out, "\nEvery checksum is right.")
	return err
}
