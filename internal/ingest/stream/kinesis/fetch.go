package kinesis

import (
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
	// maxProbes bounds the search for a shard's oldest record, which can follow many empty pages.
	maxProbes = 100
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
		if _, throttled := errors.AsType[*types.ProvisionedThroughputExceededException](err); throttled {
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
	request := &kinesis.GetShardIteratorInput{StreamName: &l.name, ShardId: aws.String(string(partition)), ShardIteratorType: types.ShardIteratorTypeTrimHorizon}
	if text, isTime := strings.CutPrefix(token, timePrefix); isTime {
		millis, _ := strconv.ParseInt(text, 10, 64) // as Bounds wrote it
		request.ShardIteratorType, request.Timestamp = types.ShardIteratorTypeAtTimestamp, aws.Time(time.UnixMilli(millis))
	} else if token != oldestToken {
		oldest, err := l.oldestSequence(ctx, partition)
		if err != nil {
			return nil, err
		}
		if compareSequences(token, oldest) < 0 {
			return nil, errs.New(errs.NotFound, "%w", &stream.ExpiredError{Stream: l.String(), Partition: partition, LastRead: token, Oldest: oldest})
		}
		request.ShardIteratorType, request.StartingSequenceNumber = types.ShardIteratorTypeAfterSequenceNumber, &token
	}
	found, err := call(ctx, l, "read "+string(partition), l.client.GetShardIterator, request)
	if err != nil {
		return nil, err
	}
	return found.ShardIterator, nil
}

// oldestSequence returns "" if it finds no record.
func (l *Log) oldestSequence(ctx context.Context, partition stream.Partition) (string, error) {
	iterator, err := l.seek(ctx, partition, oldestToken)
	for probes := 0; err == nil && iterator != nil && probes < maxProbes; probes++ {
		var page *kinesis.GetRecordsOutput
		if page, err = call(ctx, l, "read "+string(partition), l.client.GetRecords, &kinesis.GetRecordsInput{ShardIterator: iterator, Limit: aws.Int32(1)}); err != nil {
			break
		}
		if len(page.Records) > 0 {
			return aws.ToString(page.Records[0].SequenceNumber), nil
		}
		if iterator = page.NextShardIterator; aws.ToInt64(page.MillisBehindLatest) == 0 {
			break
		}
		err = l.wait(ctx, time.After(backlogPollPeriod))
	}
	return "", err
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
	return errs.New(errs.NotFound, "%w", &stream.ExpiredError{Stream: l.String(), Partition: partition, LastRead: from.Token, Oldest: "the shard's end"})
}
