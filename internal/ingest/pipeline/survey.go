package pipeline

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
)

const (
	surveyRows = 10_000
	// usualRowBytes is a guess, for want of a count.
	usualRowBytes = 100
)

// Survey is what the start of some input says about all of it.
type Survey struct {
	Inputs     int
	FirstInput string // its name
	Columns    types.Schema
	Rows       int64 // an estimate
	IsParquet  bool
}

// Survey looks at the footer of the first file, if that is Parquet, and otherwise at the first rows.
func (o Outside) Survey(ctx context.Context) (Survey, error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	inputs, err := o.list(ctx)
	if err != nil || len(inputs) == 0 {
		return Survey{}, err
	}
	s := Survey{Inputs: len(inputs), FirstInput: inputs[0].Name}
	var sizeBytes int64
	for _, input := range inputs {
		sizeBytes += input.SizeBytes
	}
	if s.Columns, s.Rows, err = o.footer(inputs[0]); err != nil {
		return s, unreadable(s.FirstInput, err)
	}
	if s.IsParquet = s.Columns != nil; s.IsParquet {
		s.Rows = max(s.Rows, int64(float64(s.Rows)*float64(sizeBytes)/float64(max(inputs[0].SizeBytes, 1))))
	} else if s.Columns, s.Rows, err = o.sample(ctx, inputs); s.Rows == surveyRows {
		s.Rows = max(s.Rows, sizeBytes/usualRowBytes)
	}
	s.Columns = slices.Clone(s.Columns.Queried())
	for i, column := range s.Columns {
		if column.Name == types.TimeColumn {
			s.Columns[i].Type = types.Timestamp
		} else if column.Type == types.MultiString {
			s.Columns[i].Type = types.ArrayOf(types.String)
		}
	}
	return s, err
}

// footer returns no columns for a file that is not Parquet.
func (o Outside) footer(input source.Input) (types.Schema, int64, error) {
	if input.Open == nil || o.Source.Type == "inline" || o.Format.Flatten != nil || o.Format.Type != "parquet" && o.Format.Type != "auto" {
		return nil, 0, nil
	}
	for content, err := range input.Contents(o.ScratchDir, new(atomic.Int64)) {
		if err != nil {
			return nil, 0, err
		}
		return format.DescribeParquet(content)
	}
	return nil, 0, nil
}

func (o Outside) sample(ctx context.Context, inputs []source.Input) (types.Schema, int64, error) {
	config := o.config(nil)
	config.Schema.Discovery = spec.DiscoverTypes
	sampler, err := NewSampler(config, surveyRows)
	if err == nil {
		err = sampler.AddInputs(ctx, inputs)
	}
	if err != nil {
		return nil, 0, err
	}
	sample, err := sampler.Finish(ctx)
	hasTimes := false
	for _, row := range sample.Rows {
		if row.Input == nil {
			return nil, 0, errs.Invalid("a row cannot be read: %s", row.Problem)
		}
		hasTimes = hasTimes || row.Input[types.TimeColumn] != nil
	}
	return slices.DeleteFunc(slices.Clone(sample.Columns), func(f types.Field) bool { return f.Name == types.TimeColumn && !hasTimes }), int64(sample.Read), err
}
