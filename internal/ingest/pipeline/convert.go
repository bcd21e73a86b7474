package pipeline

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// convert gives a column's values the type that the schema declares. What does not fit is left out and noted.
func (s *shaper) convert(to spec.Dimension, leaves []segment.Leaf) []segment.Leaf {
	leaves = s.whole(leaves)
	if len(leaves) == 1 && leaves[0].Values.Type == to.Type {
		return leaves
	}
	var converted []segment.Leaf
	for _, leaf := range leaves {
		switch from := leaf.Values.Type; {
		case from == to.Type:
			converted = append(converted, leaf)
		case to.Type.IsNumeric() && (from == types.String || from.IsNumeric() || from == types.Boolean):
			converted = appendValues(s.arena, converted, to.Name, leaf.Rows, s.toNumbers(to, leaf).Values)
		case to.Type.IsTime() && s.Definition != nil:
			converted = appendValues(s.arena, converted, to.Name, leaf.Rows, s.toDeclaredTimes(to, leaf).Values)
		case to.Type == types.Boolean && s.Definition != nil:
			converted = appendValues(s.arena, converted, to.Name, leaf.Rows, s.toBooleans(to, leaf).Values)
		case to.Type == types.String && from.IsNumeric(), to.MultiValues != spec.Single && from == types.Boolean:
			converted = append(converted, s.toStrings(leaf))
		default:
			converted = s.convertEach(converted, to, leaf)
		}
	}
	if len(converted) > 1 && !slices.ContainsFunc(converted, func(leaf segment.Leaf) bool { return leaf.Values.Type.IsList() }) {
		return appendValues(s.arena, nil, to.Name, nil, interleave(s.arena, converted, s.rows))
	}
	return converted
}

func (s *shaper) doesNotFit(to spec.Dimension, row uint32, value any) {
	s.misfit(int(row), fmt.Sprintf("column [%s]: %s does not fit its type, %s", to.Name, excerpt(value), to.Type.Native()))
}

func fitsLong(double float64) bool { return double >= math.MinInt64 && double < math.MaxInt64 }

// toNumbers converts scalars. Those that do not fit are null.
func (s *shaper) toNumbers(to spec.Dimension, leaf segment.Leaf) segment.Leaf {
	from, numbers := leaf.Values, s.arena.Flat(to.Type, leaf.Values.Len)
	layout, wantsLongs, wantsFloats := from.Type.Layout(), to.Type == types.Long, to.Type == types.Float
	for i, row := range rowsOf(s.arena, leaf) {
		kind, long, double := format.Double, int64(0), 0.0
		switch layout {
		case types.Longs:
			kind, long = format.Long, from.Longs[i]
		case types.Doubles:
			double = from.Doubles[i]
		default:
			if kind, long, double = format.ParseNumber(from.Strings[i]); kind == format.NotNumber {
				kind, long, double = parseLooseNumber(from.Strings[i])
			}
		}
		if kind == format.Long {
			double = float64(long)
		}
		switch {
		case kind == format.NotNumber, wantsLongs && kind != format.Long && (kind == format.LongID || !fitsLong(double)):
			numbers.SetNull(s.arena, i)
			if value := from.Value(i); value != "" {
				s.doesNotFit(to, row, value)
			}
		case wantsLongs && kind == format.Long:
			numbers.Longs[i] = long
		case wantsLongs:
			numbers.Longs[i] = int64(double)
		case wantsFloats:
			numbers.Doubles[i] = float64(float32(double))
		default:
			numbers.Doubles[i] = double
		}
	}
	leaf.Values = numbers
	return leaf
}

// parseLooseNumber reads the spellings that JSON lacks, such as 007, +5, .5 and NaN.
func parseLooseNumber(text string) (format.NumberKind, int64, float64) {
	text = strings.TrimSpace(text)
	if long, ok := types.ParseLong(text); ok && !strings.ContainsAny(text, ".eE") {
		return format.Long, long, 0
	}
	if double, ok := types.ParseDouble(text); ok {
		return format.Double, 0, double
	}
	return format.NotNumber, 0, 0
}

func (s *shaper) toStrings(leaf segment.Leaf) segment.Leaf {
	from, texts := leaf.Values, s.arena.Flat(types.String, leaf.Values.Len)
	var buffer [32]byte
	for i := range texts.Strings {
		switch from.Type {
		case types.Boolean:
			texts.Strings[i], _ = types.ToString(from.Longs[i] != 0)
		case types.Long:
			texts.Strings[i] = s.arena.Text(types.AppendJSON(buffer[:0], from.Longs[i]))
		case types.Float:
			texts.Strings[i] = s.arena.Text(types.AppendDouble(buffer[:0], from.Doubles[i], 32))
		default:
			texts.Strings[i] = s.arena.Text(types.AppendDouble(buffer[:0], from.Doubles[i], 64))
		}
	}
	leaf.Values = texts
	return leaf
}

// convertEach takes the slow road, for lists, objects and casts.
func (s *shaper) convertEach(converted []segment.Leaf, to spec.Dimension, leaf segment.Leaf) []segment.Leaf {
	var sorted sorter
	for i, row := range rowsOf(s.arena, leaf) {
		value := valueAt(leaf.Values, i)
		if to.MultiValues != spec.Single {
			switch list := multiValues(value, to.MultiValues); {
			case len(list) > 1:
				sorted.add(row, types.MultiString, list)
			case len(list) == 1 && list[0] != nil:
				sorted.add(row, types.String, list[0])
			}
			continue
		}
		value = types.Convert(value, typeInExpressions(value))
		cast := types.Convert(value, to.Type)
		if cast != nil {
			sorted.add(row, to.Type, cast)
		}
		if countValues(cast) < countValues(value) {
			s.doesNotFit(to, row, value)
		}
	}
	return sorted.appendLeaves(converted, leaf.Path)
}

// typeInExpressions returns the type under which Druid's expressions and casts see a value. Booleans are longs.
func typeInExpressions(value any) types.Type {
	switch t := types.Of(value); {
	case t == types.Boolean:
		return types.Long
	case t == types.ArrayOf(types.Boolean) || t == types.ArrayOf(types.Null):
		return types.ArrayOf(types.Long)
	case t.Element().IsList() || t.Element() == types.JSON:
		return types.JSON
	default:
		return t
	}
}

// countValues counts a value, or the elements of a list, leaving out nulls.
func countValues(value any) (count int) {
	list, isList := value.([]any)
	if !isList && value != nil {
		return 1
	}
	for _, element := range list {
		count += countValues(element)
	}
	return count
}

// multiValues returns the strings that a string column stores for a value.
func multiValues(value any, handling spec.MultiValues) []any {
	given, isList := value.([]any)
	if !isList {
		given = []any{value}
	}
	list := make([]any, len(given))
	for i, element := range given {
		if element != nil {
			list[i] = elementText(element)
		}
	}
	if handling != spec.Array {
		slices.SortFunc(list, types.Compare)
	}
	if handling == spec.SortedSet {
		list = slices.Compact(list)
	}
	return list
}

// elementText writes a list inside a list as Druid does, like [a, [b, c]], and an object as JSON.
func elementText(element any) string {
	if list, isList := element.([]any); isList {
		texts := make([]string, len(list))
		for i, item := range list {
			texts[i] = elementText(item)
		}
		return "[" + strings.Join(texts, ", ") + "]"
	}
	if text, isScalar := types.ToString(element); isScalar {
		return text
	}
	return string(types.AppendJSON(nil, element))
}
