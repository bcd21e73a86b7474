package kafka

import (
	"context"
	"errors"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/metadata"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

const (
	mostReplicas = 3
	// envelopeBytes is room for a record's headers and its batch's.
	envelopeBytes = 64 << 10
)

// OwnedLog is a topic of one partition that Ogham creates. It keeps its records until they are trimmed.
type OwnedLog struct {
	*Log
	maxRecordBytes int
}

// OpenOwned prepares to use a topic, which Partitions creates if need be, for values of up to a size.
func OpenOwned(config Config, topic string, maxRecordBytes int) (*OwnedLog, error) {
	log, err := open(config, topic)
	if err != nil {
		return nil, err
	}
	return &OwnedLog{log, maxRecordBytes}, nil
}

// Partitions implements stream.Log.
func (l *OwnedLog) Partitions(ctx context.Context) ([]stream.Partition, error) {
	_, err := l.Log.Partitions(ctx)
	if errs.KindOf(err) == errs.NotFound {
		err = l.retry(ctx, "create "+l.name(), l.create)
	}
	return []stream.Partition{stream.First}, err
}

// Fetch implements stream.Log. Pushes are published one by one, so each is a landmark. Trimming deletes those that
// are committed, which is no fault; a topic that was made anew has other records there.
func (l *OwnedLog) Fetch(ctx context.Context, partition stream.Partition, start stream.Position, batch *stream.Batch) error {
	if err := l.Log.Fetch(ctx, partition, start, batch); err != nil {
		return err
	}
	for i := range batch.Records {
		batch.Records[i].Sum = landmarkOf(&batch.Records[i]).Sum
	}
	return nil
}

// Check gives errs.NotFound if the topic is gone, and errs.Conflict if it is not the one in which a position was reached.
func (l *OwnedLog) Check(ctx context.Context, reached stream.Position) (stream.Bounds, error) {
	bounds, err := l.Bounds(ctx, stream.First)
	switch {
	case err != nil:
		return bounds, err
	case reached.Offset > bounds.Latest:
		return bounds, bounds.Check(l.name(), stream.First, reached.Offset)
	case reached.Landmark.Sum == 0 || reached.Landmark.Offset < bounds.Earliest:
		return bounds, nil
	}
	return bounds, l.retry(ctx, "check "+l.name(), func(ctx context.Context) error {
		return l.checkLandmark(ctx, place{topic: l.topic}, reached.Landmark)
	})
}

func (l *OwnedLog) create(ctx context.Context) error {
	cluster, err := roundTrip[*metadata.Response](ctx, l.client, &metadata.Request{TopicNames: []string{}})
	if err != nil {
		return err
	}
	replicas := min(len(cluster.Brokers), mostReplicas)
	response, err := roundTrip[*createtopics.Response](ctx, l.client, &createtopics.Request{
		TimeoutMs: replicationTimeoutMillis,
		Topics: []createtopics.RequestTopic{{
			Name: l.topic, NumPartitions: 1, ReplicationFactor: int16(replicas),
			Configs: []createtopics.RequestConfig{
				{Name: "cleanup.policy", Value: "delete"},
				{Name: "retention.ms", Value: "-1"},
				{Name: "retention.bytes", Value: "-1"},
				{Name: "unclean.leader.election.enable", Value: "false"},
				{Name: "min.insync.replicas", Value: strconv.Itoa(max(replicas-1, 1))},
				{Name: "max.message.bytes", Value: strconv.Itoa(l.maxRecordBytes + envelopeBytes)},
			},
		}},
	})
	if err != nil {
		return err
	}
	if len(response.Topics) != 1 {
		return errNoAnswer
	}
	if err := brokerError(response.Topics[0].ErrorCode); !errors.Is(err, kafkago.TopicAlreadyExists) {
		return err
	}
	return nil
}

// Trim implements stream.Trimmer.
func (l *OwnedLog) Trim(ctx context.Context, partition stream.Partition, below stream.Offset) error {
	at, err := l.locate(partition)
	if err != nil {
		return err
	}
	return l.retry(ctx, "trim "+at.String(), func(ctx context.Context) error {
		response, err := roundTrip[*deleteResponse](ctx, l.client, &deleteRequest{
			Topics:    []deleteTopic{{Name: at.topic, Partitions: []deletePartition{{at.index, int64(below)}}}},
			TimeoutMs: replicationTimeoutMillis,
		})
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		return brokerError(response.Topics[0].Partitions[0].ErrorCode)
	})
}

// The messages of DeleteRecords, which kafka-go lacks.
type (
	deleteRequest struct {
		Topics    []deleteTopic `kafka:"min=v0,max=v1"`
		TimeoutMs int32         `kafka:"min=v0,max=v1"`
	}
	deleteTopic struct {
		Name       string            `kafka:"min=v0,max=v1"`
		Partitions []deletePartition `kafka:"min=v0,max=v1"`
	}
	deletePartition struct {
		Index  int32 `kafka:"min=v0,max=v1"`
		Offset int64 `kafka:"min=v0,max=v1"`
	}
	deleteResponse struct {
		ThrottleTimeMs int32          `kafka:"min=v0,max=v1"`
		Topics         []deletedTopic `kafka:"min=v0,max=v1"`
	}
	deletedTopic struct {
		Name       string             `kafka:"min=v0,max=v1"`
		Partitions []deletedPartition `kafka:"min=v0,max=v1"`
	}
	deletedPartition struct {
		Index        int32 `kafka:"min=v0,max=v1"`
		LowWatermark int64 `kafka:"min=v0,max=v1"`
		ErrorCode    int16 `kafka:"min=v0,max=v1"`
	}
)

func init() { protocol.Register(&deleteRequest{}, &deleteResponse{}) }

func (*deleteRequest) ApiKey() protocol.ApiKey  { return protocol.DeleteRecords }
func (*deleteResponse) ApiKey() protocol.ApiKey { return protocol.DeleteRecords }

// Broker sends the request where a fetch would go: to the partition's leader.
func (r *deleteRequest) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	partitions := []fetch.RequestPartition{{Partition: r.Topics[0].Partitions[0].Index}}
	return (&fetch.Request{Topics: []fetch.RequestTopic{{Topic: r.Topics[0].Name, Partitions: partitions}}}).Broker(cluster)
}
