package druidimport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// analysis is what segmentMetadata says of one segment.
type analysis struct {
	ID               string
	Columns          columns
	Aggregators      map[string]object
	QueryGranularity *chrono.Granularity
	Rollup           bool
}

type column struct {
	name string
	// TypeSignature becomes "" if a chunk's segments disagree.
	TypeSignature, ErrorMessage string
	HasMultipleValues           bool
	aggregator                  object // nil for a dimension
}

// columns are an object's members, in their order.
type columns []column

// UnmarshalJSON implements json.Unmarshaler.
func (list *columns) UnmarshalJSON(text []byte) error {
	members := json.NewDecoder(bytes.NewReader(text))
	if _, err := members.Token(); err != nil {
		return err
	}
	for members.More() {
		name, err := members.Token()
		c := column{name: fmt.Sprint(name)}
		if err := cmp.Or(err, members.Decode(&c)); err != nil {
			return err
		}
		*list = append(*list, c)
	}
	return nil
}

// schema is that of one chunk, since a table's may have changed over time.
type schema struct {
	columns          []column // but for the time
	queryGranularity chrono.Granularity
	// rollup is false unless all segments say how to merge rows, and alike. Keeping rows apart changes no sum.
	rollup bool
}

func (d druid) schema(ctx context.Context, table string, c chunk) (schema, error) {
	var served []analysis
	query := object{"queryType": "segmentMetadata", "analysisTypes": []string{"aggregators", "rollup", "queryGranularity"}}
	if err := d.Do(ctx, d.query(table, c, c.segments, query), &served); err != nil {
		return schema{}, err
	}
	analyses := make([]analysis, len(c.segments))
	for i, s := range c.segments {
		at := slices.IndexFunc(served, func(a analysis) bool { return a.ID == s.Identifier })
		if at < 0 {
			return schema{}, notYet{fmt.Errorf("no Druid server has loaded the segment [%s]; it needs a load rule with a replica", s.Identifier)}
		}
		analyses[i] = served[at]
		for name := range strings.SplitSeq(s.Metrics, ",") {
			named := func(c column) bool { return c.name == name }
			if served[at].Aggregators[name] == nil && slices.ContainsFunc(served[at].Columns, named) {
				analyses[i].Rollup = false
			}
		}
	}
	return schemaOf(analyses)
}

func schemaOf(analyses []analysis) (schema, error) {
	s, positions := schema{queryGranularity: chrono.None, rollup: true}, map[string]int{}
	// With "all", Druid gives rows a time of its own choosing, which they should keep.
	if g := analyses[0].QueryGranularity; g != nil && !g.IsAll() {
		s.queryGranularity = *g
	}
	for _, a := range analyses {
		if s.rollup = s.rollup && a.Rollup; a.QueryGranularity == nil || !a.QueryGranularity.Equal(s.queryGranularity) {
			s.queryGranularity = chrono.None
		}
		for _, c := range a.Columns {
			c.aggregator = a.Aggregators[c.name]
			switch at, seen := positions[c.name]; {
			case c.name == types.TimeColumn:
			case c.ErrorMessage != "":
				return s, c.refuse("Druid cannot describe it (%s)", c.ErrorMessage)
			case c.TypeSignature == "":
				return s, c.refuse("Druid gives no typeSignature, as it does from release 0.23")
			case !seen:
				positions[c.name], s.columns = len(s.columns), append(s.columns, c)
			default:
				if err := s.widen(&s.columns[at], c); err != nil {
					return s, err
				}
			}
		}
	}
	for i, c := range s.columns {
		if c.aggregator != nil && !c.isComplex() && !plainAggregator.MatchString(c.kind()) {
			s.columns[i].aggregator, s.rollup = nil, false
		}
	}
	return s, nil
}

var plainAggregator = regexp.MustCompile(`^((long|float|double)(Sum|Min|Max|Any)|stringAny)$`)

// widen makes a column hold another segment's values too.
func (s *schema) widen(c *column, other column) error {
	c.HasMultipleValues = c.HasMultipleValues || other.HasMultipleValues
	switch {
	case c.TypeSignature == other.TypeSignature && c.kind() == other.kind():
		for _, option := range []string{"lgK", "size", "k", "nominalEntries"} {
			have, _ := c.aggregator[option].(float64)
			if size, _ := other.aggregator[option].(float64); size > have {
				c.aggregator[option] = size
			}
		}
		return nil
	case c.isComplex() || other.isComplex(), c.HasMultipleValues && c.TypeSignature != other.TypeSignature:
		return c.refuse("the chunk's segments hold it in ways that cannot be combined; compact the chunk in Druid first")
	case c.TypeSignature != other.TypeSignature:
		c.TypeSignature = ""
	}
	if c.aggregator != nil || other.aggregator != nil {
		c.aggregator, s.rollup = nil, false
	}
	return nil
}

func (c column) kind() string {
	kind, _ := c.aggregator["type"].(string)
	return kind
}

func (c column) isComplex() bool {
	return strings.Contains(c.TypeSignature, "COMPLEX") && !strings.Contains(c.TypeSignature, "COMPLEX<json>")
}

func (c column) refuse(format string, args ...any) error {
	return errs.New(errs.Unsupported, "the column [%s] cannot be carried over: %s", c.name, fmt.Sprintf(format, args...))
}

// sketchReaders has, for each aggregator that Druid reports of a stored sketch, what makes it read the base64 of one.
var sketchReaders = map[string]object{
	"HLLSketchMerge":              {},
	"thetaSketch":                 {"isInputThetaSketch": true},
	"hyperUnique":                 {"isInputHyperUnique": true},
	"arrayOfDoublesSketch":        {"metricColumns": nil},
	"quantilesDoublesSketch":      {},
	"quantilesDoublesSketchMerge": {"type": "quantilesDoublesSketch"},
	"KllDoublesSketch":            {},
	"KllDoublesSketchMerge":       {"type": "KllDoublesSketch"},
	"KllFloatsSketch":             {},
	"KllFloatsSketchMerge":        {"type": "KllFloatsSketch"},
}

var pairAggregator = regexp.MustCompile(`^((long|float|double|string)(First|Last))(Fold)?$`)

// task returns the upload that replaces a chunk with the rows of a scan.
func (s schema) task(table string, c chunk) ([]byte, error) {
	segmentGranularity, err := c.granularity()
	if err != nil {
		return nil, err
	}
	// The time is listed because an empty list asks for discovery.
	dimensions := []object{{"type": "long", "name": types.TimeColumn}}
	var metrics, transforms []object
	for _, column := range s.columns {
		if column.aggregator == nil && !column.isComplex() {
			dimensions = append(dimensions, column.dimension())
			continue
		}
		metric, needs, err := s.metric(column)
		if err != nil {
			return nil, err
		}
		metrics, transforms = append(metrics, metric), append(transforms, needs...)
	}
	return json.Marshal(object{
		"type": "index",
		"dataSchema": object{
			"dataSource": table, "timestampSpec": object{"column": types.TimeColumn, "format": "millis"},
			"dimensionsSpec": object{"dimensions": dimensions}, "metricsSpec": metrics, "transformSpec": object{"transforms": transforms},
			"granularitySpec": object{
				"segmentGranularity": segmentGranularity, "queryGranularity": s.queryGranularity, "rollup": s.rollup, "intervals": []chrono.Interval{c.Interval},
			},
		},
		"ioConfig":     object{"inputFormat": object{"type": "json"}, "dropExisting": true},
		"tuningConfig": object{"maxParseExceptions": 0},
	})
}

func (c column) dimension() object {
	switch c.TypeSignature {
	case "STRING":
		return object{"name": c.name, "type": "string", "multiValueHandling": "ARRAY"}
	case "LONG", "FLOAT", "DOUBLE":
		return object{"name": c.name, "type": strings.ToLower(c.TypeSignature)}
	case "ARRAY<STRING>", "ARRAY<LONG>", "ARRAY<FLOAT>", "ARRAY<DOUBLE>":
		return object{"name": c.name, "type": "auto", "castToType": c.TypeSignature}
	}
	return object{"name": c.name, "type": "json"}
}

// metric returns the aggregator that takes a column's stored values, and the transforms that it needs.
func (s schema) metric(c column) (metric object, transforms []object, err error) {
	if c.aggregator == nil {
		return nil, nil, c.refuse("it is a %s, and its segment names no aggregator for it", c.TypeSignature)
	}
	metric = maps.Clone(c.aggregator)
	metric["name"], metric["fieldName"] = c.name, c.name
	delete(metric, "expression")
	reader, isSketch := sketchReaders[c.kind()]
	switch pair := pairAggregator.FindStringSubmatch(c.kind()); {
	case isSketch:
		maps.Copy(metric, reader)
	case pair != nil:
		part := func(key, of string) string {
			name := c.name + "." + key
			for slices.ContainsFunc(s.columns, func(other column) bool { return other.name == name }) {
				name += "_"
			}
			expression := fmt.Sprintf("json_value(%s, '$.%s', '%s')", identifier(c.name), key, of)
			transforms = append(transforms, object{"type": "expression", "name": name, "expression": expression})
			return name
		}
		metric["type"], metric["timeColumn"], metric["fieldName"] = pair[1], part("lhs", "LONG"), part("rhs", strings.ToUpper(pair[2]))
	case c.isComplex():
		return nil, nil, c.refuse("its aggregator is %s", c.kind())
	}
	return metric, transforms, nil
}

// identifier quotes a name for a native expression.
func identifier(name string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
}
