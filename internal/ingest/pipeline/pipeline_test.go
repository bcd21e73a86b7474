package pipeline_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// table collects what a pipeline gives.
type table struct {
	notes    pipeline.Notes
	mutex    sync.Mutex
	parts    []pipeline.Part
	rejects  []pipeline.Reject
	counters pipeline.Counters
}

func (t *table) output(_ context.Context, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
	var file bytes.Buffer
	if _, err := write(&file); err != nil {
		return err
	}
	reader, err := segment.OpenBytes(file.Bytes())
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.parts = append(t.parts, pipeline.Part{Chunk: chunk, Reader: reader})
	return err
}

func (t *table) reject(reject pipeline.Reject) error {
	t.rejects = append(t.rejects, reject)
	return nil
}

func (t *table) Segments(context.Context, string, chrono.Interval) (segments []source.Segment, _ error) {
	for _, part := range t.parts {
		segments = append(segments, source.Segment{Reader: part.Reader, Visible: []chrono.Interval{part.Chunk}})
	}
	return segments, nil
}

// rowsOf prints each row's time and its values that are not null, and sorts the lines.
func rowsOf(t testing.TB, parts []pipeline.Part) (rows []string) {
	t.Helper()
	for _, part := range parts {
		for block := 0; block*vector.BatchRows < part.Reader.Rows(); block++ {
			lines := make([]string, min(vector.BatchRows, part.Reader.Rows()-block*vector.BatchRows))
			for _, name := range part.Reader.Schema().Names() {
				column, err := part.Reader.Column(name)
				if err != nil {
					t.Fatal(err)
				}
				if column == nil {
					continue
				}
				values := column.Read(new(vector.Arena), block, nil).Flatten(nil)
				for row := range lines {
					switch value := values.Value(row); {
					case name == types.TimeColumn:
						if lines[row] = strings.TrimSuffix(chrono.FormatSQL(value.(int64), nil), " 00:00:00"); !part.Chunk.Contains(value.(int64)) {
							t.Errorf("a row of %s is in the chunk %s", lines[row], part.Chunk)
						}
					case column.Type().Kind() == types.KindSketch:
						lines[row] += " " + name + "=" + column.Type().SketchName()
					case value != nil:
						lines[row] += " " + name + "=" + string(types.AppendJSON(nil, value))
					}
				}
			}
			rows = append(rows, lines...)
		}
	}
	slices.Sort(rows)
	return rows
}

const arrival = 1750000000000 // 2025-06-15 15:06:40

// configOf reads the parts of a spec. Unless they say otherwise, the input is JSON and its time column is t.
func configOf(t testing.TB, schema, format, tuning string) pipeline.Config {
	t.Helper()
	if !strings.Contains(schema, "timestampSpec") && !strings.Contains(format, `"auto"`) {
		schema = `"timestampSpec":{"column":"t"},` + schema
	}
	task, err := spec.ParseUpload(fmt.Appendf(nil, `{"type":"index","spec":{"dataSchema":{%s},"ioConfig":{"inputFormat":{%s}},"tuningConfig":{%s}}}`,
		strings.TrimSuffix(`"dataSource":"x",`+schema, ","), cmp.Or(format, `"type":"json"`), tuning))
	if err != nil {
		t.Fatal(err)
	}
	return pipeline.Config{Schema: task.Schema, Format: task.Format, Tuning: task.Tuning}
}

func run(config pipeline.Config, workers int, inputs ...source.Input) (*table, error) {
	p, err := pipeline.New(config)
	if err != nil {
		return new(table), err
	}
	result := new(table)
	result.counters, err = p.Run(context.Background(), pipeline.Job{
		Inputs: inputs, Output: result.output, Reject: result.reject, Notes: &result.notes, ArrivalMillis: arrival, Workers: workers,
	})
	return result, err
}

func text(data string) source.Input {
	return source.Stream("in", strings.NewReader(data), int64(len(data)))
}

func expectLines(t *testing.T, what string, got []string, want string) {
	t.Helper()
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(want)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	if !slices.Equal(got, lines) {
		t.Errorf("%s:\n%s\nwant:\n%s", what, strings.Join(got, "\n"), strings.Join(lines, "\n"))
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestSchemas(t *testing.T) {
	const discover = `"dimensionsSpec":{"useSchemaDiscovery":true}`
	for name, c := range map[string]struct{ schema, format, input, rows, rejects string }{
		"declared types": {
			schema: `"dimensionsSpec":{"dimensions":["s",{"type":"long","name":"l"},{"type":"float","name":"f"},{"type":"double","name":"d"}]}`,
			input: `{"t":"2024-01-01","s":1.50,"l":"007","f":0.1,"d":1,"other":{"a":[1]}}
				{"t":"2024-01-02","s":true,"l":2.9,"f":"2","d":2.5}
				{"t":"2024-01-03","s":{"a":1},"l":"many","f":"","d":[3]}
				{"t":"2024-01-04","s":18446744073709551615,"l":9223372036854775807}
				{"t":"2024-01-05","l":9223372036854775808}`,
			rows: `2024-01-01 s="1.5" l=7 f=0.10000000149011612 d=1.0
				2024-01-02 s="true" l=2 f=2.0 d=2.5
				2024-01-03 s="{\"a\":1}" d=3.0
				2024-01-04 s="18446744073709551615" l=9223372036854775807
				2024-01-05`,
			rejects: `in, line 3 stored: column [l]: "many" does not fit its type, LONG
				in, line 5 stored: column [l]: "9223372036854775808" does not fit its type, LONG`,
		},
		"multi-value strings": {
			schema: `"dimensionsSpec":{"dimensions":["w",{"name":"y","multiValueHandling":"SORTED_SET"},{"name":"z","multiValueHandling":"ARRAY"}]}`,
			input:  `{"t":"2024-01-01","w":["b",null,"a"],"y":[2,1,2],"z":["b","a"]} {"t":"2024-01-02","w":[],"y":["p","p"],"z":"one"}`,
			rows: `2024-01-01 w=[null,"a","b"] y=["1","2"] z=["b","a"]
				2024-01-02 y="p" z="one"`,
		},
		"casts": {
			schema: `"dimensionsSpec":{"dimensions":[{"type":"auto","name":"a","castToType":"ARRAY<LONG>"},{"type":"auto","name":"s","castToType":"STRING"}]}`,
			input:  `{"t":"2024-01-01","a":"5","s":true}` + "\n" + `{"t":"2024-01-02","a":[1.5,"x"],"s":2}`,
			rows: `2024-01-01 a=[5] s="1"
				2024-01-02 a=[1,null] s="2"`,
			rejects: `in, line 2 stored: column [a]: ["1.5","x"] does not fit its type, ARRAY<LONG>`,
		},
		"discovered types": {
			schema: `"dimensionsSpec":{"useSchemaDiscovery":true,"dimensions":["l"],"dimensionExclusions":["skip"]},"granularitySpec":{"rollup":false},
				"metricsSpec":[{"type":"doubleSum","name":"total","fieldName":"d"}]`,
			input: `{"t":"2024-01-01","l":1,"d":1.5,"skip":1,"a":[1,2],"o":{"p":{"q":null,"r":true},"e":{}},"k":1,"k":"last"}`,
			rows:  `2024-01-01 l="1" a=[1,2] o={"e":{},"p":{"q":null,"r":true}} k="last" total=1.5`,
		},
		"discovered strings": {input: `{"t":"2024-01-01","l":1,"a":[2,1],"o":{"p":1}}`, rows: `2024-01-01 l="1" a=["1","2"] o={"p":1}`},
		"bad times": {
			schema: discover,
			input:  "{\"t\":1704067200}\n{\"k\":1}\n{\"t\":true}\n{\"t\":\"+20240-01-01\"}",
			rows:   `2024-01-01`,
			rejects: `in, line 2 lost: the row has no time: [t] is missing or null
				in, line 3 lost: time column [t]: true is not a time
				in, line 4 lost: the time 20240-01-01T00:00:00.000Z is outside the years 0 to 9999; check the timestamp's format`,
		},
		"missing time": {
			schema: `"timestampSpec":{"column":"t","format":"posix","missingValue":"2024-01-15"}`,
			input:  `{"k":"a"} {"t":1704164645,"k":"b"}`,
			rows:   "2024-01-02 03:04:05 k=\"b\"\n2024-01-15 k=\"a\"",
		},
		"transforms see the input, and the filter sees them": {
			schema: `"dimensionsSpec":{"dimensions":["k",{"type":"long","name":"n"},{"type":"auto","name":"half"},{"type":"auto","name":"p"}]},"transformSpec":{"transforms":[
				{"type":"expression","name":"k","expression":"upper(nvl(k,'none'))"},{"type":"expression","name":"n","expression":"n + 100"},
				{"type":"expression","name":"half","expression":"n / 2"},{"type":"expression","name":"p","expression":"json_value(o,'$.p')"},
				{"type":"expression","name":"__time","expression":"timestamp_shift(__time,'PT1H',1)"}],
				"filter":{"type":"not","field":{"type":"selector","dimension":"k","value":"C"}}}`,
			input: `{"t":"2024-01-01","k":"a","n":5,"o":{"p":"x"}} {"t":"2024-01-02","n":5.0} {"t":"2024-01-03","k":"c","n":1}`,
			rows: `2024-01-01 01:00:00 k="A" n=105 half=2 p="x"
				2024-01-02 01:00:00 k="NONE" n=105 half=2.5`,
		},
		"a transform fails for one row": {
			schema: `"dimensionsSpec":{"dimensions":[{"type":"long","name":"n"}]},"transformSpec":{"transforms":[{"type":"expression","name":"n","expression":"n * 2"}]}`,
			input:  "{\"t\":\"2024-01-01\",\"n\":1}\n{\"t\":\"2024-01-02\",\"n\":9223372036854775807}\n{\"t\":\"2024-01-03\",\"n\":3}",
			rows:   "2024-01-01 n=2\n2024-01-02\n2024-01-03 n=6", rejects: `in, line 2 stored: transform [n]`,
		},
		"filters read lists and booleans as Druid does": {
			schema: `"dimensionsSpec":{"dimensions":["k"]},"transformSpec":{"filter":{"type":"or","fields":[
				{"type":"selector","dimension":"tags","value":"x"},{"type":"selector","dimension":"b","value":"true"}]}}`,
			input: `{"t":"2024-01-01","k":"a","tags":["y","x"]} {"t":"2024-01-01","k":"b","b":true} {"t":"2024-01-01","k":"c","tags":["y"],"b":false}`,
			rows:  "2024-01-01 k=\"a\"\n2024-01-01 k=\"b\"",
		},
		"rollup": {
			schema: `"dimensionsSpec":{"dimensions":["k",{"type":"json","name":"o"}]},"granularitySpec":{"queryGranularity":"hour"},"metricsSpec":[{"type":"count","name":"rows"},
				{"type":"longSum","name":"n","fieldName":"n"},{"type":"floatMax","name":"top","fieldName":"n"},{"type":"longMin","name":"none","fieldName":"absent"},
				{"type":"filtered","filter":{"type":"selector","dimension":"n","value":"2"},"aggregator":{"type":"count","name":"twos"}}]`,
			input: `{"t":"2024-01-01T01:10","k":["b","a"],"n":1,"o":{"p":1}} {"t":"2024-01-01T01:20","k":["a","b"],"n":"2","o":{"p":1}}
				{"t":"2024-01-01T01:30","k":"a","n":"x"} {"t":"2024-01-01T02:00","k":"a","n":4.5}`,
			rows: `2024-01-01 01:00:00 k=["a","b"] o={"p":1} rows=2 n=3 top=2.0 twos=1
				2024-01-01 01:00:00 k=["a"] rows=1 twos=0
				2024-01-01 02:00:00 k=["a"] rows=1 n=4 top=4.5 twos=0`,
			rejects: `in, line 2 stored: column [n]: "x" does not fit`,
		},
		"sketches stay mergeable": {
			schema: `"granularitySpec":{"queryGranularity":"day"},"metricsSpec":[{"type":"thetaSketch","name":"theta","fieldName":"u"},{"type":"longFirst","name":"first","fieldName":"n"}]`,
			input:  `{"t":"2024-01-01T01:00","u":"x","n":1} {"t":"2024-01-01T02:00","u":"y","n":2}`,
			rows:   `2024-01-01 theta=thetaSketch first=serializablePairLongLong`,
		},
		"a metric's field is no number": {
			schema: `"metricsSpec":[{"type":"longSum","name":"n","fieldName":"n"}]`, input: `{"t":"2024-01-01","n":{"a":1}}`,
			rows: "2024-01-01", rejects: `in, line 1 stored: column [n]: {"a":1} does not fit`,
		},
		"equal rows stay without metrics": {input: `{"t":"2024-01-01"} {"t":"2024-01-01"}`, rows: "2024-01-01\n2024-01-01"},
		"intervals cover whole chunks": {
			schema: `"granularitySpec":{"intervals":["2024-01-02T12/2024-01-03T01"]}`,
			input:  `{"t":"2024-01-01","gone":1} {"t":"2024-01-02"} {"t":"2024-01-03T23:00"} {"t":"2024-01-04"}`,
			rows:   "2024-01-02\n2024-01-03 23:00:00",
		},
		"flatten": {
			schema: discover,
			format: `"type":"json","flattenSpec":{"useFieldDiscovery":false,"fields":[{"type":"root","name":"top"},{"type":"path","name":"c1","expr":"$.a.c[1]"},
				{"type":"path","name":"ks","expr":"$.items[*].k"},{"type":"jq","name":"a","expr":".a.c | add"},{"type":"tree","name":"tree","nodes":["a","b"]}]}`,
			input: `{"t":"2024-01-01","top":"r","a":{"b":"x","c":[5,6]},"items":[{"k":"p"},{"k":"q"}]}`,
			rows:  `2024-01-01 top="r" a=11 c1=6 ks=["p","q"] tree="x"`,
		},
		"path functions": {
			schema: discover,
			format: `"type":"json","flattenSpec":{"useFieldDiscovery":false,"fields":[{"type":"path","name":"avg","expr":"$.v.avg()"},{"type":"path","name":"len","expr":"$.v.length()"},
				{"type":"path","name":"max","expr":"$.o[*].k.max()"},{"type":"path","name":"spread","expr":"$.v.stddev()"}]}`,
			input: `{"t":"2024-01-01","v":[1,4,"x"],"o":[{"k":2},{"k":7.5}]}` + "\n" + `{"t":"2024-01-02","v":[]}`,
			rows:  "2024-01-01 avg=2.5 len=3 max=7.5 spread=1.5\n2024-01-02 len=0",
		},
		"csv": {
			format: `"type":"csv","findColumnsFromHeader":"true","skipHeaderRows":1,"listDelimiter":"|"`,
			input:  "\ufeffjunk\r\nt,k\r\n2024-01-01,\"a,\"\"b\"\"\nc\"\r\n2024-01-02,b|a\r\n2024-01-03\r\n2024-01-04,x,y\r\n2024-01-05,\"open\r\n2024-01-06, pad ",
			rows:   "2024-01-01 k=\"a,\\\"b\\\"\\nc\"\n2024-01-02 k=[\"a\",\"b\"]\n2024-01-03\n2024-01-06 k=\" pad \"",
			rejects: `in, line 7 lost: the row has 3 cells, but there are 2 columns
				in, line 8 lost: a quote is never closed`,
		},
		"tsv": {
			schema: discover, format: `"type":"tsv","delimiter":"||","columns":["t","n","s"],"tryParseNumbers":true`,
			input: "2024-01-01||1\x012||\"a|b||more", rows: `2024-01-01 n=[1,2] s="\"a|b"`,
		},
		"regex": {
			format: `"type":"regex","pattern":"(\\S+) \\[(\\w+)\\]","columns":["t","k"]`,
			input:  "2024-01-01 [warn]\n2024-01-01 [warn] more", rows: `2024-01-01 k="warn"`, rejects: `in, line 2 lost: the line does not match the pattern`,
		},
		"lines": {
			schema: `"timestampSpec":{"missingValue":"2024-01-01"}`, format: `"type":"lines"`,
			input: "a,b\r\n\r\nc", rows: "2024-01-01 line=\"a,b\"\n2024-01-01 line=\"c\"",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := run(configOf(t, c.schema, c.format, ""), 0, text(c.input))
			if err != nil {
				t.Fatal(err)
			}
			expectLines(t, "rows", rowsOf(t, result.parts), c.rows)
			var rejects []string
			wanted := strings.Split(c.rejects, "\n")
			for i, reject := range result.rejects {
				line := fmt.Sprintf("%s %s: %s", reject.Origin, map[bool]string{true: "stored", false: "lost"}[reject.Stored], reject.Reason)
				if i < len(wanted) && wanted[i] != "" && strings.HasPrefix(line, strings.TrimSpace(wanted[i])) {
					line = strings.TrimSpace(wanted[i])
				}
				rejects = append(rejects, line)
			}
			expectLines(t, "rejects", rejects, c.rejects)
		})
	}
}

func TestNullFieldsOfGoodRowsAreDiscovered(t *testing.T) {
	result, err := run(configOf(t, `"dimensionsSpec":{"useSchemaDiscovery":true}`, "", ""), 0, text(`{"lost":null,oops}`+"\n"+`{"t":"2024-01-01","a":null,"b":1}`))
	if err != nil {
		t.Fatal(err)
	}
	expectLines(t, "columns", result.parts[0].Reader.Schema().Names(), "__time\na\nb")
}
