package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

type object = map[string]any

// objectsOf puts a parser's rows back together.
func objectsOf(t testing.TB, p *Parser) []object {
	rows := make([]object, len(p.Spans()))
	for i := range rows {
		rows[i] = object{}
	}
	for _, leaf := range p.Leaves(nil, nil) {
		for i := range leaf.Values.Len {
			holder, last := rows[i], len(leaf.Path)-1
			if leaf.Rows != nil {
				holder = rows[leaf.Rows[i]]
			}
			for _, key := range leaf.Path[:last] {
				if holder[key] == nil {
					holder[key] = object{}
				}
				holder = holder[key].(object)
			}
			if _, taken := holder[leaf.Path[last]]; taken {
				t.Fatalf("two leaves have a value at %q", leaf.Path)
			}
			value := mapScalars(leaf.Values.Value(i), func(value any) any {
				if text, isText := value.(string); isText {
					return strings.Clone(text)
				}
				return value
			})
			if leaf.Values.Type == types.Boolean {
				value = value == int64(1)
			}
			holder[leaf.Path[last]] = value
		}
	}
	return rows
}

// readAll takes data through a splitter and a parser, and returns its rows and the bytes of its faults.
func readAll(t testing.TB, given spec.Format, data string) (rows []object, faults []string) {
	f, err := Compile(given, Options{})
	if err != nil {
		t.Fatal(err)
	}
	splitter, err := f.Split(iotest.HalfReader(strings.NewReader(data)))
	if err != nil {
		return nil, []string{err.Error()}
	}
	p := splitter.NewParser()
	for block := new(Block); ; {
		if err := splitter.Next(block); errors.Is(err, io.EOF) {
			return rows, faults
		} else if err != nil {
			t.Fatal(err)
		}
		if len(block.Data) > 4*blockBytes {
			t.Errorf("a block grew to %d bytes", len(block.Data))
		}
		for at := block.From; at < len(block.Data); p.Reset() {
			at = p.Parse(0, block.Data, at)
			rows = append(rows, objectsOf(t, p)...)
			for _, fault := range p.Faults() {
				faults = append(faults, string(block.Data[fault.From:fault.To]))
			}
		}
	}
}

// reference reads one object with the standard library, and applies our two rules: large ids are text,
// and a top-level null is absent.
func reference(text string) (row object, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !utf8.ValidString(text) || !json.Valid([]byte(text)) || decoder.Decode(&row) != nil || row == nil {
		return nil, false
	}
	row = mapScalars(row, func(value any) any {
		number, isNumber := value.(json.Number)
		if !isNumber {
			return value
		}
		if long, err := number.Int64(); err == nil {
			return long
		}
		if _, err := strconv.ParseUint(string(number), 10, 64); err == nil {
			return string(number)
		}
		double, _ := number.Float64()
		if !strings.ContainsAny(string(number), ".eE") && strconv.FormatFloat(double, 'f', -1, 64) != string(number) {
			return string(number)
		}
		return double
	}).(object)
	for key, value := range row {
		if value == nil {
			delete(row, key)
		}
	}
	return row, true
}

var (
	someKeys    = []string{"a", "b", "ab", "", `\u0061`, "a_key_of_just_16", "a_key_that_is_longer_than_16_bytes", "a_key_that_is_longer_than_16_bits", `q\"é`}
	someScalars = []string{
		"null", "true", "false", "0", "-0", "-0.0", "1e5", "1E-400", "9223372036854775807", "-9223372036854775808", "9223372036854775808",
		"123456789012345678901234567890", "0.1234567890123456789", `""`, `"plain text, longer than a word"`, `"é😀"`,
		`"\ud83d\ude00\ud83d\u0041\udc00"`, `"\"\\\/\b\f\n\r\t"`, `"}{"`, `"\\"`,
	}
)

func randomValue(r *rand.Rand, depth int, space string) string {
	var items []string
	switch kind := r.IntN(8); {
	case depth == 0 || depth < 4 && kind == 0:
		for range r.IntN(6) {
			items = append(items, `"`+someKeys[r.IntN(len(someKeys))]+`"`+space[:r.IntN(len(space)+1)]+":"+space+randomValue(r, depth+1, space))
		}
		return "{" + space + strings.Join(items, ","+space) + space + "}"
	case depth < 4 && kind == 1:
		for range r.IntN(4) {
			items = append(items, randomValue(r, depth+1, space))
		}
		return "[" + strings.Join(items, ","+space) + "]"
	case kind == 2:
		return strconv.FormatInt(r.Int64()>>r.IntN(64)-1000, 10)
	case kind == 3:
		return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(12)), 'f', 1+r.IntN(14), 64)
	}
	return someScalars[r.IntN(len(someScalars))]
}

var jsonFormat = spec.Format{Type: "json"}

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	for name, layout := range map[string]struct{ open, between, close, space string }{
		"lines": {"", "\n", "\n", ""}, "spaced lines": {"", "\r\n\r\n", "", " "}, "side by side": {"", "", "", ""},
		"indented": {"", "\n", "", "\n  "}, "array": {"[", ",", "]", ""}, "indented array": {" [\n", ",\n", "\n]\n", "\n\t"},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(7, uint64(len(name))))
			records, want := make([]string, 12_000), make([]object, 12_000)
			for i := range records {
				records[i] = randomValue(random, 0, layout.space)
				want[i], _ = reference(records[i])
			}
			rows, faults := readAll(t, jsonFormat, layout.open+strings.Join(records, layout.between)+layout.close)
			if len(faults) > 0 || len(rows) != len(want) {
				t.Fatalf("%d rows of %d, and the faults %.200q", len(rows), len(want), faults)
			}
			for i := range rows {
				if !reflect.DeepEqual(rows[i], want[i]) {
					t.Fatalf("%s gave %v, want %v", records[i], rows[i], want[i])
				}
			}
		})
	}
}

// checkLine reads a line between two good ones, which it must never disturb.
func checkLine(t *testing.T, line string) {
	const neighbour = `{"a":{"b":"x"},"b":[1]}`
	rows, faults := readAll(t, jsonFormat, neighbour+"\n"+line+"\n"+neighbour)
	good, _ := reference(neighbour)
	if len(rows) < 2 || !reflect.DeepEqual(rows[0], good) || !reflect.DeepEqual(rows[len(rows)-1], good) {
		t.Fatalf("%q disturbed its neighbours: %v", line, rows)
	}
	want, valid := reference(line)
	switch rows = rows[1 : len(rows)-1]; {
	case valid && strings.Count(line, "[")+strings.Count(line, "{") < maxDepth:
		if len(rows) != 1 || len(faults) > 0 || !reflect.DeepEqual(rows[0], want) {
			t.Fatalf("%q gave %v and the faults %q, want %v", line, rows, faults, want)
		}
	case !valid && len(faults) == 0 && len(rows) == 1:
		if _, valid := reference(strings.Trim(line, spaces+"[],"+byteOrderMark)); !valid {
			t.Fatalf("%q is not valid, but gave %v", line, rows)
		}
	}
}

func TestDamagedLinesAreRejectedAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 4000 {
		line := []byte(randomValue(random, 0, ""))
		const damage = "{}[]\",:\\0.e- \x01\xff"
		if at := random.IntN(len(line)); random.IntN(3) == 0 {
			line = line[:at]
		} else {
			line[at] = damage[random.IntN(len(damage))]
		}
		checkLine(t, string(line))
	}
}

func FuzzJSON(f *testing.F) {
	for _, scalar := range someScalars {
		f.Add(`{"a":` + scalar + `,"b":{"b":[` + scalar + `]}}`)
	}
	f.Fuzz(checkLine)
}

func TestBadRecordsKeepTheirBytes(t *testing.T) {
	deep := strings.Repeat(`{"a":`, maxDepth+1) + "1" + strings.Repeat("}", maxDepth+1)
	for _, c := range []struct{ before, bad, after string }{
		{"", `{"a":1} trailing`, "\n{}"},
		{"", `[INFO] started`, "\n{}"},
		{"", deep, "\n{}"},
		{"", "{\n  \"a\": oops,\n  \"b\": [\n    {\"c\": 1}\n  ]\n}", "\n{}"},
		{"[", `{"a":{"b":01},"c":"]"}`, ",{}]"},
		{"[{},\n  ", "null", "\n]"},
	} {
		rows, faults := readAll(t, jsonFormat, c.before+c.bad+c.after)
		if len(rows) != 1 || len(faults) != 1 || faults[0] != c.bad {
			t.Errorf("%q gave %v and the faults %q", c.bad, rows, faults)
		}
	}
}

func TestKeysThatAreIDsDoNotPileUp(t *testing.T) {
	var data bytes.Buffer
	for i := range 3 * maxFields {
		fmt.Fprintf(&data, `{"by":{"%d":1}}`, i)
	}
	f, _ := Compile(jsonFormat, Options{})
	p, rows := f.NewParser(), 0
	for at := 0; at < data.Len(); p.Reset() {
		at = p.Parse(0, data.Bytes(), at)
		if rows += len(p.Spans()); p.table.fieldCount > maxFields+1 {
			t.Fatalf("the parser holds %d fields", p.table.fieldCount)
		}
	}
	if rows != 3*maxFields {
		t.Errorf("%d rows", rows)
	}
}

// BenchmarkRead splits and parses the file that OGHAM_BENCH_FILE names, or else generated JSON.
func BenchmarkRead(b *testing.B) {
	data := bytes.Repeat([]byte(`{"time":"2024-01-01T00:00:00.000Z","page":"Main Page","http":{"status":200},"seconds":0.25}`+"\n"), 100_000)
	given := jsonFormat
	if path := os.Getenv("OGHAM_BENCH_FILE"); path != "" {
		var err error
		if data, err = os.ReadFile(path); err != nil {
			b.Fatal(err)
		}
		if strings.HasSuffix(path, ".csv") {
			given = spec.Format{Type: "csv", FindColumnsFromHeader: true}
		}
	}
	f, _ := Compile(given, Options{})
	a, block, rows := new(vector.Arena), new(Block), 0
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		splitter, _ := f.Split(bytes.NewReader(data))
		for p := splitter.NewParser(); splitter.Next(block) == nil; {
			for at := block.From; at < len(block.Data); p.Reset() {
				at = p.Parse(0, block.Data, at)
				rows += len(p.Spans())
				p.Leaves(a, nil)
				a.Reset()
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
}
