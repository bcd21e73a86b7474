package streaming

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
	"github.com/ogham-db/ogham/metadata"
)

func TestALostPushTopicStopsTheTableUntilTheLossIsAccepted(t *testing.T) {
	const gone = -1
	for name, grownBy := range map[string]int{"gone": gone, "empty": 0, "as long": 3, "longer": 5} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1)
			c.stream = metadata.PushStream
			broker := must(kfake.NewCluster(kfake.NumBrokers(1)))
			t.Cleanup(broker.Close)
			logs := must(pushlog.InKafka(c.catalog, "a", broker.ListenAddrs(), ""))
			inKafka := func(m *Manager) { m.config.OpenPushLog = logs.Open }
			push := func(s *server, skipLost bool) error {
				_, err := s.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: []byte(`{"k":"a"}`), SkipLost: skipLost})
				return err
			}
			a := c.start("a", inKafka)
			must(0, errors.Join(push(a, false), a.Publish(t.Context(), c.openCut()), push(a, true), push(a, false)))
			c.want(c.counts(a)(), "3 rows, 0 rejects")

			resume := breakReading(broker)
			admin := must(kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...)))
			defer admin.Close()
			topic := kafka.PushPrefix + string(c.id)
			must((&kmsg.DeleteTopicsRequest{TopicNames: []string{topic}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}}).RequestWith(t.Context(), admin))
			if grownBy != gone {
				anew := must(logs.Open(c.table()))
				defer anew.Close()
				must(anew.Partitions(t.Context()))
				for range grownBy {
					must(anew.Append(t.Context(), stream.First, stream.Record{Value: []byte(`{"k":"never acknowledged"}`)}))
				}
			}
			resume()

			// The running server saves what it had read. A new one knows only what the catalog says.
			b := c.start("b", inKafka)
			c.eventually(func() string { return fmt.Sprint(c.table().Streams[c.stream][pushPartition].Offset) }, "3")
			for _, s := range []*server{a, b} {
				_, err := s.ReadLive(t.Context(), c.openCut())
				c.wantError(err, errLogLost)
			}
			c.wantError(push(a, false), errLogLost)

			must(0, errors.Join(push(a, true), push(b, true), push(a, false)))
			c.want(c.counts(a)(), "6 rows, 0 rejects")
			c.want(c.counts(b)(), "6 rows, 0 rejects")
		})
	}
}

// breakReading hangs up on fetches until resume is called, and returns once it has. A reader must then tell
// what happened meanwhile by its landmark, which it looks at only after a break.
func breakReading(broker *kfake.Cluster) (resume func()) {
	var resumed atomic.Bool
	broken := make(chan struct{})
	noteBreak := sync.OnceFunc(func() { close(broken) })
	broker.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if resumed.Load() {
			return nil, nil, false
		}
		broker.KeepControl()
		noteBreak()
		return nil, errors.New("hanging up"), true
	})
	<-broken
	return func() { resumed.Store(true) }
}

// starting is a sound remote log, whose broker denies having it when the first record is fetched.
type starting struct {
	view
	denied *atomic.Bool
}

func (s starting) Check(ctx context.Context, _ stream.Position) (stream.Bounds, error) {
	return s.Bounds(ctx, stream.First)
}

func (s starting) Fetch(ctx context.Context, p stream.Partition, from stream.Position, batch *stream.Batch) error {
	if err := s.view.Fetch(ctx, p, from, batch); err != nil || s.denied.Swap(true) {
		return err
	}
	return errs.New(errs.NotFound, "there is no such topic")
}

func TestAPushThatAcceptsALossIsLoggedOnceIfThereIsNone(t *testing.T) {
	c := newCluster(t, 1)
	c.stream = metadata.PushStream
	log := starting{view{c.topic, new(atomic.Bool)}, new(atomic.Bool)}
	a := c.start("a", func(m *Manager) {
		m.config.OpenPushLog = func(*metadata.Table) (pushlog.Log, error) { return log, nil }
	})
	if _, err := a.Push(t.Context(), work.Push{Tenant: metadata.DefaultTenant, Table: "t", Events: []byte(`{"k":"a"}`), SkipLost: true}); err != nil {
		c.wantError(err, errLogLost)
	}
	c.want(must(log.End(t.Context(), stream.First)), "1")
}
