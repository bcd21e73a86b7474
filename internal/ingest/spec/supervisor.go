package spec

import (
	"cmp"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Supervisor is a Kafka or Kinesis supervisor.
type Supervisor struct {
	ID        string // the table's name unless the spec gives another
	Suspended bool
	Schema    Schema
	Format    Format
	Tuning    Tuning
	Window    Window
	Context   map[string]any

	Connection          StreamConnection
	UseEarliestOffset   bool
	TaskCount, Replicas int
	// TaskDuration and HandoffPeriod, unless zero, bound how long rows stay unpublished.
	TaskDuration, HandoffPeriod chrono.Period
	ResetOffsetAutomatically    bool
}

// mostReaders is more than any stream has partitions, or cluster servers.
const mostReaders = 1 << 20

// Window throws away the rows of a stream that are far from the moment they arrived. Zero fields do nothing.
type Window struct {
	Late, Early chrono.Period
	NotBefore   *int64
}

type streamIOJSON struct {
	Topic, TopicPattern                                           string
	InputFormat                                                   Format
	ConsumerProperties                                            Settings
	Stream, Endpoint, AWSAssumedRoleARN, AWSExternalID            string
	UseEarliestOffset, UseEarliestSequenceNumber                  *Bool
	TaskCount, Replicas                                           Int
	TaskDuration                                                  chrono.Period
	LateMessageRejectionPeriod, EarlyMessageRejectionPeriod       chrono.Period
	LateMessageRejectionStartDateTime                             string
	HeaderBasedFilterConfig, ConfigOverrides, BoundedStreamConfig json.RawMessage
}

// ParseSupervisor reads a supervisor's spec.
func ParseSupervisor(data []byte) (*Supervisor, error) {
	var envelope envelopeJSON[streamIOJSON]
	if err := decode(data, &envelope); err != nil {
		return nil, err
	}
	if envelope.Type != "kafka" && envelope.Type != "kinesis" {
		return nil, unsupported("a supervisor of type [%s] is not supported: use kafka or kinesis", envelope.Type)
	}
	body, err := envelope.body()
	if err != nil {
		return nil, err
	}
	config, tuning := body.IOConfig, body.TuningConfig
	s := &Supervisor{
		ID: cmp.Or(envelope.ID, body.DataSchema.DataSource), Suspended: bool(envelope.Suspended), Context: envelope.Context,
		Format: config.InputFormat, UseEarliestOffset: cmp.Or(config.UseEarliestOffset, config.UseEarliestSequenceNumber).Or(true),
		TaskCount: int(min(max(config.TaskCount, 1), mostReaders)), Replicas: int(min(max(config.Replicas, 1), mostReaders)),
		TaskDuration: config.TaskDuration, HandoffPeriod: tuning.IntermediateHandoffPeriod,
		ResetOffsetAutomatically: bool(tuning.ResetOffsetAutomatically),
	}
	if s.Schema, err = body.DataSchema.resolve(false); err != nil {
		return nil, err
	}
	if s.Tuning, err = tuning.resolve(); err != nil {
		return nil, err
	}
	if err := cmp.Or(CheckName("supervisor's id", s.ID), config.check(), config.resolveConnection(envelope.Type, &s.Connection), config.resolveWindow(&s.Window)); err != nil {
		return nil, err
	}
	return s, nil
}

func (j *streamIOJSON) check() error {
	switch {
	case present(j.ConfigOverrides):
		return unsupported("ioConfig.configOverrides is not supported")
	case present(j.BoundedStreamConfig):
		return unsupported("ioConfig.boundedStreamConfig is not supported")
	case present(j.HeaderBasedFilterConfig):
		return unsupported("ioConfig.headerBasedFilterConfig is not supported")
	}
	return j.InputFormat.CheckForStream()
}

func (j *streamIOJSON) resolveConnection(streamType string, c *StreamConnection) error {
	if streamType == "kinesis" {
		*c = StreamConnection{Type: streamType, Source: j.Stream, Endpoint: j.Endpoint, RoleARN: j.AWSAssumedRoleARN, ExternalID: j.AWSExternalID}
		if j.Stream == "" {
			return errs.Invalid("ioConfig has no stream")
		}
		return nil
	}
	if (j.Topic == "") == (j.TopicPattern == "") {
		return errs.Invalid("ioConfig needs a topic or a topicPattern, and not both")
	}
	*c = StreamConnection{Type: streamType, Source: j.Topic + j.TopicPattern, IsPattern: j.Topic == "", Properties: j.ConsumerProperties}
	return c.checkProperties()
}

func (j *streamIOJSON) resolveWindow(w *Window) error {
	w.Late, w.Early = j.LateMessageRejectionPeriod, j.EarlyMessageRejectionPeriod
	if j.LateMessageRejectionStartDateTime == "" {
		return nil
	}
	start, err := chrono.ParseISO(j.LateMessageRejectionStartDateTime, nil)
	if err != nil {
		return errs.Invalid("lateMessageRejectionStartDateTime: %w", err)
	}
	w.NotBefore = &start
	return nil
}
