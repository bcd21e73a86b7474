package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"mime/multipart"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

func init() {
	featureChecks = append(featureChecks, func(d described) {
		d.rows("CREATE RULE r ON t DROP EVENTS WHERE k = 'unwanted'")
		defer d.rows("DROP RULE r")
		d.check(200, "POST /api/v1/tables/{table}/events", "application/json", `[{"k":"unwanted"}]`)
		d.check(200, "GET /api/v1/rules", "", "")
		d.check(200, "POST /api/v1/rules/dry-run", "application/json", `{"statement":"CREATE RULE m ON t MASK k"}`)
		d.check(200, "POST /api/v1/rules/hash", "application/json", `{"text":"b"}`)
	})
}

func (h harness) ruleCounts() (counts []string) {
	for _, r := range h.ok("GET /api/v1/rules", "").body.([]any) {
		r := r.(map[string]any)
		counts = append(counts, fmt.Sprint(r["name"], ":", r["matched"], "/", r["failed"]))
	}
	return counts
}

func TestRuleLife(t *testing.T) {
	h := start(t, Config{})
	const push = "POST /api/v1/tables/logs_a/events"
	h.ok(push, `{"time":"2024-01-01","level":"debug","who":"ann","n":1}`, "Idempotency-Key", "early")
	h.want(h.rows("DRY RUN CREATE RULE r ON logs_a MASK who"), `[[1 1 0 logs_a {"__time":1704067200000,"level":"debug","n":1,"who":"ann"} {"__time":1704067200000,"level":"debug","n":1,"who":"***"} <nil>]]`)
	h.wantText(h.rows("DRY RUN CREATE RULE r ON LIKE 'logs%' DROP EVENTS WHERE n = 1"), `"ann"} <nil> <nil>]]`)
	h.rows("CREATE RULE quiet ON LIKE 'logs\\_%' DROP EVENTS WHERE NRQL(level = 'debug')")
	h.rows("CREATE RULE people ON logs_a HASH who WHERE 1 / n >= 0")
	h.rows("CREATE RULE twice ON logs_a SET m = n * 2")
	h.wantText(h.call("POST /druid/v2/sql", sqlBody("CREATE RULE twice ON logs_a SET m = 1")), "already exists")
	h.refused("CREATE RULE bad ON logs_a MASK '(' IN *", "invalid regular expression")
	h.wantText(h.call("POST /druid/v2/sql", sqlBody("DROP RULE twise")), "did you mean 'twice'")

	const body = `{"level":"debug"}` + "\n" + `{"who":"bob","n":2}` + "\n" + `{"who":"cy","n":0}`
	h.want(fmt.Sprint(h.ok(push, body, "Idempotency-Key", "k").body),
		"map[accepted:1 dropped:1 errors:[line 3: rule [people] cannot be applied to the event, so none of it was kept] rejected:1]")
	h.want(h.ok(push, body, "Idempotency-Key", "k").at("duplicate"), true)
	h.want(h.ok(push, `{"time":"2024-01-01","level":"debug","who":"ann","n":1}`, "Idempotency-Key", "early").at("duplicate"), true)
	h.want(h.call(push, strings.ReplaceAll(body, "cy", "di"), "Idempotency-Key", "k").status, 409)
	h.want(h.ok("POST /api/v1/tables/logsb/events", `{"level":"debug"}`).at("accepted"), 1.0)
	h.want(h.ruleCounts(), words("people:1/1 quiet:1/0 twice:1/0"))

	want := fmt.Sprintf("[[ann <nil>] [%s 4]]", h.ok("POST /api/v1/rules/hash", `{"text":"bob"}`).at("hash"))
	h.eventually(func() any { return len(h.table("logs_a").Segments) > 0 }, "true") // what came before the rules
	h.want(h.crash().rows("SELECT who, m FROM logs_a ORDER BY n"), want)
	h = h.restart()
	h.want(h.rows("SELECT who, m FROM logs_a ORDER BY n"), want)
	h.want(h.ruleCounts(), words("people:1/1 quiet:1/0 twice:1/0"))

	h.refused("INSERT INTO logs_a SELECT 'di' AS who, 0 AS n PARTITIONED BY ALL", "rule [people] cannot be applied")
	h.rows("DROP RULE quiet")
	h.change("REPLACE INTO logs_a OVERWRITE ALL SELECT * FROM logs_a PARTITIONED BY DAY")
	h.want(h.rows("SELECT who, m FROM logs_a ORDER BY n"), strings.Replace(want, "ann <nil>", fmt.Sprint(h.ok("POST /api/v1/rules/hash", `{"text":"ann"}`).at("hash"), " 2"), 1))
}

func TestRulesOnKeyedTablesAndClusters(t *testing.T) {
	cluster := newCluster(t)
	cluster.Kafka = []string{harness{T: t}.startKafka().address}
	worker := startRoles(t, cluster, discovery.MiddleManager, discovery.Overlord, discovery.Historical)
	h := startRoles(t, cluster, discovery.Broker, discovery.Coordinator)
	h.rows("CREATE TABLE t (k VARCHAR PRIMARY KEY, b BIGINT)")
	h.rows("CREATE RULE keys ON t HASH k")
	h.rows("CREATE RULE kinds ON t ENTITY ('kind', a)")
	h.ok("POST /api/v1/tables/t/events", `{"k":"x","a":1,"b":1} {"k":"y"} {"k":"x","b":null,"__op":"patch"} {"k":"y","__op":"delete"}`)
	h.want(h.rows("SELECT LENGTH(k), a, b FROM t"), "[[25 1 <nil>]]")
	h.entityTracker.Pass(t.Context())
	h.want(h.rows("SELECT name FROM entities"), "[[1]]")
	h.want(worker.Close(), nil)
	h.want(h.ruleCounts(), words("keys:4/0 kinds:1/0"))
}

func TestRunningStreamTakesNewRules(t *testing.T) {
	h := start(t, Config{})
	topic := h.startKafka()
	topic.produce("0", events("1:a"))
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	h.awaitValues("a")
	h.rows("CREATE RULE r ON t MASK 'a' IN k WITH 'x'")
	h.eventually(func() any { return len(h.table("t").Segments) }, "1") // so a replay reads only what came under the rule
	topic.produce("0", events("1:ab"))
	h.awaitValues("a xb")
	h.want(h.ruleCounts(), words("r:1/0"))
	h.want(h.Close(), nil)
	start(t, h.config).awaitValues("a xb")
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(text)
}

func (t *transcript) holdsSecret() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Contains(t.text.String(), secret)
}

// planted is events, good and bad, with the secret in every place that it can be. Four are good, and one of those is dropped.
var planted = strings.NewReplacer("SECRET", secret, "ESCAPED", `\u007a`+secret[1:]).Replace(
	`{"timestamp":"2024-01-01","k":"a SECRET","nested":{"list":["SECRET"],"objects":[{"SECRET":"ESCAPED"}],"key SECRET":1},"SECRET":2}
{"timestamp":"2024-01-01","k":"SECRET","k":"ESCAPED","password":"SECRET"}
{"timestamp":"2024-01-01","k":"drop","note":"SECRET","SECRET!":null}
{"timestamp":"2024-01-01","k":"b","n":"SECRET"}
{"timestamp":"SECRET","k":"c"}
{"timestamp":"2024-01-01","k":"SECRET
{"timestamp":"2024-01-01","k":SECRET}
`)

// plantings sends the secret to the table t by each way in, and returns the replies.
var plantings = map[string]func(h harness) []reply{
	"push": func(h harness) []reply {
		return []reply{
			h.ok("POST /api/v1/tables/t/events", planted, "Idempotency-Key", "k"),
			h.ok("POST /api/v1/tables/t/events", gzipped(planted), "Content-Encoding", "gzip"),
			h.ok("POST /api/v1/events", strings.ReplaceAll(planted, `{"timestamp"`, `{"eventType":"t","timestamp"`)),
		}
	},
	"otlp": func(h harness) (replies []reply) {
		good := strings.ReplaceAll(`{"resourceLogs":[{"resource":{"attributes":[{"key":"S","value":{"stringValue":"S"}}]},"scopeLogs":[{"logRecords":[
			{"body":{"kvlistValue":{"values":[{"key":"k","value":{"arrayValue":{"values":[{"stringValue":"S"}]}}}]}}},
			{"timeUnixNano":"9000000000000000000","body":{"stringValue":"S"}}]}]}]}`, `"S"`, `"`+secret+`"`)
		for _, body := range []string{good, `{"resourceLogs":[{"scopeLogs":"` + secret + `"}]}`, `{"resourceLogs":` + secret} {
			replies = append(replies, h.call("POST /v1/logs", gzipped(body), "Content-Type", "application/json", "Content-Encoding", "gzip", "Ogham-Table", "t"))
		}
		return replies
	},
	"kafka": func(h harness) []reply {
		topic := h.startKafka()
		topic.produce("0", planted)
		spec := strings.Replace(supervisor(topic.address, "", ""), `["k"]`, `[{"name":"n","type":"long"}],"useSchemaDiscovery":true`, 1)
		h.ok("POST "+supervisorPath, spec)
		h.awaitStatus("currentOffsets", "map[0:7 1:0]")
		return []reply{h.ok("GET "+supervisorPath+"/t/status", ""), h.ok("POST /druid/indexer/v1/sampler", spec)}
	},
	"task": func(h harness) (replies []reply) {
		task := appendTask(planted, `"dimensionsSpec":{"useSchemaDiscovery":true}`)
		strict := strings.Replace(task, `"ioConfig"`, `"tuningConfig":{"maxParseExceptions":1,"maxSavedParseExceptions":9},"ioConfig"`, 1)
		for _, spec := range []string{task, strict} {
			path := fmt.Sprint("GET /druid/indexer/v1/task/", h.ok("POST /druid/indexer/v1/task", spec).at("task"))
			h.eventually(func() any { return h.ok(path+"/status", "").at("status.status") != "RUNNING" }, "true")
			replies = append(replies, h.ok(path, ""), h.ok(path+"/status", ""), h.ok(path+"/reports", ""))
		}
		return append(replies, h.ok("POST /druid/indexer/v1/sampler", task))
	},
	"upload": func(h harness) (replies []reply) {
		for _, file := range []string{gzipped(planted), planted, "n,k\n1,a\n2," + secret + ",3\n", "time,k\n" + secret + ",a\n"} {
			for _, option := range []string{"?skipBadRows=true", "", "?timeColumn=" + secret[1:]} {
				var body bytes.Buffer
				form := multipart.NewWriter(&body)
				part, _ := form.CreateFormFile("file", "file")
				_, _ = part.Write([]byte(file))
				h.want(form.Close(), nil)
				replies = append(replies, h.call("POST /api/v1/tables/t/load"+option, body.String(), "Content-Type", form.FormDataContentType()))
			}
		}
		return replies
	},
	"insert": func(h harness) (replies []reply) {
		inline, _ := json.Marshal(map[string]string{"type": "inline", "data": planted})
		outside := `INSERT INTO t SELECT k, n FROM TABLE(EXTERN('` + string(inline) + `', '{"type":"json"}')) EXTEND (k VARCHAR, n BIGINT) PARTITIONED BY ALL`
		for _, query := range []string{
			"INSERT INTO t SELECT * FROM (VALUES ('" + secret + "', ARRAY['" + secret + "'])) AS v(k, list) PARTITIONED BY ALL",
			"SET maxParseExceptions = -1; " + outside, outside,
		} {
			body, _ := json.Marshal(map[string]string{"query": query})
			replies = append(replies, h.call("POST /druid/v2/sql", string(body), "Content-Type", "application/json"))
		}
		return replies
	},
}

func TestPlantedSecretIsFoundNowhere(t *testing.T) {
	for way, plant := range plantings {
		for _, ruled := range []bool{false, true} {
			t.Run(fmt.Sprint(way, " ruled=", ruled), func(t *testing.T) {
				var told transcript
				config := Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", MonitorInterval: 20 * time.Millisecond}
				config.Log = slog.New(slog.NewTextHandler(&told, &slog.HandlerOptions{Level: slog.LevelDebug}))
				s, err := Start(t.Context(), config)
				h := harness{t, s}
				h.want(err, nil)
				defer s.Close()
				if ruled {
					h.rows(`CREATE RULE noise ON t DROP EVENTS WHERE k = 'drop'`)
					h.rows(`CREATE RULE passwords ON t DROP ATTRIBUTES password`)
					h.rows(`CREATE RULE secrets ON t MASK 'z+-forget-\w+' IN *`)
				}
				fmt.Fprint(&told, plant(h))
				h.want(h.rows("SELECT COUNT(*) > 0 FROM t"), "[[true]]")
				h.want(h.rows("SELECT COUNT(*) > 0, COUNT(*) FILTER (WHERE bytes <> '') > 0 FROM sys.rejects WHERE datasource = 't'"), fmt.Sprint([][]bool{{true, !ruled}}))
				fmt.Fprint(&told, h.rows("SELECT AS_SENT(*) FROM t"), h.rows("SELECT * FROM sys.rejects"), h.rows("SELECT * FROM sys.tasks"))
				h.eventually(func() any {
					return slices.ContainsFunc(h.values("ogham_queries", "query"), func(query string) bool { return strings.Contains(query, "AS_SENT") })
				}, "true")

				live := h.filesWithSecret(h)
				h.want(s.Close(), nil)
				h = start(t, Config{DataDir: config.DataDir})
				if sealed := h.filesWithSecret(h); ruled {
					h.want([]any{live, sealed, told.holdsSecret()}, []any{[]string(nil), []string(nil), false})
				} else {
					h.want([]bool{len(sealed) > 0, told.holdsSecret()}, []bool{true, true})
				}
			})
		}
	}
}
