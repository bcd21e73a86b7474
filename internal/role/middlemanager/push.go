package middlemanager

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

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

// A push is one record in its table's log: the events are the value, the arrival time is the timestamp,
// and the rest is in these headers. Logs outlive releases, so their meaning must not change.
const (
	requestHeader = "request" // unique to the attempt, so that the consumer can answer it
	keyHeader     = "key"     // the client's idempotency key
	unusedHeader  = "unused"  // an offset before which the key is known not to be in use
	revisedHeader = "revised" // the table's lastRevision when the push came, which the readers may not know of yet
	opHeader      = "op"      // what the events do to a keyed table, unless they say otherwise
	digestHeader  = "digest"  // of the events as they were sent, if rules have rewritten them
)

// envelope is what a record says about the push that it holds. It is zero in other streams.
type envelope struct {
	request, key          string
	arrivalMillis, digest int64
	unusedBefore          *stream.Offset
	revised               metadata.Sequence
}

func envelopeOf(streamName string, record *stream.Record) (e envelope) {
	if streamName != metadata.PushStream {
		return e
	}
	var sent []byte
	for _, header := range record.Headers {
		switch string(header.Key) {
		case requestHeader:
			e.request = string(header.Value)
		case keyHeader:
			e.key, e.arrivalMillis, e.digest = string(header.Value), record.TimestampMillis, int64(xxhash.Sum64(record.Value))
		case digestHeader:
			sent = header.Value
		case revisedHeader:
			if sequence, err := strconv.ParseInt(string(header.Value), 10, 64); err == nil {
				e.revised = metadata.Sequence(sequence)
			}
		case unusedHeader:
			if offset, err := strconv.ParseInt(string(header.Value), 10, 64); err == nil {
				e.unusedBefore = new(stream.Offset(offset))
			}
		}
	}
	if digest, err := strconv.ParseInt(string(sent), 10, 64); err == nil {
		e.digest = digest
	}
	return e
}

func opOf(record *stream.Record) (op keyed.Op) {
	for _, header := range record.Headers {
		if string(header.Key) == opHeader {
			op, _ = keyed.ParseOp(string(header.Value)) // it was checked before it was logged
		}
	}
	return op
}

// repeats reports whether a push comes while an earlier one's key is still in use.
func (e envelope) repeats(earlier metadata.Receipt) bool {
	return time.Duration(e.arrivalMillis-earlier.ArrivalMillis)*time.Millisecond < metadata.IdempotencyWindow
}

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
func (m *MiddleManager) appendPush(ctx context.Context, push work.Push, headers ...stream.Header) (work.Pushed, error) {
	op, err := keyed.ParseOp(push.Op)
	if err != nil {
		return work.Pushed{}, err
	}
	if op != keyed.Upsert && !m.config.Catalog.Current(ctx).Table(push.Tenant, push.Table).Keyed() {
		return work.Pushed{}, errs.Invalid("op=%s needs a table that was created with a PRIMARY KEY, which [%s] is not", push.Op, push.Table)
	}
	table, err := m.config.Catalog.EnsureTable(ctx, push.Tenant, push.Table)
	if err != nil {
		return work.Pushed{}, err
	}
	c := m.consumerOf(consumerKey{table.ID, metadata.PushStream})
	if c == nil {
		return work.Pushed{}, errStopped
	}
	record := stream.Record{
		TimestampMillis: m.config.Catalog.Now().UnixMilli(), Value: push.Events,
		Headers: []stream.Header{{Key: []byte(requestHeader), Value: []byte(metadata.NewID())}},
	}
	if record.Headers = append(record.Headers, headers...); op != keyed.Upsert {
		record.Headers = append(record.Headers, stream.Header{Key: []byte(opHeader), Value: []byte(push.Op)})
	}
	if push.IdempotencyKey != "" {
		record.Headers = append(record.Headers, stream.Header{Key: []byte(keyHeader), Value: []byte(push.IdempotencyKey)})
		// The catalog is asked now, so that consumers need not: if it went away, they would stop, and queries with them.
		if m.config.Clustered {
			earlier, found, err := m.config.Catalog.Receipt(ctx, table, push.IdempotencyKey)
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
		revised := lastRevision(m.config.Catalog.Current(ctx).TableByID(table.ID))
		record.Headers = append(record.Headers, stream.Header{Key: []byte(revisedHeader), Value: strconv.AppendInt(nil, int64(revised), 10)})
	}
	return c.push(ctx, record)
}

func (c *consumer) push(ctx context.Context, record stream.Record) (work.Pushed, error) {
	request, waiting := string(record.Headers[0].Value), new(sender)
	var log stream.Appender
	var patience patience
	defer patience.end()
	err := c.await(ctx, func() (bool, error) {
		if c.draining {
			return false, errStopped
		}
		if err := c.obstacle(); err != nil || c.reading == nil {
			return false, err
		}
		if c.isFull() {
			if patience.until(c, time.Now().Add(maxWaitForRoom)) {
				return false, nil
			}
			return false, errs.New(errs.Overloaded, "events come to [%s] faster than they can be sealed, so these were not stored; send them again shortly", c.table.Name)
		}
		log, c.waiting[request] = c.reading.(stream.Appender), waiting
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
		return work.Pushed{}, err
	}
	var result *pushResult
	err = c.await(ctx, func() (bool, error) {
		if result = waiting.result; result != nil || c.committed[pushPartition].Offset >= next {
			return true, nil
		}
		if err := c.obstacle(); err != nil {
			return false, errs.New(errs.Unavailable, "the events are in the log, and will be stored, but %v", err)
		}
		return false, nil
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
		receipt, _, err := c.manager.config.Catalog.Receipt(ctx, c.table, push.key)
		if err != nil {
			return &pushResult{err: err}
		}
		if receipt.ArrivalMillis != push.arrivalMillis || receipt.Digest != push.digest {
			return repeatOf(push, receipt)
		}
	}
	var result pushResult
	result.err = catchPanic(func() error {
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
	var end stream.Offset
	if c.manager.config.Clustered {
		var log stream.Log
		err := c.await(ctx, func() (bool, error) {
			if log = c.reading; log != nil {
				return true, nil
			}
			return false, c.obstacle()
		})
		if err == nil {
			end, err = log.(stream.Appender).End(ctx, pushPartition)
		}
		if err != nil {
			return err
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

// findReceipt looks for an earlier push with the same key. A stretch leaves memory only after its commit,
// so looking there first misses nothing.
func (l *lane) findReceipt(ctx context.Context, push envelope) (receipt metadata.Receipt, found bool, err error) {
	if push.key == "" {
		return receipt, false, nil
	}
	l.mu.Lock()
	known, knownFrom := l.stretches, l.base
	if count := len(l.retired); count > 0 && l.retired[count-1].to == l.base {
		known, knownFrom = slices.Concat(l.retired, known), l.retired[0].from
	}
	for _, s := range slices.Backward(known) {
		if receipt, found = s.receipts[push.key]; found {
			break
		}
	}
	l.mu.Unlock()
	if catalog := l.manager.config.Catalog; !found && (push.unusedBefore == nil || knownFrom.Offset > *push.unusedBefore) {
		receipt, found, err = catalog.Receipt(ctx, l.table, push.key)
		// The receipt may be this very push's, published by another server. Seeing that commit ends the lane.
		if found && l.manager.config.Clustered {
			err = catalog.Refresh(ctx)
			l.manager.sync()
		}
	}
	return receipt, found && push.repeats(receipt), err
}

// answer records a push that was just stored, and tells its sender. The caller holds appending and mu.
func (l *lane) answer(push envelope, counters pipeline.Counters) {
	pushed := work.Pushed{Accepted: counters.Stored(), Rejected: counters.Unparseable, Errors: l.errors}
	if push.revised > l.foretoldRevision() {
		l.foretold = foretelling{push.revised, l.reached.Offset}
	}
	if push.key != "" {
		l.open.receipts[push.key] = metadata.Receipt{
			ArrivalMillis: push.arrivalMillis, Digest: push.digest, Accepted: pushed.Accepted, Rejected: pushed.Rejected,
		}
	}
	l.tell(push, &pushResult{pushed: pushed})
}

// foretelling is a revision of the table that a push has told of, and where in the log that push ends.
type foretelling struct {
	revision metadata.Sequence
	end      stream.Offset
}

// foretoldRevision believes a push only until it is published: a catalog that was put back from a backup may never
// have such a write. The caller holds mu.
func (c *consumer) foretoldRevision() metadata.Sequence {
	if c.committed[pushPartition].Offset >= c.foretold.end {
		return 0
	}
	return c.foretold.revision
}

func repeatOf(push envelope, earlier metadata.Receipt) *pushResult {
	result := &pushResult{pushed: work.Pushed{Accepted: earlier.Accepted, Rejected: earlier.Rejected, Duplicate: true}}
	if push.digest != earlier.Digest {
		result.err = errs.New(errs.Conflict, "the Idempotency-Key [%s] was already used for other events, so these were not stored", push.key)
	}
	return result
}

func (c *consumer) tell(push envelope, result *pushResult) {
	if waiting := c.waiting[push.request]; waiting != nil && waiting.result == nil {
		waiting.result = result
	}
}
