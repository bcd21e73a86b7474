package native

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// textSummary is what segmentMetadata tells of a column of text in one or more segments.
type textSummary struct {
	cardinality     int64 // the greatest in any one segment
	sizeBytes       int64
	least, greatest any
}

func isText(t types.Type) bool { return t == types.String || t == types.MultiString }

func (a analysis) columns(ctx context.Context, segments []Segment) (object, error) {
	var schema types.Schema
	var rows int64
	for _, s := range segments {
		schema, rows = schema.Widen(s.Schema), rows+s.Rows
	}
	schema = slices.DeleteFunc(schema, func(field types.Field) bool { return !a.includes(field.Name) })
	summaries := make([]textSummary, len(schema))
	for i := 0; i < len(segments) && (a.wants["cardinality"] || a.wants["minmax"] || a.wants["size"]); i++ {
		if err := segments[i].Read(ctx, func(reader segment.Reader) error { return a.summarise(ctx, reader, schema, summaries) }); err != nil {
			return nil, err
		}
	}
	columns := make(object, len(schema))
	for i, field := range schema {
		columns[i] = member{field.Name, a.column(field, summaries[i], rows)}
	}
	return columns, nil
}

func (a analysis) column(field types.Field, text textSummary, rows int64) object {
	const numberBytes = 8
	name := field.Type.Native()
	switch field.Type.Kind() {
	case types.KindSketch:
		name = field.Type.SketchName()
	case types.KindJSON:
		name = "json"
	}
	var cardinality any
	var sizeBytes int64
	if isText(field.Type) {
		cardinality = text.cardinality * types.FromBool(a.wants["cardinality"])
	}
	if a.wants["size"] {
		sizeBytes = text.sizeBytes + numberBytes*rows*types.FromBool(field.Type.Layout() <= types.Doubles)
	}
	return object{
		{"typeSignature", field.Type.Native()}, {"type", name}, {"hasMultipleValues", field.Type == types.MultiString},
		{"hasNulls", field.Name != types.TimeColumn}, // as in Druid, true means that it may
		{"size", sizeBytes}, {"cardinality", cardinality},
		{"minValue", a.ifWanted("minmax", text.least)}, {"maxValue", a.ifWanted("minmax", text.greatest)}, {"errorMessage", nil},
	}
}

func (a analysis) summarise(ctx context.Context, reader segment.Reader, schema types.Schema, summaries []textSummary) error {
	arena := vector.NewArena()
	defer arena.Release()
	for i, field := range schema {
		if !isText(field.Type) {
			continue
		}
		column, err := reader.Column(field.Name)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if arena.Reset(); column == nil || !isText(column.Type()) {
			continue
		}
		if coded, isCoded := column.(segment.Coded); isCoded && !a.wants["size"] {
			if dictionary, isSorted := coded.Domain().(vector.Sorted); isSorted && dictionary.Size() > 1 {
				ends := dictionary.Decode(arena, []uint32{1, uint32(dictionary.Size() - 1)})
				summaries[i].include(dictionary.Size()-1, ends.Strings...)
				continue
			}
		}
		summaries[i].scan(arena, column, reader.Rows())
	}
	return nil
}

// include takes in one segment's number of distinct values, and some values among which are its least and greatest.
func (t *textSummary) include(cardinality int, values ...string) {
	t.cardinality = max(t.cardinality, int64(cardinality))
	for _, value := range values {
		if least, known := t.least.(string); !known || value < least {
			t.least = strings.Clone(value)
		}
		if greatest, known := t.greatest.(string); !known || value > greatest {
			t.greatest = strings.Clone(value)
		}
	}
}

func (t *textSummary) scan(a *vector.Arena, column segment.Column, rows int) {
	distinct := map[string]bool{}
	for block := 0; block*vector.BatchRows < rows; block++ {
		a.Reset()
		texts := flattenedDeeply(a, column.Read(a, block, nil))
		texts = cmp.Or(texts.Elements, texts)
		for row, text := range texts.Strings {
			if !texts.IsNull(row) {
				distinct[text], t.sizeBytes = true, t.sizeBytes+int64(len(text))
			}
		}
	}
	t.include(len(distinct), slices.Collect(maps.Keys(distinct))...)
}
