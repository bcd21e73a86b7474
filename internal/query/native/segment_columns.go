package native

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// TextQuestion asks for summaries of some columns. It travels as JSON, as they do.
type TextQuestion struct {
	Columns []string `json:"columns"`
	Sizes   bool     `json:"sizes,omitempty"`
}

// TextSummary is what segmentMetadata tells of a column of text in one or more segments.
type TextSummary struct {
	Cardinality int64 `json:"cardinality"` // the greatest in any one segment
	SizeBytes   int64 `json:"sizeBytes"`
	// Least and Greatest count only if Cardinality is not zero.
	Least    []byte `json:"least"`
	Greatest []byte `json:"greatest"`
}

func isText(t types.Type) bool { return t == types.String || t == types.MultiString }

func (a analysis) columns(ctx context.Context, segments []Segment) (object, error) {
	var schema types.Schema
	var rows int64
	for _, s := range segments {
		schema, rows = schema.Widen(s.Schema), rows+s.Rows
	}
	schema = slices.DeleteFunc(schema, func(field types.Field) bool { return !a.includes(field.Name) })
	question, summaries := TextQuestion{Sizes: a.wants["size"]}, map[string]TextSummary{}
	for _, field := range schema {
		if isText(field.Type) && (a.wants["cardinality"] || a.wants["minmax"] || a.wants["size"]) {
			question.Columns = append(question.Columns, field.Name)
		}
	}
	for i := 0; i < len(segments) && len(question.Columns) > 0; i++ {
		own, err := segments[i].Summarise(ctx, question)
		if err != nil {
			return nil, err
		}
		for name, summary := range own {
			summaries[name] = summaries[name].with(summary)
		}
	}
	columns := make(object, len(schema))
	for i, field := range schema {
		columns[i] = member{field.Name, a.column(field, summaries[field.Name], rows)}
	}
	return columns, nil
}

func (a analysis) column(field types.Field, text TextSummary, rows int64) object {
	const numberBytes = 8
	name := field.Type.Native()
	switch field.Type.Kind() {
	case types.KindSketch:
		name = field.Type.SketchName()
	case types.KindJSON:
		name = "json"
	}
	var cardinality, least, greatest any
	if text.Cardinality > 0 {
		least, greatest = string(text.Least), string(text.Greatest)
	}
	var sizeBytes int64
	if isText(field.Type) {
		cardinality = text.Cardinality * types.FromBool(a.wants["cardinality"])
	}
	if a.wants["size"] {
		sizeBytes = text.SizeBytes + numberBytes*rows*types.FromBool(field.Type.Layout() <= types.Doubles)
	}
	return object{
		{"typeSignature", field.Type.Native()}, {"type", name}, {"hasMultipleValues", field.Type == types.MultiString},
		{"hasNulls", field.Name != types.TimeColumn}, // as in Druid, true means that it may
		{"size", sizeBytes}, {"cardinality", cardinality},
		{"minValue", a.ifWanted("minmax", least)}, {"maxValue", a.ifWanted("minmax", greatest)}, {"errorMessage", nil},
	}
}

// Answer summarises, by name, those of the columns that hold text in a segment's rows that are not hidden.
func (q TextQuestion) Answer(ctx context.Context, reader segment.Reader, hidden ...*rowset.Set) (map[string]TextSummary, error) {
	arena, summaries := vector.NewArena(), map[string]TextSummary{}
	defer arena.Release()
	for _, name := range q.Columns {
		column, err := reader.Column(name)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if arena.Reset(); column == nil || !isText(column.Type()) {
			continue
		}
		if coded, isCoded := column.(segment.Coded); isCoded && !q.Sizes && len(hidden) == 0 {
			if dictionary, isSorted := coded.Domain().(vector.Sorted); isSorted && dictionary.Size() > 1 {
				ends := dictionary.Decode(arena, []uint32{1, uint32(dictionary.Size() - 1)}).Strings
				summaries[name] = TextSummary{Cardinality: int64(dictionary.Size() - 1), Least: []byte(ends[0]), Greatest: []byte(ends[1])}
				continue
			}
		}
		summaries[name] = scanText(arena, column, reader.Rows(), hidden)
	}
	return summaries, nil
}

func (t TextSummary) with(other TextSummary) TextSummary {
	if t.Cardinality == 0 || other.Cardinality > 0 && bytes.Compare(other.Least, t.Least) < 0 {
		t.Least = other.Least
	}
	if bytes.Compare(other.Greatest, t.Greatest) > 0 {
		t.Greatest = other.Greatest
	}
	t.Cardinality, t.SizeBytes = max(t.Cardinality, other.Cardinality), t.SizeBytes+other.SizeBytes
	return t
}

func scanText(a *vector.Arena, column segment.Column, rows int, hidden []*rowset.Set) (t TextSummary) {
	distinct := map[string]bool{}
	for block := 0; block*vector.BatchRows < rows; block++ {
		a.Reset()
		texts := column.Read(a, block, nil)
		if shown := rowset.Shown(a, block, texts.Len, hidden...); shown != nil {
			texts = texts.Filter(a, new(vector.Select(shown)))
		}
		texts = flattenedDeeply(a, texts)
		texts = cmp.Or(texts.Elements, texts)
		for row, text := range texts.Strings {
			if !texts.IsNull(row) {
				distinct[text], t.SizeBytes = true, t.SizeBytes+int64(len(text))
			}
		}
	}
	if values := slices.Collect(maps.Keys(distinct)); len(values) > 0 {
		t.Cardinality, t.Least, t.Greatest = int64(len(values)), []byte(slices.Min(values)), []byte(slices.Max(values))
	}
	return t
}
