package streaming

import (
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/standing/arrival"
	"github.com/ogham-db/ogham/metadata"
)

func TestAReplicaThatLagsTakesNoRowBack(t *testing.T) {
	c, a, b := replicated(t)
	b.held.Store(true)
	c.produce(0, "x")
	c.eventually(c.counts(a), "1 rows, 0 rejects")
	cut := c.openCut()
	cut.AtLeast = must(a.ReadLive(t.Context(), cut)).Cut.To
	_, err := b.ReadLive(t.Context(), cut)
	c.wantError(err, serving.ErrNotHeld)

	time.AfterFunc(20*time.Millisecond, func() { b.held.Store(false) })
	live := must(b.ReadLive(t.Context(), cut))
	c.want([]any{valuesOf(live.Rows, "k"), live.Cut.AtLeast == nil}, "[[x] true]")
}

func TestNoPushIsShownWithoutTheChangesBeforeIt(t *testing.T) {
	c := newCluster(t, 1)
	c.stream = metadata.PushStream
	a := c.start("a", func(m *Manager) { m.config.PublishAge = time.Hour })
	push := func() {
		must(a.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: []byte(`{"k":1}`)}))
	}
	wantStale := func(cut serving.Cut) {
		t.Helper()
		_, err := a.ReadLive(t.Context(), cut)
		c.wantError(err, serving.ErrStale)
		_, err = a.NewTrail().Next(arrival.Mark{Table: c.id, Stream: c.stream, Sequence: cut.Sequence}, 1)
		c.wantError(err, serving.ErrStale)
	}
	push()
	before := c.openCut()
	must(c.catalog.Drop(t.Context(), c.id))
	push()
	wantStale(before)
	c.want(c.counts(a)(), "2 rows, 0 rejects")

	// Another server, which knows of a later change, logs a push.
	later := stream.Header{Key: []byte(revisedHeader), Value: []byte("1000")}
	must(c.topic.logs[0].Append(t.Context(), stream.First, stream.Record{Value: []byte(`{"k":1}`), Headers: []stream.Header{later}}))
	wantStale(c.openCut())
	must(0, a.Publish(t.Context(), c.openCut()))
	c.want(c.counts(a)(), "3 rows, 0 rejects")
}
