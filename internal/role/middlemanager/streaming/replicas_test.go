package streaming

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

func replicated(t *testing.T) (c *cluster, a, b *server) {
	c = newCluster(t, 2)
	c.supervise("", "", "")
	c.assign(on("a", "b"))
	a, b = c.start("a"), c.start("b")
	c.eventually(c.problems(a), "connected: true")
	c.eventually(c.problems(b), "connected: true")
	return c, a, b
}

func TestReplicasGiveTheSameRowsForACut(t *testing.T) {
	c, a, b := replicated(t)
	b.held.Store(true)
	c.produce(0, "p", "!", `{"k":"q","timestamp":"2020-01-01"} {"k":"r"}`)
	c.produce(1, "s")
	c.eventually(c.counts(a), "4 rows, 1 rejects")
	cut := must(a.ReadLive(t.Context(), c.openCut())).Cut
	c.produce(0, "later", "!later", `{"k":"later","timestamp":"2020-01-01"}`)
	c.produce(1, "later")

	time.AfterFunc(20*time.Millisecond, func() { b.held.Store(false) }) // it then reads all at once
	check := func() {
		t.Helper()
		for _, s := range []*server{b, a} {
			live := must(s.ReadLive(t.Context(), cut))
			c.want([][]string{valuesOf(live.Rows, "k"), valuesOf(live.Rejects, "bytes")}, "[[p q r s] [!]]")
		}
	}
	check()
	c.eventually(c.counts(a), "7 rows, 2 rejects")
	must(0, a.Publish(t.Context(), c.openCut()))
	check()
	c.want(c.counts(b)(), "7 rows, 2 rejects")

	c.produce(0, "last")
	c.eventually(c.counts(a), "8 rows, 2 rejects")
	must(0, a.Publish(t.Context(), c.openCut()))
	_, err := a.ReadLive(t.Context(), cut)
	c.wantError(err, serving.ErrStale)
}

func TestAReplicaThatUsedAnotherSpecSaysSo(t *testing.T) {
	c, a, b := replicated(t)
	b.held.Store(true)
	c.produce(0, "x")
	c.eventually(c.counts(a), "1 rows, 0 rejects")
	cut := must(a.ReadLive(t.Context(), c.openCut())).Cut
	c.assign(on("b", "other")) // so that the old rows are never published
	c.supervise(`,"transformSpec":{"transforms":[{"type":"expression","name":"k","expression":"upper(k)"}]}`, "", "")
	b.sync()
	b.held.Store(false)
	c.eventually(c.counts(b), "1 rows, 0 rejects")
	_, err := b.ReadLive(t.Context(), cut)
	c.wantError(err, serving.ErrNotHeld)
}

func TestAServerThatLostItsPartitionsCommitsNothing(t *testing.T) {
	c, _, _ := replicated(t)
	c.assign(on("a"), on("b"))
	advance := &metadata.Advance{Stream: c.stream, Reader: "a", From: metadata.Offsets{"1": {}}, To: metadata.Offsets{"1": stream.At(5)}}
	_, err := c.catalog.Commit(t.Context(), metadata.Commit{Table: c.id, Advance: advance})
	c.want(errs.KindOf(err) == errs.Conflict, "true")

	must(c.catalog.Lead(t.Context(), "overlord"))
	c.want(errs.KindOf(c.catalog.Assign(t.Context(), c.epoch, &metadata.Assignment{Table: c.id, Stream: c.stream})) == errs.Conflict, "true")
}

func TestRowsCountOnceWhateverHappensToTheReaders(t *testing.T) {
	const rows = 400
	c := newCluster(t, 2)
	small := func(m *Manager) { m.config.PublishAge = 10 * time.Millisecond }
	servers := []*server{c.start("a", small), c.start("b", small), c.start("c", small)}
	random := rand.New(rand.NewPCG(1, 2))
	c.supervise("", "", "")
	for row := range rows {
		c.produce(row%2, fmt.Sprint(row))
		switch s := servers[random.IntN(len(servers))]; random.IntN(20) {
		case 0:
			order := random.Perm(len(servers))
			groups := [][]string{on(servers[order[0]].config.ID, servers[order[1]].config.ID), on(servers[order[2]].config.ID)}
			c.assign(groups[:1+random.IntN(2)]...)
		case 1:
			c.supervise("", fmt.Sprintf(`,"pollTimeout":%d`, row), "")
		case 2:
			s.held.Store(!s.held.Load())
		}
		var seen int
		if _, err := fmt.Sscanf(c.quickCounts(servers), "%d rows", &seen); err == nil && seen > row+1 {
			t.Fatalf("%d rows were produced, and a query saw %d", row+1, seen)
		}
	}
	for _, s := range servers {
		s.held.Store(false)
	}
	c.assign(on("a", "b"), on("c", "a"))
	c.eventually(c.counts(servers...), fmt.Sprint(rows, " rows, 0 rejects"))
	c.eventually(func() string { return fmt.Sprint(c.table().Streams[c.stream]) }, "map[0:200 1:200]")
	c.want(c.counts(servers...)(), fmt.Sprint(rows, " rows, 0 rejects"))
}

// quickCounts asks only while no server is held up, for which a query would wait.
func (c *cluster) quickCounts(servers []*server) string {
	for _, s := range servers {
		if s.held.Load() {
			return ""
		}
	}
	return c.counts(servers...)()
}

func TestAPushIsSeenByEveryServerAndStoredOnce(t *testing.T) {
	const each = 40
	c := newCluster(t, 1)
	c.stream = metadata.PushStream
	small := func(m *Manager) { m.config.PublishAge = 5 * time.Millisecond }
	servers := []*server{c.start("a", small), c.start("b", small)}
	var pushing sync.WaitGroup
	duplicates := [2]int{}
	for i, s := range servers {
		pushing.Go(func() {
			for n := range each {
				push := work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: fmt.Appendf(nil, "{\"k\":%d}\n!", n), IdempotencyKey: fmt.Sprint(n)}
				pushed, err := s.Push(t.Context(), push)
				if err != nil || pushed.Accepted != 1 || pushed.Rejected != 1 {
					t.Errorf("push %d gave %+v, %v", n, pushed, err)
				}
				if pushed.Duplicate {
					duplicates[i]++
				}
				counts, seen := c.counts(servers[1-i])(), 0
				if _, err := fmt.Sscanf(counts, "%d rows", &seen); err == nil && (seen <= n || seen > each) || err != nil && counts != serving.ErrStale.Error() {
					t.Errorf("after push %d, the other server gave %s", n, counts)
				}
			}
		})
	}
	pushing.Wait()
	c.eventually(c.counts(servers[0]), fmt.Sprintf("%d rows, %d rejects", each, each))
	c.want(duplicates[0]+duplicates[1] > 0, "true")
}

func TestAPushIsAnsweredThoughAnotherServerPublishedIt(t *testing.T) {
	c := newCluster(t, 1)
	c.stream = metadata.PushStream
	c.assign(on("a"))
	a, b := c.start("a", func(m *Manager) { m.config.PublishBytes = 1 }), c.start("b")
	b.held.Store(true)
	pushed := must(b.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: []byte("{\"k\":1}\n!")}))
	c.want([]any{pushed.Accepted, pushed.Rejected, len(pushed.Errors)}, "[1 1 1]")
	c.want(c.counts(a)(), "1 rows, 1 rejects")
}

func TestAKeyedPushInTheLogIsReadWithoutTheCatalog(t *testing.T) {
	c := newCluster(t, 1)
	c.stream = metadata.PushStream
	a := c.start("a", func(m *Manager) { m.config.PublishAge = time.Hour })
	push := func(key string) (work.Pushed, error) {
		return a.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: []byte(`{"k":1}`), IdempotencyKey: key})
	}
	must(push("first"))
	var batch stream.Batch
	c.want(c.topic.logs[0].Fetch(t.Context(), stream.First, stream.At(0), &batch), "<nil>")
	next := batch.Records[0]
	next.Headers[1].Value = []byte("other")

	c.want(c.catalog.Close(), "<nil>")
	must(c.topic.logs[0].Append(t.Context(), stream.First, next, next))
	c.eventually(c.counts(a), "2 rows, 0 rejects")
	a.consumerOf(consumerKey{c.id, c.stream}).stop() // it could not publish
}
