package spec

import (
	"cmp"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Task is a batch task.
type Task struct {
	Type, ID string
	Schema   Schema
	Source   Source // zero if the task came from ParseUpload
	Format   Format // zero if the source reads only tables
	Tuning   Tuning
	// Append adds to the table. Otherwise the chunks that get rows are replaced and, with DropExisting,
	// all else in Schema.Intervals goes too.
	Append, DropExisting bool
	Context              map[string]any

	// A task of type compact or kill has one of these, and of the above only its type, id, table and context.
	Compact *Compact
	Kill    *Kill
}

// Maintains reports whether the task is of type compact or kill.
func (t *Task) Maintains() bool { return t.Compact != nil || t.Kill != nil }

// DefaultRowsPerSegment is the most rows that a segment holds unless a spec says otherwise.
const DefaultRowsPerSegment = 5_000_000

// NoLimit is the MaxRejects that lets any number of rows be rejected.
const NoLimit = -1

// Tuning is the part of Druid's tuningConfig that changes a result.
type Tuning struct {
	MaxRowsPerSegment int   // zero means DefaultRowsPerSegment
	MaxRejects        int64 // how many rows may be rejected before the job fails, or NoLimit
	MaxSavedRejects   int   // how many rejects the task's report shows
	// PerfectRollup promises that no two stored rows of the job have the same time and dimensions.
	PerfectRollup bool
	Partitioning  Partitioning
	MaxWorkers    int // how many middle managers may share the job; zero means any number
}

// specJSON is the body of a task or supervisor, which may stand in a field "spec" or beside the type.
type specJSON[IOConfig any] struct {
	DataSchema   *schemaJSON
	IOConfig     IOConfig
	TuningConfig tuningJSON
}

type envelopeJSON[IOConfig any] struct {
	Type, ID  string
	Context   map[string]any
	Suspended Bool
	Spec      *specJSON[IOConfig]
	specJSON[IOConfig]
}

func (e *envelopeJSON[IOConfig]) body() (*specJSON[IOConfig], error) {
	body := cmp.Or(e.Spec, &e.specJSON)
	if body.DataSchema == nil {
		return nil, errs.Invalid("the spec has no dataSchema")
	}
	return body, nil
}

type batchIOJSON struct {
	InputSource                    *sourceJSON
	InputFormat                    Format
	Firehose                       json.RawMessage
	AppendToExisting, DropExisting Bool
}

// ParseTask reads a batch task.
func ParseTask(data []byte) (*Task, error) { return parseTask(data, false) }

// ParseUpload reads a batch task whose input comes separately, so that it has no inputSource.
func ParseUpload(data []byte) (*Task, error) { return parseTask(data, true) }

func parseTask(data []byte, upload bool) (*Task, error) {
	var envelope envelopeJSON[batchIOJSON]
	if err := decode(data, &envelope); err != nil {
		return nil, err
	}
	if !upload && (envelope.Type == "compact" || envelope.Type == "kill") {
		return parseMaintenance(data)
	}
	if envelope.Type != "index" && envelope.Type != "index_parallel" {
		return nil, unsupported("a task of type [%s] is not supported: use index_parallel, index, compact or kill", envelope.Type)
	}
	body, err := envelope.body()
	if err != nil {
		return nil, err
	}
	config := body.IOConfig
	task := &Task{
		Type: envelope.Type, ID: envelope.ID, Context: envelope.Context, Format: config.InputFormat,
		Append: bool(config.AppendToExisting), DropExisting: bool(config.DropExisting),
	}
	switch {
	case present(config.Firehose):
		return nil, unsupported("ioConfig.firehose is not supported: use inputSource and inputFormat")
	case task.Append && task.DropExisting:
		return nil, errs.Invalid("appendToExisting and dropExisting cannot both be true")
	case upload && config.InputSource != nil:
		return nil, errs.Invalid("the spec of an upload cannot have an inputSource")
	case !upload && config.InputSource == nil:
		return nil, errs.Invalid("ioConfig has no inputSource")
	case !upload:
		if task.Source, err = config.InputSource.resolve(); err != nil {
			return nil, err
		}
	}
	if upload || task.Source.NeedsFormat() {
		if err := task.Format.Check(); err != nil {
			return nil, err
		}
	} else {
		task.Format = Format{}
	}
	if task.Schema, err = body.DataSchema.resolve(task.Format.Type == "auto"); err != nil {
		return nil, err
	}
	task.Tuning, err = body.TuningConfig.resolve()
	return task, err
}

type rowLimitsJSON struct {
	MaxRowsPerSegment, TargetRowsPerSegment, TargetPartitionSize, MaxPartitionSize Int
}

func (j rowLimitsJSON) rows() Int {
	return cmp.Or(max(j.TargetRowsPerSegment, 0), max(j.TargetPartitionSize, 0), max(j.MaxRowsPerSegment, 0), max(j.MaxPartitionSize, 0))
}

type tuningJSON struct {
	rowLimitsJSON
	PartitionsSpec                               partitionsJSON
	ForceGuaranteedRollup, ReportParseExceptions Bool
	MaxParseExceptions                           *Int
	MaxNumConcurrentSubTasks                     Int
	MaxSavedParseExceptions                      Int

	// For supervisors.
	IntermediateHandoffPeriod chrono.Period
	ResetOffsetAutomatically  Bool
}

func (j *tuningJSON) resolve() (Tuning, error) {
	const mostRows, mostSaved = 1 << 30, 1000
	t := Tuning{
		MaxRowsPerSegment: int(min(cmp.Or(j.PartitionsSpec.rows(), j.rows()), mostRows)),
		MaxRejects:        NoLimit,
		MaxSavedRejects:   int(min(max(j.MaxSavedParseExceptions, 0), mostSaved)),
		PerfectRollup:     bool(j.ForceGuaranteedRollup),
		MaxWorkers:        int(min(max(j.MaxNumConcurrentSubTasks, 0), mostRows)),
	}
	switch {
	case bool(j.ReportParseExceptions):
		t.MaxRejects = 0
	case j.MaxParseExceptions != nil && *j.MaxParseExceptions >= 0:
		t.MaxRejects = int64(*j.MaxParseExceptions)
	}
	var err error
	t.Partitioning, err = j.PartitionsSpec.resolve()
	t.PerfectRollup = t.PerfectRollup || !t.Partitioning.IsZero()
	return t, err
}
