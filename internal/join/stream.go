package join

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const (
	maxColumns     = 4096
	maxOptionBytes = 256 << 10
)

var streams = metadata.NewKind[declaredStream]("stream", maxDefinitions)

// declaredStream is a Kafka topic with columns.
type declaredStream struct {
	Name    string       `json:"name"`
	Topic   string       `json:"topic"`
	Columns types.Schema `json:"columns"`
	// TimeField is empty if an event's time is its record's.
	TimeField  string `json:"timeField,omitempty"`
	TimeFormat string `json:"timeFormat"`
	SkipsLost  bool   `json:"skipsLost,omitempty"`
	// IOConfig is as in a supervisor's spec, passwords included.
	IOConfig json.RawMessage `json:"ioConfig"`
}

func declareStream(create *sql.CreateStream) (*declaredStream, error) {
	if create.Source.Name != "KAFKA" {
		return nil, errs.At(create.Source.Pos(), errs.New(errs.Unsupported, "a stream can only be USING kafka"))
	}
	columns, arguments, err := binder.BindStream(create, "servers", "topic", "time", "timeFormat", "format", "properties", "start", "skipLost")
	if err = cmp.Or(spec.CheckName("stream's name", create.Name), err); err != nil {
		return nil, err
	}
	text := func(name, otherwise string) string {
		value, isText := arguments[name].(string)
		if !isText && arguments[name] != nil {
			err = cmp.Or(err, errs.Invalid("%s takes text in single quotes", name))
		}
		return cmp.Or(value, otherwise)
	}
	s := &declaredStream{
		Name: create.Name, Topic: text("topic", create.Name), Columns: columns,
		TimeField: text("time", ""), TimeFormat: text("timeFormat", "auto"), SkipsLost: arguments["skipLost"] == true,
	}
	servers, start, format := text("servers", ""), text("start", "earliest"), text("format", "json")
	var properties map[string]any
	switch notJSON := json.Unmarshal([]byte(text("properties", "{}")), &properties); {
	case err != nil:
		return nil, err
	case columns.Index(types.TimeColumn) >= 0:
		return nil, errs.Invalid("every stream has the column __time, so it is not declared; say where it comes from with time => 'field'")
	case len(columns) > maxColumns:
		return nil, errs.New(errs.ResourceLimit, "a stream can have at most %d columns", maxColumns)
	case notJSON != nil || properties == nil:
		return nil, errs.Invalid(`properties must be a JSON object, such as '{"security.protocol": "SSL"}'`)
	case servers == "":
		return nil, errs.Invalid("kafka needs its brokers, as in servers => 'host:9092'")
	case start != "earliest" && start != "latest":
		return nil, errs.Invalid("start must be 'earliest' or 'latest'")
	case !slices.Contains([]any{nil, true, false}, arguments["skipLost"]):
		return nil, errs.Invalid("skipLost must be TRUE or FALSE")
	}
	properties["bootstrap.servers"] = servers
	s.IOConfig, err = json.Marshal(map[string]any{
		"topic": s.Topic, "consumerProperties": properties, "inputFormat": inputFormat(format, columns), "useEarliestOffset": start == "earliest",
	})
	switch {
	case err != nil:
		return nil, errs.Invalid("format must be a name, such as 'json', or an inputFormat as a JSON object")
	case len(s.IOConfig) > maxOptionBytes:
		return nil, errs.New(errs.ResourceLimit, "the arguments of a stream may take %d KB at most", maxOptionBytes>>10)
	}
	return s, nil
}

func inputFormat(given string, columns types.Schema) any {
	switch given {
	case "csv", "tsv":
		return map[string]any{"type": given, "columns": columns.Names()}
	case "json":
		return map[string]any{"type": given}
	}
	return json.RawMessage(given)
}

// settings returns how the topic is reached and decoded.
func (s *declaredStream) settings() (*spec.Supervisor, error) {
	const unused = `"dataSchema": {"dataSource": "stream", "timestampSpec": {}, "dimensionsSpec": {}}`
	return spec.ParseSupervisor([]byte(`{"type": "kafka", "spec": {` + unused + `, "ioConfig": ` + string(s.IOConfig) + `}}`))
}

// compile returns what parses the topic's records.
func (s *declaredStream) compile(settings *spec.Supervisor, hiding *pipeline.Rules) (*pipeline.Pipeline, error) {
	schema := spec.Schema{Timestamp: spec.Timestamp{Format: s.TimeFormat, UseArrival: s.TimeField == ""}, QueryGranularity: chrono.None}
	if s.TimeField != "" {
		schema.Timestamp.Columns = []string{s.TimeField}
	}
	for _, field := range s.Columns {
		schema.Dimensions = append(schema.Dimensions, pipeline.DimensionOf(field))
	}
	return pipeline.New(pipeline.Config{Schema: schema, Format: settings.Format, Rules: hiding})
}

// schema returns the columns that a SELECT sees.
func (s *declaredStream) schema() types.Schema {
	return slices.Concat(types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}}, s.Columns)
}
