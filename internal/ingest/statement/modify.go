package statement

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/binder"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment/rowset"
)

// Revision is a DELETE or an UPDATE that a middle manager is preparing. It must be closed before its Load.
type Revision interface {
	// Rewrite stores rising rows of one of a segment's blocks again, with new values.
	Rewrite(ctx context.Context, from *metadata.Segment, block int, rows []uint32, values []*vector.Vector) error
	// Commit ends the task: it adds the rows that were stored again, and deletes some of the table as it was seen.
	Commit(ctx context.Context, outcome metadata.TaskOutcome, seen *metadata.Table, rows deletion.Rows) error
	Close()
}

// modify does a DELETE or an UPDATE of published rows.
func modify(ctx context.Context, task metadata.Task, p *Planned, begin BeginLoad) error {
	columns, err := p.newColumns(task.Tenant)
	if err != nil {
		return err
	}
	job, err := begin(ctx, task)
	if err != nil {
		return err
	}
	defer job.Close(ctx)
	revision := job.Revise(columns)
	defer revision.Close()
	var segments map[metadata.SegmentID]*metadata.Segment // of the snapshot on which the query settles
	var report Report
	found := map[metadata.SegmentID]*rowset.Builder{}
	err = p.Run(func(a *vector.Arena, batch vector.Batch) error {
		if segments == nil {
			segments = metadata.ByID(p.Snapshot().Table(task.Tenant, p.Table).Segments)
		}
		report.Rows += int64(batch.Len)
		return eachRun(a, batch, func(id metadata.SegmentID, block int, rows []uint32, values vector.Batch) error {
			if segments[id] == nil {
				return errs.New(errs.Internal, "the statement found rows that are in no segment of [%s]", p.Table)
			} else if found[id] == nil {
				found[id] = new(rowset.Builder)
			}
			if found[id].Add(block, rows); p.Verb == binder.Delete {
				return nil
			}
			return revision.Rewrite(ctx, segments[id], block, rows, values.Columns)
		})
	})
	if err != nil {
		return err
	}
	rows := deletion.Rows{}
	for id, builder := range found {
		rows[id] = builder.Set()
	}
	return revision.Commit(ctx, outcomeOf(task, p.Intake.report(), report, nil), p.Snapshot().Table(task.Tenant, p.Table), rows)
}

// eachRun cuts a batch of the plan into rising rows of one block each, which it numbers from the block's start.
func eachRun(a *vector.Arena, batch vector.Batch, visit func(id metadata.SegmentID, block int, rows []uint32, values vector.Batch) error) error {
	ids, numbers := batch.Columns[0].Flatten(a).Strings, batch.Columns[1].Flatten(a).Longs
	values, rows := vector.Batch{Len: batch.Len, Columns: batch.Columns[binder.PlaceColumns:]}, a.Codes(batch.Len)
	for from, to := 0, 1; from < batch.Len; to++ {
		rows[to-1] = uint32(numbers[to-1] % vector.BatchRows)
		block := numbers[from] / vector.BatchRows
		if to < batch.Len && numbers[to] > numbers[to-1] && numbers[to]/vector.BatchRows == block && ids[to] == ids[from] {
			continue
		}
		if err := visit(metadata.SegmentID(strings.Clone(ids[from])), int(block), rows[from:to], values.Slice(a, from, to)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// newColumns checks a DELETE or an UPDATE against its table, and returns the types in which new values are stored.
func (p *Planned) newColumns(tenant metadata.Tenant) (columns types.Schema, err error) {
	table := p.Snapshot().Table(tenant, p.Table)
	metrics := metricsOf(table)
	if at := slices.IndexFunc(p.Reads, func(name string) bool { return metrics[name] != "" }); at >= 0 {
		return nil, errs.Invalid("rows of [%s] cannot be chosen by the metric [%s], whose stored values depend on how far they have been rolled up; "+
			"choose them by time and dimensions, with a grouped subquery if need be", p.Table, p.Reads[at])
	}
	for _, set := range p.Sets {
		if err := checkRollup(set, metrics); err != nil {
			return nil, err
		}
		if !set.Null && set.Name != types.TimeColumn {
			if err := rule.CheckUpdate(p.Snapshot(), tenant, p.Table, set.Name); err != nil {
				return nil, err
			}
		}
		column, stored := set.Field, types.Null
		if at := table.Schema.Index(set.Name); at >= 0 {
			stored = table.Schema[at].Type
		}
		fixed := metrics[set.Name] != "" || table.Definition != nil && table.Definition.TypeOf(set.Name) != types.Null
		switch d := table.Definition; {
		case d.Keyed() && slices.Contains(d.Key, set.Name):
			return nil, errs.Invalid("[%s] is part of the primary key, and cannot be set; insert the rows under their new keys, and delete the old", set.Name)
		case set.Null && stored != types.Null:
			column.Type = stored
		case set.Type == types.Boolean && stored == types.Long:
			column.Type = stored
		case fixed && stored != types.JSON && set.Type.SQL() != stored.SQL():
			return nil, errs.Invalid("[%s] always holds %s, but its new value is %s; convert it with CAST", set.Name, stored.SQL(), set.Type.SQL())
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// metricsOf gives, by name, the aggregator's type for each column whose values are merged when rows are rolled up.
func metricsOf(table *metadata.Table) map[string]string {
	metrics, seen := map[string]string{}, map[*metadata.Ingestion]bool{}
	for _, s := range table.Segments {
		if seen[s.Ingestion] || !s.Made().Rollup {
			continue
		}
		seen[s.Ingestion] = true
		for _, text := range s.Ingestion.Metrics {
			name, kind := describeMetric(text)
			metrics[name] = kind
		}
	}
	return metrics
}

func describeMetric(text json.RawMessage) (name, kind string) {
	var metric struct {
		Type, Name string
		Aggregator json.RawMessage // of a filtered one
	}
	if json.Unmarshal(text, &metric) == nil && metric.Aggregator != nil {
		name, kind = describeMetric(metric.Aggregator)
	}
	return cmp.Or(metric.Name, name), cmp.Or(kind, metric.Type)
}

// checkRollup refuses a change whose result would depend on which rows have been merged so far.
func checkRollup(set binder.Set, metrics map[string]string) error {
	kind := metrics[set.Name]
	sums := kind == "count" || strings.HasSuffix(kind, "Sum")
	picks := strings.HasSuffix(kind, "Min") || strings.HasSuffix(kind, "Max") || strings.HasSuffix(kind, "Any")
	if at := slices.IndexFunc(set.Reads, func(name string) bool { return metrics[name] != "" && (name != set.Name || !sums || !set.Scales) }); at >= 0 {
		return errs.Invalid("[%s] cannot be made from the metric [%s] in this way, since the result would depend on how far rows have been rolled up; "+
			"a sum can be multiplied by a factor", set.Name, set.Reads[at])
	}
	if kind == "" || picks || set.Null || sums && (set.Zero || set.Scales) {
		return nil
	}
	return errs.Invalid("the metric [%s] cannot be set to that, since the result would depend on how far rows have been rolled up; "+
		"any metric can be set to NULL, and a sum to 0 or to a multiple of itself", set.Name)
}
