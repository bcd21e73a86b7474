package spec

import (
	"cmp"
	"encoding/json"
	"reflect"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// Compact is a task that merges a table's segments: those that overlap Interval, or else those listed.
type Compact struct {
	Interval   *chrono.Interval
	SegmentIDs []string
	Rewrite
}

// Rewrite is what a compaction does besides merging. What is left unset stays as it is.
type Rewrite struct {
	Changes
	// Dimensions is Changes.DimensionsSpec, resolved. Only its fields about dimensions are set.
	Dimensions        Schema
	MaxRowsPerSegment int
}

// Changes is the part of a rewrite that shows in the rows. Its JSON marks the segments that have had it.
type Changes struct {
	SegmentGranularity *chrono.Granularity `json:"segmentGranularity,omitempty"`
	QueryGranularity   *chrono.Granularity `json:"queryGranularity,omitempty"`
	Rollup             *Bool               `json:"rollup,omitempty"`
	DimensionsSpec     map[string]any      `json:"dimensionsSpec,omitempty"`
	Metrics            []json.RawMessage   `json:"metricsSpec,omitzero"`
	Filter             json.RawMessage     `json:"filter,omitempty"`
	Projections        []json.RawMessage   `json:"projections,omitzero"`
	Partitioning       Partitioning        `json:"partitioning,omitzero"`
}

// Mark returns the changes as JSON, which is the same for the same changes.
func (c Changes) Mark() json.RawMessage {
	text, _ := json.Marshal(c) // all of it was read from JSON
	return text
}

// None reports whether the rows are only merged.
func (c Changes) None() bool { return reflect.ValueOf(c).IsZero() }

// Lossy reports whether some query could get another answer afterwards.
func (c Changes) Lossy() bool {
	c.Projections, c.Partitioning = nil, Partitioning{}
	if c.SegmentGranularity = nil; c.QueryGranularity != nil && c.QueryGranularity.IsNone() {
		c.QueryGranularity = nil
	}
	return !c.None()
}

type rewriteJSON struct {
	rowLimitsJSON
	SegmentGranularity         *chrono.Granularity
	GranularitySpec            granularityJSON
	DimensionsSpec, Dimensions json.RawMessage
	MetricsSpec                []json.RawMessage
	TransformSpec              struct {
		Filter                     json.RawMessage
		Transforms, VirtualColumns []json.RawMessage
	}
	Projections  []json.RawMessage
	TuningConfig tuningJSON
}

// ParseRewrite reads the fields that a compact task and a table's compaction config have in common.
func ParseRewrite(data []byte) (Rewrite, error) {
	var j rewriteJSON
	if err := decode(data, &j); err != nil {
		return Rewrite{}, err
	}
	granularities := j.GranularitySpec
	r := Rewrite{Changes: Changes{
		SegmentGranularity: cmp.Or(granularities.SegmentGranularity, j.SegmentGranularity), QueryGranularity: granularities.QueryGranularity,
		Rollup: granularities.Rollup, Metrics: j.MetricsSpec, Projections: j.Projections,
	}}
	switch {
	case len(j.TransformSpec.Transforms)+len(j.TransformSpec.VirtualColumns) > 0:
		return r, unsupported("a compaction's transformSpec takes only a filter")
	case r.SegmentGranularity != nil && r.SegmentGranularity.IsNone():
		return r, errs.Invalid("segmentGranularity [none] would make a segment for each millisecond")
	case present(j.TransformSpec.Filter):
		r.Filter = j.TransformSpec.Filter
	}
	if !present(j.DimensionsSpec) {
		j.DimensionsSpec = j.Dimensions
	}
	var dimensions dimensionsJSON
	if present(j.DimensionsSpec) {
		if err := cmp.Or(decode(j.DimensionsSpec, &dimensions), decode(j.DimensionsSpec, &r.DimensionsSpec)); err != nil {
			return r, err
		}
	}
	tuning, err := j.TuningConfig.resolve()
	r.Partitioning = tuning.Partitioning
	r.MaxRowsPerSegment = cmp.Or(tuning.MaxRowsPerSegment, int(min(j.rows(), 1<<30)))
	return r, cmp.Or(err, dimensions.resolve(&r.Dimensions, false))
}

// Kill is a task that deletes removed segments for good.
type Kill struct {
	Interval            chrono.Interval
	Versions            []string
	Limit               int   // zero means none
	RemovedBeforeMillis int64 // zero means at any time
}

type maintenanceJSON struct {
	Type, ID, DataSource string
	Context              map[string]any
	Interval             *chrono.Interval

	Segments []json.RawMessage
	IOConfig struct {
		InputSpec struct {
			Type     string
			Interval *chrono.Interval
			Segments []string
		}
	}

	Versions                     []string
	Limit                        *Int
	MaxUsedStatusLastUpdatedTime string
	MarkAsUnused                 Bool
}

// parseMaintenance reads a task of type compact or kill.
func parseMaintenance(data []byte) (*Task, error) {
	var j maintenanceJSON
	if err := decode(data, &j); err != nil {
		return nil, err
	}
	task, err := &Task{Type: j.Type, ID: j.ID, Schema: Schema{Table: j.DataSource}, Context: j.Context}, CheckName("table name (dataSource)", j.DataSource)
	switch {
	case err != nil:
	case j.Type == "kill":
		task.Kill, err = j.resolveKill()
	default:
		task.Compact, err = j.resolveCompact(data)
	}
	return task, err
}

func (j *maintenanceJSON) resolveCompact(data []byte) (c *Compact, err error) {
	input := j.IOConfig.InputSpec
	c = &Compact{Interval: cmp.Or(input.Interval, j.Interval), SegmentIDs: input.Segments}
	switch {
	case len(j.Segments) > 0:
		return nil, unsupported("a compact task's field [segments] is not supported: list their ids in ioConfig.inputSpec.segments")
	case input.Type != "" && input.Type != "interval" && input.Type != "segments":
		return nil, unsupported("inputSpec of type [%s] is not supported: use interval or segments", input.Type)
	case (c.Interval == nil) == (len(c.SegmentIDs) == 0):
		return nil, errs.Invalid("a compact task needs either an interval or segments in ioConfig.inputSpec")
	}
	c.Rewrite, err = ParseRewrite(data)
	return c, err
}

func (j *maintenanceJSON) resolveKill() (k *Kill, err error) {
	switch {
	case j.Interval == nil:
		return nil, errs.Invalid("a kill task needs an interval")
	case bool(j.MarkAsUnused):
		return nil, unsupported("markAsUnused is not supported: mark the segments unused first")
	case j.Limit != nil && *j.Limit < 1:
		return nil, errs.Invalid("a kill task's limit must be above zero")
	case j.Versions != nil && len(j.Versions) == 0:
		return nil, errs.Invalid("a kill task's versions cannot be an empty list")
	}
	k = &Kill{Interval: *j.Interval, Versions: j.Versions}
	if j.Limit != nil {
		k.Limit = int(*j.Limit)
	}
	if j.MaxUsedStatusLastUpdatedTime != "" {
		if k.RemovedBeforeMillis, err = chrono.ParseISO(j.MaxUsedStatusLastUpdatedTime, nil); err != nil {
			return nil, errs.Invalid("maxUsedStatusLastUpdatedTime: %w", err)
		}
		k.RemovedBeforeMillis = max(k.RemovedBeforeMillis, 1)
	}
	return k, nil
}
