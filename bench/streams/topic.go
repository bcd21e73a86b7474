package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const supervisorPath = "/druid/indexer/v1/supervisor"

type object = map[string]any

// topic is a Kafka topic, and the supervisor and table of the same name.
type topic struct {
	name       string
	producer   *kgo.Client
	failed     atomic.Pointer[error]
	supervised bool
}

func withTopic(ctx context.Context, use func(*topic) error) (err error) {
	t := &topic{name: fmt.Sprint("bench_streams_", time.Now().UnixMilli())}
	if t.producer, err = newProducer(t.name); err != nil {
		return err
	}
	defer t.producer.Close()
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: t.name, NumPartitions: int32(*partitions), ReplicationFactor: 1}}
	created, err := create.RequestWith(ctx, t.producer)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(created.Topics[0].ErrorCode); err != nil {
		return err
	}
	return errors.Join(use(t), t.remove(context.WithoutCancel(ctx)))
}

func (t *topic) remove(ctx context.Context) error {
	failure := errors.Join(t.terminate(ctx), call(ctx, http.MethodDelete, "/druid/coordinator/v1/datasources/"+t.name, nil, nil))
	remove := kmsg.NewPtrDeleteTopicsRequest()
	remove.TopicNames, remove.Topics = []string{t.name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &t.name}}
	_, err := remove.RequestWith(ctx, t.producer)
	return errors.Join(failure, err)
}

func (t *topic) send(ctx context.Context, partition int, value []byte) {
	t.producer.Produce(ctx, &kgo.Record{Partition: int32(partition), Value: value}, func(_ *kgo.Record, err error) {
		if err != nil {
			t.failed.Store(new(err))
		}
	})
}

func (t *topic) failure() error {
	if err := t.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (t *topic) flush(ctx context.Context) error {
	return errors.Join(t.producer.Flush(ctx), t.failure())
}

func (t *topic) supervise(ctx context.Context) error {
	t.supervised = true
	return call(ctx, http.MethodPost, supervisorPath, object{"type": "kafka", "spec": object{
		"dataSchema": object{
			"dataSource": t.name, "timestampSpec": object{"column": "timestamp", "format": "iso"},
			"dimensionsSpec": object{"useSchemaDiscovery": true}, "granularitySpec": object{"segmentGranularity": "day", "rollup": false},
		},
		"ioConfig": object{
			"topic": t.name, "inputFormat": object{"type": "json"}, "useEarliestOffset": true, "taskCount": *taskCount,
			"consumerProperties": object{"bootstrap.servers": *brokers},
		},
	}}, nil)
}

func (t *topic) terminate(ctx context.Context) error {
	if !t.supervised {
		return nil
	}
	t.supervised = false
	return call(ctx, http.MethodPost, supervisorPath+"/"+t.name+"/terminate", nil, nil)
}

// count counts the table's rows for each value of an expression. A table that does not exist yet has none.
func (t *topic) count(ctx context.Context, by string) (map[int]int, error) {
	query := fmt.Sprintf("SELECT %s, COUNT(*) FROM %s", by, t.name)
	if by != "0" {
		query += " GROUP BY 1"
	}
	var rows [][2]int
	err := call(ctx, http.MethodPost, "/druid/v2/sql", object{"query": query, "resultFormat": "array"}, &rows)
	if err != nil && !strings.Contains(err.Error(), "not found") {
		return nil, err
	}
	counts := map[int]int{}
	for _, row := range rows {
		counts[row[0]] = row[1]
	}
	return counts, nil
}

func call(ctx context.Context, method, path string, body, reply any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, *serverURL+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if token := os.Getenv("OGHAM_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch text, err = io.ReadAll(response.Body); {
	case err != nil || response.StatusCode == http.StatusOK && reply == nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	return json.Unmarshal(text, reply)
}
