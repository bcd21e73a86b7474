package middlemanager

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// topic is a log of two partitions, of which only some are shown.
type topic struct {
	logs  [2]*locallog.Log
	shown atomic.Int32
}

func (t *topic) Partitions(context.Context) ([]stream.Partition, error) {
	return []stream.Partition{0, 1}[:t.shown.Load()], nil
}

func (t *topic) Bounds(ctx context.Context, p stream.Partition) (stream.Bounds, error) {
	return t.logs[p].Bounds(ctx, locallog.Partition)
}

func (t *topic) Fetch(ctx context.Context, p stream.Partition, from stream.Offset, batch *stream.Batch) error {
	return t.logs[p].Fetch(ctx, locallog.Partition, from, batch)
}

func (t *topic) Close() error { return nil }

type fixture struct {
	*testing.T
	*MiddleManager
	topic *topic
	id    metadata.TableID
}

func newFixture(t *testing.T) *fixture {
	catalog := must(metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"), metadata.Options{}))
	t.Cleanup(func() { catalog.Close() })
	f := &fixture{T: t, topic: new(topic), id: must(catalog.EnsureTable(t.Context(), metadata.DefaultTenant, "t")).ID}
	f.MiddleManager = New(Config{
		Catalog: catalog, Store: must(deepstore.Open(t.Context(), t.TempDir())),
		Budget: memory.NewBudget(1 << 30), Log: slog.New(slog.DiscardHandler),
	})
	for i := range f.topic.logs {
		f.topic.logs[i] = must(locallog.Open(t.TempDir(), locallog.Options{}))
		t.Cleanup(func() { f.topic.logs[i].Close() })
	}
	f.topic.shown.Store(1)
	return f
}

func (f *fixture) table() *metadata.Table { return f.config.Catalog.Snapshot().TableByID(f.id) }

func (f *fixture) settings() *settings {
	config := pipeline.Config{Schema: spec.PushSchema("t"), Format: spec.Format{Type: "json"}}
	return &settings{
		source: "topic", open: func() (stream.Log, error) { return f.topic, nil }, partitionCheckPeriod: time.Millisecond,
		pipeline: config, compiled: must(f.compile(config, nil)), publishAge: time.Hour,
	}
}

func (f *fixture) start(s *settings) *consumer {
	c := must(f.ensureConsumer(f.table(), "topic", func() (*settings, error) { return s, nil }))
	f.Cleanup(func() {
		if err := c.stop(); err != nil || f.config.Budget.UsedBytes() != 0 {
			f.Errorf("stopping gave %v, and left %d bytes held", err, f.config.Budget.UsedBytes())
		}
	})
	return c
}

func (f *fixture) produce(partition int, values ...string) {
	for _, value := range values {
		must(f.topic.logs[partition].Append(f.Context(), locallog.Partition, stream.Record{Value: []byte(value)}))
	}
}

// counts describes the table as a query would see it.
func (f *fixture) counts() string {
	table := f.table()
	live, err := f.Live(f.Context(), table)
	if err != nil {
		return err.Error()
	}
	count := func(segments []*metadata.Segment, readers []segment.Reader) (rows int) {
		for _, s := range segments {
			rows += int(s.Rows)
		}
		for _, reader := range readers {
			rows += reader.Rows()
		}
		return rows
	}
	return fmt.Sprintf("%d rows, %d rejects", count(table.Segments, live.Rows), count(table.Rejects, live.Rejects))
}

func (f *fixture) eventually(get func() string, want string) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); get() != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("got %s, want %s", get(), want)
		}
	}
}

func TestANewPartitionIsReadFromItsStart(t *testing.T) {
	f := newFixture(t)
	f.produce(0, `{"old":1}`)
	s := f.settings()
	s.fromLatest = true
	c := f.start(s)
	f.eventually(func() string { return fmt.Sprint(c.status().Connected) }, "true")
	f.produce(1, `{"a":1}`, `{"a":2}`)
	f.topic.shown.Store(2)
	f.eventually(f.counts, "2 rows, 0 rejects")
}

func TestLostOffsetsStopAPartitionUnlessTheSpecSaysToSkip(t *testing.T) {
	f := newFixture(t)
	must(f.config.Catalog.Commit(t.Context(), metadata.Commit{Table: f.id, Advance: &metadata.Advance{Stream: "topic", To: metadata.Offsets{0: 0}}}))
	f.produce(0, `{"lost":1}`)
	must(0, f.topic.logs[0].Trim(t.Context(), locallog.Partition, 1))
	f.produce(0, `{"a":1}`)

	c := f.start(f.settings())
	f.eventually(func() string { return fmt.Sprint(len(c.status().Problems), c.status().Current) }, "1 map[0:0]")
	skipping := f.settings()
	skipping.skipLost = true
	c.configure(skipping)
	f.eventually(f.counts, "1 rows, 0 rejects")
}

// buggyParser panics on certain records, after it has passed their rows on.
type buggyParser struct{ recordParser }

func (p buggyParser) Add(record pipeline.Record) error {
	err := p.recordParser.Add(record)
	if bytes.Contains(record.Data, []byte("poison")) {
		must(0, p.Flush())
		panic("a bug")
	}
	return err
}

func TestARecordThatSetsOffABugIsRejected(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	f := newFixture(t)
	f.newParser = func(p *pipeline.Pipeline, emit func(*segment.Batch) error, reject func(pipeline.Reject) error) recordParser {
		return buggyParser{newParser(p, emit, reject)}
	}
	f.produce(0, `{"a":1}`, `{"poison":1}`, `{"a":2}`, `{"poison":2}`, `{"a":3}`)
	f.start(f.settings())
	f.eventually(f.counts, "3 rows, 2 rejects")
}

func TestLosingThePublishToARivalCountsNothingTwice(t *testing.T) {
	f := newFixture(t)
	f.produce(0, `{"a":1}`, `{"a":2}`, `{"a":3}`)
	c := f.start(f.settings())
	f.eventually(f.counts, "3 rows, 0 rejects")

	rivals := metadata.NewFile(f.table())
	rivals.Summary.Rows = 2
	must(f.config.Catalog.Commit(t.Context(), metadata.Commit{
		Table: f.id, Began: time.Now(), Add: []metadata.File{rivals},
		Advance: &metadata.Advance{Stream: "topic", From: metadata.Offsets{0: 0}, To: metadata.Offsets{0: 2}},
	}))
	if err := c.flush(t.Context()); err == nil {
		t.Fatal("both published")
	}
	f.eventually(f.counts, "3 rows, 0 rejects")
}

func TestASnapshotFromBeforeAPublishIsStale(t *testing.T) {
	f := newFixture(t)
	f.produce(0, `{"a":1}`)
	c := f.start(f.settings())
	f.eventually(f.counts, "1 rows, 0 rejects")
	before := f.table()
	must(0, c.stop())
	for _, consumer := range []string{"stopped", "gone"} {
		if _, err := f.Live(t.Context(), before); !errors.Is(err, serving.ErrStale) {
			t.Errorf("with the consumer %s: got %v", consumer, err)
		}
		f.forget(consumerKey{f.id, "topic"})
	}
}
