package pipeline_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/types"
)

// parquetFile has many row groups and pages, and the same rows as its JSON.
func parquetFile(t *testing.T, rows int) (file, lines string) {
	type event struct {
		When time.Time `parquet:"when,timestamp(microsecond)"`
		Kind string    `parquet:"kind,dict"`
		Note *string   `parquet:"note,optional"`
		ID   uint64    `parquet:"id"`
		Tags []int32   `parquet:"tags,list"`
	}
	var bytes, text strings.Builder
	w := parquet.NewGenericWriter[event](&bytes, parquet.MaxRowsPerRowGroup(3000), parquet.PageBufferSize(3000))
	for i := range rows {
		e := event{When: time.Unix(int64(i-rows/2)*3600, 0).UTC(), Kind: fmt.Sprint("k", i%7), ID: uint64(i), Tags: []int32{int32(i), 1}[:1+i%2]}
		if fmt.Fprintf(&text, `{"when":%q,"kind":%q,`, e.When.Format(time.RFC3339), e.Kind); i%3 != 1 {
			e.Note = new(fmt.Sprint("é", i))
			fmt.Fprintf(&text, `"note":%q,`, *e.Note)
		}
		if i%1000 == 999 {
			e.ID += 1 << 63
		}
		fmt.Fprintf(&text, `"id":%d,"tags":%s}`+"\n", e.ID, strings.ReplaceAll(fmt.Sprint(e.Tags), " ", ","))
		if _, err := w.Write([]event{e}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return bytes.String(), text.String()
}

func TestParquetGivesWhatJSONDoes(t *testing.T) {
	file, lines := parquetFile(t, 8000)
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	fmt.Fprint(z, file)
	z.Close()
	const dimensions = `"dimensionsSpec":{"useSchemaDiscovery":true,"dimensions":["kind","note","id"]}`
	for _, schema := range []string{dimensions, dimensions + `,"transformSpec":{"filter":{"type":"selector","dimension":"kind","value":"k3"}}`} {
		config := configOf(t, schema, `"type":"auto"`, "")
		want, _ := run(config, 1, text(lines))
		for _, input := range []string{file, zipped.String()} {
			got, err := run(config, 3, text(input))
			if err != nil || len(want.parts) == 0 || strings.Join(rowsOf(t, got.parts), "\n") != strings.Join(rowsOf(t, want.parts), "\n") {
				t.Errorf("the rows differ, with %s: %v", schema, err)
			}
		}
	}
}

func TestDamagedParquetIsTheInputsFault(t *testing.T) {
	file, _ := parquetFile(t, 20)
	config := configOf(t, "", `"type":"auto"`, "")
	_, err := run(config, 1, text(file[:len(file)-9]))
	expectError(t, err, "cut short")
	for at := 5; at < len(file); at += 7 {
		if _, err := run(config, 1, text(file[:at]+"\x7f"+file[at+1:])); err != nil && errs.KindOf(err) == errs.Internal {
			t.Fatalf("at byte %d: %v", at, err)
		}
	}
}

// sampleOf prints what becomes of a stream's records.
func sampleOf(t *testing.T, format string, records ...pipeline.Record) (lines []string, err error) {
	t.Helper()
	const schema = `"timestampSpec":{"column":"t","missingValue":0},"dimensionsSpec":{"useSchemaDiscovery":true}`
	sampler, err := pipeline.NewSampler(configOf(t, schema, format, ""), 100)
	if err != nil {
		t.Fatal(err)
	}
	if err := sampler.AddRecords(records); err != nil {
		return nil, err
	}
	sample, err := sampler.Finish(t.Context())
	for _, row := range sample.Rows {
		if row.Problem != "" {
			lines = append(lines, row.Problem)
		} else {
			lines = append(lines, string(types.AppendJSON(nil, row.Parsed)))
		}
	}
	return lines, err
}

func TestMessages(t *testing.T) {
	const (
		avroSchema = `{"type":"record","name":"e","fields":[{"name":"t","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"s","type":["null","string"]}]}`
		avroRecord = "\xa0\x1f\x02\x02a" // 2000 microseconds, and "a"
		// A time of 5 seconds, "a", and the list 1, 2.
		protoRecord = "\x0a\x02\x08\x05\x12\x01a\x22\x02\x01\x02"
	)
	var down atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case down.Load() || password != "open":
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/schemas/ids/1":
			fmt.Fprintf(w, `{"schema":%q}`, avroSchema)
		case r.URL.Path == "/schemas/ids/2":
			fmt.Fprintf(w, `{"schemaType":"PROTOBUF","references":[{"name":"k.proto","subject":"k","version":1}],"schema":%q}`,
				`syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "k.proto"; message Other {}
				message E { google.protobuf.Timestamp t = 1; string user_name = 2; Kind kind = 3; repeated int32 n = 4; optional int32 absent = 5; }`)
		case r.URL.Path == "/subjects/k/versions/1":
			fmt.Fprintf(w, `{"schemaType":"PROTOBUF","schema":%q}`, `syntax = "proto3"; enum Kind { FIRST = 0; }`)
		default:
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"error_code":40403,"message":"Schema not found"}`)
		}
	}))
	defer registry.Close()
	t.Setenv("REGISTRY_LOGIN", "me:open")
	fromRegistry := fmt.Sprintf(`{"type":"schema_registry","url":%q,"config":{
		"druid.dynamic.config.provider":{"type":"environment","variables":{"basic.auth.user.info":"REGISTRY_LOGIN"}}}}`, registry.URL)
	var set descriptorpb.FileDescriptorSet
	if err := prototext.Unmarshal([]byte(`file{name:"e.proto" package:"p" dependency:"google/protobuf/timestamp.proto" message_type{name:"E"
		field{name:"t" number:1 type:TYPE_MESSAGE type_name:".google.protobuf.Timestamp"} field{name:"s" number:2 type:TYPE_STRING}}}`), &set); err != nil {
		t.Fatal(err)
	}
	descriptor, _ := proto.Marshal(&set)

	for _, c := range []struct{ format, records, want string }{
		{`"type":"avro_stream","avroBytesDecoder":{"type":"schema_inline","schema":` + avroSchema + `}`, avroRecord + "|" + avroRecord + "x",
			`{"__time":2,"s":"a"}
			1 bytes follow the Avro record, so it was not written with this schema`},
		{`"type":"avro_stream","avroBytesDecoder":{"type":"multiple_schemas_inline","schemas":{"7":` + avroSchema + `}},
			"flattenSpec":{"fields":[{"type":"path","name":"copy","expr":"$.s"}]}`, "\x01\x00\x00\x00\x07" + avroRecord, `{"__time":2,"copy":"a","s":"a"}`},
		{`"type":"avro_stream","avroBytesDecoder":` + fromRegistry, "\x00\x00\x00\x00\x09|\x00\x00\x00\x00\x01" + avroRecord,
			`the registry has no schema 9, or lacks one that it refers to
			{"__time":2,"s":"a"}`},
		{`"type":"protobuf","protoBytesDecoder":` + fromRegistry, "\x00\x00\x00\x00\x02\x02\x02" + protoRecord, `{"__time":5000,"kind":"FIRST","n":[1,2],"userName":"a"}`},
		{`"type":"protobuf","protoBytesDecoder":{"type":"inline","protoMessageType":"E","descriptorString":"` + base64.StdEncoding.EncodeToString(descriptor) + `"}`,
			protoRecord + "|", `{"__time":5000,"s":"a"}
			{"__time":0}`},
	} {
		var records []pipeline.Record
		for data := range strings.SplitSeq(c.records, "|") {
			records = append(records, pipeline.Record{Data: append([]byte{}, data...)})
		}
		lines, err := sampleOf(t, c.format, records...)
		expectLines(t, fmt.Sprint(c.format, err), lines, c.want)
	}

	down.Store(true)
	_, err := sampleOf(t, `"type":"avro_stream","avroBytesDecoder":`+fromRegistry, pipeline.Record{Data: []byte("\x00\x00\x00\x00\x01" + avroRecord)})
	if errs.KindOf(err) != errs.Unavailable {
		t.Errorf("a registry that is down must stop the reading rather than reject records, but gave %v", err)
	}
}

func TestKafkaWrapper(t *testing.T) {
	headers := []stream.Header{{Key: []byte("h"), Value: []byte("old")}, {Key: []byte("h"), Value: []byte("new")}}
	lines, err := sampleOf(t, `"type":"kafka","valueFormat":{"type":"json"},"headerFormat":{"type":"string"},"headerColumnPrefix":"",
		"keyFormat":{"type":"tsv","columns":["x"]},"keyColumnName":"key","timestampColumnName":"t"`,
		pipeline.Record{Data: []byte(`{"a":1} {"h":"own","t":"2024-01-01"}`), Key: []byte("k\tother"), Headers: headers, Topic: "one", ArrivalMillis: arrival},
		pipeline.Record{Key: []byte("gone"), Topic: "two", ArrivalMillis: arrival})
	expectLines(t, fmt.Sprint(err), lines, `{"__time":1750000000000,"a":1,"h":"new","kafka.topic":"one","key":"k"}
		{"__time":1704067200000,"h":"own","kafka.topic":"one","key":"k"}
		{"__time":1750000000000,"kafka.topic":"two","key":"gone"}`)
}
