package kafka

import (
	"cmp"
	"context"
	"errors"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// How long a broker holds a fetch while there is nothing new. It answers as soon as there is.
const fetchWaitMillis = 500

func init() {
	protocol.Register(&fetch.Request{}, &fetchResponse{})
}

// fetchResponse is the protocol's, with the record batches left as bytes.
type fetchResponse struct {
	ThrottleTimeMs int32          `kafka:"min=v1,max=v11"`
	ErrorCode      int16          `kafka:"min=v7,max=v11"`
	SessionID      int32          `kafka:"min=v7,max=v11"`
	Topics         []fetchedTopic `kafka:"min=v0,max=v11"`
}

func (*fetchResponse) ApiKey() protocol.ApiKey { return protocol.Fetch }

type fetchedTopic struct {
	Topic      string             `kafka:"min=v0,max=v11"`
	Partitions []fetchedPartition `kafka:"min=v0,max=v11"`
}

type fetchedPartition struct {
	Partition            int32                       `kafka:"min=v0,max=v11"`
	ErrorCode            int16                       `kafka:"min=v0,max=v11"`
	HighWatermark        int64                       `kafka:"min=v0,max=v11"`
	LastStableOffset     int64                       `kafka:"min=v4,max=v11"`
	LogStartOffset       int64                       `kafka:"min=v5,max=v11"`
	Aborted              []fetch.ResponseTransaction `kafka:"min=v4,max=v11"`
	PreferredReadReplica int32                       `kafka:"min=v11,max=v11"`
	Batches              []byte                      `kafka:"min=v0,max=v11,nullable"`
}

// Fetch implements stream.Log.
func (l *Log) Fetch(ctx context.Context, partition stream.Partition, start stream.Position, batch *stream.Batch) error {
	at, err := l.locate(partition)
	if err != nil {
		return err
	}
	action := "read " + at.String()
	for {
		err := l.retry(ctx, action, func(ctx context.Context) error { return l.fetchOnTrail(ctx, at, start, batch) })
		if err != nil || batch.Next > start.Offset {
			return err
		}
	}
}

func (l *Log) fetchOnce(ctx context.Context, at place, start stream.Position, batch *stream.Batch) error {
	from := start.Offset
	batch.Reset(from)
	fetched, err := l.requestBatches(ctx, at, from, l.config.fetchBytes)
	if errors.Is(err, kafkago.OffsetOutOfRange) {
		bounds, boundsErr := l.bounds(ctx, at, kafkago.ReadUncommitted)
		if boundsErr != nil {
			return boundsErr
		}
		return cmp.Or(bounds.Check("Kafka topic "+at.topic, numbered(at.index), from), err)
	}
	if err != nil {
		return err
	}
	latest := fetched.LastStableOffset
	if l.config.isolation == kafkago.ReadUncommitted {
		latest, fetched.Aborted = fetched.HighWatermark, nil
	}
	// Good batches before a bad one are delivered; the next fetch starts at the bad one and reports it.
	if err := decodeBatches(fetched.Batches, fetched.Aborted, batch); err != nil && batch.Next == from {
		return errs.New(errs.KindOf(err), "read %s from offset %d: %w", at, from, err)
	}
	if len(fetched.Batches) > 0 && batch.Next == from {
		return errors.New("the broker sent no whole batch at or after the offset")
	}
	batch.Latest = max(stream.Offset(latest), batch.Next)
	return nil
}

// requestBatches gets at least one batch, if there is any, however few bytes are asked for.
func (l *Log) requestBatches(ctx context.Context, at place, from stream.Offset, sizeBytes int32) (*fetchedPartition, error) {
	response, err := roundTrip[*fetchResponse](ctx, l.client, &fetch.Request{
		ReplicaID:      none,
		MaxWaitTime:    fetchWaitMillis,
		MinBytes:       1,
		MaxBytes:       2 * maxFetchBytes, // the partition's limit is the one that binds
		IsolationLevel: int8(l.config.isolation),
		SessionEpoch:   none,
		Topics: []fetch.RequestTopic{{
			Topic: at.topic,
			Partitions: []fetch.RequestPartition{{
				Partition:          at.index,
				CurrentLeaderEpoch: none,
				FetchOffset:        int64(from),
				LogStartOffset:     none,
				PartitionMaxBytes:  sizeBytes,
			}},
		}},
	})
	switch {
	case err != nil:
		return nil, err
	case response.ErrorCode != 0:
		return nil, brokerError(response.ErrorCode)
	case len(response.Topics) == 0 && response.ThrottleTimeMs > 0:
		return &fetchedPartition{}, nil // over a quota; the broker holds back the next request by itself
	case len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1:
		return nil, errNoAnswer
	}
	fetched := &response.Topics[0].Partitions[0]
	return fetched, brokerError(fetched.ErrorCode)
}
