package endtoend

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/work"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "the seed of the model test of keyed tables")
	modelSteps = flag.Int("model.steps", 150, "how many changes it makes to each table")
)

const (
	modelKeys = 40
	// markerKey is written after each change through Kafka, to show when that has been read.
	markerKey = -1
)

// record is a row of the model's table, with nil for null.
type record struct {
	day, version int
	n, text      any
}

// model is a keyed table as a plain map.
type model struct {
	versioned  bool
	rows       map[int]record
	tombstones map[int]int
}

// apply takes in an event as it is sent.
func (m *model) apply(event map[string]any) {
	id := event["id"].(int)
	row, exists := m.rows[id]
	if !exists {
		row.version = m.tombstones[id]
	}
	if version, has := event["v"].(int); has {
		if m.versioned && version < row.version {
			return
		}
		row.version = version
	}
	switch event["__op"] {
	case "delete":
		delete(m.rows, id)
		m.tombstones[id] = max(m.tombstones[id], row.version)
		return
	case "patch":
	default:
		row.n, row.text = nil, nil
	}
	if n, has := event["n"]; has {
		row.n = n
	}
	if text, has := event["text"]; has {
		row.text = text
	}
	if at, has := event["timestamp"].(string); has {
		row.day = int(at[9] - '0')
	}
	m.rows[id] = row
}

func (m *model) String() string {
	var text strings.Builder
	for _, id := range slices.Sorted(maps.Keys(m.rows)) {
		row := m.rows[id]
		fmt.Fprintf(&text, "[%d %d %d %v %v]", id, row.day, row.version, row.n, row.text)
	}
	return text.String()
}

// modelTrial changes a table and its model one step at a time, while readers check that they see one of its states.
type modelTrial struct {
	*testing.T
	server   atomic.Pointer[server]
	flags    []string
	random   *rand.Rand
	model    model
	step     int
	topic    string
	producer *kgo.Client

	mu     sync.Mutex
	states []string // all that the table has had, or is about to
	sure   int      // the last of them that is known to have been reached
}

func TestKeyedTablesMatchAPlainMap(t *testing.T) {
	for _, versioned := range []bool{false, true} {
		t.Run(fmt.Sprint("versioned=", versioned), func(t *testing.T) {
			t.Logf("-model.seed %d", *modelSeed)
			r := &modelTrial{
				T: t, random: rand.New(rand.NewPCG(*modelSeed, 0)), states: []string{""}, flags: []string{"--publish-age", "150ms"},
				model: model{versioned: versioned, rows: map[int]record{}, tombstones: map[int]int{}},
			}
			r.server.Store(newUser(t).serve(r.flags...))
			r.create()
			ctx, stop := context.WithCancel(t.Context())
			var readers sync.WaitGroup
			defer readers.Wait()
			defer stop()
			for range 2 {
				readers.Go(func() { r.keepReading(ctx) })
			}
			r.run()
		})
	}
}

func (r *modelTrial) create() {
	s := r.server.Load()
	s.rows("CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT, n BIGINT, text VARCHAR)" + map[bool]string{true: " VERSION BY v"}[r.model.versioned])
	var broker string
	broker, r.topic, r.producer = newTopic(r.T)
	s.post("/druid/indexer/v1/supervisor", fmt.Sprintf(`{"type": "kafka", "spec": {
		"dataSchema": {"dataSource": "t", "timestampSpec": {"column": "timestamp"}, "dimensionsSpec": {"useSchemaDiscovery": true}},
		"ioConfig": {"topic": %q, "inputFormat": {"type": "json"}, "taskCount": 2, "consumerProperties": {"bootstrap.servers": %q}}}}`, r.topic, broker))
}

func (r *modelTrial) run() {
	clones := map[string]string{}
	for r.step = 1; r.step <= *modelSteps && !r.Failed(); r.step++ {
		switch choice := r.random.IntN(100); {
		case choice < 40:
			events := r.events(true)
			r.change(func(c *client.Client) error {
				_, err := c.Push(r.Context(), "t", fmt.Sprint(r.step), events)
				return err
			})
		case choice < 60:
			r.produce()
		case choice < 70:
			r.load(r.events(false))
		case choice < 78:
			remainder := r.random.IntN(7)
			maps.DeleteFunc(r.model.rows, func(id int, _ record) bool { return id >= 0 && id%7 == remainder })
			r.execute(fmt.Sprintf("DELETE FROM t WHERE id >= 0 AND MOD(id, 7) = %d", remainder))
		case choice < 86:
			r.update()
		case choice < 96: // it runs beside the next steps, and may lose to them
			r.server.Load().post("/druid/indexer/v1/task", `{"type": "compact", "dataSource": "t", "interval": "2024/2025"}`)
		default:
			name := fmt.Sprint("clone", r.step)
			r.server.Load().rows("CREATE TABLE " + name + " CLONE t")
			clones[name] = r.model.String()
		}
	}
	for name, state := range clones {
		got, err := r.read(r.Context(), name)
		check(r.T, err)
		want(r.T, got, state)
	}
}

// events makes up a batch, and applies it to the model.
func (r *modelTrial) events(anyOperation bool) (lines []byte) {
	for range 1 + r.random.IntN(12) {
		id := r.random.IntN(modelKeys)
		event := map[string]any{"id": id, "v": r.step + r.random.IntN(30), "timestamp": fmt.Sprintf("2024-01-0%d", 1+r.random.IntN(4))}
		for _, name := range []string{"n", "text"} {
			switch choice := r.random.IntN(5); {
			case choice == 0:
				event[name] = nil
			case choice > 1 && name == "n":
				event[name] = r.random.IntN(1000)
			case choice > 1:
				event[name] = fmt.Sprint("word", r.random.IntN(1000))
			}
		}
		if anyOperation {
			event["__op"] = []string{"upsert", "upsert", "patch", "patch", "delete"}[r.random.IntN(5)]
		}
		if _, exists := r.model.rows[id]; event["__op"] == "patch" && exists && r.random.IntN(2) == 0 {
			delete(event, "timestamp")
		}
		line, err := json.Marshal(event)
		check(r.T, err)
		r.model.apply(event)
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

func (r *modelTrial) load(lines []byte) {
	r.change(func(c *client.Client) error {
		_, err := c.Load(r.Context(), "t", func(yield func(work.File, error) bool) {
			yield(work.File{Name: "events.json", Content: strings.NewReader(string(lines))}, nil)
		}, nil)
		return err
	})
}

func (r *modelTrial) update() {
	below, n := r.random.IntN(modelKeys), r.random.IntN(1000)
	for id, row := range r.model.rows {
		if row.n = n; id >= 0 && id < below {
			r.model.rows[id] = row
		}
	}
	r.execute(fmt.Sprintf("UPDATE t SET n = %d WHERE id >= 0 AND id < %d", n, below))
}

func (r *modelTrial) execute(statement string) {
	r.change(func(c *client.Client) error {
		_, err := c.Select(r.Context(), statement)
		return err
	})
}

// produce sends one record to any partition, so that a key's events come through several.
func (r *modelTrial) produce() {
	key := []byte(fmt.Sprint(r.random.IntN(modelKeys)))
	var value []byte
	if r.random.IntN(3) > 0 {
		value = r.events(true)
	} else {
		var id int
		_, _ = fmt.Sscan(string(key), &id)
		r.model.apply(map[string]any{"id": id, "__op": "delete"})
	}
	r.expect()
	marker := map[string]any{"id": markerKey, "v": r.step, "timestamp": "2024-01-01"}
	r.model.apply(marker)
	line, err := json.Marshal(marker)
	check(r.T, err)
	r.expect()
	time.Sleep(2 * time.Millisecond) // between streams, the clock says which event is later
	for _, value := range [][]byte{value, line} {
		check(r.T, r.producer.ProduceSync(r.Context(), &kgo.Record{Topic: r.topic, Key: key, Value: value}).FirstErr())
	}
	eventually(r.T, func() any { got, _ := r.read(r.Context(), "t"); return got }, r.model.String())
	r.confirm()
	time.Sleep(2 * time.Millisecond)
}

// change makes a change that the model has had. Now and then it kills the server meanwhile, and then repeats it.
func (r *modelTrial) change(do func(*client.Client) error) {
	r.expect()
	s := r.server.Load()
	var killing sync.WaitGroup
	kills, delay := r.random.IntN(15) == 0, time.Duration(r.random.IntN(20_000))*time.Microsecond
	if kills {
		killing.Go(func() {
			time.Sleep(delay)
			s.stop(syscall.SIGKILL)
		})
	}
	err := do(s.client)
	if killing.Wait(); kills {
		s = s.serve(r.flags...)
		r.server.Store(s)
		eventually(r.T, func() any { return s.rows("SELECT task_id FROM sys.tasks WHERE status = 'RUNNING'") }, "[]") // one that was cut off runs again
		if err != nil {
			err = do(s.client)
		}
	}
	check(r.T, err)
	r.confirm()
	got, err := r.read(r.Context(), "t")
	if check(r.T, err); got != r.model.String() {
		r.Fatalf("after step %d:\ngot  %s\nwant %s", r.step, got, &r.model)
	}
}

func (r *modelTrial) expect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states = append(r.states, r.model.String())
}

func (r *modelTrial) confirm() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sure = len(r.states) - 1
}

func (r *modelTrial) read(ctx context.Context, table string) (string, error) {
	rows, err := r.server.Load().client.Select(ctx, `SELECT id, EXTRACT(DAY FROM __time), v, COALESCE(CAST(n AS VARCHAR), '<nil>'), COALESCE(text, '<nil>')
		FROM `+table+` ORDER BY id`)
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprint(&text, row)
	}
	return text.String(), err
}

// keepReading wants each answer to be a state that the table had at some moment during the query.
func (r *modelTrial) keepReading(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		r.mu.Lock()
		first := r.sure
		r.mu.Unlock()
		got, err := r.read(ctx, "t")
		r.mu.Lock()
		possible := r.states[first:]
		r.mu.Unlock()
		if ctx.Err() == nil && (err != nil && !cutOff(err) || err == nil && !slices.Contains(possible, got)) {
			r.Errorf("a reader got the error %v and\n%s\nwant one of\n%s", err, got, strings.Join(possible, "\n"))
			return
		}
	}
}
