package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/role/broker"
)

func TestTenantsShareNames(t *testing.T) {
	e := newEstate(t)
	rival := e.operatorIn("rival").key("rival", "admin")
	rival.must("POST /api/v1/tables/t/events", `{"k": "rival-row"}`)
	rival.must("POST /druid/indexer/v1/task", `{"type": "kill", "id": "`+e.taskID+`", "dataSource": "t", "interval": "1990/1991"}`)
	for range 2 { // the second time from the cache
		rival.sees(`SELECT DISTINCT k FROM t`, "[[rival-row]]")
		e.admin.sees(`SELECT DISTINCT k FROM t`, "[[acme-row]]")
	}
	e.want(strings.HasPrefix(e.catalog.Snapshot().Table("acme", "t").Segments[0].Key, "acme/"), true)

	for _, who := range []caller{e.admin, rival} {
		who.must("POST /druid/v2/sql", `INSERT INTO EXTERN(local(exportPath => 'out')) AS CSV SELECT k FROM t`)
	}
	operator := e.bearing(operatorToken)
	rival.gets(400, "POST /druid/v2/sql", `INSERT INTO EXTERN(local(exportPath => '../acme/more')) AS CSV SELECT 1 AS k`)
	operator.gets(400, "POST /druid/v2/sql", `INSERT INTO EXTERN(local(exportPath => '_tenants/acme/more')) AS CSV SELECT 1 AS k`)
	e.wantText(operator.ask(fmt.Sprintf(`SELECT * FROM TABLE(LOCALFILES(baseDir => '%s', filter => '*', format => 'csv')) (k VARCHAR)`,
		filepath.Join(e.config.ExportDir, "_tenants", "acme"))).body, "server's own")
}

func TestQueriesBelongToTheirCallers(t *testing.T) {
	e := newEstate(t)
	mine := e.admin.key("mine", "reader")
	who, err := e.gate.Admit(t.Context(), identity.Attempt{Secret: strings.TrimPrefix(mine.headers[1], "Bearer ")})
	e.want(err, nil)
	running, err := e.broker.Prepare(t.Context(), broker.Request{Caller: who, SQL: "SELECT 1", Context: map[string]any{"sqlQueryId": "q"}})
	e.want(err, nil)
	defer running.Close()
	kept := fmt.Sprint(mine.must("POST /druid/v2/sql/statements", `SELECT k FROM t`).at("queryId"))
	for _, other := range []caller{e.admin.key("other", "reader"), e.operatorIn("rival")} {
		other.sees(`SELECT id FROM sys.queries WHERE id = 'q'`, "[]")
		other.gets(404, "DELETE /druid/v2/sql/q", "")
		other.gets(404, "GET /druid/v2/sql/statements/"+kept, "")
		other.gets(404, "GET /druid/indexer/v1/task/"+kept+"/reports", "")
	}
	mine.must("GET /druid/indexer/v1/task/"+kept+"/status", "")
	mine.gets(202, "DELETE /druid/v2/sql/q", "")
	mine.gets(403, "POST /druid/v2/sql", `SELECT * FROM ogham_queries`)

	var owner access.Owner // as background work keeps it
	stored, _ := json.Marshal(who.Owner())
	e.want(json.Unmarshal(stored, &owner), nil)
	e.admin.must("DELETE /api/v1/keys/mine", "")
	e.admin.key("mine", "reader").gets(404, "GET /druid/v2/sql/statements/"+kept, "")
	_, err = identity.Rights(e.catalog.Snapshot(), owner)
	e.want(errs.KindOf(err), errs.Forbidden)
}

// Each spec is refused before anything is read or called.
func TestATenantCannotUseWhatIsTheServers(t *testing.T) {
	e := newEstate(t)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"k": "fetched"}`) }))
	defer web.Close()
	file := filepath.Join(t.TempDir(), "rows.json")
	e.want(os.WriteFile(file, []byte(`{"k": "a"}`), 0o600), nil)
	loader, kafka := e.operatorIn("rival").key("loader", "admin", "external"), e.startKafka()
	const variable = `{"type":"environment","variable":"SOME_PASSWORD"}`
	fetch := `"type":"http","uris":["` + web.URL + `"]`
	extern := func(source string) string {
		return `SELECT k FROM TABLE(EXTERN('{` + source + `}', '{"type":"json"}')) (k VARCHAR)`
	}
	loader.sees(extern(fetch), "[[fetched]]")
	for _, source := range []string{
		fmt.Sprintf(`"type":"local","files":[%q]`, file),
		fmt.Sprintf(`"type":"combining","delegates":[{%s},{"type":"local","files":[%q]}]`, fetch, file),
		fetch + `,"httpAuthenticationUsername":"u","httpAuthenticationPassword":` + variable,
		fetch + `,"requestHeaders":{"X-Key":` + variable + `}`,
	} {
		loader.gets(403, "POST /druid/v2/sql", extern(source))
		loader.gets(403, "POST /druid/indexer/v1/task", batchSpec(source, jsonFormat, ""))
		loader.gets(403, "POST /druid/indexer/v1/sampler", batchSpec(source, jsonFormat, ""))
	}
	loader.gets(403, "POST /druid/v2/sql", "EXPLAIN "+extern(`"type":"s3","uris":["s3://bucket/key"]`))
	loader.gets(403, "POST /druid/coordinator/v1/lookups/config/__default/l",
		`{"version":"1","lookupExtractorFactory":`+cached(`"type":"uri","uri":"file:%s","namespaceParseSpec":{"format":"simpleJson"}`, file)+`}`)
	loader.gets(403, "POST /api/v1/tables/t/rejects/replay?source=push", fmt.Sprintf(`{"type":"index","spec":{"dataSchema":{"dataSource":"t","timestampSpec":{}},
		"ioConfig":{"inputFormat":{"type":"protobuf","protoBytesDecoder":{"type":"file","descriptor":"file://%s"}}}}}`, file))
	stream := supervisor(kafka.address, "", "")
	loader.gets(403, "POST "+supervisorPath, strings.Replace(stream, `"bootstrap.servers"`, fmt.Sprintf(`"ssl.keystore.location":%q,"bootstrap.servers"`, file), 1))
	e.wantText(loader.try("POST "+supervisorPath, strings.Replace(stream, `"events"`, `"ogham-push-x"`, 1)).body, "server's own")
	loader.must("POST "+supervisorPath, stream)
}

func TestDeletingATenant(t *testing.T) {
	e := newEstate(t)
	operator := e.bearing(operatorToken)
	operator.gets(400, "DELETE /api/v1/tenants/default", "")
	operator.gets(400, "POST /api/v1/tenants/_results", "")
	for range 2 {
		operator.must("DELETE /api/v1/tenants/acme", "")
	}
	e.admin.gets(401, whoAmI, "")
	e.operatorIn("acme").gets(403, whoAmI, "")
	operator.gets(409, "POST /api/v1/tenants/acme", "")
	left := e.restart().catalog.Snapshot()
	e.want([]int{len(left.Tenants()), len(left.Supervisors("acme")), len(left.Lookups("acme")), len(identity.Keys(left, "acme"))}, []int{2, 0, 0, 0})
	for _, table := range left.Tables("acme") {
		e.want(len(table.Segments)+len(table.Rejects), 0)
	}
}
