package streaming

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

func TestMain(m *testing.M) {
	surveyPeriod = 5 * time.Millisecond
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// topic is a log of two partitions, of which only some are shown. The first also serves as the push log.
type topic struct {
	logs  [2]*locallog.Log
	shown atomic.Int32
}

// view is one server's connection to the topic, which can be held up.
type view struct {
	*topic
	held *atomic.Bool
}

func (v view) log(p stream.Partition) *locallog.Log { return v.logs[p.Number()] }

func (v view) Partitions(context.Context) ([]stream.Partition, error) {
	return []stream.Partition{"0", "1"}[:v.shown.Load()], nil
}

func (v view) Bounds(ctx context.Context, p stream.Partition) (stream.Bounds, error) {
	return v.log(p).Bounds(ctx, stream.First)
}

func (v view) End(ctx context.Context, p stream.Partition) (stream.Offset, error) {
	return v.log(p).End(ctx, stream.First)
}

func (v view) Append(ctx context.Context, p stream.Partition, records ...stream.Record) (stream.Offset, error) {
	return v.log(p).Append(ctx, stream.First, records...)
}

func (v view) Fetch(ctx context.Context, p stream.Partition, from stream.Position, batch *stream.Batch) error {
	for {
		if err := v.log(p).Fetch(ctx, stream.First, from, batch); err != nil || !v.held.Load() {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}

func (view) Close() error { return nil }

// cluster is middle managers that share a catalog, deep storage and a topic, and feed the table t.
type cluster struct {
	*testing.T
	catalog *metadata.Catalog
	store   *deepstore.Store
	epoch   metadata.Epoch
	topic   *topic
	id      metadata.TableID
	stream  string
}

type server struct {
	*Manager
	held atomic.Bool
	stop func() error
}

func newCluster(t *testing.T, partitions int32) *cluster {
	t.Parallel()
	catalog := must(metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"), metadata.Options{}))
	t.Cleanup(func() { catalog.Close() })
	c := &cluster{
		T: t, catalog: catalog, store: must(deepstore.Open(t.Context(), t.TempDir())), epoch: must(catalog.Lead(t.Context(), "overlord")),
		topic: new(topic), id: must(catalog.EnsureTable(t.Context(), metadata.DefaultTenant, "t")).ID, stream: "kafka/t/topic",
	}
	for i := range c.topic.logs {
		c.topic.logs[i] = must(locallog.Open(t.TempDir(), locallog.Options{}))
		t.Cleanup(func() { c.topic.logs[i].Close() })
	}
	c.topic.shown.Store(partitions)
	return c
}

func (c *cluster) start(id string, adjust ...func(*Manager)) *server {
	s := new(server)
	site := &staging.Site{Catalog: c.catalog, Store: c.store, Rules: rule.NewBook(c.catalog), Budget: memory.NewBudget(1 << 30), Log: slog.Default()}
	s.Manager = New(site, keys.New(site), Config{
		ID: id, Clustered: true, OpenPushLog: func(*metadata.Table) (pushlog.Log, error) { return view{c.topic, &s.held}, nil },
	})
	s.openLog = func(connection) (stream.Log, error) { return view{c.topic, &s.held}, nil }
	for _, change := range adjust {
		change(s.Manager)
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()
	s.stop = sync.OnceValue(func() error { cancel(); return <-stopped })
	c.Cleanup(func() {
		if err := s.stop(); err != nil || s.site.Budget.UsedBytes() != 0 {
			c.Errorf("stopping %s gave %v, and left %d bytes held", id, err, s.site.Budget.UsedBytes())
		}
	})
	return s
}

// supervise takes extra fields for the spec's dataSchema, ioConfig and tuningConfig.
func (c *cluster) supervise(dataSchema, ioConfig, tuning string) {
	text := fmt.Sprintf(`{"type":"kafka","dataSchema":{"dataSource":"t","timestampSpec":{"missingValue":"2024-01-01"},
		"dimensionsSpec":{"dimensions":["k"]},"granularitySpec":{"rollup":false} %s},"tuningConfig":{%s},
		"ioConfig":{"topic":"topic","inputFormat":{"type":"json"},"consumerProperties":{"bootstrap.servers":"unused:1"} %s}}`, dataSchema, tuning, ioConfig)
	must(0, c.catalog.PutSupervisor(c.Context(), c.epoch,
		&metadata.Supervisor{Tenant: metadata.DefaultTenant, ID: "t", Type: "kafka", Table: "t", Source: "topic", Spec: []byte(text)}))
}

func (c *cluster) assign(groups ...[]string) {
	must(0, c.catalog.Assign(c.Context(), c.epoch, &metadata.Assignment{Table: c.id, Stream: c.stream, Groups: groups}))
}

func on(servers ...string) []string { return servers }

func (c *cluster) table() *metadata.Table { return c.catalog.Snapshot().TableByID(c.id) }

// produce appends a record for each word: as it is if it has a brace or a mark, and otherwise as a row's k.
func (c *cluster) produce(partition int, words ...string) {
	for _, word := range words {
		if word[0] != '{' && word[0] != '!' {
			word = fmt.Sprintf(`{"k":%q}`, word)
		}
		must(c.topic.logs[partition].Append(c.Context(), stream.First, stream.Record{Value: []byte(word)}))
	}
}

func (c *cluster) openCut() serving.Cut {
	snapshot := c.catalog.Snapshot()
	return serving.Cut{Table: c.id, Stream: c.stream, Sequence: snapshot.Sequence, From: snapshot.TableByID(c.id).Streams[c.stream]}
}

// counts describes the table as a query would see it, which asks each group's first holder among the servers.
func (c *cluster) counts(servers ...*server) func() string {
	return func() string {
		snapshot := c.catalog.Snapshot()
		table, rows, rejects := snapshot.TableByID(c.id), 0, 0
		for _, group := range serving.LiveGroups(snapshot, table) {
			at := slices.IndexFunc(servers, func(s *server) bool { return slices.Contains(group.Servers, s.config.ID) })
			live, err := servers[max(at, 0)].ReadLive(c.Context(), group.Cut)
			if err != nil {
				return err.Error()
			}
			rows, rejects = rows+len(valuesOf(live.Rows, "k")), rejects+len(valuesOf(live.Rejects, "bytes"))
		}
		for _, s := range table.Segments {
			rows += int(s.Rows)
		}
		for _, s := range table.Rejects {
			rejects += int(s.Rows)
		}
		return fmt.Sprintf("%d rows, %d rejects", rows, rejects)
	}
}

func valuesOf(readers []segment.Reader, name string) (values []string) {
	for _, reader := range readers {
		for block := 0; block*vector.BatchRows < reader.Rows(); block++ {
			read := must(reader.Column(name)).Read(nil, block, nil).Flatten(nil)
			for row := range read.Len {
				values = append(values, fmt.Sprint(read.Value(row)))
			}
		}
	}
	slices.Sort(values)
	return values
}

func (c *cluster) problems(s *server) func() string {
	return func() string {
		status, _ := s.ReaderStatus(c.Context(), c.openCut())
		if len(status.Problems) == 0 {
			return fmt.Sprint("connected: ", status.Connected)
		}
		return status.Problems[0].Message
	}
}

func (c *cluster) eventually(get func() string, want string) {
	c.Helper()
	for deadline := time.Now().Add(20 * time.Second); get() != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("got %s, want %s", get(), want)
		}
	}
}

func (c *cluster) want(got any, want string) {
	c.Helper()
	if fmt.Sprint(got) != want {
		c.Fatalf("got %v, want %s", got, want)
	}
}

func (c *cluster) wantError(err, want error) {
	c.Helper()
	if !errors.Is(err, want) {
		c.Fatalf("got %v, want %v", err, want)
	}
}
