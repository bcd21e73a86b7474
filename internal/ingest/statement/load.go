package statement

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/internal/sketch/hll"
	"github.com/ogham-db/ogham/internal/sketch/hyperunique"
	"github.com/ogham-db/ogham/internal/sketch/kll"
	"github.com/ogham-db/ogham/internal/sketch/pair"
	"github.com/ogham-db/ogham/internal/sketch/quantiles"
	"github.com/ogham-db/ogham/internal/sketch/theta"
	"github.com/ogham-db/ogham/internal/sketch/tuple"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// load does an INSERT or a REPLACE.
func load(ctx context.Context, task metadata.Task, p *Planned, begin BeginLoad) error {
	config, err := p.pipelineConfig(task.Tenant)
	if err != nil {
		return err
	}
	job, err := begin(ctx, task)
	if err != nil {
		return err
	}
	defer job.Close(ctx)
	p.Intake.Keep = func(reject pipeline.Reject) error { return job.Reject(ctx, reject) }
	p.Intake.Discreet = rule.Hides(p.Snapshot(), task.Tenant, p.Table)
	stored, failure := job.Store(ctx, config, rollupOf(p.Rollup, p.Columns), pipeline.Query{Columns: p.Columns.Names(), Run: p.runCheckingTimes})
	switch {
	case mustStartAgain(failure) || ctx.Err() != nil:
		return cmp.Or(failure, ctx.Err())
	case failure != nil && p.Intake.Discreet:
		failure = pipeline.DiscreetError(failure)
	case failure == nil && stored.Stored() == 0 && p.FailOnEmpty:
		failure = errs.Invalid("InsertCannotBeEmpty: the query gave no rows, so [%s] is unchanged; to allow that, set failOnEmptyInsert to false", p.Table)
	}
	var overwrite *metadata.Overwrite
	if failure == nil && p.Verb == binder.Replace {
		overwrite = &metadata.Overwrite{Base: p.Snapshot(), Intervals: p.Overwrite}
	}
	return job.Commit(ctx, outcomeOf(task, p.Intake.report(), Report{Rows: stored.Stored()}, failure), overwrite)
}

func (p *Planned) runCheckingTimes(emit Emit) error {
	at := p.Columns.Index(types.TimeColumn)
	return p.Run(func(a *vector.Arena, batch vector.Batch) error {
		if at < 0 {
			return emit(a, batch)
		}
		times := batch.Columns[at].Flatten(a)
		if times.Nulls.Any() {
			return errs.Invalid("InsertTimeNull: a row's __time is null; check the format given to TIME_PARSE, or leave such rows out with WHERE")
		}
		var latest chrono.Interval
		for _, millis := range times.Longs[:batch.Len] {
			if p.Verb != binder.Replace || latest.Contains(millis) {
				continue
			}
			found := slices.IndexFunc(p.Overwrite, func(i chrono.Interval) bool { return i.Contains(millis) })
			if found < 0 {
				return errs.Invalid("InsertTimeOutOfBounds: a row's time, %s, is outside OVERWRITE WHERE; filter the SELECT by the same condition", chrono.FormatISO(millis))
			}
			latest = p.Overwrite[found]
		}
		return emit(a, batch)
	})
}

func (p *Planned) pipelineConfig(tenant metadata.Tenant) (config pipeline.Config, err error) {
	if err := spec.CheckName("table name", p.Table); err != nil {
		return config, err
	}
	config.Tuning = spec.Tuning{MaxRowsPerSegment: int(min(p.RowsPerSegment, segment.MaxRows)), Partitioning: spec.Partitioning{Columns: p.ClusteredBy}}
	config.Schema = spec.Schema{
		Table: p.Table, SegmentGranularity: p.PartitionedBy, QueryGranularity: chrono.None,
		Timestamp: spec.Timestamp{Columns: []string{types.TimeColumn}, Format: "millis", MissingMillis: new(int64)},
	}
	var existing types.Schema
	if table := p.Snapshot().Table(tenant, p.Table); table != nil && len(table.Segments) > 0 && !slices.Contains(p.Overwrite, chrono.Eternity) {
		existing = table.Schema
	}
	for _, field := range p.Columns {
		if p.ArraysAsMultiValues && field.Type.Kind() == types.KindArray {
			if field.Type.Element() != types.String {
				return config, errs.Invalid("[%s] is %s, which arrayIngestMode [mvd] cannot store; set that to [array]", field.Name, field.Type.Native())
			}
			field.Type = types.MultiString
		}
		if err := p.checkAgainst(existing, field); err != nil {
			return config, err
		}
		if field.Name != types.TimeColumn {
			config.Schema.Dimensions = append(config.Schema.Dimensions, pipeline.DimensionOf(field))
		}
	}
	config.Schema.SortBy, err = p.sortOrder()
	return config, err
}

// checkAgainst refuses to mix text and arrays of text in a column, which would change how all of it is queried.
func (p *Planned) checkAgainst(existing types.Schema, field types.Field) error {
	at := existing.Index(field.Name)
	if at < 0 || slices.Contains(p.SkipTypeVerification, field.Name) {
		return nil
	}
	if had := existing[at].Type; had.Element() == types.String && field.Type.Element() == types.String && had.Native() != field.Type.Native() {
		return errs.Invalid("[%s] is %s in the table, but the statement writes %s; convert it with ARRAY_TO_MV or MV_TO_ARRAY, "+
			"or list it in the context key [skipTypeVerification]", field.Name, had.Native(), field.Type.Native())
	}
	return nil
}

func (p *Planned) sortOrder() ([]string, error) {
	order := p.SortOrder
	for _, name := range order {
		if p.Columns.Index(name) < 0 && name != types.TimeColumn {
			return nil, errs.Invalid("segmentSortOrder names [%s], which the SELECT does not have", name)
		}
	}
	switch {
	case len(order) == 0 && !p.SortByTimeFirst:
		order = p.ClusteredBy
	case len(order) > 0 && order[0] != types.TimeColumn && p.SortByTimeFirst:
		return nil, errs.Invalid("segmentSortOrder must start with __time unless forceSegmentSortByTime is false")
	}
	if len(order) > 0 && !slices.Contains(order, types.TimeColumn) {
		order = append(slices.Clip(order), types.TimeColumn)
	}
	return order, nil
}

// rollupOf returns what segments record about rows that can be rolled up further, or nil if these cannot.
func rollupOf(rollup *binder.Rollup, columns types.Schema) *metadata.Ingestion {
	if rollup == nil {
		return nil
	}
	ingestion := &metadata.Ingestion{Rollup: true, QueryGranularity: rollup.Granularity}
	for _, name := range columns.Names() {
		call := rollup.Measures[name]
		if call == nil {
			continue
		}
		merger := mergerOf(call)
		if merger == nil {
			return nil
		}
		merger["name"], merger["fieldName"] = name, name
		ingestion.Metrics = append(ingestion.Metrics, json.RawMessage(types.AppendJSON(nil, merger)))
	}
	return ingestion
}

// sketchMergers gives the aggregator for each type of sketch, and its names for the options in a call's name.
var sketchMergers = map[string][]string{
	hll.Name: {"HLLSketchMerge", "lgK", "tgtHllType"}, theta.Name: {theta.Name, "size"}, hyperunique.Name: {hyperunique.Name},
	quantiles.Name: {quantiles.Name, "k"}, kll.DoublesName: {kll.DoublesName, "k"}, kll.FloatsName: {kll.FloatsName, "k"},
	tuple.Name: {tuple.Name, "nominalEntries", "numberOfValues"},
}

// mergerOf returns the native aggregator that merges a call's results, or nil if there is none.
func mergerOf(call *aggregate.Call) map[string]any {
	named := func(of types.Type, suffix string) map[string]any {
		return map[string]any{"type": fmt.Sprint(strings.ToLower(of.Native()), suffix)}
	}
	if of, isPair := pair.ValueType(call.Type); isPair {
		return named(of, map[bool]string{true: "First", false: "Last"}[strings.HasPrefix(call.Name, "EARLIEST")])
	}
	if suffix := map[string]string{"COUNT": "Sum", "SUM": "Sum", "MIN": "Min", "MAX": "Max"}[call.Name]; suffix != "" && call.Type.Layout() <= types.Doubles {
		return named(call.Type, suffix)
	}
	names := sketchMergers[call.Type.SketchName()]
	options, isPlain := strings.CutPrefix(strings.TrimSuffix(call.Name, ")"), call.Type.SketchName()+"(")
	values := strings.Split(options, ", ")
	if names == nil || !isPlain || len(values) < len(names)-1 {
		return nil
	}
	merger := map[string]any{"type": names[0]}
	for i, name := range names[1:] {
		merger[name] = values[i]
		if number, err := strconv.ParseInt(values[i], 10, 64); err == nil {
			merger[name] = number
		}
	}
	return merger
}
