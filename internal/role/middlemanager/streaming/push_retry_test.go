package streaming

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/metadata"
)

func TestARetryIsKnownByItsFingerprint(t *testing.T) {
	c := newCluster(t, 1)
	push := func(ctx context.Context, s *server, fingerprint uint64) (work.Pushed, error) {
		return s.Push(ctx, work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: []byte(`{"k":"a"}`), Fingerprint: fingerprint})
	}
	a := c.start("a")
	var together sync.WaitGroup
	for range 8 {
		together.Go(func() { must(push(t.Context(), a, 1)) })
	}
	together.Wait()
	c.want(c.counts(a)(), "1 rows, 0 rejects")

	// The sender gives up once its push is in the log, and tries again before that is read.
	a.held.Store(true)
	impatient, giveUp := context.WithCancel(t.Context())
	together.Go(func() {
		must(0, c.topic.logs[0].Fetch(t.Context(), stream.First, stream.At(1), new(stream.Batch)))
		giveUp()
	})
	_, err := push(impatient, a, 2)
	c.wantError(err, context.Canceled)
	together.Go(func() { a.held.Store(false) })
	c.want(must(push(t.Context(), a, 2)).Duplicate, "true")
	together.Wait()

	b := c.start("b") // it learns from the log
	c.want(must(push(t.Context(), b, 1)), "{1 0 0 true []}")
	c.want(must(push(t.Context(), b, 3)).Duplicate, "false")
	c.want(c.counts(a)(), "3 rows, 0 rejects")
}

func TestAFingerprintIsForgottenOnAQuietTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := consumer{manager: &Manager{recent: recentPushes{most: 10}}}
		c.noteAttempt(1, attempt{state: stored})
		time.Sleep(retryWindow - time.Second)
		c.noteAttempt(2, attempt{state: stored})
		if time.Sleep(retryWindow); c.lastAttempt(2).state != stored {
			t.Error("a push was forgotten within the window")
		}
		if time.Sleep(time.Second); c.lastAttempt(1).state != notTried || len(c.manager.recent.older) > 0 {
			t.Error("a push is still known after two windows")
		}
	})
}

func TestAServersTablesShareOneLimitOnFingerprints(t *testing.T) {
	c := newCluster(t, 1)
	a := c.start("a", func(m *Manager) {
		m.recent.most = 4
		m.config.OpenPushLog = func(*metadata.Table) (pushlog.Log, error) { return locallog.Open(t.TempDir(), locallog.Options{}) }
	})
	repeats := func(table int) bool {
		return must(a.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: fmt.Sprint("t", table), Events: []byte(`{"k":"a"}`), Fingerprint: 1})).Duplicate
	}
	for table := range 9 {
		c.want(repeats(table), "false")
	}
	c.want([]bool{repeats(8), repeats(6), repeats(0)}, "[true true false]")
}
