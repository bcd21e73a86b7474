package middlemanager

import (
	"bytes"
	"context"
	"maps"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kafka"
	"github.com/ogham-db/ogham/metadata"
)

const partitionCheckPeriod = 5 * time.Second

// supervised is a consumer that a supervisor asked for, or the reason why there is none.
type supervised struct {
	spec       []byte
	properties map[string]string
	consumer   *consumer
	failure    error
}

// CheckSupervisor implements work.Worker.
func (m *MiddleManager) CheckSupervisor(_ context.Context, supervisor *metadata.Supervisor) error {
	_, _, err := m.kafkaSettings(supervisor)
	return err
}

func (m *MiddleManager) kafkaSettings(supervisor *metadata.Supervisor) (s *settings, properties map[string]string, err error) {
	parsed, err := spec.ParseSupervisor(supervisor.Spec)
	if err != nil {
		return nil, nil, err
	}
	given := map[string]any{}
	for name, value := range parsed.ConsumerProperties {
		given[name] = value
	}
	connection, err := kafka.ParseConfig(given)
	if err != nil {
		return nil, nil, err
	}
	s = &settings{
		source: supervisor.ID, partitionCheckPeriod: partitionCheckPeriod,
		open:       func() (stream.Log, error) { return kafka.Open(connection, parsed.Topic) },
		pipeline:   pipeline.Config{Schema: parsed.Schema, Format: parsed.Format, Tuning: parsed.Tuning, Window: parsed.Window},
		publishAge: m.config.PublishAge, fromLatest: !parsed.UseEarliestOffset, skipLost: parsed.ResetOffsetAutomatically,
	}
	for _, period := range []chrono.Period{parsed.TaskDuration, parsed.HandoffPeriod} {
		if millis := period.Add(0, 1, nil); millis > 0 && millis < s.publishAge.Milliseconds() {
			s.publishAge = time.Duration(millis) * time.Millisecond
		}
	}
	s.compiled, err = m.compile(s.pipeline, m.config.Catalog.Snapshot().Lookups(supervisor.Tenant))
	return s, parsed.ConsumerProperties, err
}

func (m *MiddleManager) keyOf(supervisor *metadata.Supervisor) (consumerKey, *metadata.Table, error) {
	table := m.config.Catalog.Snapshot().Table(supervisor.Tenant, supervisor.Table)
	if table == nil {
		return consumerKey{}, nil, errs.New(errs.Unavailable, "the table [%s] is not known here yet", supervisor.Table)
	}
	return consumerKey{table.ID, supervisor.Stream()}, table, nil
}

// Supervise implements work.Worker. A supervisor that cannot start says why in its status.
func (m *MiddleManager) Supervise(_ context.Context, supervisors []*metadata.Supervisor) error {
	m.supervising.Lock()
	defer m.supervising.Unlock()
	unwanted := maps.Clone(m.supervised)
	for _, supervisor := range supervisors {
		key, table, err := m.keyOf(supervisor)
		if err != nil {
			return err
		}
		delete(unwanted, key)
		if old := m.supervised[key]; old == nil || old.failure != nil || !bytes.Equal(old.spec, supervisor.Spec) {
			m.supervised[key] = m.supervise(key, table, supervisor)
		}
	}
	for key := range unwanted {
		m.dismiss(key)
	}
	return nil
}

func (m *MiddleManager) supervise(key consumerKey, table *metadata.Table, supervisor *metadata.Supervisor) *supervised {
	wanted, properties, err := m.kafkaSettings(supervisor)
	next := &supervised{spec: supervisor.Spec, properties: properties, failure: err}
	if old := m.supervised[key]; err == nil && old != nil && old.consumer != nil && maps.Equal(old.properties, properties) {
		next.consumer = old.consumer
		next.consumer.configure(wanted)
		return next
	}
	m.dismiss(key)
	if err == nil {
		next.consumer, next.failure = m.ensureConsumer(table, key.stream, func() (*settings, error) { return wanted, nil })
	}
	if next.failure != nil {
		m.config.Log.Warn("cannot start a supervisor", "supervisor", supervisor.ID, "error", next.failure)
	}
	return next
}

// dismiss publishes a supervised consumer's rows and removes it.
func (m *MiddleManager) dismiss(key consumerKey) {
	if old := m.supervised[key]; old != nil && old.consumer != nil {
		if err := old.consumer.stop(); err != nil {
			m.config.Log.Warn("a consumer stopped", "error", err)
		}
		m.forget(key)
	}
	delete(m.supervised, key)
}

// StreamStatus implements work.Worker.
func (m *MiddleManager) StreamStatus(_ context.Context, supervisor *metadata.Supervisor) (work.StreamStatus, error) {
	key, _, err := m.keyOf(supervisor)
	if err != nil {
		return work.StreamStatus{}, err
	}
	m.supervising.Lock()
	s := m.supervised[key]
	m.supervising.Unlock()
	switch {
	case s == nil:
		return work.StreamStatus{}, errs.New(errs.NotFound, "the supervisor [%s] has not been assigned", supervisor.ID)
	case s.failure != nil:
		return work.StreamStatus{}, s.failure
	}
	return s.consumer.status(), nil
}
