package crash

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/cluster/work"
)

// model is the value of v for each id in each table: t is plain, k has a key, and c is a clone.
type model struct {
	tables  map[string]map[int]int
	rejects int
}

var tableNames = []string{"t", "k", "c"}

func (m model) String() string {
	var text strings.Builder
	for _, name := range tableNames {
		var rows [][]int
		for _, id := range slices.Sorted(maps.Keys(m.tables[name])) {
			rows = append(rows, []int{id, m.tables[name][id]})
		}
		fmt.Fprintf(&text, "%s %v; ", name, rows)
	}
	return fmt.Sprintf("%srejects %d", &text, m.rejects)
}

// read prints what a node holds as a model would.
func (n *node) read() (string, error) {
	var text strings.Builder
	for _, name := range tableNames {
		rows, err := n.Select(n.ctx, "SELECT id, v FROM "+name+" ORDER BY id")
		if err != nil && !strings.Contains(err.Error(), "not found") {
			return "", err
		}
		fmt.Fprintf(&text, "%s %v; ", name, rows)
	}
	rejects, err := n.Select(n.ctx, "SELECT reason FROM sys.rejects")
	return fmt.Sprintf("%srejects %d", &text, len(rejects)), err
}

// action is one request of a client.
type action struct {
	name   string
	do     func(*node) error
	change func(*model) // nil if no row changes
	// A client that has no answer sends it again blindly. Otherwise it first looks whether it has happened.
	idempotent bool
}

// secret is a value that the workload deletes and purges.
const (
	secret   = "zz-forget-me"
	secretID = 4
)

// events puts even and odd ids on different days, and so in different segments.
func events(v int, ids ...int) string {
	var lines strings.Builder
	for _, id := range ids {
		note := "kept"
		if id == secretID && v == 1 {
			note = secret
		}
		fmt.Fprintf(&lines, `{"timestamp":"2024-01-0%dT00:00:00Z","id":%d,"v":%d,"note":%q}`+"\n", 1+id%2, id, v, note)
	}
	return lines.String()
}

func put(table string, v int, ids ...int) func(*model) {
	return func(m *model) {
		for _, id := range ids {
			m.tables[table][id] = v
		}
	}
}

func pushText(name, table, text string, change func(*model)) action {
	return action{name: name, change: change, idempotent: true, do: func(n *node) error {
		_, err := n.Push(n.ctx, table, name, []byte(text))
		return err
	}}
}

func push(name, table string, v int, ids ...int) action {
	return pushText(name, table, events(v, ids...), put(table, v, ids...))
}

func load(name, table string, v int, ids ...int) action {
	return action{name: name, change: put(table, v, ids...), do: func(n *node) error {
		_, err := n.Load(n.ctx, table, func(yield func(work.File, error) bool) {
			yield(work.File{Name: "rows.json", Content: strings.NewReader(events(v, ids...))}, nil)
		}, nil)
		return err
	}}
}

func statement(name, query string, change func(*model)) action {
	return action{name: name, change: change, do: func(n *node) error { return n.sql(query) }}
}

func task(name, spec string, change func(*model)) action {
	return action{name: name, change: change, do: func(n *node) error { return n.task(spec) }}
}

func remove(table string, doomed func(id int) bool) func(*model) {
	return func(m *model) { maps.DeleteFunc(m.tables[table], func(id, _ int) bool { return doomed(id) }) }
}

// publish seals and hands off all live rows, as a backup begins by doing.
func publish(name string) action {
	return action{name: name, do: func(n *node) error {
		archive, err := n.Backup(n.ctx)
		if err != nil {
			return err
		}
		defer archive.Close()
		_, err = io.Copy(io.Discard, archive)
		return err
	}}
}

const purging = "purge"

var workload = []action{
	{name: "first start", do: (*node).start},
	pushText("first push", "t", events(1, 1, 2, 3, 4, 5, 6)+"{broken\n", func(m *model) { put("t", 1, 1, 2, 3, 4, 5, 6)(m); m.rejects++ }),
	push("push", "t", 2, 7, 8, 9),
	publish("publish"),
	load("load", "t", 3, 10, 11, 12),
	task("batch task", fmt.Sprintf(`"type":"index","spec":{"dataSchema":{"dataSource":"t","timestampSpec":{"column":"timestamp"},
		"dimensionsSpec":{"useSchemaDiscovery":true}},"ioConfig":{"inputSource":{"type":"inline","data":%q},"inputFormat":{"type":"json"},
		"appendToExisting":true}}`, events(4, 13)), put("t", 4, 13)),
	push("push before a delete", "t", 5, 14, 16),
	statement("delete", "DELETE FROM t WHERE MOD(id, 4) = 0", remove("t", func(id int) bool { return id%4 == 0 })),
	statement("update", "UPDATE t SET v = v + 10 WHERE id IN (2, 3)", func(m *model) { m.tables["t"][2] += 10; m.tables["t"][3] += 10 }),
	task("compaction", `"type":"compact","dataSource":"t","interval":"2024-01-02/2024-01-03"`, nil),
	statement("replace", `REPLACE INTO t OVERWRITE WHERE __time >= TIMESTAMP '2024-01-02' AND __time < TIMESTAMP '2024-01-03'
		SELECT __time, id + 100 AS id, v FROM t WHERE id IN (1, 3) PARTITIONED BY DAY`, func(m *model) {
		one, three := m.tables["t"][1], m.tables["t"][3]
		remove("t", func(id int) bool { return id%2 == 1 })(m)
		m.tables["t"][101], m.tables["t"][103] = one, three
	}),
	task("kill", `"type":"kill","dataSource":"t","interval":"2024-01-02/2024-01-03"`, nil),
	statement(purging, "PURGE TABLE t DROP REJECTS", func(m *model) { m.rejects = 0 }),
	statement("create", "CREATE TABLE IF NOT EXISTS k (id BIGINT, v BIGINT, PRIMARY KEY (id))", nil),
	push("first upsert", "k", 6, 1, 2, 3, 4, 5, 6),
	{name: "restart", do: func(n *node) error {
		if err := n.stop(); err != nil {
			return err
		}
		return n.start()
	}},
	pushText("upsert and delete by key", "k", events(7, 2, 3, 7)+`{"id":5,"__op":"delete"}`, func(m *model) {
		put("k", 7, 2, 3, 7)(m)
		delete(m.tables["k"], 5)
	}),
	publish("publish upserts"),
	load("load by key", "k", 8, 1, 7, 8),
	statement("clone", "CREATE TABLE c CLONE k", func(m *model) { m.tables["c"] = maps.Clone(m.tables["k"]) }),
	statement("truncate", "TRUNCATE TABLE k", remove("k", func(int) bool { return true })),
}

// stateBefore returns the model after the first actions.
func stateBefore(count int) string {
	m := model{tables: map[string]map[int]int{"t": {}, "k": {}}}
	for _, a := range workload[:count] {
		if a.change != nil {
			a.change(&m)
		}
	}
	return m.String()
}
