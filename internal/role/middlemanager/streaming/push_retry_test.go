package streaming

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/stream"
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
		var c consumer
		c.recent.note(1, attempt{state: stored})
		time.Sleep(retryWindow - time.Second)
		c.recent.note(2, attempt{state: stored})
		if time.Sleep(retryWindow); c.lastAttempt(2).state != stored {
			t.Error("a push was forgotten within the window")
		}
		if time.Sleep(time.Second); c.lastAttempt(1).state != notTried || len(c.recent.older) > 0 {
			t.Error("a push is still known after two windows")
		}
	})
}
