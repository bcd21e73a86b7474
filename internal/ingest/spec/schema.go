package spec

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// Schema is Druid's dataSchema: how input rows become a table's rows.
type Schema struct {
	Table      string
	Timestamp  Timestamp
	Dimensions []Dimension
	Discovery  Discovery
	Exclusions []string // fields that are not discovered
	// SortBy lists the columns that order a segment's rows. It is empty if time comes first.
	SortBy []string

	Metrics    []json.RawMessage // native aggregators
	Transforms []Transform
	Filter     json.RawMessage // a native filter, or nil
	// Projections are the declared rollups, as package projection reads them.
	Projections []json.RawMessage

	SegmentGranularity chrono.Granularity
	QueryGranularity   chrono.Granularity
	Intervals          []chrono.Interval // whole time chunks, outside which rows are thrown away; empty means all
	Rollup             bool
}

// Discovery says what becomes of the fields that a schema does not list.
type Discovery uint8

// The ways to treat unlisted fields.
const (
	DiscoverNothing Discovery = iota // they are left out
	DiscoverStrings                  // they are stored as strings
	DiscoverTypes                    // they keep their types
)

// Timestamp says where a row's time comes from.
type Timestamp struct {
	// Columns are tried in order, for each row. With none, the input format "auto" finds the column.
	Columns []string
	Format  string // as chrono.ParseTimestampFormat takes it
	// A row with no time gets MissingMillis if that is set, else the moment it arrived if UseArrival is.
	MissingMillis *int64
	UseArrival    bool
}

// Transform computes a field, or replaces one, with a Druid expression.
type Transform struct {
	Type       string `json:"type"`
	Name       string `json:"name"`
	Expression string `json:"expression"`
}

// PushSchema returns the schema of events that come with none.
func PushSchema(table string) Schema {
	return Schema{
		Table:              table,
		Timestamp:          Timestamp{Columns: []string{types.TimeColumn, "timestamp", "time"}, Format: "auto", UseArrival: true},
		Discovery:          DiscoverTypes,
		SegmentGranularity: chrono.ByDay,
		QueryGranularity:   chrono.None,
	}
}

// LoadSchema returns the schema of files that come with none, for the input format "auto".
// Its chunks are months, because a small file often spans years.
func LoadSchema(table string) Schema {
	schema := PushSchema(table)
	schema.Timestamp.Columns, schema.SegmentGranularity = nil, chrono.ByMonth
	return schema
}

// ParseLoadSchema reads a dataSchema that comes with uploaded files. What it leaves out is as in LoadSchema.
func ParseLoadSchema(table string, text []byte) (Schema, error) {
	var given schemaJSON
	if err := decode(text, &given); err != nil {
		return Schema{}, err
	}
	if given.DataSource != "" && given.DataSource != table {
		return Schema{}, errs.Invalid("the dataSchema is for [%s], but the upload is for [%s]", given.DataSource, table)
	}
	given.DataSource = table
	return given.resolve(true)
}

type schemaJSON struct {
	DataSource    string
	TimestampSpec *struct {
		Column, Format string
		MissingValue   json.RawMessage
	}
	DimensionsSpec  dimensionsJSON
	MetricsSpec     []json.RawMessage
	GranularitySpec granularityJSON
	TransformSpec   struct {
		Type       string
		Transforms []Transform
		Filter     json.RawMessage
	}
	Parser      json.RawMessage
	Projections []json.RawMessage
}

type granularityJSON struct {
	Type                                 string
	SegmentGranularity, QueryGranularity *chrono.Granularity
	Intervals                            []chrono.Interval
	Rollup                               *Bool
}

// resolve fills in the defaults. With guessing, the input format works out what the spec leaves unsaid.
func (j *schemaJSON) resolve(guessing bool) (Schema, error) {
	if present(j.Parser) {
		return Schema{}, unsupported("dataSchema.parser is not supported: use timestampSpec, dimensionsSpec and ioConfig.inputFormat")
	}
	if err := CheckName("table name (dataSource)", j.DataSource); err != nil {
		return Schema{}, err
	}
	s := Schema{Table: j.DataSource, Metrics: j.MetricsSpec, Projections: j.Projections, Transforms: j.TransformSpec.Transforms}
	if present(j.TransformSpec.Filter) {
		s.Filter = j.TransformSpec.Filter
	}
	return s, cmp.Or(j.resolveTimestamp(&s, guessing), j.DimensionsSpec.resolve(&s, guessing),
		j.GranularitySpec.resolve(&s, guessing), checkTransforms(s.Transforms))
}

func (j *schemaJSON) resolveTimestamp(s *Schema, guessing bool) error {
	given := j.TimestampSpec
	switch {
	case given == nil && guessing:
		s.Timestamp = LoadSchema(s.Table).Timestamp
		return nil
	case given == nil:
		return errs.Invalid("dataSchema has no timestampSpec")
	case given.Column == "" && guessing:
		s.Timestamp.UseArrival = true
	default:
		s.Timestamp.Columns = []string{cmp.Or(given.Column, "timestamp")}
	}
	s.Timestamp.Format = cmp.Or(given.Format, "auto")
	if !present(given.MissingValue) {
		return nil
	}
	var millis int64
	if json.Unmarshal(given.MissingValue, &millis) != nil {
		var err error
		if millis, err = chrono.ParseISO(strings.Trim(string(given.MissingValue), `"`), nil); err != nil {
			return errs.Invalid("timestampSpec.missingValue: %w", err)
		}
	}
	s.Timestamp.MissingMillis = &millis
	return nil
}

func (j *granularityJSON) resolve(s *Schema, guessing bool) error {
	if j.Type != "" && j.Type != "uniform" {
		return unsupported("granularitySpec of type [%s] is not supported: use uniform", j.Type)
	}
	s.SegmentGranularity, s.QueryGranularity = chrono.ByDay, chrono.None
	if j.SegmentGranularity != nil {
		s.SegmentGranularity = *j.SegmentGranularity
	} else if guessing {
		s.SegmentGranularity = LoadSchema(s.Table).SegmentGranularity
	}
	if j.QueryGranularity != nil {
		s.QueryGranularity = *j.QueryGranularity
	}
	if s.SegmentGranularity.IsNone() {
		return errs.Invalid("segmentGranularity [none] would make a segment for each millisecond: use hour, day, month, year or all")
	}
	for _, interval := range j.Intervals {
		if !interval.Empty() {
			s.Intervals = append(s.Intervals, chrono.Interval{
				Start: s.SegmentGranularity.Floor(interval.Start), End: s.SegmentGranularity.Bucket(interval.End - 1).End,
			})
		}
	}
	if len(s.Intervals) == 0 && len(j.Intervals) > 0 {
		return errs.Invalid("granularitySpec.intervals hold no instant, so every row would be thrown away")
	}
	s.Intervals = chrono.Condense(s.Intervals)
	s.Rollup = j.Rollup.Or(len(s.Metrics) > 0)
	return nil
}

func checkTransforms(transforms []Transform) error {
	seen := map[string]bool{}
	for _, transform := range transforms {
		switch {
		case transform.Type != "expression":
			return unsupported("transform [%s] has type [%s]: only expression is supported", transform.Name, transform.Type)
		case transform.Name == "" || transform.Expression == "":
			return errs.Invalid("every transform needs a name and an expression")
		case seen[transform.Name]:
			return errs.Invalid("transform [%s] is defined twice", transform.Name)
		}
		seen[transform.Name] = true
	}
	return nil
}
