package streaming

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

const (
	pushPartition = stream.First
	// maxWaitForRoom is how long a push waits for earlier rows to be published, before it is refused.
	maxWaitForRoom = 5 * time.Second
)

// sender is a push that waits to hear what became of it. The consumer's mu guards it.
type sender struct {
	result *pushResult
}

type pushResult struct {
	pushed work.Pushed
	err    error
}

func checkPush(push work.Push) error {
	if len(bytes.TrimSpace(push.Events)) == 0 {
		return errs.Invalid("the request has no events: send JSON lines or a JSON array")
	}
	return nil
}

// appendPush logs events. They are parsed by the log's consumer, which then answers.
func (m *Manager) appendPush(ctx context.Context, push work.Push, headers ...stream.Header) (work.Pushed, error) {
	op, err := keyed.ParseOp(push.Op)
	if err != nil {
		return work.Pushed{}, err
	}
	if op != keyed.Upsert && !m.site.Catalog.Current(ctx).Table(push.Tenant, push.Table).Keyed() {
		return work.Pushed{}, errs.Invalid("op=%s needs a table that was created with a PRIMARY KEY, which [%s] is not", push.Op, push.Table)
	}
	table, err := m.site.Catalog.EnsureTable(ctx, push.Tenant, push.Table)
	if err != nil {
		return work.Pushed{}, err
	}
	c := m.consumerOf(consumerKey{table.ID, metadata.PushStream})
	if c == nil {
		return work.Pushed{}, errStopped
	}
	record := stream.Record{
		TimestampMillis: m.site.Catalog.Now().UnixMilli(), Value: push.Events,
		Headers: []stream.Header{{Key: []byte(requestHeader), Value: []byte(metadata.NewID())}},
	}
	if record.Headers = append(record.Headers, headers...); op != keyed.Upsert {
		record.Headers = append(record.Headers, stream.Header{Key: []byte(opHeader), Value: []byte(push.Op)})
	}
	if push.IdempotencyKey != "" {
		record.Headers = append(record.Headers, stream.Header{Key: []byte(keyHeader), Value: []byte(push.IdempotencyKey)})
		// The catalog is asked now, so that consumers need not: if it went away, they would stop, and queries with them.
		if m.config.Clustered {
			earlier, found, err := m.site.Catalog.Receipt(ctx, table, push.IdempotencyKey)
			if err != nil {
				return work.Pushed{}, err
			}
			if sent := envelopeOf(metadata.PushStream, &record); found && sent.repeats(earlier) {
				result := repeatOf(sent, earlier)
				return result.pushed, result.err
			}
			committed := table.Streams[metadata.PushStream][pushPartition] // as of before the question
			record.Headers = append(record.Headers, stream.Header{Key: []byte(unusedHeader), Value: []byte(committed.String())})
		}
	}
	if m.config.Clustered {
		revised := lastRevision(m.site.Catalog.Current(ctx).TableByID(table.ID))
		record.Headers = append(record.Headers, stream.Header{Key: []byte(revisedHeader), Value: strconv.AppendInt(nil, int64(revised), 10)})
	}
	if push.Fingerprint != 0 {
		return c.pushOnce(ctx, record, push.Fingerprint)
	}
	return c.push(ctx, record)
}

func (c *consumer) push(ctx context.Context, record stream.Record) (work.Pushed, error) {
	request, waiting := string(record.Headers[0].Value), new(sender)
	var log pushlog.Log
	var reached stream.Offset
	var patience patience
	defer patience.end()
	err := c.await(ctx, func() (bool, error) {
		if c.draining {
			return false, errStopped
		}
		l := c.lanes[pushPartition]
		if err := c.obstacle(); err != nil || c.reading == nil || l == nil || !l.surveyed {
			return false, err
		}
		if c.isFull() {
			if patience.until(c, time.Now().Add(maxWaitForRoom)) {
				return false, nil
			}
			return false, errs.New(errs.Overloaded, "events come to [%s] faster than they can be sealed, so these were not stored; send them again shortly", c.table.Name)
		}
		log, reached, c.waiting[request] = c.reading.(pushlog.Log), l.reached.Offset, waiting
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

	next, err := log.Append(ctx, pushPartition, record)
	if err != nil {
		return work.Pushed{}, asLoss(log, err)
	}
	if next <= reached { // it would pass for published
		return work.Pushed{}, errLogLost
	}
	var result *pushResult
	err = c.await(ctx, func() (bool, error) {
		if result = waiting.result; result != nil || c.committed[pushPartition].Offset >= next {
			return true, nil
		}
		err := c.obstacle()
		if err != nil && !errors.Is(err, errLogLost) {
			err = errs.New(errs.Unavailable, "the events are in the log, and will be stored, but %v", err)
		}
		return false, err
	})
	if err != nil {
		return work.Pushed{}, err
	}
	if result == nil {
		result = c.outcomeOf(ctx, &record)
	}
	return result.pushed, result.err
}

// outcomeOf works out what became of a push that another server published before this one had read it.
func (c *consumer) outcomeOf(ctx context.Context, record *stream.Record) *pushResult {
	if push := envelopeOf(c.stream, record); push.key != "" {
		receipt, _, err := c.manager.site.Catalog.Receipt(ctx, c.table, push.key)
		if err != nil {
			return &pushResult{err: err}
		}
		if receipt.ArrivalMillis != push.arrivalMillis || receipt.Digest != push.digest {
			return repeatOf(push, receipt)
		}
	}
	var result pushResult
	result.err = bug.Contain("ingestion", func() error {
		counters, err := c.settings.Load().compiled.Check(pipeline.Record{Data: record.Value, ArrivalMillis: record.TimestampMillis, Op: opOf(record)}, func(reject pipeline.Reject) error {
			if len(result.pushed.Errors) < maxErrorsInReply {
				result.pushed.Errors = append(result.pushed.Errors, describeReject(reject))
			}
			return nil
		})
		result.pushed.Accepted, result.pushed.Rejected = counters.Stored(), counters.Unparseable
		return err
	})
	return &result
}

func describeReject(reject pipeline.Reject) string {
	return fmt.Sprintf("line %d: %s", max(reject.Origin.Line, 1), reject.Reason)
}

// awaitPushes waits until every push that has been acknowledged, by any server, can be queried.
func (c *consumer) awaitPushes(ctx context.Context) error {
	return c.awaitLog(ctx, c.manager.config.Clustered)
}

// awaitLog waits until the lane has what the log held when reading began or, with toEnd, what it holds now.
func (c *consumer) awaitLog(ctx context.Context, toEnd bool) error {
	var end stream.Offset
	if toEnd {
		var log stream.Log
		var reached stream.Offset
		err := c.await(ctx, func() (bool, error) {
			err := c.obstacle()
			if log, reached = c.reading, c.reachedInLog(); log != nil && !errors.Is(err, errLogLost) {
				return true, nil
			}
			return false, err
		})
		if err == nil {
			end, err = log.(stream.Appender).End(ctx, pushPartition)
		}
		if err != nil {
			return asLoss(log, err)
		}
		if end < reached {
			return errLogLost
		}
	}
	return c.await(ctx, func() (bool, error) {
		if l := c.lanes[pushPartition]; l != nil && l.caughtUp() && l.reached.Offset >= end {
			return true, nil
		}
		if c.draining {
			return false, errStopped
		}
		return false, c.obstacle()
	})
}

// TrimPushLog deletes the published part of a table's push log, if this server has that open.
func (m *Manager) TrimPushLog(ctx context.Context, id metadata.TableID) (err error) {
	m.mu.RLock()
	c := m.consumers[consumerKey{id, metadata.PushStream}]
	m.mu.RUnlock()
	if c == nil {
		return nil
	}
	c.mu.Lock()
	trimmer, trims := c.reading.(stream.Trimmer)
	obstacle := c.obstacle()
	c.mu.Unlock()
	if !trims {
		return nil
	}
	if errors.Is(obstacle, errLogLost) {
		return obstacle
	}
	for partition, at := range m.site.Catalog.Snapshot().TableByID(id).Streams[metadata.PushStream] {
		err = errors.Join(err, trimmer.Trim(ctx, partition, at.Offset))
	}
	return err
}
