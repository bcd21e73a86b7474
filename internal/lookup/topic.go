package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
)

const topicPollPeriod = time.Second

// topicLoader follows a topic, in which a record with no value removes its key. Its mark is the next offsets.
type topicLoader struct {
	log   stream.Log
	batch stream.Batch
}

func newTopicLoader(topic string, settings spec.Settings) (loader, error) {
	if topic == "" || settings["bootstrap.servers"].IsZero() {
		return nil, errs.Invalid("it needs a kafkaTopic, and kafkaProperties with bootstrap.servers")
	}
	connection := spec.StreamConnection{Properties: settings}
	properties, err := connection.RevealProperties()
	if err != nil {
		return nil, err
	}
	config, err := kafka.ParseConfig(properties)
	if err != nil {
		return nil, connection.HideVariables(err)
	}
	log, err := kafka.Open(config, topic)
	return &topicLoader{log: log}, err
}

func (l *topicLoader) close() { l.log.Close() }

func (l *topicLoader) load(ctx context.Context, last contents) (contents, error) {
	loaded, err := l.catchUp(ctx, last)
	// After a gap, or in a topic that was made anew, the entries so far prove nothing.
	if _, expired := errors.AsType[*stream.ExpiredError](err); expired || errs.KindOf(err) == errs.Conflict {
		return l.catchUp(ctx, contents{})
	}
	return loaded, err
}

func (l *topicLoader) catchUp(ctx context.Context, last contents) (contents, error) {
	offsets := map[stream.Partition]stream.Position{}
	var entries *collector // a copy, made at the first change
	if last.entries == nil || json.Unmarshal([]byte(last.mark), &offsets) != nil {
		entries = newCollector(nil)
	}
	partitions, err := l.log.Partitions(ctx)
	if err != nil {
		return last, err
	}
	for _, partition := range partitions {
		bounds, err := l.log.Bounds(ctx, partition)
		if err != nil {
			return last, err
		}
		if _, known := offsets[partition]; !known {
			offsets[partition] = stream.At(bounds.Earliest)
		}
		if err := bounds.Check("the topic", partition, offsets[partition].Offset); err != nil {
			return last, err
		}
		for ; offsets[partition].Offset < bounds.Latest; offsets[partition] = l.batch.After() {
			if entries == nil {
				entries = newCollector(last.entries)
			}
			if err := l.apply(ctx, partition, offsets[partition], entries); err != nil {
				return last, err
			}
		}
	}
	if entries == nil {
		return last, nil
	}
	mark, err := json.Marshal(offsets)
	return contents{entries.entries, string(mark)}, err
}

func (l *topicLoader) apply(ctx context.Context, partition stream.Partition, from stream.Position, entries *collector) error {
	if err := l.log.Fetch(ctx, partition, from, &l.batch); err != nil {
		return err
	}
	for _, record := range l.batch.Records {
		// Going through runes replaces bad bytes, as Druid does; one such record must not stop the lookup for good.
		switch key := string([]rune(string(record.Key))); {
		case record.Key == nil:
		case record.Value == nil:
			entries.remove(key)
		default:
			if err := entries.put(key, string([]rune(string(record.Value)))); err != nil {
				return err
			}
		}
	}
	return nil
}
