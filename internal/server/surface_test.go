package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// refusedNames are the core names that Ogham refuses. All others must work.
var refusedNames = []string{
	"POST /druid/coordinator/v1/broker/config", "POST /druid/indexer/v1/worker", "POST /druid/v2/sql/avatica-protobuf",
	"index_kafka", "supervisor:autocompact",
}

// hints are the core context keys that change no result here, and so are ignored.
var hints = words(`debug minTopNThreshold vectorize vectorizeVirtualColumns useGroupingSetForExactDistinct
	useApproximateTopN enableTimeBoundaryPlanning inSubQueryThreshold forceLimitPushDown maxNumTasks taskAssignment sqlJoinAlgorithm
	maxRowsInMemory rowsInMemory indexSpec durableShuffleStorage faultTolerance waitUntilSegmentsLoad useConcurrentLocks`)

// TestCoreSurface holds Druid's core endpoints and options to the rule that each works or is refused by name.
func TestCoreSurface(t *testing.T) {
	list, err := os.ReadFile("../../../shared/druid/surface.tsv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/druid/surface.tsv is absent")
	}
	h := start(t, Config{})
	h.want(err, nil)
	s, secured := newSurface(h), start(t, Config{AdminToken: operatorToken}).bearing(operatorToken) // a user would close the first
	tries := map[string]func(string) (works bool, answer reply){
		"endpoint": s.endpoint, "context": s.contextKey, "task": s.task, "inputsource": s.source, "inputformat": s.format,
		"partitioning": s.partitioning, "rule": s.rule, "lookup": s.lookup,
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(list)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		kind, name := fields[0], fields[1]
		if tries[kind] == nil || fields[2] != "core" {
			continue
		}
		seen[kind] = true
		try := tries[kind]
		if strings.Contains(name, "/basic-security/") {
			try = func(name string) (bool, reply) { return handled(secured.try(filled(name), "")) }
		}
		works, answer := try(name)
		if !slices.Contains(refusedNames, name) {
			if !works {
				t.Errorf("the %s %s does not work: %v", kind, name, answer)
			}
			continue
		}
		named := filled(name[strings.LastIndexAny(name, " :")+1:])
		if text := fmt.Sprint(answer.body); works || !strings.Contains(text, filepath.Base(named)) || !strings.Contains(text, "not supported") {
			t.Errorf("the %s %s is not refused by name: %v", kind, name, answer)
		}
	}
	h.want(len(seen), len(tries))
}

// surface has a table t, and a file, a web server and a topic with the same rows.
type surface struct {
	topic
	file, web string
}

func newSurface(h harness) surface {
	rows := events("1:a")
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, rows) }))
	h.Cleanup(web.Close)
	s := surface{h.startKafka(), filepath.Join(h.TempDir(), "rows.json"), web.URL}
	h.want(os.WriteFile(s.file, []byte(rows), 0o600), nil)
	h.do(task(rows, "", ""))
	return s
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func filled(path string) string { return pathParameter.ReplaceAllString(path, "none") }

func accepted(answer reply) (bool, reply) { return answer.status/100 == 2, answer }

// endpoint takes any answer of a handler, since the request has no body and names nothing that exists.
func (s surface) endpoint(name string) (bool, reply) { return handled(s.call(filled(name), "")) }

func handled(answer reply) (bool, reply) {
	unhandled := answer.status == 0 || answer.status == http.StatusMethodNotAllowed || answer.status == http.StatusNotImplemented
	text := fmt.Sprint(answer.body)
	return !unhandled && !strings.Contains(text, "not supported") && !strings.Contains(text, "there is no endpoint"), answer
}

// contextKey sends a value that no key takes: whatever reads the key then names it, and a hint is let through.
func (s surface) contextKey(key string) (bool, reply) {
	context := fmt.Sprintf(`"context":{%q:{"not":"valid"}}`, key)
	const native = `{"dataSource":"t","intervals":["2024/2025"],"granularity":"all","queryType":`
	var answer reply
	for _, request := range [][2]string{
		{"", native + `"timeseries",`}, {"", native + `"groupBy",`},
		{"/sql", `{"query":"SELECT k FROM t",`}, {"/sql/task", `{"query":"EXPLAIN PLAN FOR SELECT k FROM t",`},
	} {
		if answer = s.call("POST /druid/v2"+request[0], request[1]+context+"}"); answer.status/100 != 2 {
			return !slices.Contains(hints, key) && strings.Contains(fmt.Sprint(answer.body), key), answer
		}
	}
	return slices.Contains(hints, key), answer
}

func (s surface) run(spec string) (bool, reply) {
	answer := s.call("POST /druid/indexer/v1/task", spec)
	if id, given := answer.at("task").(string); given {
		s.finish("/druid/indexer/v1/task/"+id, "SUCCESS")
	}
	return accepted(answer)
}

func (s surface) task(name string) (bool, reply) {
	switch name {
	case "compact":
		return s.run(`{"type":"compact","dataSource":"t","ioConfig":{"inputSpec":{"type":"interval","interval":"2024/2025"}}}`)
	case "kill":
		return s.run(`{"type":"kill","dataSource":"t","interval":"2024/2025"}`)
	case "query_controller":
		return accepted(s.call("POST /druid/v2/sql/task", `{"query":"SELECT k FROM t"}`))
	}
	if kind, is := strings.CutPrefix(name, "supervisor:"); is {
		return accepted(s.call("POST "+supervisorPath, strings.Replace(supervisor(s.address, "", ""), "kafka", kind, 1)))
	}
	return s.run(strings.Replace(task(events("1:a"), "", ""), "index_parallel", name, 1))
}

func batchSpec(source, format, tuning string) string {
	return fmt.Sprintf(`{"type":"index_parallel","spec":{
		"dataSchema":{"dataSource":"u","timestampSpec":{"column":"timestamp","missingValue":"2024-01-01"},"dimensionsSpec":{"dimensions":["k"]}},
		"ioConfig":{"inputSource":{%s},"inputFormat":{%s}},"tuningConfig":{%s}}}`, source, format, tuning)
}

const inlineSource, jsonFormat = `"type":"inline","data":"{\"k\":\"a\"}"`, `"type":"json"`

// asksFor shows that a type is known without reaching for a service or a schema, which other tests provide.
func asksFor(field string, answer reply) (bool, reply) {
	text := fmt.Sprint(answer.body)
	return answer.status == http.StatusBadRequest && strings.Contains(text, field) && !strings.Contains(text, "not supported"), answer
}

func (s surface) source(name string) (bool, reply) {
	works, answer := s.run(batchSpec(fmt.Sprintf(`"type":%q%s`, name, map[string]string{
		"local": fmt.Sprintf(`,"files":[%q]`, s.file), "inline": `,"data":"{}"`, "http": fmt.Sprintf(`,"uris":[%q]`, s.web),
		"druid": `,"dataSource":"t","interval":"2024/2025"`, "combining": `,"delegates":[{` + inlineSource + `}]`,
	}[name]), jsonFormat, ""))
	if field := map[string]string{"s3": "uris", "sql": "sqls"}[name]; field != "" {
		return asksFor(field, answer)
	}
	return works, answer
}

func (s surface) format(name string) (bool, reply) {
	format := fmt.Sprintf(`"type":%q,"columns":["k"],"pattern":"(.*)"`, name)
	switch name {
	case "kafka":
		return accepted(s.call("POST "+supervisorPath, strings.Replace(supervisor(s.address, "", ""), jsonFormat, format+`,"valueFormat":{`+jsonFormat+`}`, 1)))
	case "avro_stream", "protobuf":
		return asksFor("BytesDecoder", s.call("POST /druid/indexer/v1/task", batchSpec(inlineSource, format, "")))
	case "parquet", "avro_ocf": // the task then fails on the text
		return accepted(s.call("POST /druid/indexer/v1/task", batchSpec(inlineSource, format, "")))
	}
	return s.run(batchSpec(`"type":"inline","data":"`+map[bool]string{true: "{}", false: "a"}[name == "json"]+`"`, format, ""))
}

func (s surface) partitioning(name string) (bool, reply) {
	return s.run(batchSpec(inlineSource, jsonFormat, fmt.Sprintf(`"forceGuaranteedRollup":%v,"partitionsSpec":{"type":%q,"maxRowsPerSegment":9%s}`,
		name != "dynamic", name, map[string]string{"single_dim": `,"partitionDimension":"k"`, "range": `,"partitionDimensions":["k"]`}[name])))
}

func (s surface) rule(name string) (bool, reply) {
	_, by, _ := strings.Cut(name, "By")
	const path = " /druid/coordinator/v1/rules/other"
	s.call("POST"+path, fmt.Sprintf(`[{"type":%q%s}]`, name, map[string]string{"Period": `,"period":"P1D"`, "Interval": `,"interval":"2024/2025"`}[by]))
	answer := s.call("GET"+path, "")
	return strings.Contains(fmt.Sprint(answer.body), "type:"+name), answer
}

func (s surface) lookup(name string) (bool, reply) {
	id := strings.ReplaceAll(name, ":", "-")
	switch name {
	case "map":
		return accepted(s.putLookup(id, `{"type":"map","map":{"a":"b"}}`))
	case "kafka":
		return accepted(s.putLookup(id, fmt.Sprintf(`{"type":"kafka","kafkaTopic":"events","kafkaProperties":{"bootstrap.servers":%q}}`, s.address)))
	case "cachedNamespace:jdbc":
		return asksFor("table", s.putLookup(id, cached(`"type":"jdbc"`)))
	}
	format, isFormat := strings.CutPrefix(name, "namespaceParseSpec:")
	if !isFormat {
		format = "simpleJson"
	}
	file := filepath.Join(s.TempDir(), "lookup")
	s.want(os.WriteFile(file, []byte(map[string]string{"csv": "a,b", "tsv": "a\tb", "customJson": `{"k":"a","v":"b"}`, "simpleJson": `{"a":"b"}`}[format]), 0o600), nil)
	s.putLookup(id, cached(`"type":"uri","uri":"file:%s","namespaceParseSpec":{"format":%q,"columns":["k","v"],"keyFieldName":"k","valueFieldName":"v"}`, file, format))
	answer := s.call("GET /druid/v1/lookups/introspect/"+id, "")
	return answer.at("a") == "b", answer
}
