// Package kafka presents a Kafka topic as a stream.Log and stream.Appender.
//
// It uses kafka-go for connections and the wire protocol, but decodes record batches itself, because that
// library's readers deliver aborted transactions, skip deleted offsets silently and stall on compacted batches.
// There are no consumer groups: offsets live in the catalog.
//
// Importing this package replaces kafka-go's type for fetch responses in the whole process,
// so nothing else may call its Client.Fetch.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

var (
	validTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

	errNoAnswer = errors.New("the broker's reply leaves out what was asked for")
)

// Log is one topic. Kafka's own retention trims it.
type Log struct {
	*client
	topic  string
	config Config
}

// Open prepares to use a topic. It connects on first use, so only a bad name fails here.
func Open(config Config, topic string) (*Log, error) {
	if !validTopic.MatchString(topic) {
		return nil, errs.Invalid("%q is not a Kafka topic name, which has 1 to 249 letters, digits, dots, underscores or hyphens", topic)
	}
	return &Log{client: newClient(config, topic), topic: topic, config: config}, nil
}

// Partitions implements stream.Log. A topic that does not exist gives errs.NotFound, and is not created.
func (l *Log) Partitions(ctx context.Context) ([]stream.Partition, error) {
	var partitions []stream.Partition
	err := l.retry(ctx, "list the partitions of "+l.name(), func(ctx context.Context) error {
		response, err := roundTrip[*metadata.Response](ctx, l.client, &metadata.Request{TopicNames: []string{l.topic}})
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 {
			return errNoAnswer
		}
		topic := response.Topics[0]
		if kafkago.Error(topic.ErrorCode) == kafkago.UnknownTopicOrPartition {
			return errs.New(errs.NotFound, "%s does not exist at %s", l.name(), l.brokers)
		}
		partitions = nil
		for _, partition := range topic.Partitions {
			partitions = append(partitions, stream.Partition(partition.PartitionIndex))
		}
		return brokerError(topic.ErrorCode)
	})
	slices.Sort(partitions)
	return partitions, err
}

// Bounds implements stream.Log. Under read_committed, Latest stops at the first open transaction.
func (l *Log) Bounds(ctx context.Context, partition stream.Partition) (bounds stream.Bounds, err error) {
	err = l.retry(ctx, "find the offsets of "+l.partitionName(partition), func(ctx context.Context) (err error) {
		bounds, err = l.bounds(ctx, partition, l.config.isolation)
		return err
	})
	return bounds, err
}

func (l *Log) bounds(ctx context.Context, partition stream.Partition, isolation kafkago.IsolationLevel) (stream.Bounds, error) {
	earliest, err := l.listOffset(ctx, partition, isolation, kafkago.FirstOffset)
	if err != nil {
		return stream.Bounds{}, err
	}
	latest, err := l.listOffset(ctx, partition, isolation, kafkago.LastOffset)
	return stream.Bounds{Earliest: earliest, Latest: latest}, err
}

func (l *Log) listOffset(ctx context.Context, partition stream.Partition, isolation kafkago.IsolationLevel, which int64) (stream.Offset, error) {
	response, err := roundTrip[*listoffsets.Response](ctx, l.client, &listoffsets.Request{
		ReplicaID:      none,
		IsolationLevel: int8(isolation),
		Topics: []listoffsets.RequestTopic{{
			Topic:      l.topic,
			Partitions: []listoffsets.RequestPartition{{Partition: int32(partition), CurrentLeaderEpoch: none, Timestamp: which}},
		}},
	})
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return stream.Offset(answer.Offset), brokerError(answer.ErrorCode)
}

func (l *Log) name() string { return "Kafka topic " + l.topic }

func (l *Log) partitionName(partition stream.Partition) string {
	return fmt.Sprintf("partition %d of %s", partition, l.name())
}
