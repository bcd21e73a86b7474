package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// maxSampleBytes ends a sample early, whatever its number of rows.
const maxSampleBytes = 32 << 20

// Sample is what becomes of an input's first records. Those that the spec throws away are left out.
type Sample struct {
	Rows          []SampledRow
	Read, Indexed int          // records, before any rollup
	Columns       types.Schema // of the table that the rows would make
	Metrics       []string     // which of those are metrics
	TimeColumn    string       // the field that gave the times; empty if they are those of arrival
}

// SampledRow is one record, or with rollup the first of those that make a row.
type SampledRow struct {
	Input   map[string]any // the fields as the format read them; nil if it could not
	Raw     string         // the record, if it could not be read
	Parsed  map[string]any // the row as it would be stored; nil if it would not be
	Problem string
}

// Sampler tries a pipeline on a few records, and stores nothing.
type Sampler struct {
	pipeline  *Pipeline
	limit     int
	sizeBytes int
	builder   *segment.Builder
	sample    Sample
}

var errSampleFull = errors.New("the sample is full")

// NewSampler compiles a pipeline that keeps every field of its input, to show them.
func NewSampler(config Config, rows int) (*Sampler, error) {
	config.keepsAllFields = true
	p, err := New(config)
	if err != nil {
		return nil, err
	}
	return &Sampler{pipeline: p, limit: rows, builder: p.newBuilder()}, nil
}

// Full reports whether the sample needs no more records.
func (s *Sampler) Full() bool { return s.sample.Read >= s.limit || s.sizeBytes > maxSampleBytes }

// AddInputs reads a batch job's inputs until they end or the sample is full.
func (s *Sampler) AddInputs(ctx context.Context, inputs []source.Input) error {
	job := Job{Inputs: inputs, Progress: new(Progress), ArrivalMillis: time.Now().UnixMilli()}
	r := &run{Pipeline: s.pipeline, Job: job, feed: newFeed(s.pipeline, job)}
	defer r.feed.close()
	shaper := r.newShaper(nil, nil)
	shaper.sampler = s
	return unlessFull(inParallel(ctx, 1, func(ctx context.Context, _ int) error { return r.readAll(ctx, shaper) }))
}

// AddRecords reads records of a stream.
func (s *Sampler) AddRecords(records []Record) error {
	parser := s.pipeline.NewParser(nil, nil)
	parser.reader.shaper.sampler = s
	for _, record := range records {
		if err := parser.Add(record); err != nil {
			return unlessFull(err)
		}
	}
	return unlessFull(parser.Flush())
}

func unlessFull(err error) error {
	if errors.Is(err, errSampleFull) {
		return nil
	}
	return err
}

// take adds a shaped batch, given the leaves that it was made of.
func (s *Sampler) take(batch *shaper, input []segment.Leaf, from provenance) error {
	if len(batch.timeColumns) > 0 {
		s.sample.TimeColumn = cmp.Or(s.sample.TimeColumn, batch.timeColumns[0])
	}
	// Reporting every row as stored merges them, in order, with the records that could not be read.
	rows := make([]problem, batch.rows)
	for row := range rows {
		rows[row] = problem{row: row, stored: true}
	}
	for _, p := range batch.problems {
		rows[p.row].reason = cmp.Or(rows[p.row].reason, p.reason)
	}
	if batch.rows > 0 {
		batch.truncateTimes()
	}
	var kept []uint32
	row := -1
	err := from.report(rows, func(record Reject) error {
		sampled := SampledRow{Problem: record.Reason}
		if !record.Stored {
			sampled.Raw = strings.ToValidUTF8(string(record.Bytes), "\uFFFD")
		} else if row++; !batch.dropped.Has(row) {
			sampled.Input, sampled.Parsed = rowOf(input, row), rowOf(batch.stored, row)
			sampled.Parsed[types.TimeColumn] = batch.times[row]
			kept = append(kept, uint32(row))
		} else if sampled.Input = rowOf(input, row); record.Reason == "" {
			return nil
		}
		s.sample.Rows, s.sample.Read, s.sizeBytes = append(s.sample.Rows, sampled), s.sample.Read+1, s.sizeBytes+len(record.Bytes)
		if s.Full() {
			return errSampleFull
		}
		return nil
	})
	if s.sample.Indexed += len(kept); len(kept) > 0 {
		s.builder.AppendRows(segment.Batch{Times: batch.times, Leaves: batch.stored}, kept)
	}
	return err
}

// rowOf boxes one row of some leaves.
func rowOf(leaves []segment.Leaf, row int) map[string]any {
	object := map[string]any{}
	for _, leaf := range leaves {
		at, has := row, leaf.Values.Len > 0
		if leaf.Rows != nil {
			at, has = slices.BinarySearch(leaf.Rows, uint32(row))
		}
		if has {
			withMember(object, leaf.Path, valueAt(leaf.Values.Slice(nil, at, at+1).Flatten(nil), 0))
		} else if _, known := object[leaf.Path[0]]; !known && leaf.Values.Len == 0 {
			object[leaf.Path[0]] = nil
		}
	}
	return object
}

// Finish returns the sample.
func (s *Sampler) Finish(ctx context.Context) (Sample, error) {
	s.sample.Columns = s.builder.Snapshot(s.builder.Rows()).Schema()
	for _, m := range s.pipeline.metrics {
		s.sample.Metrics = append(s.sample.Metrics, m.name)
	}
	if !s.pipeline.Schema.Rollup || s.sample.Indexed == 0 {
		return s.sample, nil
	}
	err := s.rollUp(ctx)
	return s.sample, err
}

// rollUp keeps the first row of each group, with the metrics that sealing gives the group.
func (s *Sampler) rollUp(ctx context.Context) error {
	metrics := s.sample.Metrics
	names := slices.DeleteFunc(s.sample.Columns.Names(), func(name string) bool { return slices.Contains(metrics, name) })
	eachRow := func(reader segment.Reader, visit func(key string, metrics map[string]any)) error {
		return eachBlock(ctx, reader, slices.Concat(names, metrics), func(a *vector.Arena, batch vector.Batch) error {
			for row := range batch.Len {
				var key []byte
				values := map[string]any{}
				for i, column := range batch.Columns {
					if i < len(names) {
						key = types.AppendKey(key, column.Value(row))
					} else {
						values[metrics[i-len(names)]] = valueAt(column.Slice(a, row, row+1).Flatten(a), 0)
					}
				}
				visit(string(key), values)
			}
			return nil
		})
	}
	totals := map[string]map[string]any{}
	var keys []string
	err := eachRow(s.builder.Snapshot(s.builder.Rows()), func(key string, _ map[string]any) { keys = append(keys, key) })
	if err != nil {
		return err
	}
	err = s.pipeline.seal(ctx, chrono.Eternity, []*segment.Builder{s.builder},
		func(_ context.Context, _ chrono.Interval, write func(io.Writer) (segment.Summary, error)) error {
			var file bytes.Buffer
			if _, err := write(&file); err != nil {
				return err
			}
			reader, err := segment.OpenBytes(file.Bytes())
			if err != nil {
				return err
			}
			return eachRow(reader, func(key string, metrics map[string]any) { totals[key] = metrics })
		})
	seen := map[string]bool{}
	s.sample.Rows = slices.DeleteFunc(s.sample.Rows, func(row SampledRow) bool {
		if row.Parsed == nil {
			return false
		}
		key := keys[0]
		repeated := seen[key]
		keys, seen[key] = keys[1:], true
		maps.Copy(row.Parsed, totals[key])
		return repeated
	})
	return err
}
