// Package kafka presents a Kafka topic as a stream.Log and stream.Appender.
//
// It uses kafka-go for connections and the wire protocol, but decodes record batches itself, because that
// library's readers deliver aborted transactions, skip deleted offsets silently and stall on compacted batches.
// There are no consumer groups: offsets live in the catalog.
//
// Importing this package replaces kafka-go's types for fetches and for new producers in the whole process,
// so nothing else may call its Client.Fetch or Client.InitProducerID.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

// Log is one topic, or all whose names match a pattern. Kafka's own retention trims it.
type Log struct {
	*client
	topic   string         // or the pattern as it was written
	pattern *regexp.Regexp // nil for one topic
	config  Config
	trail   *trail

	appending     chan struct{} // holds a token for each append under way
	idleProducers chan *producer
}

func newLog(config Config, client *client, topic string, pattern *regexp.Regexp) *Log {
	return &Log{
		client: client, topic: topic, pattern: pattern, config: config, trail: newTrail(),
		appending: make(chan struct{}, maxAppends), idleProducers: make(chan *producer, maxAppends),
	}
}

// Open prepares to use a topic. It connects on first use, so only a bad name fails here.
func Open(config Config, topic string) (*Log, error) {
	if strings.HasPrefix(topic, PushPrefix) {
		return nil, errs.Invalid("topics whose names start with %s hold the server's own pushed events, and a spec cannot read them", PushPrefix)
	}
	return open(config, topic)
}

// PushPrefix starts the names of the topics that hold every tenant's pushes. Only OpenOwned reaches them.
const PushPrefix = "ogham-push-"

func open(config Config, topic string) (*Log, error) {
	if !validTopic.MatchString(topic) {
		return nil, errs.Invalid("%q is not a Kafka topic name, which has 1 to 249 letters, digits, dots, underscores or hyphens", topic)
	}
	return newLog(config, newClient(config, topic), topic, nil), nil
}

// OpenMatching prepares to use every topic whose whole name matches a pattern, now or later.
// Their partitions are named topic:number.
func OpenMatching(config Config, pattern string) (*Log, error) {
	whole, err := regexp.Compile(pattern)
	if err != nil {
		return nil, errs.Invalid("the topicPattern is not valid: %w", err)
	}
	whole.Longest()
	return newLog(config, newClient(config), pattern, whole), nil
}

// place is a partition as brokers know it.
type place struct {
	topic string
	index int32
}

func (p place) String() string {
	return fmt.Sprintf("partition %d of Kafka topic %s", p.index, p.topic)
}

func numbered(index int32) stream.Partition { return stream.Partition(strconv.Itoa(int(index))) }

func (l *Log) locate(partition stream.Partition) (place, error) {
	topic, number := l.topic, string(partition)
	if l.pattern != nil {
		topic, number, _ = strings.Cut(number, ":")
	}
	index, err := strconv.ParseUint(number, 10, 31)
	if err != nil || !l.includes(topic) {
		return place{}, errs.New(errs.NotFound, "%s has no partition [%s]", l.name(), partition)
	}
	return place{topic, int32(index)}, nil
}

func (l *Log) includes(topic string) bool {
	return l.pattern == nil || topic != "" && !strings.HasPrefix(topic, PushPrefix) && l.pattern.FindString(topic) == topic
}

// Partitions implements stream.Log. If there is no such topic it gives errs.NotFound, and creates none.
func (l *Log) Partitions(ctx context.Context) ([]stream.Partition, error) {
	var partitions []stream.Partition
	err := l.retry(ctx, "list the partitions of "+l.name(), func(ctx context.Context) error {
		response, err := roundTrip[*metadata.Response](ctx, l.client, &metadata.Request{}) // of the topics that the client follows
		if err != nil {
			return err
		}
		partitions = nil
		for _, topic := range response.Topics {
			if topic.IsInternal || !l.includes(topic.Name) || kafkago.Error(topic.ErrorCode) == kafkago.UnknownTopicOrPartition {
				continue
			}
			if err := brokerError(topic.ErrorCode); err != nil {
				return err
			}
			for _, partition := range topic.Partitions {
				name := numbered(partition.PartitionIndex)
				if l.pattern != nil {
					name = stream.Partition(topic.Name) + ":" + name
				}
				partitions = append(partitions, name)
			}
		}
		if len(partitions) == 0 {
			return errs.New(errs.NotFound, "%s does not exist at %s", l.name(), l.brokers)
		}
		return nil
	})
	slices.Sort(partitions)
	return partitions, err
}

// Bounds implements stream.Log. Under read_committed, Latest stops at the first open transaction.
func (l *Log) Bounds(ctx context.Context, partition stream.Partition) (bounds stream.Bounds, err error) {
	at, err := l.locate(partition)
	if err != nil {
		return bounds, err
	}
	err = l.retry(ctx, "find the offsets of "+at.String(), func(ctx context.Context) (err error) {
		bounds, err = l.bounds(ctx, at, l.config.isolation)
		return err
	})
	return bounds, err
}

func (l *Log) bounds(ctx context.Context, at place, isolation kafkago.IsolationLevel) (stream.Bounds, error) {
	earliest, err := l.listOffset(ctx, at, isolation, kafkago.FirstOffset)
	if err != nil {
		return stream.Bounds{}, err
	}
	latest, err := l.listOffset(ctx, at, isolation, kafkago.LastOffset)
	return stream.Bounds{Earliest: earliest, Latest: latest}, err
}

func (l *Log) listOffset(ctx context.Context, at place, isolation kafkago.IsolationLevel, which int64) (stream.Offset, error) {
	response, err := roundTrip[*listoffsets.Response](ctx, l.client, &listoffsets.Request{
		ReplicaID:      none,
		IsolationLevel: int8(isolation),
		Topics: []listoffsets.RequestTopic{{
			Topic:      at.topic,
			Partitions: []listoffsets.RequestPartition{{Partition: at.index, CurrentLeaderEpoch: none, Timestamp: which}},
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

func (l *Log) name() string {
	if l.pattern != nil {
		return "a Kafka topic matching " + l.topic
	}
	return "Kafka topic " + l.topic
}
