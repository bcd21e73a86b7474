package server

import (
	"encoding/json"
	"fmt"
	"testing"
)

func (h harness) sample(schema, format, data string, rows int) reply {
	return h.ok("POST /druid/indexer/v1/sampler", fmt.Sprintf(`{"type":"index_parallel","samplerConfig":{"numRows":%d},
		"spec":{"dataSchema":%s,"ioConfig":{"inputSource":{"type":"inline","data":%q},"inputFormat":%s}}}`, rows, schema, data, format))
}

func (h harness) wantJSON(got any, want string) {
	h.Helper()
	text, _ := json.Marshal(got)
	h.want(string(text), want)
}

func TestSampler(t *testing.T) {
	h := start(t, Config{})

	guessed := h.sample("null", `{"type":"auto"}`, "Day;zip;n\n2024-01-02;01234;1\n2024-01-03;99999;2\n", 1)
	h.want(guessed.at("timeColumn"), "Day")
	h.wantJSON(guessed.at("logicalDimensions"), `[{"name":"zip","type":"string"},{"name":"n","type":"long"}]`)
	h.wantJSON(guessed.at("data"), `[{"input":{"Day":"2024-01-02","n":1,"zip":"01234"},"parsed":{"__time":1704153600000,"n":1,"zip":"01234"}}]`)

	rolled := h.sample(`{"timestampSpec":{"column":"t","format":"millis"},"dimensionsSpec":{"dimensions":["k"]},
		"metricsSpec":[{"type":"longSum","name":"total","fieldName":"n"}],"granularitySpec":{"queryGranularity":"day"},
		"transformSpec":{"filter":{"type":"not","field":{"type":"selector","dimension":"k","value":"out"}}}}`, `{"type":"json"}`,
		`{"t":1,"k":"a","n":2,"x":true}`+"\nbad\n"+`{"t":1,"k":"out"} {"k":"b"} {"t":5,"k":"a","n":3}`, 10)
	h.want([]any{rolled.at("numRowsRead"), rolled.at("numRowsIndexed")}, []any{4.0, 2.0})
	h.wantJSON(rolled.at("data"), `[{"input":{"k":"a","n":2,"t":1,"x":true},"parsed":{"__time":0,"k":"a","total":5}},`+
		`{"error":"not a JSON object","raw":"bad","unparseable":true},`+
		`{"error":"the row has no time: [t] is missing or null","input":{"k":"b"},"unparseable":true}]`)
}
