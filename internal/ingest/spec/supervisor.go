package spec

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Supervisor is a Kafka supervisor.
type Supervisor struct {
	ID        string // the table's name unless the spec gives another
	Suspended bool
	Schema    Schema
	Format    Format
	Tuning    Tuning
	Window    Window
	Context   map[string]any

	Topic               string
	ConsumerProperties  map[string]string // with bootstrap.servers
	UseEarliestOffset   bool
	TaskCount, Replicas int
	// TaskDuration and HandoffPeriod, unless zero, bound how long rows stay unpublished.
	TaskDuration, HandoffPeriod chrono.Period
	ResetOffsetAutomatically    bool
}

// Window throws away the rows of a stream that are far from the moment they arrived. Zero fields do nothing.
type Window struct {
	Late, Early chrono.Period
	NotBefore   *int64
}

type kafkaIOJSON struct {
	Topic, TopicPattern                                     string
	InputFormat                                             Format
	ConsumerProperties                                      map[string]json.RawMessage
	UseEarliestOffset                                       *Bool
	TaskCount, Replicas                                     Int
	TaskDuration                                            chrono.Period
	LateMessageRejectionPeriod, EarlyMessageRejectionPeriod chrono.Period
	LateMessageRejectionStartDateTime                       string
	HeaderBasedFilterConfig                                 json.RawMessage
}

// ParseSupervisor reads a Kafka supervisor's spec.
func ParseSupervisor(data []byte) (*Supervisor, error) {
	var envelope envelopeJSON[kafkaIOJSON]
	if err := decode(data, &envelope); err != nil {
		return nil, err
	}
	if envelope.Type != "kafka" {
		return nil, unsupported("a supervisor of type [%s] is not supported: use kafka", envelope.Type)
	}
	body, err := envelope.body()
	if err != nil {
		return nil, err
	}
	config, tuning := body.IOConfig, body.TuningConfig
	s := &Supervisor{
		ID: cmp.Or(envelope.ID, body.DataSchema.DataSource), Suspended: bool(envelope.Suspended), Context: envelope.Context,
		Format: config.InputFormat, Topic: config.Topic, UseEarliestOffset: config.UseEarliestOffset.Or(true),
		TaskCount: int(max(config.TaskCount, 1)), Replicas: int(max(config.Replicas, 1)),
		TaskDuration: config.TaskDuration, HandoffPeriod: tuning.IntermediateHandoffPeriod,
		ResetOffsetAutomatically: bool(tuning.ResetOffsetAutomatically),
	}
	if s.Schema, err = body.DataSchema.resolve(false); err != nil {
		return nil, err
	}
	if s.Tuning, err = tuning.resolve(); err != nil {
		return nil, err
	}
	if err := cmp.Or(CheckTableName(s.ID), config.check(), config.resolveProperties(s), config.resolveWindow(&s.Window)); err != nil {
		return nil, err
	}
	return s, nil
}

func (j *kafkaIOJSON) check() error {
	switch {
	case j.TopicPattern != "":
		return unsupported("ioConfig.topicPattern is not supported: name one topic")
	case present(j.HeaderBasedFilterConfig):
		return unsupported("ioConfig.headerBasedFilterConfig is not supported")
	case j.Topic == "":
		return errs.Invalid("ioConfig has no topic")
	case j.InputFormat.Type == "auto":
		return errs.Invalid("inputFormat of type auto is for files; a stream needs json, csv, tsv, lines or regex")
	}
	return j.InputFormat.Check()
}

func (j *kafkaIOJSON) resolveProperties(s *Supervisor) error {
	s.ConsumerProperties = map[string]string{}
	for name, raw := range j.ConsumerProperties {
		text := string(raw)
		switch {
		case !present(raw):
			continue
		case raw[0] == '{' || raw[0] == '[':
			return unsupported("consumerProperties [%s] must be plain text: providers of passwords and settings are not supported", name)
		case raw[0] == '"':
			if err := decode(raw, &text); err != nil {
				return err
			}
		}
		s.ConsumerProperties[name] = text
	}
	if strings.TrimSpace(s.ConsumerProperties["bootstrap.servers"]) == "" {
		return errs.Invalid("ioConfig.consumerProperties has no bootstrap.servers")
	}
	return nil
}

func (j *kafkaIOJSON) resolveWindow(w *Window) error {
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
