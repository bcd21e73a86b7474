package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

const (
	// How long a leader waits for its replicas. It is below requestTimeout so that we hear its verdict.
	replicationTimeoutMillis = 20_000
	// maxAppends is how many may be under way at once, each with a connection and a producer of its own.
	maxAppends = 64
	// maxProducerIdle is well below the day after which brokers forget a producer.
	maxProducerIdle = 10 * time.Minute
)

// producer is an identity under which brokers recognise a batch that they already have.
// It has one batch under way at a time, and is given up if that one's fate is unknown.
type producer struct {
	id        int64
	epoch     int16
	sequences map[stream.Partition]int32
	used      time.Time
}

// Append implements stream.Appender. It sends one batch and waits for every in-sync replica.
// A batch above the topic's max.message.bytes gives errs.ResourceLimit.
func (l *Log) Append(ctx context.Context, partition stream.Partition, records ...stream.Record) (next stream.Offset, err error) {
	if len(records) == 0 {
		return 0, errs.Invalid("an append needs at least one record")
	}
	at, err := l.locate(partition)
	if err != nil {
		return 0, err
	}
	select {
	case l.appending <- struct{}{}:
		defer func() { <-l.appending }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for {
		sender, err := l.takeProducer(ctx)
		if err != nil {
			return 0, err
		}
		if next, err = l.send(ctx, sender, at, partition, records); !errors.Is(err, errForgotten) {
			return next, err
		}
	}
}

// errForgotten says that a batch was not stored, because the broker no longer knows its producer's earlier ones.
// Some forget a producer as soon as its records are trimmed.
var errForgotten = errs.New(errs.Unavailable, "the broker has forgotten the producer")

func (l *Log) send(ctx context.Context, sender *producer, at place, partition stream.Partition, records []stream.Record) (next stream.Offset, err error) {
	batch, attempts := encodeRecords(sender, sender.sequences[partition], records), 0
	err = l.retry(ctx, "write to "+at.String(), func(ctx context.Context) error {
		attempts++
		response, err := roundTrip[*produce.Response](ctx, l.client, &rawproduce.Request{
			Acks:    int16(kafkago.RequireAll),
			Timeout: replicationTimeoutMillis,
			Topics: []rawproduce.RequestTopic{{
				Topic:      at.topic,
				Partitions: []rawproduce.RequestPartition{{Partition: at.index, RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(batch)}}},
			}},
		})
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		answer := response.Topics[0].Partitions[0]
		if code := kafkago.Error(answer.ErrorCode); attempts == 1 && sender.sequences[partition] > 0 &&
			(code == kafkago.UnknownProducerId || code == kafkago.OutOfOrderSequenceNumber) {
			return errForgotten
		}
		next = stream.Offset(answer.BaseOffset) + stream.Offset(len(records))
		return brokerError(answer.ErrorCode)
	})
	if sequence := int64(sender.sequences[partition]) + int64(len(records)); err == nil && sequence < math.MaxInt32/2 {
		sender.sequences[partition], sender.used = int32(sequence), time.Now()
		l.idleProducers <- sender
	}
	return next, err
}

// End implements stream.Appender.
func (l *Log) End(ctx context.Context, partition stream.Partition) (end stream.Offset, err error) {
	at, err := l.locate(partition)
	if err != nil {
		return 0, err
	}
	err = l.retry(ctx, "find the end of "+at.String(), func(ctx context.Context) (err error) {
		end, err = l.listOffset(ctx, at, l.config.isolation, kafkago.LastOffset)
		return err
	})
	return end, err
}

func (l *Log) takeProducer(ctx context.Context) (sender *producer, err error) {
	select {
	case sender = <-l.idleProducers:
		if time.Since(sender.used) < maxProducerIdle {
			return sender, nil
		}
	default:
	}
	err = l.retry(ctx, "begin writing to "+l.name(), func(ctx context.Context) error {
		response, err := roundTrip[*initproducerid.Response](ctx, l.client,
			&initProducerRequest{TransactionTimeoutMs: math.MaxInt32})
		if err != nil {
			return err
		}
		sender = &producer{id: response.ProducerID, epoch: response.ProducerEpoch, sequences: map[stream.Partition]int32{}}
		return brokerError(response.ErrorCode)
	})
	return sender, err
}

// initProducerRequest stands in for kafka-go's, which it sends to a transaction's coordinator though there is none.
type initProducerRequest struct {
	TransactionalID      string `kafka:"min=v0,max=v1,nullable"`
	TransactionTimeoutMs int32  `kafka:"min=v0,max=v1"`
}

func (*initProducerRequest) ApiKey() protocol.ApiKey { return protocol.InitProducerId }

func init() { protocol.Register(&initProducerRequest{}, &initproducerid.Response{}) }

// encodeRecords returns an uncompressed record batch, after its length. kafka-go's encoder cannot name a producer.
func encodeRecords(sender *producer, sequence int32, records []stream.Record) []byte {
	const lengthBytes = 4
	nowMillis := time.Now().UnixMilli()
	baseMillis := cmp.Or(records[0].TimestampMillis, nowMillis)
	maxMillis, encoded := baseMillis, make([]byte, lengthBytes+batchHeaderBytes)
	var body []byte
	for i, record := range records {
		millis := cmp.Or(record.TimestampMillis, nowMillis)
		maxMillis = max(maxMillis, millis)
		body = binary.AppendVarint(binary.AppendVarint(append(body[:0], 0), millis-baseMillis), int64(i))
		body = stream.AppendHeaders(stream.AppendField(stream.AppendField(body, record.Key), record.Value), record.Headers)
		encoded = stream.AppendField(encoded, body)
	}
	batch := encoded[lengthBytes:]
	be.PutUint32(encoded, uint32(len(batch)))
	be.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthCountsFrom))
	be.PutUint32(batch[leaderEpochAt:], math.MaxUint32) // none
	batch[magicAt] = messageFormat
	be.PutUint32(batch[lastOffsetDeltaAt:], uint32(len(records)-1))
	be.PutUint64(batch[baseTimestampAt:], uint64(baseMillis))
	be.PutUint64(batch[maxTimestampAt:], uint64(maxMillis))
	be.PutUint64(batch[producerAt:], uint64(sender.id))
	be.PutUint16(batch[producerEpochAt:], uint16(sender.epoch))
	be.PutUint32(batch[sequenceAt:], uint32(sequence))
	be.PutUint32(batch[recordCountAt:], uint32(len(records)))
	be.PutUint32(batch[checksumAt:], crc32.Checksum(batch[attributesAt:], castagnoli))
	return encoded
}
