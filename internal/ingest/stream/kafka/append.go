package kafka

import (
	"bytes"
	"context"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// How long a leader waits for its replicas. It is below requestTimeout so that we hear its verdict.
const replicationTimeoutMillis = 20_000

// Append implements stream.Appender. It sends one batch and waits for every in-sync replica.
// A batch above the topic's max.message.bytes gives errs.ResourceLimit.
func (l *Log) Append(ctx context.Context, partition stream.Partition, records ...stream.Record) (next stream.Offset, err error) {
	if len(records) == 0 {
		return 0, errs.Invalid("an append needs at least one record")
	}
	err = l.retry(ctx, "write to "+l.partitionName(partition), func(ctx context.Context) error {
		response, err := roundTrip[*produce.Response](ctx, l.client, &produce.Request{
			Acks:    int16(kafkago.RequireAll),
			Timeout: replicationTimeoutMillis,
			Topics: []produce.RequestTopic{{
				Topic:      l.topic,
				Partitions: []produce.RequestPartition{{Partition: int32(partition), RecordSet: recordSet(records)}},
			}},
		})
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		answer := response.Topics[0].Partitions[0]
		next = stream.Offset(answer.BaseOffset) + stream.Offset(len(records))
		return brokerError(answer.ErrorCode)
	})
	return next, err
}

// recordSet copies the records, because the transport can still be encoding them after a cancelled call returns.
func recordSet(records []stream.Record) protocol.RecordSet {
	copies := make([]protocol.Record, len(records))
	for i, record := range records {
		copies[i] = protocol.Record{
			Time:  time.UnixMilli(record.TimestampMillis), // the encoder too takes zero as now
			Key:   protocol.NewBytes(bytes.Clone(record.Key)),
			Value: protocol.NewBytes(bytes.Clone(record.Value)),
		}
		for _, header := range record.Headers {
			copies[i].Headers = append(copies[i].Headers, protocol.Header{Key: string(header.Key), Value: bytes.Clone(header.Value)})
		}
	}
	return protocol.RecordSet{Attributes: protocol.Lz4, Records: protocol.NewRecordReader(copies...)}
}
