package kinesis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

const (
	// pollPeriod leaves room for a replica, as a shard allows five reads a second among all its readers.
	pollPeriod = 450 * time.Millisecond
	// backlogPollPeriod applies while there is more to read.
	backlogPollPeriod = 200 * time.Millisecond

	shardsEnd = "the shard's end"
)

// cursor is where the last fetch from a shard left off.
type cursor struct {
	at       stream.Position
	iterator *string // nil once the shard has ended
	nextPoll time.Time
	gone     bool
}

func (l *Log) cursorOf(partition stream.Partition) cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cursors[partition]
}

func (l *Log) setCursor(partition stream.Partition, c cursor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cursors[partition] = c
}

// Fetch implements stream.Log. Batch.Latest only tells whether there is more.
func (l *Log) Fetch(ctx context.Context, partition stream.Partition, from stream.Position, batch *stream.Batch) (err error) {
	batch.Reset(from.Offset)
	if from.Token == stream.Ended {
		return l.wait(ctx, nil)
	}
	c := l.cursorOf(partition)
	for seek := c.at != from || c.gone; ; {
		if seek {
			if c.iterator, err = l.seek(ctx, partition, from.Token); err != nil {
				return l.explain(ctx, partition, from, err)
			}
		}
		if c.iterator == nil {
			batch.Next, batch.Token, batch.Latest = from.Offset+1, stream.Ended, from.Offset+1
			return nil
		}
		if err := l.wait(ctx, time.After(time.Until(c.nextPoll))); err != nil {
			return err
		}
		page, err := call(ctx, l, "read "+string(partition), l.client.GetRecords, &kinesis.GetRecordsInput{ShardIterator: c.iterator})
		if _, seek = errors.AsType[*types.ExpiredIteratorException](err); seek {
			continue
		}
		if isThrottled(err) {
			c.nextPoll = time.Now().Add(pollPeriod)
			continue
		}
		if err != nil {
			return l.explain(ctx, partition, from, err)
		}
		c = cursor{at: from, iterator: page.NextShardIterator, nextPoll: time.Now().Add(pollPeriod)}
		for _, record := range page.Records {
			addRecord(batch, record)
			c.at = batch.After()
		}
		if batch.Latest = batch.Next; aws.ToInt64(page.MillisBehindLatest) > 0 {
			batch.Latest, c.nextPoll = batch.Next+1, time.Now().Add(backlogPollPeriod)
		}
		if l.setCursor(partition, c); len(page.Records) > 0 {
			return nil
		}
	}
}

func (l *Log) wait(ctx context.Context, until <-chan time.Time) error {
	select {
	case <-until:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.open.Done():
		return errs.New(errs.Unavailable, "read %s: the log is closed", l)
	}
}

// seek returns an iterator at a token. Kinesis would silently start one that has expired at the oldest record.
func (l *Log) seek(ctx context.Context, partition stream.Partition, token string) (*string, error) {
	if text, isTime := strings.CutPrefix(token, timePrefix); isTime {
		millis, _ := strconv.ParseInt(text, 10, 64) // as Bounds wrote it
		return l.iterator(ctx, partition, place{ShardIteratorType: types.ShardIteratorTypeAtTimestamp, Timestamp: aws.Time(time.UnixMilli(millis))})
	}
	if token == oldestToken {
		return l.iterator(ctx, partition, place{ShardIteratorType: types.ShardIteratorTypeTrimHorizon})
	}
	if err := l.checkKept(ctx, partition, token); err != nil {
		return nil, err
	}
	return l.iterator(ctx, partition, place{ShardIteratorType: types.ShardIteratorTypeAfterSequenceNumber, StartingSequenceNumber: &token})
}

// place says where in a shard an iterator starts.
type place = kinesis.GetShardIteratorInput

func (l *Log) iterator(ctx context.Context, partition stream.Partition, at place) (*string, error) {
	at.StreamName, at.ShardId = &l.name, aws.String(string(partition))
	found, err := call(ctx, l, "read "+string(partition), l.client.GetShardIterator, &at)
	if err != nil {
		return nil, err
	}
	return found.ShardIterator, nil
}

// checkKept fails unless the shard still has a record at or before a sequence number, and so all that follow it.
func (l *Log) checkKept(ctx context.Context, partition stream.Partition, sequence string) error {
	// The record itself is the quicker proof: the oldest can follow hundreds of empty pages.
	at, err := l.firstSequence(ctx, partition, place{ShardIteratorType: types.ShardIteratorTypeAtSequenceNumber, StartingSequenceNumber: &sequence})
	if _, refused := errors.AsType[*types.InvalidArgumentException](err); at == sequence || err != nil && !refused {
		return err
	}
	oldest, err := l.firstSequence(ctx, partition, place{ShardIteratorType: types.ShardIteratorTypeTrimHorizon})
	if err != nil || oldest != "" && compareSequences(oldest, sequence) <= 0 {
		return err
	}
	return errs.New(errs.NotFound, "%w", &stream.ExpiredError{Stream: l.String(), Partition: partition, LastRead: sequence, Oldest: cmp.Or(oldest, shardsEnd)})
}

// firstSequence returns "" if no record lies between a place and the shard's end.
func (l *Log) firstSequence(ctx context.Context, partition stream.Partition, at place) (string, error) {
	iterator, err := l.iterator(ctx, partition, at)
	for ; err == nil && iterator != nil; err = l.wait(ctx, time.After(backlogPollPeriod)) {
		page, err := call(ctx, l, "read "+string(partition), l.client.GetRecords, &kinesis.GetRecordsInput{ShardIterator: iterator, Limit: aws.Int32(1)})
		switch {
		case isThrottled(err):
			continue
		case err != nil:
			return "", err
		case len(page.Records) > 0:
			return aws.ToString(page.Records[0].SequenceNumber), nil
		case aws.ToInt64(page.MillisBehindLatest) == 0:
			return "", nil
		}
		iterator = page.NextShardIterator
	}
	return "", err
}

func isThrottled(err error) bool {
	_, throttled := errors.AsType[*types.ProvisionedThroughputExceededException](err)
	return throttled
}

// explain tells a shard that expired before its end was read from a stream that is not there.
func (l *Log) explain(ctx context.Context, partition stream.Partition, from stream.Position, cause error) error {
	if _, absent := errors.AsType[*types.ResourceNotFoundException](cause); !absent {
		return cause
	}
	if partitions, err := l.Partitions(ctx); err != nil || slices.Contains(partitions, partition) {
		return cause
	}
	l.setCursor(partition, cursor{gone: true})
	return errs.New(errs.NotFound, "%w", &stream.ExpiredError{Stream: l.String(), Partition: partition, LastRead: from.Token, Oldest: shardsEnd})
}
