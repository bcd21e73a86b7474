package server

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ogham-db/ogham/internal/cluster/backup"
	"github.com/ogham-db/ogham/metadata"
)

func init() {
	featureChecks = append(featureChecks, func(d described) {
		d.rows("CREATE STREAM described (k VARCHAR) USING kafka(servers => '" + d.startKafka().address + "', topic => 'events')")
		d.rows("CREATE PIPELINE described INTO described AS SELECT * FROM described")
		d.check(200, "GET /api/v1/pipelines", "", "")
		d.rows("DROP PIPELINE described")
	})
}

const (
	adEpoch  = 1_700_002_800_000 // a whole hour
	adWindow = 20 * 60_000
	adJoin   = `FROM auctions a JOIN impressions i ON i.parent = a.id LEFT JOIN clicks c ON c.parent = i.id`
)

var (
	adTopics    = words("auctions impressions clicks")
	quickSteps  = Config{PublishAge: 20 * time.Millisecond}
	adPartition = map[string]int32{"auctions": 3, "impressions": 2, "clicks": 1}
)

// adEvent is an auction, an impression of one, or a click on an impression.
type adEvent struct {
	topic          string
	at, id, parent int64
}

func (e adEvent) String() string {
	return fmt.Sprintf(`{"at":%d,"id":"%d","parent":"%d","n":%d}`, adEpoch+e.at, e.id, e.parent, e.id%7)
}

// adKafka is three topics that are partitioned differently.
type adKafka struct {
	*testing.T
	producer *kgo.Client
	address  string
	sent     int32
}

func (h harness) startAdKafka() *adKafka {
	options := []kfake.Opt{kfake.NumBrokers(1)}
	for name, partitions := range adPartition {
		options = append(options, kfake.SeedTopics(partitions, name))
	}
	cluster, err := kfake.NewCluster(options...)
	h.want(err, nil)
	h.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	h.want(err, nil)
	h.Cleanup(producer.Close)
	k := &adKafka{T: h.T, producer: producer, address: cluster.ListenAddrs()[0]}
	for _, name := range adTopics {
		h.rows(k.declaration(name, ""))
	}
	return k
}

func (k *adKafka) declaration(name, moreColumns string) string {
	return fmt.Sprintf("CREATE OR REPLACE STREAM %s (id VARCHAR, parent VARCHAR, n BIGINT%s) USING kafka(servers => '%s', time => 'at')", name, moreColumns, k.address)
}

func (k *adKafka) record(topic, text string) *kgo.Record {
	k.sent++
	return &kgo.Record{Topic: topic, Partition: k.sent % adPartition[topic], Value: []byte(text)}
}

func (k *adKafka) produce(records ...*kgo.Record) {
	if err := k.producer.ProduceSync(k.Context(), records...).FirstErr(); err != nil {
		k.Fatal(err)
	}
}

func (k *adKafka) send(events ...adEvent) {
	var records []*kgo.Record
	for _, e := range events {
		records = append(records, k.record(e.topic, e.String()))
	}
	k.produce(records...)
}

// advance takes every partition of some topics to a time, with events that match nothing.
func (k *adKafka) advance(at int64, topics ...string) {
	for _, topic := range topics {
		k.send(slices.Repeat([]adEvent{{topic, at, -1, -2}}, 200*int(adPartition[topic]))...)
	}
}

// randomAds returns three hours of events, nearly in order of time. Keys repeat, and matches lie on both sides of the window's edges.
func randomAds(r *rand.Rand) (events []adEvent) {
	delay := func() int64 {
		return []int64{0, adWindow, adWindow + 1, -adWindow, -adWindow - 1, r.Int64N(2 * adWindow), r.Int64N(5000), r.Int64N(5000)}[r.IntN(8)]
	}
	for n := range int64(3000) {
		auction := adEvent{"auctions", r.Int64N(3 * 3_600_000), r.Int64N(2500), 0}
		events = append(events, auction)
		for range r.IntN(3) {
			impression := adEvent{"impressions", auction.at + delay(), 10_000 + n, auction.id}
			events = append(events, impression)
			for range r.IntN(3) {
				events = append(events, adEvent{"clicks", auction.at + delay(), 20_000 + int64(len(events)), impression.id})
			}
		}
	}
	slices.SortFunc(events, func(a, b adEvent) int { return int(a.at + a.id%900 - b.at - b.id%900) })
	return events
}

// joinAds is the plain join. It gives each row as text, and counts each topic's events that are in none.
func joinAds(events []adEvent, window int64) (rows []string, unmatched map[string]int) {
	children, matched := map[int64][]int{}, map[int]bool{}
	for n, e := range events {
		if e.topic != "auctions" {
			children[e.parent] = append(children[e.parent], n)
		}
	}
	for n, a := range events {
		far := func(n int) bool { return max(events[n].at-a.at, a.at-events[n].at) > window }
		for _, i := range children[a.id] {
			if a.topic != "auctions" || far(i) {
				continue
			}
			row := fmt.Sprintf("%d/%d/%d/", adEpoch+a.at, a.id, events[i].id)
			clicks := slices.DeleteFunc(slices.Clone(children[events[i].id]), far)
			if matched[n], matched[i] = true, true; len(clicks) == 0 {
				rows = append(rows, row+"none")
			}
			for _, c := range clicks {
				rows, matched[c] = append(rows, fmt.Sprint(row, events[c].id)), true
			}
		}
	}
	unmatched = map[string]int{}
	for n, e := range events {
		if !matched[n] {
			unmatched[e.topic]++
		}
	}
	slices.Sort(rows)
	return rows, unmatched
}

func (h harness) wantAds(table string, want []string) {
	h.Helper()
	if got := h.values(table, "row"); !slices.Equal(got, want) {
		h.Fatalf("%s has %d rows, which differ from the %d wanted", table, len(got), len(want))
	}
}

// awaitPipeline waits for a field of the first pipeline's status, whose path may have positions in lists.
func (h harness) awaitPipeline(want string, path ...any) {
	h.Helper()
	h.eventually(func() any {
		value := h.ok("GET /api/v1/pipelines", "").body.([]any)[0]
		for _, step := range path {
			if at, is := step.(int); is {
				value = value.([]any)[at]
			} else {
				value = value.(map[string]any)[step.(string)]
			}
		}
		return value
	}, want)
}

func (h harness) stateFiles() (files []string) {
	h.want(filepath.WalkDir(filepath.Join(h.config.DataDir, "segments"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, metadata.StateFileSuffix) {
			files = append(files, path)
		}
		return err
	}), nil)
	return files
}

// fromBackup stops the server, and starts another from a backup that was taken while it ran.
func (h harness) fromBackup() harness {
	var archive bytes.Buffer
	h.want(backup.Write(h.Context(), &archive, h.catalog, h.store, h.TempDir()), nil)
	h.want(h.Close(), nil)
	config := h.config
	config.DataDir = h.TempDir()
	_, err := backup.Restore(h.Context(), &archive, config.DataDir)
	h.want(err, nil)
	return start(h.T, config)
}

func TestPipelineEqualsAPlainJoinThroughRestarts(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, h := rand.New(rand.NewPCG(seed, 11)), start(t, quickSteps)
			k, events := h.startAdKafka(), randomAds(r)
			const selection = `a.__time, CONCAT(TIMESTAMP_TO_MILLIS(a.__time), '/', a.id, '/', i.id, '/', COALESCE(c.id, 'none')) AS "row" `
			h.rows("CREATE PIPELINE p INTO t WITHIN INTERVAL '20' MINUTE AS SELECT " + selection + adJoin)
			h.rows(`CREATE PIPELINE rolled INTO totals WITHIN INTERVAL '20' MINUTE AS
				SELECT TIME_FLOOR(a.__time, 'PT1H') AS __time, a.n, COUNT(*) AS joined, COUNT(c.id) AS clicks ` + adJoin + " GROUP BY 1, 2")
			for some := range slices.Chunk(events, len(events)/24) {
				k.send(some...)
				switch time.Sleep(time.Duration(r.IntN(120)) * time.Millisecond); r.IntN(8) {
				case 0, 1, 2:
					h = h.restart()
				case 3:
					h = h.fromBackup()
				case 4:
					h.rows("ALTER PIPELINE p SUSPEND")
					h.rows("ALTER PIPELINE p RESUME")
				case 5:
					h.change("PURGE TABLE t KEEP REJECTS")
				}
			}
			k.advance(9*3_600_000, adTopics...)
			want, unmatched := joinAds(events, adWindow)
			for i, topic := range adTopics {
				h.awaitPipeline(fmt.Sprint(unmatched[topic]), "streams", i, "unmatched")
				h.awaitPipeline("0", "streams", i, "late")
			}
			h.awaitPipeline("1200", "stages", 1, "lagRecords")
			h.wantAds("t", want)
			clicks := len(slices.DeleteFunc(slices.Clone(want), func(row string) bool { return strings.HasSuffix(row, "none") }))
			h.awaitRows("SELECT SUM(joined), SUM(clicks) FROM totals", fmt.Sprintf("[[%d %d]]", len(want), clicks))
			h.want(h.table("totals").Segments[0].Made().Rollup, true)

			for _, topic := range adTopics {
				var lines []string
				for _, e := range events {
					if e.topic == topic {
						lines = append(lines, strings.Replace(e.String(), `"at"`, `"timestamp"`, 1))
					}
				}
				h.ok("POST /api/v1/tables/"+topic+"/events", strings.Join(lines, "\n"))
			}
			h.change("RUN PIPELINE p INTO again OVERWRITE ALL")
			h.wantAds("again", want)
			h.wantFailure("RUN PIPELINE p OVERWRITE ALL", "count twice")
			const firstHour = " OVERWRITE WHERE __time >= TIMESTAMP '2023-11-14 23:00:00' AND __time < TIMESTAMP '2023-11-15 00:00:00'"
			h.change("RUN PIPELINE p WITHIN INTERVAL '2' HOUR" + firstHour + " WITH clicks AS (SELECT * FROM clicks WHERE n >= 0)")
			wider, _ := joinAds(events, 2*3_600_000)
			secondHour := fmt.Sprint(adEpoch + 3_600_000)
			h.wantAds("t", slices.Concat(slices.DeleteFunc(wider, func(row string) bool { return row >= secondHour }),
				slices.DeleteFunc(want, func(row string) bool { return row < secondHour })))
			h.change("RUN PIPELINE rolled" + firstHour)
			h.awaitRows("SELECT SUM(clicks) FROM totals", fmt.Sprintf("[[%d]]", clicks))

			h.rows("DROP PIPELINE p")
			h.rows("DROP PIPELINE rolled")
			h.want(len(h.stateFiles()), 0)
		})
	}
}

func TestPipelineAccountsForEveryEvent(t *testing.T) {
	const hour = 3_600_000
	h := start(t, quickSteps)
	k := h.startAdKafka()
	h.rows("CREATE PIPELINE p INTO t WITHIN INTERVAL '20' MINUTE AS SELECT a.__time, a.id AS k, c.id AS click " + adJoin)
	// The clicks stay idle, one event is a year ahead, and the impressions come after all of the auctions.
	k.send(adEvent{"auctions", 0, 1, 0}, adEvent{"auctions", 5, 2, 0}, adEvent{"auctions", 8760 * hour, 3, 0})
	k.produce(k.record("auctions", "garbage"), k.record("auctions", `{"id":"no time"}`))
	k.advance(2*hour, "auctions")
	h.awaitPipeline("603", "streams", 0, "read")
	k.send(adEvent{"impressions", 10, 11, 1}, adEvent{"impressions", 10, 12, 99})
	k.advance(2*hour, "impressions")
	h.awaitValues("1")
	h.awaitPipeline("true", "streams", 2, "idle")

	// A new column and a new SELECT leave the waiting events as they were.
	k.send(adEvent{"auctions", 2 * hour, 4, 0}, adEvent{"auctions", 6, 5, 0}, adEvent{"impressions", 7, 13, 2})
	h.awaitPipeline("1", "streams", 0, "late")
	h.rows(k.declaration("auctions", ", added VARCHAR"))
	h.rows("CREATE OR REPLACE PIPELINE p INTO t WITHIN INTERVAL '20' MINUTE AS SELECT a.__time, COALESCE(added, 'new') || a.id AS k " + adJoin)
	k.send(adEvent{"impressions", 2*hour + 1, 14, 4})
	k.advance(3*hour, adTopics...)
	h.awaitValues("1 new4")
	h.awaitRows(`SELECT SUBSTRING(reason, 1, 4), JSON_VALUE(TRY_PARSE_JSON(bytes), '$.id') FROM sys.rejects
		WHERE source = 'pipeline p' AND bytes LIKE '{%' AND bytes NOT LIKE '%"-1"%' ORDER BY 1, 2`, "[[late 13] [late 5] [the  no time] [unma 12] [unma 2]]")
	h.awaitPipeline("2", "streams", 0, "unreadable")
	h.wantText(h.rows("SHOW PIPELINES"), "p t running")
	h.wantFailure("DROP TABLE t", "the pipeline [p] feeds")
	h.wantFailure("DROP STREAM clicks", "the pipeline [p] reads")
	h.wantFailure("CREATE OR REPLACE PIPELINE p INTO t AS SELECT * FROM clicks", "must keep its table")
}

func TestOneFailingPipelineDisturbsNoOther(t *testing.T) {
	h := start(t, quickSteps)
	k := h.startAdKafka()
	h.putLookup("names", `{"type": "map", "map": {"7": "seven"}}`)
	h.rows("CREATE PIPELINE bad INTO other AS SELECT __time, 1 / n AS k FROM clicks")
	h.rows(`CREATE PIPELINE good INTO t AS SELECT __time, l.v || LOOKUP(id, 'names') || u.x AS k
		FROM (SELECT * FROM clicks WHERE n < 5) LEFT JOIN lookup.names l ON l.k = id, UNNEST(ARRAY['a', 'b']) AS u(x)`)
	k.send(adEvent{"clicks", 0, 7, 0}, adEvent{"clicks", 0, 6, 0})
	h.awaitValues("sevensevena sevensevenb")
	h.awaitPipeline("failing", "state")
	h.wantText(h.rows("SHOW PIPELINES"), "by zero")
	h.rows("CREATE OR REPLACE PIPELINE bad INTO other AS SELECT __time, 12 / NULLIF(n, 0) AS k FROM clicks")
	h.awaitPipeline("2", "stages", 2, "events")
	h.want(h.rows("SELECT COUNT(*), SUM(k) FROM other"), "[[2 2]]")
	h.want(len(h.stateFiles()), 0)
}

func TestPipelinesRefuseWhatCannotStream(t *testing.T) {
	h := start(t, Config{})
	k := h.startAdKafka()
	const two = "SELECT a.__time FROM auctions a "
	for query, reason := range map[string]string{
		two + "JOIN clicks c ON c.n > a.n":                                                        "needs an equality",
		two + "JOIN clicks c USING (id)":                                                          "joined with ON",
		two + "FULL JOIN clicks c ON c.id = a.id":                                                 "INNER or LEFT",
		two + "JOIN (SELECT * FROM clicks) c ON c.id = a.id":                                      "directly",
		two + "WHERE id IN (SELECT id FROM clicks)":                                               "directly",
		two + "JOIN stored s ON s.id = a.id":                                                      "only streams and lookups",
		two + "ORDER BY 1":                                                                        "no end",
		two + "WHERE __time > CURRENT_TIMESTAMP":                                                  "clock",
		two + "UNION ALL SELECT __time FROM clicks":                                               "UNION",
		"SELECT * FROM (" + two + "JOIN clicks c ON c.id = a.id)":                                 "outermost",
		"SELECT __time, AVG(n) AS n FROM clicks GROUP BY 1":                                       "merged",
		"SELECT __time, COUNT(DISTINCT id) AS n FROM clicks GROUP BY 1":                           "merged",
		"SELECT __time, COUNT(*) AS n FROM clicks GROUP BY 1 HAVING COUNT(*) > 1":                 "HAVING",
		"SELECT __time, ROW_NUMBER() OVER () AS n FROM clicks":                                    "window functions",
		"SELECT id FROM clicks":                                                                   "no __time",
		"SELECT TIMESTAMP '2020-01-01' AS __time":                                                 "reads no stream",
		"SELECT * FROM TABLE(inline(data => ARRAY['1'], format => 'csv')) EXTEND (__time BIGINT)": "reads files",
	} {
		h.wantFailure("CREATE PIPELINE p INTO t WITHIN INTERVAL '1' MINUTE AS "+query, reason)
	}
	h.wantFailure("CREATE PIPELINE p INTO t AS "+two+"JOIN clicks c ON c.id = a.id", "needs a window")
	h.wantFailure("CREATE STREAM s (a VARCHAR) USING kafka(topic => 'x')", "needs its brokers")
	h.wantFailure("CREATE STREAM s (a VARCHAR) USING kafka(servers => 'x', format => 'xml')", "format must be")

	h.rows(fmt.Sprintf(`CREATE STREAM s (a VARCHAR) USING kafka(servers => '%s', properties => '{"ssl.key.password": "hunter2"}')`, k.address))
	shown := fmt.Sprint(h.rows("SHOW STREAMS"), h.rows("SELECT * FROM sys.audit"), metadata.PublicSQL(`CREATE STREAM s (a VARCHAR) USING kafka(properties => '{"a": "hunter2"}')`))
	h.want(strings.Contains(shown, "hunter2"), false)
}

func TestPipelinesKeepNothingThatRulesHide(t *testing.T) {
	h := start(t, quickSteps)
	k := h.startAdKafka()
	h.rows(k.declaration("auctions", ", note VARCHAR"))
	const create = "CREATE PIPELINE p INTO t WITHIN INTERVAL '20' MINUTE AS SELECT a.__time, a.note AS k FROM auctions a JOIN clicks c ON c.parent = a.id"
	h.rows("CREATE RULE m ON t MASK 'zz-[a-z-]+' IN k")
	h.wantFailure(create, "made from [note]")
	h.rows("CREATE OR REPLACE RULE m ON t HASH id")
	h.wantFailure(create, "only one side")
	h.rows("CREATE OR REPLACE RULE m ON t MASK 'zz-[a-z-]+' IN *")
	h.rows(create)
	for _, fields := range []string{`"id":"1","note":"a-%s"}`, `"id":"2","note":"%s"}`, `"id":"%s"}`, `"id":"3","n":"%s"}`, `"%s`} {
		k.produce(k.record("auctions", fmt.Sprintf(`{"at":%d,`+fields, adEpoch, secret)))
	}
	k.send(adEvent{"clicks", 0, 9, 1})
	h.awaitPipeline("2", "streams", 0, "unreadable")
	h.want(len(h.stateFiles()) > 0, true)
	for _, name := range h.stateFiles() {
		data, err := os.ReadFile(name)
		h.want([]any{err, bytes.Contains(data, []byte("forget"))}, []any{nil, false})
	}
	k.advance(9*3_600_000, adTopics...)
	h.awaitValues("a-***")
	h.awaitRows("SELECT COUNT(*), COUNT(*) FILTER (WHERE reason LIKE '%masks the key%'), MAX(bytes) FROM sys.rejects", "[[5 1 ]]")
	h.want(len(h.filesWithSecret(h)), 0)
}

func TestADeposedRunnerCannotCommit(t *testing.T) {
	h := start(t, quickSteps)
	k := h.startAdKafka()
	h.rows("CREATE PIPELINE p INTO t WITHIN INTERVAL '20' MINUTE AS SELECT a.__time " + adJoin)
	k.send(adEvent{"auctions", 0, 1, 0})
	h.awaitPipeline("1", "streams", 0, "waiting")
	next := *metadata.Checkpoints.Get(h.catalog.Snapshot(), metadata.DefaultTenant, "p")
	next.Number++
	h.rows("ALTER PIPELINE p SUSPEND")
	_, err := h.catalog.Commit(h.Context(), metadata.Commit{Table: next.Table, Checkpoint: &next})
	h.want(errors.Is(err, metadata.ErrCheckpointMoved), true)

	spared, err := h.catalog.FileKeys(h.Context(), h.table("t"))
	h.want([]any{err, spared[next.Files["events 0"][0].Key]}, []any{nil, true})
}

func TestStreamValuesThatDoNotFitAreNullAndKept(t *testing.T) {
	h := start(t, quickSteps)
	k := h.startAdKafka()
	h.rows(k.declaration("clicks", ", b BOOLEAN"))
	h.rows("CREATE PIPELINE p INTO t AS SELECT * FROM clicks")
	for n, fields := range []string{`"b":true,"id":5`, `"b":"FALSE"`, `"b":"maybe"`, `"id":["a","b"]`} {
		k.produce(k.record("clicks", fmt.Sprintf(`{"at":%d,%s}`, adEpoch+n, fields)))
	}
	h.awaitPipeline("4", "stages", 2, "events")
	h.want(h.rows("SELECT b, id FROM t ORDER BY __time"), "[[1 5] [0 <nil>] [<nil> <nil>] [<nil> <nil>]]")
	h.awaitRows("SELECT COUNT(*) FROM sys.rejects WHERE stored", "[[2]]")
	failure := h.call("POST /druid/v2/sql", sqlBody("RUN PIPELINE p INTO u OVERWRITE ALL WITH clicks AS (SELECT 1 AS id)")).at("errorMessage").(string)
	h.want([]bool{strings.Contains(failure, "'__time' not found"), strings.Contains(failure, "line [")}, []bool{true, false})
}

func TestAPipelineNoticesATopicThatWasReplaced(t *testing.T) {
	h := start(t, quickSteps)
	old, replaced := h.startKafka(), h.startKafka()
	old.produce("0", events("1:a"))
	replaced.produce("0", events("1:x 1:y"))
	const declare = "CREATE OR REPLACE STREAM events (k VARCHAR) USING kafka(servers => '%s', skipLost => %t)"
	h.rows(fmt.Sprintf(declare, old.address, false))
	h.rows("CREATE PIPELINE p INTO t AS SELECT * FROM events")
	h.awaitValues("a")
	h.rows(fmt.Sprintf(declare, replaced.address, false))
	h.eventually(func() any { return strings.Contains(fmt.Sprint(h.rows("SHOW PIPELINES")), "made anew") }, "true")
	h.rows(fmt.Sprintf(declare, replaced.address, true))
	h.awaitValues("a y")
	h.eventually(func() any { return h.rows("SELECT COUNT(*) FROM sys.rejects WHERE reason LIKE 'lost: %made anew%'") }, "[[1]]")
}

func TestAPipelineThatSkipsLostRecordsGoesOnInAShorterTopic(t *testing.T) {
	h := start(t, quickSteps)
	old, replaced := h.startKafka(), h.startKafka()
	old.produce("0", events("1:a 1:b 1:c"))
	const declare = "CREATE OR REPLACE STREAM events (k VARCHAR) USING kafka(servers => '%s', skipLost => TRUE)"
	h.rows(fmt.Sprintf(declare, old.address))
	h.rows("CREATE PIPELINE p INTO t AS SELECT * FROM events")
	h.awaitValues("a b c")
	h.rows(fmt.Sprintf(declare, replaced.address))
	h.awaitRows("SELECT COUNT(*) FROM sys.rejects WHERE reason LIKE 'lost: %past the end%'", "[[1]]")
	replaced.produce("0", events("1:x"))
	h.awaitValues("a b c x")
}
