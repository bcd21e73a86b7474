package middlemanager

import (
	"bytes"
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

const pushPartition stream.Partition = 0

// A push is one record in its table's log: the events are the value, the arrival time is the timestamp,
// and the rest is in these headers. Logs outlive releases, so their meaning must not change.
const (
	requestHeader = "request" // unique to the attempt, so that the consumer can answer it
	keyHeader     = "key"     // the client's idempotency key
)

// envelope is what a record says about the push that it holds. It is zero in other streams.
type envelope struct {
	request, key          string
	arrivalMillis, digest int64
}

func envelopeOf(streamName string, record stream.Record) (e envelope) {
	if streamName != metadata.PushStream {
		return e
	}
	for _, header := range record.Headers {
		switch string(header.Key) {
		case requestHeader:
			e.request = string(header.Value)
		case keyHeader:
			e.key, e.arrivalMillis, e.digest = string(header.Value), record.TimestampMillis, int64(xxhash.Sum64(record.Value))
		}
	}
	return e
}

type pushResult struct {
	pushed work.Pushed
	err    error
}

// Push implements work.Intake. The events are parsed once, by the log's consumer, which then answers.
func (m *MiddleManager) Push(ctx context.Context, push work.Push) (work.Pushed, error) {
	if len(bytes.TrimSpace(push.Events)) == 0 {
		return work.Pushed{}, errs.Invalid("the request has no events: send JSON lines or a JSON array")
	}
	table, err := m.config.Catalog.EnsureTable(ctx, push.Tenant, push.Table)
	if err != nil {
		return work.Pushed{}, err
	}
	c, err := m.pushConsumer(table)
	if err != nil {
		return work.Pushed{}, err
	}
	return c.push(ctx, push)
}

func (m *MiddleManager) pushConsumer(table *metadata.Table) (*consumer, error) {
	return m.ensureConsumer(table, metadata.PushStream, func() (*settings, error) {
		config := pipeline.Config{Schema: spec.PushSchema(table.Name), Format: spec.Format{Type: "json"}, Tuning: spec.Tuning{MaxRejects: spec.NoLimit}}
		compiled, err := m.compile(config, nil)
		return &settings{
			source: metadata.PushStream, pipeline: config, compiled: compiled, publishAge: m.config.PublishAge,
			open: func() (stream.Log, error) { return m.config.OpenPushLog(table) },
		}, err
	})
}

func (c *consumer) push(ctx context.Context, push work.Push) (work.Pushed, error) {
	request, result := metadata.NewID(), make(chan pushResult, 1)
	var log stream.Appender
	err := c.await(ctx, func() (bool, error) {
		if c.draining {
			return false, errStopped
		}
		if room, _ := c.hasRoom(); c.reading == nil || !room || len(c.problems) > 0 && c.problems[publishing] == nil {
			return false, c.trouble()
		}
		log, c.waiting[request] = c.reading.(stream.Appender), result
		return true, nil
	})
	if err != nil {
		return work.Pushed{}, err
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, request)
	}()

	record := stream.Record{
		TimestampMillis: c.manager.config.Catalog.Now().UnixMilli(), Value: push.Events,
		Headers: []stream.Header{{Key: []byte(requestHeader), Value: []byte(request)}},
	}
	if push.IdempotencyKey != "" {
		record.Headers = append(record.Headers, stream.Header{Key: []byte(keyHeader), Value: []byte(push.IdempotencyKey)})
	}
	if _, err := log.Append(ctx, pushPartition, record); err != nil {
		return work.Pushed{}, err
	}
	select {
	case r := <-result:
		return r.pushed, r.err
	case <-c.stopped:
		return work.Pushed{}, errStopped
	case <-ctx.Done():
		return work.Pushed{}, ctx.Err()
	}
}

// findReceipt looks for an earlier push with the same key. A generation leaves memory only after its commit,
// so looking there first misses nothing.
func (c *consumer) findReceipt(ctx context.Context, push envelope) (receipt metadata.Receipt, found bool, err error) {
	if push.key == "" {
		return receipt, false, nil
	}
	c.mu.Lock()
	for i := len(c.generations) - 1; i >= 0 && !found; i-- {
		receipt, found = c.generations[i].receipts[push.key]
	}
	c.mu.Unlock()
	if !found {
		receipt, found, err = c.manager.config.Catalog.Receipt(ctx, c.table, push.key)
	}
	return receipt, found && push.arrivalMillis-receipt.ArrivalMillis < metadata.IdempotencyWindow.Milliseconds(), err
}

// answer records a push that was just stored, and tells its sender. The caller holds appending and mu.
func (c *consumer) answer(push envelope, counters pipeline.Counters) {
	pushed := work.Pushed{Accepted: counters.Stored(), Rejected: counters.Unparseable, Errors: c.appender.errors}
	if push.key != "" {
		c.open().receipts[push.key] = metadata.Receipt{
			ArrivalMillis: push.arrivalMillis, Digest: push.digest, Accepted: pushed.Accepted, Rejected: pushed.Rejected,
		}
	}
	c.tell(push, pushResult{pushed: pushed})
}

func (c *consumer) answerRepeat(push envelope, earlier metadata.Receipt) {
	result := pushResult{pushed: work.Pushed{Accepted: earlier.Accepted, Rejected: earlier.Rejected, Duplicate: true}}
	if push.digest != earlier.Digest {
		result.err = errs.New(errs.Conflict, "the Idempotency-Key [%s] was already used for other events, so these were not stored", push.key)
	}
	c.tell(push, result)
}

func (c *consumer) tell(push envelope, result pushResult) {
	if sender := c.waiting[push.request]; sender != nil {
		sender <- result
		delete(c.waiting, push.request)
	}
}
