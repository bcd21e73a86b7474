package join

import (
	"context"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/command"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// Status describes a pipeline as of its last checkpoint.
type Status struct {
	Name           string         `json:"name"`
	Table          string         `json:"table"`
	SQL            string         `json:"sql"`
	State          string         `json:"state"`
	Error          *string        `json:"error"`
	Server         *string        `json:"server"`
	CreatedBy      string         `json:"createdBy"`
	WindowMillis   int64          `json:"windowMillis"`
	LatenessMillis int64          `json:"latenessMillis"`
	CheckpointAt   *string        `json:"checkpointAt"`
	StateBytes     int64          `json:"stateBytes"`
	StateFiles     int            `json:"stateFiles"`
	Stages         [3]StageStatus `json:"stages"` // read, join and write
	Streams        []StreamStatus `json:"streams"`
}

// StageStatus is how much has passed a stage, the event time that it has reached, and what still waits for it.
type StageStatus struct {
	Name       string  `json:"name"`
	Events     int64   `json:"events"`
	Reached    *string `json:"reached"`
	LagMillis  *int64  `json:"lagMillis"`
	LagRecords int64   `json:"lagRecords"`
}

// StreamStatus counts the events of one of a pipeline's streams.
type StreamStatus struct {
	Name       string `json:"name"`
	Topic      string `json:"topic"`
	Read       int64  `json:"read"`
	Unreadable int64  `json:"unreadable"`
	Late       int64  `json:"late"`
	Unmatched  int64  `json:"unmatched"`
	Waiting    int64  `json:"waiting"`
	LagRecords int64  `json:"lagRecords"`
	Idle       bool   `json:"idle"`
}

// Statuses describes, by name, the pipelines whose tables a principal may read.
func Statuses(snapshot *metadata.Snapshot, who access.Principal, now time.Time) ([]Status, error) {
	all := []Status{}
	for _, d := range pipelines.List(snapshot, who.Tenant) {
		if !who.CanRead(d.Table) {
			continue
		}
		c := metadata.Checkpoints.Get(snapshot, who.Tenant, d.Name)
		p, err := progressOf(c, len(d.Streams))
		if err != nil {
			return nil, err
		}
		s := Status{
			Name: d.Name, Table: d.Table, SQL: metadata.PublicSQL(d.SQL), State: stateOf(c), CreatedBy: d.Owner.Name,
			WindowMillis: d.WindowMillis, LatenessMillis: d.LatenessMillis,
		}
		if c.Failure != "" {
			s.Error = new("an administrator can see why") // since it may name brokers, or quote events that the table never gets
			if who.Holds(access.Admin) {
				s.Error = &c.Failure
			}
		}
		if c.Server != "" && who.Holds(access.Monitor) {
			s.Server = &c.Server
		}
		for file := range c.AllFiles() {
			s.StateBytes, s.StateFiles = s.StateBytes+file.SizeBytes, s.StateFiles+1
		}
		for i, name := range d.Streams {
			s.Streams = append(s.Streams, p.Inputs[i].status(streams.Get(snapshot, who.Tenant, name), c.Files[eventsOf(i)]))
		}
		s.measure(p, now)
		all = append(all, s)
	}
	return all, nil
}

func stateOf(c *metadata.Checkpoint) string {
	switch {
	case c.Suspended:
		return "suspended"
	case c.Failure != "":
		return "failing"
	case c.Server == "" || c.Progress == nil:
		return "starting"
	}
	return "running"
}

func (in inputProgress) status(of *declaredStream, events []metadata.StateFile) StreamStatus {
	s := StreamStatus{
		Name: of.Name, Topic: of.Topic, Read: in.Read, Unreadable: in.Unreadable, Late: in.Late, Unmatched: in.Unmatched,
		Waiting: waitingIn(events), Idle: len(in.Partitions) > 0,
	}
	for _, p := range in.Partitions {
		s.LagRecords, s.Idle = s.LagRecords+p.LagRecords, s.Idle && p.Idle
	}
	return s
}

// measure fills in the stages. Their lag goes on growing if checkpoints stop coming.
func (s *Status) measure(p progress, now time.Time) {
	asOfMillis := max(p.AtMillis, now.Add(-heartbeat).UnixMilli())
	stage := func(name string, millis int64) StageStatus {
		if millis <= never {
			return StageStatus{Name: name}
		}
		return StageStatus{Name: name, Reached: new(chrono.FormatISO(millis)), LagMillis: new(asOfMillis - millis)}
	}
	read, join, write := stage("read", reached(p.Inputs, p.AtMillis)), stage("join", p.Watermark), stage("write", p.Joined)
	for _, in := range s.Streams {
		read.Events, read.LagRecords, join.LagRecords = read.Events+in.Read, read.LagRecords+in.LagRecords, join.LagRecords+in.Waiting
	}
	join.Events, write.Events = read.Events-join.LagRecords, p.Written
	if s.Stages = [...]StageStatus{read, join, write}; p.AtMillis > 0 {
		s.CheckpointAt = new(chrono.FormatISO(p.AtMillis))
	}
}

func fields(t types.Type, names string) (schema types.Schema) {
	for name := range strings.FieldsSeq(names) {
		schema = append(schema, types.Field{Name: name, Type: t})
	}
	return schema
}

var (
	streamColumns   = fields(types.String, "name topic time columns")
	pipelineColumns = append(append(fields(types.String, "name table state"),
		fields(types.Long, "read unreadable late unmatched waiting written lag_records read_lag_ms join_lag_ms write_lag_ms")...),
		fields(types.String, "error")...)
)

func boxed[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

func (c Commands) showPipelines(ctx context.Context, who access.Principal, _ *sql.ShowPipelines) (rows command.Rows, err error) {
	all, err := Statuses(c.Catalog.Current(ctx), who, c.Catalog.Now())
	for _, s := range all {
		var unreadable, late, unmatched int64
		for _, in := range s.Streams {
			unreadable, late, unmatched = unreadable+in.Unreadable, late+in.Late, unmatched+in.Unmatched
		}
		read, join, write := s.Stages[0], s.Stages[1], s.Stages[2]
		rows = append(rows, []any{
			s.Name, s.Table, s.State, read.Events, unreadable, late, unmatched, join.LagRecords, write.Events,
			read.LagRecords, boxed(read.LagMillis), boxed(join.LagMillis), boxed(write.LagMillis), boxed(s.Error),
		})
	}
	return rows, err
}

func (c Commands) showStreams(ctx context.Context, who access.Principal, _ *sql.ShowStreams) (rows command.Rows, err error) {
	for _, s := range streams.List(c.Catalog.Current(ctx), who.Tenant) {
		columns := make([]string, len(s.Columns))
		for i, field := range s.Columns {
			columns[i] = sql.QuoteName(field.Name) + " " + field.Type.SQL()
		}
		rows = append(rows, []any{s.Name, s.Topic, s.TimeField, strings.Join(columns, ", ")})
	}
	return rows, nil
}
