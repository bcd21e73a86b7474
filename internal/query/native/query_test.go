package native

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/naive"
	"github.com/ogham-db/ogham/internal/query/plan"
	"github.com/ogham-db/ogham/internal/query/wide"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

var (
	fruitSchema = types.Schema{
		{Name: types.TimeColumn, Type: types.Timestamp}, {Name: "id", Type: types.Long}, {Name: "s", Type: types.String},
		{Name: "n", Type: types.Long}, {Name: "f", Type: types.Float}, {Name: "tags", Type: types.MultiString}, {Name: "j", Type: types.JSON},
	}
	fruitTimes = chrono.Interval{Start: chrono.Hour, End: 3*chrono.Day + 1}
	fruitRows  = []string{
		`[3600000,   1, "apple",  10,   0.1,  ["a", "b"], {"o": {"a b": [4, 5]}}]`,
		`[7200000,   2, "Banana", -3,   2,    ["b"],      null]`,
		`[86400000,  3, null,     null, null, null,       null]`,
		`[259200000, 4, "apple",  7,    1,    ["c", "a"], null]`,
	}
)

// fruitRunner runs plans, as they were made, on one table named fruit.
type fruitRunner struct{}

func (fruitRunner) TableNames(string) []string { return []string{"fruit"} }

func (fruitRunner) HasOnlyNumbers(wide.Field) (bool, error) { return false, nil }

func (fruitRunner) Env() *expr.Env {
	return &expr.Env{Lookups: map[string]map[string]string{"colours": {"apple": "red"}}}
}

func (fruitRunner) Table(_, name string) (table *plan.Table, _ error) {
	if name == "fruit" {
		table = &plan.Table{Name: name, Schema: fruitSchema, Times: fruitTimes}
	}
	return table, nil
}

func (fruitRunner) Segments(context.Context, string) ([]Segment, error) {
	return []Segment{{
		ID: "only", Interval: chrono.ByYear.Bucket(0), Rows: 4, Schema: fruitSchema, Rollup: new(true), QueryGranularity: &chrono.ByHour,
		Metrics: []json.RawMessage{[]byte(`{"type": "count", "name": "n"}`)},
	}}, nil
}

func (fruitRunner) Run(_ context.Context, node plan.Node, emit func(*vector.Arena, vector.Batch) error) error {
	var stored []map[string]any
	for _, text := range fruitRows {
		row := map[string]any{}
		for i, value := range readSpec(nil, "", []byte(text)).values() {
			row[fruitSchema[i].Name] = types.Convert(value, fruitSchema[i].Type)
		}
		stored = append(stored, row)
	}
	rows, err := naive.Run(node, naive.Tables{"fruit": stored})
	if err != nil {
		return err
	}
	return emit(nil, plan.ValuesOf(node.Columns(), rows...).Rows)
}

func ask(body string) (string, error) {
	query, err := Parse([]byte(body))
	if err != nil {
		return "", err
	}
	var reply strings.Builder
	err = query.Run(context.Background(), fruitRunner{}, &reply)
	return reply.String(), err
}

// A script's cases are paragraphs: the fields of a query on all of fruit, and then a line of "=" and text that
// the reply must hold, or of "!" and text that the error must. A line of "@" gives fields for the cases after it.
// A whole array must be the whole reply. In replies, the date 1970-01-0 and the time of midnight are left out.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var shared string
		for paragraph := range strings.SplitSeq(strings.TrimSpace(string(script)), "\n\n") {
			if fields, isShared := strings.CutPrefix(paragraph, "@"); isShared {
				shared = fields + ","
				continue
			}
			last := strings.LastIndexByte(paragraph, '\n')
			fields, wantsError, want := paragraph[:last], paragraph[last+1] == '!', paragraph[last+3:]
			got, err := ask(`{"dataSource": "fruit", "intervals": "1960/1980",` + shared + fields + "}")
			if err != nil && got == "" {
				got = err.Error()
			} else if !json.Valid([]byte(got)) {
				t.Errorf("%s: %s\ngave invalid JSON: %s", path, fields, got)
			}
			got = strings.NewReplacer("1970-01-0", "", "T00:00:00.000Z", "").Replace(got)
			if (err != nil) != wantsError || !strings.Contains(got, want) || want[0] == '[' && !wantsError && got != want {
				t.Errorf("%s: %s\n got %s\nwant %s", path, fields, got, want)
			}
		}
	}
}
