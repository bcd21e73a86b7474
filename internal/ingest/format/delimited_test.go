package format

import (
	"encoding/csv"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/ingest/spec"
)

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pieces := []string{"", "plain", `"`, ",", "\n", "\n\"", "é", " ", strings.Repeat("long ", 20)}
	names := []string{"a", "b, c", "d"}
	var file strings.Builder
	writer := csv.NewWriter(&file)
	records := [][]string{names}
	var want []object
	for range 30_000 {
		record, row := make([]string, len(names)), object{}
		for i, name := range names {
			if record[i] = pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]; record[i] != "" {
				row[name] = record[i]
			}
		}
		records, want = append(records, record), append(want, row)
	}
	if err := writer.WriteAll(records); err != nil {
		t.Fatal(err)
	}
	rows, faults := readAll(t, spec.Format{Type: "csv", FindColumnsFromHeader: true}, file.String())
	if len(faults) > 0 || !reflect.DeepEqual(rows, want) {
		t.Errorf("%d rows of %d, and the faults %.200q", len(rows), len(want), faults)
	}
}

// FuzzCut checks that text gives the same records wherever a block happens to end.
func FuzzCut(f *testing.F) {
	f.Add("a,\"b\n\"\"c\"\n\"d\"x,\"e\nf\"\r\ng\"h,\"i\n", 12, false)
	f.Add("\"a\tb\n\"c\" \t\"d\n\"\n", 9, true)
	f.Fuzz(func(t *testing.T, data string, end int, tabs bool) {
		d := &dialect{delimiter: map[bool]string{false: ",", true: "\t"}[tabs], quotes: true, padded: end%2 == 0}
		cut := d.cut(data[:uint(end)%uint(len(data)+1)])
		cells := func(data string) (all [][]string) {
			rows, _ := d.rows(data, 0, len(data))
			for _, row := range rows {
				all = append(all, row.cells)
			}
			return all
		}
		if whole, pieces := cells(data), append(cells(data[:cut]), cells(data[cut:])...); !reflect.DeepEqual(whole, pieces) {
			t.Errorf("cut at %d, %q gives %q, but whole it gives %q", cut, data, pieces, whole)
		}
	})
}

// FuzzAuto checks that any file is read or refused, and that no row is made up.
func FuzzAuto(f *testing.F) {
	f.Add("Title\n\ndate;n;s\n31.01.2024;1.234,5;\"x\ny\"\n")
	f.Add(`[{"time":"1/2/24"}]`)
	f.Fuzz(func(t *testing.T, data string) {
		if rows, _ := readAll(t, spec.Format{Type: "auto"}, data); len(rows) > len(data) {
			t.Errorf("%q gave %d rows", data, len(rows))
		}
	})
}
