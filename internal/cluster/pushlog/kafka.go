package pushlog

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/metadata"
)

// Kafka is the logs of a cluster.
type Kafka struct {
	KeyFile string // of the login, if it has one

	catalog    *metadata.Catalog
	self       string
	connection *kafka.Config // nil without brokers
}

var _ Remote = (*kafka.OwnedLog)(nil)

// InKafka takes the id of this process's middle manager, and properties as a JSON object. With no brokers, it refuses pushes.
func InKafka(catalog *metadata.Catalog, self string, brokers []string, properties string) (*Kafka, error) {
	k, parsed := &Kafka{catalog: catalog, self: self}, map[string]any{}
	if len(brokers) == 0 {
		return k, nil
	}
	if properties != "" && (json.Unmarshal([]byte(properties), &parsed) != nil || parsed == nil) {
		return nil, errs.Invalid(`--kafka-properties must be a JSON object, such as {"security.protocol": "SSL"}`)
	}
	parsed["bootstrap.servers"] = strings.Join(brokers, ",")
	connection, err := kafka.ParseConfig(parsed)
	if err != nil {
		return nil, errs.Invalid("--kafka or --kafka-properties: %w", err)
	}
	k.KeyFile, _ = parsed["ssl.keystore.location"].(string)
	k.connection = &connection
	return k, nil
}

// Open implements Logs.
func (k *Kafka) Open(table *metadata.Table) (Log, error) {
	if k.connection == nil {
		return nil, errs.New(errs.Unsupported, "a cluster takes pushes only through Kafka: start its middle managers with --kafka")
	}
	return kafka.OpenOwned(*k.connection, kafka.PushPrefix+string(table.ID), work.MaxPushBytes)
}

// Verify implements Logs. It leaves a log to its first reader, and the checksums to Kafka.
func (k *Kafka) Verify(ctx context.Context, table *metadata.Table) (checked locallog.Verified, err error) {
	assignment := k.catalog.Snapshot().Assignment(table.ID, metadata.PushStream)
	if _, begun := publishedTo(table); !begun || assignment == nil || assignment.Rank(k.self, stream.First) != 0 {
		return checked, nil
	}
	log, err := k.Open(table)
	if err != nil {
		return checked, err
	}
	defer log.Close()
	if checked.Bounds, err = log.(Remote).Check(ctx, table.Streams[metadata.PushStream][stream.First]); err != nil {
		return checked, err
	}
	return checked, checkStart(ctx, k.catalog, table, checked.Bounds)
}
