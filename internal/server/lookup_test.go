package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata/postgrestest"
)

const lookupsPath = "/druid/coordinator/v1/lookups/"

func (h harness) putLookup(name, factory string) reply {
	return h.call("POST "+lookupsPath+"config/__default/"+name, `{"version":"1","lookupExtractorFactory":`+factory+`}`)
}

func cached(fields string, args ...any) string {
	return `{"type":"cachedNamespace","extractionNamespace":{"pollPeriod":10,` + fmt.Sprintf(fields, args...) + `}}`
}

func (h harness) awaitLookup(name, want string) {
	h.Helper()
	h.eventually(func() any { return h.call("GET /druid/v1/lookups/introspect/"+name, "").body }, "map["+want+"]")
}

func TestLookupFromFiles(t *testing.T) {
	h, folder := start(t, Config{}), t.TempDir()
	for name, c := range map[string]struct{ parse, file, want string }{
		"csv":    {`"format":"csv","hasHeaderRow":true,"keyColumn":"k","valueColumn":"v"`, "\uFEFFx,v,k\r\n,\"A, a\",01\r\n,,none\r\n", "01:A, a"},
		"tsv":    {`"format":"tsv","columns":["k","v"],"delimiter":"|"`, "a|1\na|2\n", "a:2"},
		"custom": {`"format":"customJson","keyFieldName":"k","valueFieldName":"v"`, `{"k":1,"v":true} {"k":"b","v":null}`, "1:true"},
		"simple": {`"format":"simpleJson"`, "\uFEFF{\"a\":\"1\"}\n{\"b\":2}", "a:1 b:2"},
	} {
		h.want(os.WriteFile(filepath.Join(folder, name+".1"), []byte(c.file), 0o600), nil)
		h.want(h.putLookup(name, cached(`"type":"uri","uriPrefix":"file:%s","fileRegex":"%s.*","namespaceParseSpec":{%s}`, folder, name, c.parse)).status, 202)
		h.awaitLookup(name, c.want)
	}
	h.want(os.WriteFile(filepath.Join(folder, "tsv.2"), []byte("b|3"), 0o600), nil)
	h.awaitLookup("tsv", "b:3")

	h.wantText(h.putLookup("bad", cached(`"type":"uri","uri":"file://%s/csv.1",
		"namespaceParseSpec":{"format":"csv","hasHeaderRow":true,"keyColumn":"k","valueColumn":"V"}`, folder)).body, "there is no column [V]")
	h.wantText(h.putLookup("bad", cached(`"type":"uri","uri":"file://%s/catalog.db","namespaceParseSpec":{"format":"simpleJson"}`, h.config.DataDir)).body, "server's own")
}

func TestLastGoodLookupServes(t *testing.T) {
	var content atomic.Value
	content.Store(`{"a":"one"}`)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content.Load()) }))
	defer web.Close()
	h := start(t, Config{})
	h.want(h.putLookup("l", cached(`"type":"uri","uri":"%s?sig=secret","namespaceParseSpec":{"format":"simpleJson"}`, web.URL)).status, 202)
	h.want(strings.Contains(fmt.Sprint(h.ok("GET "+lookupsPath+"config/all", "")), "secret"), false)

	content.Store(`{"a":"two"} {"b":`)
	failing := func() any { return h.ok("GET "+lookupsPath+"status/__default/l", "").at("error") != nil }
	h.eventually(failing, "true")
	h = h.restart()
	h.wantJSON(h.ok("POST /druid/v2/sql", `{"query":"SELECT LOOKUP('a', 'l') AS v"}`, "Content-Type", "application/json").body, `[{"v":"one"}]`)
	content.Store(`{"a":"two"}`)
	h.eventually(failing, "false")
	transformed := h.sample(`{"timestampSpec":{"missingValue":0},"dimensionsSpec":{"dimensions":["k"]},
		"transformSpec":{"transforms":[{"type":"expression","name":"k","expression":"lookup(k, 'l')"}]}}`, `{"type":"json"}`, `{"k":"a"}`, 1)
	h.wantText(transformed.at("data"), "k:two")
}

func TestLookupAndSampleFromKafka(t *testing.T) {
	events := start(t, Config{}).startKafka()
	put := func(key string, value []byte) {
		_, err := events.log.Append(t.Context(), stream.First, stream.Record{Key: []byte(key), Value: value})
		events.want(err, nil)
	}
	put("a", []byte(`{"n":1}`))
	sample := events.ok("POST /druid/indexer/v1/sampler", fmt.Sprintf(`{"type":"kafka","spec":{"dataSchema":{"timestampSpec":{"column":"kafka.timestamp"}},
		"ioConfig":{"topic":"events","consumerProperties":{"bootstrap.servers":%q},
		"inputFormat":{"type":"kafka","valueFormat":{"type":"json"},"keyFormat":{"type":"lines"}}}}}`, events.address))
	events.wantText(sample.at("data"), "kafka.key:a kafka.topic:events n:1")

	events.want(events.putLookup("l", fmt.Sprintf(`{"type":"kafka","kafkaTopic":"events","kafkaProperties":{"bootstrap.servers":%q}}`, events.address)).status, 202)
	events.awaitLookup("l", `a:{"n":1}`)
	put("b", []byte("2"))
	put("a", nil)
	events.awaitLookup("l", "b:2")
}

func TestLookupAndSourceFromPostgres(t *testing.T) {
	location := postgrestest.New(t)
	h := start(t, Config{})
	conn, err := pgx.Connect(t.Context(), location)
	h.want(err, nil)
	defer conn.Close(t.Context())
	run := func(statement string) {
		_, err := conn.Exec(t.Context(), statement)
		h.want(err, nil)
	}
	run(`CREATE TABLE "My Table" (id int, name text, at timestamptz);
		INSERT INTO "My Table" VALUES (1, 'one', '2024-01-01Z'), (2, 'two', '2024-01-02Z'), (3, 'out', '2024-01-01Z')`)
	address, _ := url.Parse(location)
	password, _ := address.User.Password()
	connector := fmt.Sprintf(`{"connectURI":"jdbc:postgresql://%s%s?currentSchema=%s","user":%q,"password":%q}`,
		address.Host, address.Path, address.Query().Get("search_path"), address.User.Username(), password)

	h.want(h.putLookup("l", cached(`"type":"jdbc","connectorConfig":%s,"table":"My Table","keyColumn":"id","valueColumn":"name","tsColumn":"at","filter":"id < 3"`, connector)).status, 202)
	h.awaitLookup("l", "1:one 2:two")
	run(`DELETE FROM "My Table" WHERE id = 1`)
	h.awaitLookup("l", "2:two")

	sample := func(query string) reply {
		return h.call("POST /druid/indexer/v1/sampler", fmt.Sprintf(`{"type":"index","spec":{
			"dataSchema":{"timestampSpec":{"column":"at","format":"iso"},"dimensionsSpec":{"useSchemaDiscovery":true}},
			"ioConfig":{"inputSource":{"type":"sql","foldCase":true,"database":{"type":"postgresql","connectorConfig":%s},"sqls":[%q]}}}}`, connector, query))
	}
	rows := sample(`SELECT at, 1.50 AS "D", 18446744073709551615 AS big, '{"a":[1]}'::jsonb AS j, ARRAY[1,NULL] AS l, ARRAY['x y'] AS s, ARRAY[0.5] AS n,
		'\x01'::bytea AS b, true AS t FROM "My Table" WHERE id = 2`)
	h.wantText(rows.body, "parsed:map[__time:1.7041536e+12 b:AQ== big:18446744073709551615 d:1.5 j:map[a:[1]] l:[1 <nil>] n:[0.5] s:[x y] t:true]")
	h.wantText(sample(`DELETE FROM "My Table" RETURNING at`).body, "read-only")
}
