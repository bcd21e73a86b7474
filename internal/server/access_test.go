package server

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/sql"
)

// A route is expected to need access.Read if its method is GET, and otherwise access.Admin. Any other needs a line
// here: a regular expression for whole patterns, under the access that it needs.
var routeNeeds = map[access.Level][]string{
	access.Anyone: {
		`GET /(\{\$\}|console.*|unified-console.html)`,
		`GET /status/(health|ready|selfDiscovered.*)`,
		`GET /druid/(broker|historical)/v1/(readiness|loadstatus)`,
		`(GET|POST) /api/v1/sign-in`,
		`POST /druid/v2/sql/avatica-protobuf`, // only ever refuses
	},
	access.SignedIn: {
		`/`,
		`GET /status`,
		`GET /druid/\w+/v1/(leader|isLeader)`,
		`\w+ /api/v1/(whoami|session|password|openapi.json)`,
	},
	access.Read: {
		`(POST|DELETE) /druid/v2(/\{id\}|/sql|/sql/(\{id\}|task|avatica|statements.*))?`,
		`POST /druid/indexer/v1/taskStatus`,
		`POST /druid/coordinator/v1/metadata/datasources/\{table\}/segments`,
		`POST /api/v1/(live|progressive|alert-preview|service-level-preview)`,
	},
	access.Write: {
		`POST /api/v1/(events|tables/\{table\}/(events|load))`,
		`POST /v1/(logs|traces|metrics)`,
		`POST /druid/indexer/v1/sampler`,
		`(POST|DELETE) /api/v1/(dashboards|alerts|service-levels|silences)/\{name\}`,
	},
	access.Admin: {
		`GET /api/v1/(users|keys|roles)`,
		`GET /api/v1/rules`,
		`GET /druid-ext/basic-security/.*`,
		`GET /druid/indexer/v1/task/\{id\}`,
		`GET /druid/\w+/v1/(rules|config/compaction|compaction/config).*/history`,
	},
	access.Monitor: {
		`GET /metrics`,
		`GET /api/v1/cells`,
		`GET /druid/coordinator/v1/(servers.*|tiers|loadqueue|config|config/history)`,
		`GET /druid/indexer/v1/workers`,
	},
	access.Operator: {
		`\w+ /api/v1/(tenants.*|limits/defaults|backup|verify)`,
		`POST /druid/coordinator/v1/config(/compaction/(cluster|taskslots))?`,
		`POST /druid/indexer/v1/compaction/config/cluster`,
		`GET /debug/pprof.*`,
	},
}

// alsoReads matches the routes at access.Write that are closed to a key which can only ingest.
var alsoReads = regexp.MustCompile(`dashboards|sampler|alerts|service-levels|silences`)

// A command is expected to need access.Admin, unless it has a line here.
var commandNeeds = map[string]access.Level{
	"Describe":        access.Read,
	"CreateTable":     access.Write,
	"ShowPipelines":   access.Read,
	"ShowTables":      access.Read,
	"ShowCreateTable": access.Read,
}

func expectedFor(pattern string) access.Level {
	for level, lines := range routeNeeds {
		if regexp.MustCompile(`^(?:` + strings.Join(lines, "|") + `)$`).MatchString(pattern) {
			return level
		}
	}
	if strings.HasPrefix(pattern, "GET ") {
		return access.Read
	}
	return access.Admin
}

const operatorToken = "the-token-of-the-operator"

// caller is someone's credentials.
type caller struct {
	harness
	headers []string
}

func (h harness) bearing(token any, more ...string) caller {
	return caller{h, append(more, "Authorization", fmt.Sprint("Bearer ", token))}
}

func (h harness) user(login, password string) caller {
	return caller{h, []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(login+":"+password))}}
}

func (h harness) operatorIn(tenant string) caller {
	return h.bearing(h.adminToken, api.TenantHeader, tenant)
}

func (c caller) try(request, body string) reply { return c.call(request, body, c.headers...) }

func (c caller) must(request, body string) reply {
	c.Helper()
	return c.ok(request, body, c.headers...)
}

func (c caller) ask(query string) reply {
	body, _ := json.Marshal(map[string]string{"query": query, "resultFormat": "array"})
	return c.try("POST /druid/v2/sql", string(body))
}

func (c caller) sees(query, want string) {
	c.Helper()
	if got := fmt.Sprint(c.ask(query).body); got != want {
		c.Errorf("%s: got %s, want %s", query, got, want)
	}
}

func (c caller) gets(status int, request, body string) {
	c.Helper()
	if got := c.try(request, body); got.status != status {
		c.Errorf("%s %s: got %d %v, want %d", request, body, got.status, got.body, status)
	}
}

// key makes an API key with some roles, and returns its holder.
func (c caller) key(name string, roles ...string) caller {
	c.Helper()
	body, _ := json.Marshal(map[string]any{"roles": roles})
	return c.bearing(c.must("POST /api/v1/keys/"+name, string(body)).at("token"))
}

// holder makes a role, and a key of the same name that has it.
func (c caller) holder(name, role string) caller {
	c.Helper()
	c.must("POST /api/v1/roles/"+name, role)
	return c.key(name, name)
}

// estate has, in the tenant acme, a table t and a table payroll with all that tables can have. Every text of acme's
// has "acme" in it, and every one about payroll has "payroll".
type estate struct {
	harness
	admin  caller
	taskID string
}

func newEstate(t *testing.T) estate {
	h := start(t, Config{AdminToken: operatorToken, Pprof: true, ExportDir: t.TempDir()})
	for _, name := range []string{"acme", "rival"} {
		h.bearing(operatorToken).must("POST /api/v1/tenants/"+name, "")
	}
	e := estate{harness: h, admin: h.operatorIn("acme").key("acme-admin", "admin")}
	for table, k := range map[string]string{"t": "acme-row", "payroll": "acme-payroll-row"} {
		e.admin.must("POST /druid/v2/sql", fmt.Sprintf(`{"query": "INSERT INTO %s SELECT TIMESTAMP '2024-01-01' AS __time, '%s' AS k PARTITIONED BY DAY"}`, table, k))
		e.admin.must("POST /api/v1/tables/"+table+"/events", fmt.Sprintf(`[{"k": %q}, {"timestamp": "%[1]s-reject"}]`, k))
		e.admin.must("POST /druid/coordinator/v1/rules/"+table, `[{"type": "loadForever"}]`)
		e.admin.must("POST /druid/indexer/v1/compaction/config/datasources/"+table, fmt.Sprintf(`{"dataSource": %q}`, table))
	}
	e.taskID = e.admin.must("POST /druid/indexer/v1/task", `{"type": "kill", "id": "acme-payroll-task", "dataSource": "payroll", "interval": "1990/1991"}`).at("task").(string)
	e.admin.must("POST /druid/coordinator/v1/lookups/config/__default/one", `{"version": "1", "lookupExtractorFactory": {"type": "map", "map": {"a": "acme-entry"}}}`)
	e.admin.must("POST /api/v1/dashboards/one", `{"tiles": [{"title": "acme-tile"}]}`)
	kafka := h.startKafka()
	h.operatorIn("acme").must("POST "+supervisorPath, regexp.MustCompile(`"dataSource": ?"\w+"`).ReplaceAllString(supervisor(kafka.address, "", ""), `"dataSource":"payroll"`))
	return e
}

// rank says, by hand, what someone may do.
type rank struct {
	name string
	caller
	holds         []access.Level
	reads, writes string // of t and payroll, those that it may wholly
	mustNotSee    string
}

func (e estate) ranks() []rank {
	const both = "t payroll"
	signedIn := []access.Level{access.Anyone, access.SignedIn}
	with := func(more ...access.Level) []access.Level { return slices.Concat(signedIn, more) }
	operator, admin := e.bearing(operatorToken), with(access.Read, access.Write, access.Admin)
	return []rank{
		{"no one", caller{harness: e.harness}, signedIn[:1], "", "", "acme"},
		{"another tenant", e.operatorIn("rival").key("rival", "admin"), admin, both, both, "acme"},
		{"the default tenant", operator.key("plain", "admin"), admin, both, both, "acme"},
		{"no rights", e.admin.holder("idle", `{}`), signedIn, "", "", "payroll"},
		{"ingester", e.admin.key("ingester", "ingester"), with(access.Write), "", both, "acme-"},
		{"reader", e.admin.key("reader", "reader"), with(access.Read), both, "", "acme-admin"},
		{"narrow", e.admin.holder("narrow", `{"grants": [{"tables": "t", "read": true, "write": true}]}`), with(access.Read, access.Write), "t", "t", "payroll"},
		{"filtered", e.admin.holder("filtered", `{"grants": [{"tables": ".*", "read": true, "filter": "k = 'none'"}]}`), with(access.Read), "", "", "-row"},
		{"external", e.operatorIn("acme").key("external", "external"), signedIn, "", "", "payroll"},
		{"monitor", operator.key("monitor", "monitor"), with(access.Monitor), "", "", "acme-"},
		// From here on the estate is changed.
		{"admin", e.admin, admin, both, both, "rival"},
		{"operator", e.operatorIn("acme"), append(admin, access.Monitor, access.Operator), both, both, operatorToken},
	}
}

func (s rank) mayUse(route api.Route, table string) bool {
	needed, hasTable := expectedFor(route.Pattern), strings.Contains(route.Pattern, "{table}")
	switch {
	case !slices.Contains(s.holds, needed), needed == access.Write && alsoReads.MatchString(route.Pattern) && !slices.Contains(s.holds, access.Read):
		return false
	case hasTable && needed == access.Write:
		return slices.Contains(words(s.writes), table)
	case hasTable || strings.HasSuffix(route.Pattern, "/compaction/progress"):
		return slices.Contains(words(s.reads), table) || s.name == "filtered" && route.FiltersRows
	}
	return true
}

func (s rank) probe(route api.Route, table, id string) {
	request := strings.NewReplacer("{table}", table, "{id}", id, "{name}", "one", "{tier}", "__default", "{$}", "", "{file...}", "x").Replace(route.Pattern)
	if request = filled(request) + "?full&dataSource=" + table; route.Pattern == "/" {
		request = "GET /nothing"
	} else if !strings.HasSuffix(route.Pattern, "/compaction/progress") {
		request, _, _ = strings.Cut(request, "&")
	}
	allowed, body := s.mayUse(route, table), ""
	if allowed && strings.Contains(request, "/debug/pprof/") { // a profile takes half a minute
		return
	}
	if route.SignsIn {
		body = `{"request": "openConnection", "connectionId": "c"}`
	}
	answer := s.try(request, body)
	refused := answer.status == http.StatusForbidden || answer.status == http.StatusUnauthorized
	if refused == allowed || answer.status == 0 {
		s.Errorf("%s, as %s: got %d %.200v", request, s.name, answer.status, fmt.Sprint(answer.body))
	}
	shown := strings.ReplaceAll(fmt.Sprint(answer.body), id, "")
	if strings.Contains(shown, s.mustNotSee) && !strings.Contains(request, "/"+s.mustNotSee) && !strings.Contains(request, "="+s.mustNotSee) {
		s.Errorf("%s shows %q to %s: %.300s", request, s.mustNotSee, s.name, shown)
	}
}

func TestEveryRouteAsEveryone(t *testing.T) {
	e := newEstate(t)
	for _, route := range e.routeTable.Routes() {
		if want := expectedFor(route.Pattern); route.Access != want {
			t.Errorf("%s needs %s access, and %s was expected; if that is meant, add it to routeNeeds", route.Pattern, route.Access, want)
		}
	}
	for _, s := range e.ranks() {
		switch s.name {
		case "admin":
			s.sees(`SELECT COUNT(*) FROM payroll UNION ALL SELECT COUNT(*) FROM lookup.one UNION ALL SELECT COUNT(*) FROM sys.supervisors`, "[[2] [1] [1]]")
		case "no rights":
			e.admin.must("GET /api/v1/dashboards/one", "")
		}
		for _, route := range e.routeTable.Routes() {
			s.probe(route, "t", e.taskID)
			if strings.Contains(route.Pattern, "{table}") || strings.Contains(route.Pattern, "/supervisor/") && s.mustNotSee != "payroll" {
				s.probe(route, "payroll", "payroll")
			}
		}
	}
}

func TestEveryStatementAsEveryone(t *testing.T) {
	e := newEstate(t)
	const (
		admins  = "admin,operator"
		readers = "reader," + admins
		rows    = ` SELECT TIMESTAMP '2024-01-01' AS __time, 'new' AS k `
		extern  = `SELECT * FROM TABLE(EXTERN('{%s}', '{"type":"json"}')) (k VARCHAR)`
	)
	// Each statement succeeds for those named. The two tenants that lack acme's tables are only watched for what they see.
	statements := [][2]string{
		{`SELECT * FROM t`, "narrow,filtered," + readers},
		{`SELECT * FROM payroll`, "filtered," + readers},
		{`SELECT * FROM t WHERE k IN (SELECT k FROM payroll)`, "filtered," + readers},
		{`SELECT * FROM TABLE(APPEND('t', 'payroll'))`, "filtered," + readers},
		{`SELECT * FROM payrol`, ""}, // and suggests nothing that is hidden
		{`EXPLAIN PLAN FOR SELECT * FROM payroll`, "filtered," + readers},
		{`EXPLAIN ANALYZE SELECT * FROM payroll`, readers},
		{`SELECT * FROM sys.audit`, admins},
		{`SELECT * FROM sys.usage`, admins},
		{fmt.Sprintf(extern, `"type":"inline","data":"{}"`), "narrow,filtered," + readers},
		{"EXPLAIN " + fmt.Sprintf(extern, `"type":"http","uris":["`+e.URL()+`"]`), "operator"},
		{`INSERT INTO t` + rows + `PARTITIONED BY DAY`, "narrow," + admins},
		{`INSERT INTO payroll` + rows + `PARTITIONED BY DAY`, admins},
		{`INSERT INTO t SELECT __time, k FROM payroll PARTITIONED BY DAY`, admins},
		{`INSERT INTO EXTERN(local(exportPath => '{who}')) AS CSV SELECT k FROM t`, admins},
		{`CREATE TABLE "copy {who}" CLONE t`, admins},
		{`CREATE TABLE "made {who}" (k VARCHAR)`, admins},
		{`CREATE TABLE IF NOT EXISTS t`, "narrow," + admins},
		{`DESCRIBE payroll`, "filtered," + readers},
		{`SHOW TABLES`, "narrow,filtered," + readers},
		{`SHOW CREATE TABLE payroll`, "filtered," + readers},
		{`DELETE FROM t WHERE k = 'none'`, admins},
		{`UPDATE t SET k = 'changed' WHERE k = 'none'`, admins},
		{`TRUNCATE TABLE "copy {who}"`, admins},
		{`DROP TABLE "copy {who}"`, admins},
		{`DROP EXTERNAL TABLE IF EXISTS none`, "operator"},
		{`REPLACE INTO t OVERWRITE ALL` + rows + `PARTITIONED BY DAY`, admins},
		{`EXPLAIN PLAN FOR RESTORE TABLE t AS OF CURRENT_TIMESTAMP`, admins},
	}
	for _, row := range e.admin.ask(`SELECT TABLE_SCHEMA || '.' || TABLE_NAME FROM INFORMATION_SCHEMA.TABLES
		WHERE TABLE_SCHEMA <> 'druid' AND TABLE_NAME NOT IN ('audit', 'usage', 'ROUTINES')`).body.([]any) {
		statements = slices.Insert(statements, 0, [2]string{fmt.Sprint("SELECT * FROM ", row.([]any)[0]), "narrow,filtered," + readers})
	}
	for _, s := range e.ranks() {
		for _, statement := range statements {
			query, allowed := strings.ReplaceAll(statement[0], "{who}", s.name), slices.Contains(strings.Split(statement[1], ","), s.name)
			answer := s.ask(query)
			if (answer.status == http.StatusOK) != allowed && !strings.HasSuffix(s.name, " tenant") {
				t.Errorf("%s, as %s: got %d %v", query, s.name, answer.status, answer.body)
			}
			if shown := fmt.Sprint(answer.body); strings.Contains(shown, s.mustNotSee) && !strings.Contains(query, s.mustNotSee) {
				t.Errorf("%s shows %q to %s: %.300s", query, s.mustNotSee, s.name, shown)
			}
		}
		e.checkCommands(s)
	}
}

func (e estate) checkCommands(s rank) {
	var who access.Principal
	if len(s.headers) > 0 {
		var err error
		who, err = e.gate.Admit(e.Context(), identity.Attempt{Secret: strings.TrimPrefix(s.headers[len(s.headers)-1], "Bearer ")})
		e.want(err, nil)
	}
	for kind := range e.commands.Offered() {
		needed := cmp.Or(commandNeeds[kind.Elem().Name()], access.Admin)
		if _, err := e.commands.Plan(who, reflect.New(kind.Elem()).Interface().(sql.Command)); (err == nil) != slices.Contains(s.holds, needed) {
			e.Errorf("%v, as %s: got %v; if that is meant, add it to commandNeeds", kind, s.name, err)
		}
	}
}

// These name their table in a body or a header, where the router does not look.
func TestEveryDoorChecksItsTable(t *testing.T) {
	e := newEstate(t)
	narrow := e.admin.holder("narrow", `{"grants": [{"tables": "t", "read": true, "write": true}]}`)
	const query, native = `{"query": "SELECT k FROM %s"}`, `{"dataSource": "%s", "intervals": ["2024/2025"], "queryType": `
	for _, door := range [][2]string{
		{"POST /druid/v2/sql/task", query},
		{"POST /druid/v2/sql/statements", query},
		{"POST /api/v1/progressive", query},
		{"POST /druid/v2/sql", `{"query": "SELECT k FROM %s", "context": {"dialect": "mysql"}}`},
		{"POST /druid/v2/sql", `{"query": "SELECT k FROM %s", "context": {"dialect": "nrql"}}`},
		{"POST /druid/v2", native + `"scan"}`},
		{"POST /druid/v2", native + `"segmentMetadata"}`},
		{"POST /druid/v2", native + `"timeBoundary"}`},
		{"POST /api/v1/events", `{"eventType": "%s"}`},
		{"POST /druid/indexer/v1/sampler", `{"type": "index", "spec": {"ioConfig": {"inputSource": {"type": "druid", "dataSource": "%s", "interval": "2024/2025"}}}}`},
	} {
		narrow.must(door[0], fmt.Sprintf(door[1], "t"))
		for _, table := range []string{"payroll", "absent"} {
			narrow.gets(403, door[0], fmt.Sprintf(door[1], table))
		}
	}
	narrow.gets(403, "POST /api/v1/live", fmt.Sprintf(query, "payroll"))
	for table, status := range map[string]int{"t": 200, "payroll": 403} {
		headers := append([]string{"Content-Type", "application/json", "Ogham-Table", table}, narrow.headers...)
		caller{e.harness, headers}.gets(status, "POST /v1/logs", `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{}]}]}]}`)
	}
	e.admin.key("ingester", "ingester").gets(403, "POST /api/v1/tables/ogham_queries/events", `{"identity": "forged"}`)
}
