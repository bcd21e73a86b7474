package kafka

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/streamtest"
)

func configFor(t *testing.T, broker string) Config {
	config, err := ParseConfig(map[string]any{"bootstrap.servers": broker})
	check(t, err)
	return config
}

func TestAnOwnedTopicIsCreatedTakesLargeRecordsAndIsTrimmed(t *testing.T) {
	const limit = 3 << 20
	eachBroker(t, func(t *testing.T, broker string) {
		topic := testTopic{broker, "ogham-test-" + rand.Text()}
		log, err := OpenOwned(configFor(t, broker), topic.name, limit)
		check(t, err)
		defer log.Close()
		for range 2 {
			_, err = log.Partitions(t.Context())
			check(t, err)
		}
		defer topic.delete(t)
		large := string(bytes.Repeat([]byte("x"), limit))
		next := streamtest.Append(t, log, large)
		if end, err := log.End(t.Context(), stream.First); err != nil || end != next || streamtest.Values(t, log, 0, next)[0] != large {
			t.Errorf("the end is %d, or the record changed: %v", end, err)
		}
		if _, err := log.Append(t.Context(), stream.First, stream.Record{Value: make([]byte, 2*limit)}); errs.KindOf(err) != errs.ResourceLimit {
			t.Errorf("an oversized record gave %v", err)
		}
		check(t, log.Trim(t.Context(), stream.First, next))
		streamtest.WantBounds(t, log, 1, 1)
	})
}

// lossyListener breaks, once, the connection that is about to carry the reply to a marked record.
type lossyListener struct {
	net.Listener
	lost *atomic.Bool
}

type lossyConn struct {
	net.Conn
	lost   *atomic.Bool
	doomed atomic.Bool
}

func (l lossyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &lossyConn{Conn: conn, lost: l.lost}, err
}

func (c *lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if bytes.Contains(p[:n], []byte("marked")) && !c.lost.Swap(true) {
		c.doomed.Store(true)
	}
	return n, err
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if c.doomed.Load() {
		c.Close()
		return 0, io.ErrClosedPipe
	}
	return c.Conn.Write(p)
}

func TestAnAppendWhoseReplyIsLostIsStoredOnce(t *testing.T) {
	t.Parallel()
	var lost atomic.Bool
	cluster := fakeCluster(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "events"), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return lossyListener{listener, &lost}, err
	}))
	log := testTopic{cluster.ListenAddrs()[0], "events"}.open(t, nil)
	streamtest.Append(t, log, "before")
	streamtest.Append(t, log, "marked")
	if got := streamtest.Values(t, log, 0, streamtest.Append(t, log, "after")); !lost.Load() || !slices.Equal(got, []string{"before", "marked", "after"}) {
		t.Errorf("got %q", got)
	}
}

func TestAPatternMatchesWholeNames(t *testing.T) {
	t.Parallel()
	broker := fakeCluster(t, kfake.SeedTopics(1, "web", "web-eu", "cobweb", "app")).ListenAddrs()[0]
	log, err := OpenMatching(configFor(t, broker), "app|web|web-.*")
	check(t, err)
	defer log.Close()
	if partitions, err := log.Partitions(t.Context()); fmt.Sprint(partitions) != "[app:0 web-eu:0 web:0]" {
		t.Errorf("got %v, %v", partitions, err)
	}
	if _, err := log.Bounds(t.Context(), "cobweb:0"); errs.KindOf(err) != errs.NotFound {
		t.Errorf("a topic that does not match gave %v", err)
	}
}

func TestAnOwnedTopicIsKnownByALandmarkThatWasTrimmed(t *testing.T) {
	eachBroker(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker)
		log := &OwnedLog{Log: topic.open(t, nil)}
		streamtest.Append(t, log, "a", "b")
		var batch stream.Batch
		check(t, log.Fetch(t.Context(), stream.First, stream.At(0), &batch))
		reached := batch.Records[0].After()
		check(t, log.Trim(t.Context(), stream.First, reached.Offset))
		_, err := log.Check(t.Context(), reached)
		check(t, err)

		topic.delete(t)
		topic.create(t)
		for _, value := range []string{"x", "y", "z"} { // it is shorter, as long, and longer
			if _, err := log.Check(t.Context(), reached); errs.KindOf(err) != errs.Conflict {
				t.Errorf("before %s, a topic that was made anew gave %v", value, err)
			}
			send(t, topic.client(t), value)
		}
	})
}
