package pipeline

import (
	"encoding/json"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// Metric is an aggregator of a compiled metricsSpec.
type Metric struct {
	Name string
	// Combining is the aggregator that takes the stored values of this one as its input.
	Combining json.RawMessage
}

// Metrics describes the schema's metrics.
func (p *Pipeline) Metrics() []Metric {
	metrics := make([]Metric, len(p.metrics))
	for i, m := range p.metrics {
		metrics[i] = Metric{m.name, m.combining}
	}
	return metrics
}

// StoredDimensions lists the columns of some segments, but for the time, as dimensions that change no value.
func StoredDimensions(readers []segment.Reader) ([]spec.Dimension, error) {
	var schema types.Schema
	for _, reader := range readers {
		schema = schema.Widen(reader.Schema())
	}
	var dimensions []spec.Dimension
	for _, field := range schema[1:] {
		var stored []types.Type
		for _, reader := range readers {
			column, err := segment.Unwidened(reader, field.Name)
			if err != nil {
				return nil, err
			}
			if column != nil && !slices.Contains(stored, column.Type()) {
				stored = append(stored, column.Type())
			}
		}
		dimensions = append(dimensions, keepingValues(field, stored))
	}
	return dimensions, nil
}

// keepingValues declares a column's type where its values agree with it, so that a file with only nulls has it too.
func keepingValues(field types.Field, stored []types.Type) spec.Dimension {
	only := func(allowed ...types.Type) bool {
		return !slices.ContainsFunc(stored, func(t types.Type) bool { return t != types.Null && !slices.Contains(allowed, t) })
	}
	switch {
	case field.Type == types.MultiString && only(types.String, types.MultiString):
		return spec.Dimension{Name: field.Name, Type: types.String, MultiValues: spec.Array}
	case field.Type == types.JSON || only(field.Type):
		return spec.Dimension{Name: field.Name, Type: field.Type}
	}
	return spec.Dimension{Name: field.Name, Type: types.Null}
}
