package kafka

import (
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/streamtest"
)

// readTo returns the position after the records below an offset, as it comes back from the catalog.
func readTo(t *testing.T, log *Log, from stream.Position, to stream.Offset) (stored stream.Position) {
	t.Helper()
	for batch := new(stream.Batch); from.Offset < to; from = batch.After() {
		check(t, log.Fetch(t.Context(), stream.First, from, batch))
	}
	text, err := json.Marshal(from)
	check(t, errors.Join(err, json.Unmarshal(text, &stored)))
	return stored
}

func TestATopicThatIsMadeAnewIsNoticed(t *testing.T) {
	eachBroker(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker)
		paused := topic.open(t, nil)
		reached := readTo(t, paused, stream.At(0), streamtest.Append(t, paused, "a", "b"))
		reached = readTo(t, topic.open(t, nil), reached, streamtest.Append(t, paused, "c")) // a restart alone is no fault
		readTo(t, paused, stream.At(2), 3)

		topic.delete(t)
		topic.create(t)
		send(t, topic.client(t), "v", "w", "x", "y")
		paused.trail.maxGap = 0
		for name, log := range map[string]*Log{"a new reader": topic.open(t, nil), "one that paused": paused} {
			for range 2 {
				err := log.Fetch(t.Context(), stream.First, reached, new(stream.Batch))
				if !errors.Is(err, stream.ErrRewritten) || errs.KindOf(err) != errs.Conflict {
					t.Errorf("%s got %v", name, err)
				}
			}
			readTo(t, log, stream.At(reached.Offset), 4) // as after resetOffsets
		}
	})
}

func TestALandmarkMayExpire(t *testing.T) {
	eachBroker(t, func(t *testing.T, broker string) {
		topic := newTopic(t, broker)
		log := topic.open(t, nil)
		reached := readTo(t, log, stream.At(0), streamtest.Append(t, log, "a", "b"))
		check(t, (&OwnedLog{Log: log}).Trim(t.Context(), stream.First, reached.Offset))
		readTo(t, topic.open(t, nil), reached, streamtest.Append(t, log, "c"))
	})
}

func TestUnbrokenReadingFetchesNothingTwice(t *testing.T) {
	cluster := fakeCluster(t)
	log, reached := newTopic(t, cluster.ListenAddrs()[0]).open(t, nil), stream.At(0)
	log.trail.maxGap = requestTimeout
	var fetches atomic.Int32
	cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		fetches.Add(1)
		return nil, nil, false
	})
	for range 5 {
		reached = readTo(t, log, reached, streamtest.Append(t, log, "a"))
	}
	if got := fetches.Load(); got != 5 {
		t.Errorf("five records took %d fetches", got)
	}
}

func TestAQuotaThatEachFetchUsesUpStopsNothing(t *testing.T) {
	cluster := fakeCluster(t)
	topic := newTopic(t, cluster.ListenAddrs()[0])
	log := topic.open(t, nil)
	reached := readTo(t, log, stream.At(0), streamtest.Append(t, log, "a"))
	var fetches atomic.Int32
	cluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		throttled := request.ResponseKind().(*kmsg.FetchResponse)
		throttled.ThrottleMillis = 1
		return throttled, nil, fetches.Add(1)%2 == 0
	})
	readTo(t, topic.open(t, nil), reached, streamtest.Append(t, log, "b"))
}
