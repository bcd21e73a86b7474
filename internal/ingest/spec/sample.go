package spec

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// Sample is a request to the sampler: a task or a supervisor to try out.
type Sample struct {
	Table      string // that the spec names, if any; its rules apply
	Task       *Task
	Supervisor []byte // its spec, if there is no task
	Rows       int
	Timeout    time.Duration
}

// Druid's defaults and limit for samplerConfig, and ours on its timeout.
const (
	defaultSampleRows   = 200
	maxSampleRows       = 5000
	defaultSampleMillis = 10_000
	maxSampleMillis     = 300_000
)

// ParseSample reads a request to the sampler. Its dataSchema may be left out, whole or in part.
func ParseSample(data []byte) (*Sample, error) {
	var request struct {
		Type string
		Spec struct {
			DataSchema             map[string]json.RawMessage
			IOConfig, TuningConfig json.RawMessage
		}
		SamplerConfig struct{ NumRows, TimeoutMs Int }
	}
	var io struct{ InputFormat struct{ Type string } }
	if err := decode(data, &request); err != nil {
		return nil, err
	}
	body, config := request.Spec, request.SamplerConfig
	switch {
	case !present(body.IOConfig):
		return nil, errs.Invalid("the request has no spec.ioConfig")
	case config.NumRows < 0 || config.NumRows > maxSampleRows:
		return nil, errs.Invalid("samplerConfig.numRows must be between 1 and %d", maxSampleRows)
	case config.TimeoutMs < 0 || config.TimeoutMs > maxSampleMillis:
		return nil, errs.Invalid("samplerConfig.timeoutMs must be between 1 and %d", maxSampleMillis)
	}
	if err := decode(body.IOConfig, &io); err != nil {
		return nil, err
	}
	if body.DataSchema == nil {
		body.DataSchema = map[string]json.RawMessage{}
	}
	var table string
	_ = json.Unmarshal(body.DataSchema["dataSource"], &table) // it may be left out
	body.DataSchema["dataSource"] = []byte(`"sample"`)
	if !present(body.DataSchema["timestampSpec"]) && io.InputFormat.Type != "auto" {
		body.DataSchema["timestampSpec"] = []byte("{}")
	}
	text, err := json.Marshal(map[string]any{"type": request.Type, "spec": map[string]any{
		"dataSchema": body.DataSchema, "ioConfig": body.IOConfig, "tuningConfig": body.TuningConfig,
	}})
	if err != nil {
		return nil, err
	}
	sample := &Sample{
		Table:   table,
		Rows:    int(cmp.Or(config.NumRows, defaultSampleRows)),
		Timeout: time.Duration(cmp.Or(config.TimeoutMs, defaultSampleMillis)) * time.Millisecond,
	}
	if request.Type == "kafka" || request.Type == "kinesis" {
		sample.Supervisor = text
	} else {
		sample.Task, err = ParseTask(text)
	}
	if err == nil && sample.Task != nil && sample.Task.Maintains() {
		return nil, unsupported("a task of type [%s] cannot be sampled", request.Type)
	}
	return sample, err
}
