package ddl

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

const (
	fewestSegmentRows, mostSegmentRows = 1000, 1 << 30
	tableField                         = "dataSource"
)

// config is a compaction config's JSON, so that what SQL does not set stays as it was posted.
type config map[string]any

// changeConfig returns a stored config, changed and checked, or nil if it would say nothing.
func changeConfig(stored json.RawMessage, table string, change func(config) error) (json.RawMessage, error) {
	c := config{}
	if stored != nil {
		parsed, err := types.ParseJSON(string(stored))
		if err != nil {
			return nil, err
		}
		c, _ = parsed.(map[string]any) // it was checked when it was stored
	}
	c[tableField] = table
	if err := change(c); err != nil || len(c) == 1 {
		return nil, err
	}
	changed := types.AppendJSON(nil, map[string]any(c))
	_, err := coordinator.ParseCompactionConfig(changed)
	return changed, err
}

// put sets the field at a path. Nil removes it, and the objects that it leaves empty.
func (c config) put(value any, path ...string) {
	if len(path) > 1 {
		inner, _ := c[path[0]].(map[string]any)
		if inner == nil {
			inner = map[string]any{}
		}
		config(inner).put(value, path[1:]...)
		if value = inner; len(inner) == 0 {
			value = nil
		}
	}
	if c[path[0]] = value; value == nil {
		delete(c, path[0])
	}
}

func (c config) alter(given *sql.AlterTable, table systables.Table) error {
	set := func(value any, path ...string) {
		if given.Default {
			value = nil
		}
		c.put(value, path...)
	}
	switch given.Setting {
	case sql.PartitionedBy:
		set(strings.ToUpper(given.Text), "granularitySpec", "segmentGranularity")
		c.put(nil, "segmentGranularity")
	case sql.SegmentRows:
		if !given.Default && (given.Count < fewestSegmentRows || given.Count > mostSegmentRows) {
			return errs.Invalid("SEGMENT ROWS must be from %d to %d", fewestSegmentRows, mostSegmentRows)
		}
		set(given.Count, "tuningConfig", "partitionsSpec", "maxRowsPerSegment")
		c.put(nil, "tuningConfig", "partitionsSpec", "targetRowsPerSegment")
	case sql.CompactionDelay:
		period, err := parsePeriod(given.Text)
		if err != nil && !given.Default {
			return err
		}
		set(period.String(), "skipOffsetFromLatest")
	default:
		return c.sortBy(given.Columns, table)
	}
	return nil
}

// sortBy lists dimensions for their order alone: each keeps its type, and all other columns are kept too.
func (c config) sortBy(columns []string, table systables.Table) error {
	known, err := coordinator.ParseCompactionConfig(types.AppendJSON(nil, map[string]any(c)))
	if err != nil {
		return err
	}
	if _, onlySorts := sortOrderOf(known); !onlySorts {
		return errs.Invalid("the table's compaction config chooses its columns, so set the order there, in dimensionsSpec")
	}
	var dimensions []any
	if len(columns) > 0 && !slices.Contains(columns, types.TimeColumn) {
		columns = append(slices.Clip(columns), types.TimeColumn)
	}
	_, metrics := systables.Divide(table.Schema, slices.Concat(table.Segments, table.Live)...)
	for _, name := range columns {
		at := table.Schema.Index(name)
		if at < 0 {
			return errs.Invalid("[%s] has no column [%s]%s", table.Name, name, errs.Suggest(name, table.Schema.Names()))
		}
		dimension := map[string]any{"name": name, "type": "auto"}
		switch t := table.Schema[at].Type; {
		case name == types.TimeColumn:
			dimension["type"] = "long"
		case slices.Contains(metrics, name):
			return errs.Invalid("rows cannot be sorted by [%s], which is a metric", name)
		case t == types.Float:
			dimension["type"] = "float"
		case t != types.String && t != types.Boolean && !t.IsNumeric() && !t.IsTime():
			return errs.Invalid("rows can be sorted only by single values, and [%s] is %s", name, t)
		}
		dimensions = append(dimensions, dimension)
	}
	if c.put(nil, "dimensionsSpec"); len(columns) > 0 {
		c["dimensionsSpec"] = map[string]any{"dimensions": dimensions, "useSchemaDiscovery": true, "forceSegmentSortByTime": false}
	}
	return nil
}

// sortOrderOf returns the order that a config asks for, and whether that is all that it says of dimensions.
func sortOrderOf(c coordinator.CompactionConfig) (columns []string, onlySorts bool) {
	spec := c.DimensionsSpec
	listed, _ := spec["dimensions"].([]any)
	for _, dimension := range listed {
		fields, _ := dimension.(map[string]any)
		name, _ := fields["name"].(string)
		if kind := fields["type"]; len(fields) != 2 || kind != "auto" && kind != "float" && name != types.TimeColumn {
			return nil, false
		}
		columns = append(columns, name)
	}
	return columns, spec == nil || len(spec) == 3 && spec["useSchemaDiscovery"] == true && spec["forceSegmentSortByTime"] == false
}

// configStatements returns a config as settings, and whether those are all that it does to rows.
func configStatements(stored json.RawMessage) (settings []*sql.AlterTable, whole bool) {
	c, err := coordinator.ParseCompactionConfig(stored)
	if err != nil {
		return nil, false
	}
	if g := c.SegmentGranularity; g != nil && g.Name() != "" {
		settings, c.SegmentGranularity = append(settings, &sql.AlterTable{Setting: sql.PartitionedBy, Text: strings.ToUpper(g.Name())}), nil
	}
	if columns, onlySorts := sortOrderOf(c); onlySorts && len(columns) > 0 {
		settings, c.DimensionsSpec = append(settings, &sql.AlterTable{Setting: sql.ClusteredBy, Columns: columns}), nil
	}
	if c.MaxRowsPerSegment > 0 {
		settings = append(settings, &sql.AlterTable{Setting: sql.SegmentRows, Count: int64(c.MaxRowsPerSegment)})
	}
	if c.SkipOffsetFromLatest != nil {
		settings = append(settings, &sql.AlterTable{Setting: sql.CompactionDelay, Text: periodText(c.SkipOffsetFromLatest)})
	}
	return settings, c.None()
}
