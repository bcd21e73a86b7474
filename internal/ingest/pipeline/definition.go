package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// obeyDefinition puts the table's declared columns first among the dimensions, in place of any of the same name.
func (p *Pipeline) obeyDefinition() error {
	d, schema := p.Definition, &p.Schema
	if d == nil {
		return nil
	}
	if d.Keyed() {
		if schema.Rollup {
			return errs.Invalid("[%s] has a primary key, so its rows cannot be rolled up; set rollup to false", schema.Table)
		}
		// Placing rows would lose the order in which they were read. It changes no result.
		p.Tuning.Partitioning = spec.Partitioning{}
		p.used[spec.OperationField], p.reserved[spec.OperationField] = true, true
	}
	var declared []spec.Dimension
	others := slices.Clone(schema.Dimensions)
	for _, column := range d.Columns {
		isMetric := slices.ContainsFunc(p.metrics, func(m *metric) bool { return m.name == column.Name })
		if isMetric && d.Identifies(column.Name) {
			return errs.Invalid("[%s] is the table's key or version, and cannot be a metric", column.Name)
		}
		if isMetric || column.Name == types.TimeColumn || slices.Contains(schema.Exclusions, column.Name) && !d.Identifies(column.Name) {
			continue
		}
		dimension := DimensionOf(column)
		if at := slices.IndexFunc(others, func(other spec.Dimension) bool { return other.Name == column.Name }); at >= 0 {
			if dimension.BitmapIndex = others[at].BitmapIndex; column.Type == types.String {
				dimension.MultiValues = cmp.Or(others[at].MultiValues, dimension.MultiValues)
			}
			others = slices.Delete(others, at, at+1)
		}
		if d.Identifies(column.Name) {
			dimension.MultiValues = spec.Single
		}
		declared = append(declared, dimension)
	}
	schema.Dimensions = append(declared, slices.DeleteFunc(others, func(other spec.Dimension) bool {
		return d.Keyed() && other.Name == spec.OperationField
	})...)
	return nil
}

// toDeclaredTimes reads scalars as times, in any of the usual forms. Those that do not fit are null.
func (s *shaper) toDeclaredTimes(to spec.Dimension, leaf segment.Leaf) segment.Leaf {
	var format chrono.TimestampFormat
	from, times := leaf.Values, s.arena.Flat(to.Type, leaf.Values.Len)
	if slices.Contains(s.timeColumns, to.Name) || s.Schema.Timestamp.Format == "millis" && from.Type != types.String {
		format = s.timeFormat
	}
	for i, row := range rowsOf(s.arena, leaf) {
		millis, err := s.timeAt(to.Name, &format, from, i)
		switch {
		case err != nil || !plausibleTimes.Contains(millis):
			if times.SetNull(s.arena, i); from.Value(i) != "" {
				s.doesNotFit(to, row, valueAt(from, i))
			}
		case to.Type == types.Date:
			times.Longs[i] = chrono.ByDay.Floor(millis)
		default:
			times.Longs[i] = millis
		}
	}
	leaf.Values = times
	return leaf
}

// toBooleans takes true and false, or 1 and 0, as text or as numbers. Anything else is null.
func (s *shaper) toBooleans(to spec.Dimension, leaf segment.Leaf) segment.Leaf {
	booleans := s.arena.Flat(to.Type, leaf.Values.Len)
	for i, row := range rowsOf(s.arena, leaf) {
		value := valueAt(leaf.Values, i)
		switch text, _ := types.ToString(value); strings.ToLower(text) {
		case "true", "1":
			booleans.Longs[i] = 1
		case "false", "0":
			booleans.Longs[i] = 0
		default:
			if booleans.SetNull(s.arena, i); value != "" {
				s.doesNotFit(to, row, value)
			}
		}
	}
	leaf.Values = booleans
	return leaf
}
