package types

import (
	"math"
	"strconv"
	"strings"
)

// Convert gives a boxed value the type to, as Druid's casts do. What does not fit becomes null.
// Times convert as the longs that they are; reading and printing them takes a time zone, so is done elsewhere.
func Convert(value any, to Type) any {
	if value == nil || to == JSON {
		return value
	}
	list, isList := value.([]any)
	if to.IsList() {
		if !isList {
			list = []any{value}
		}
		return convertList(list, to)
	}
	if isList {
		if len(list) != 1 {
			return nil
		}
		return Convert(list[0], to)
	}
	switch to.Kind() {
	case KindBoolean:
		return FromBool(IsTrue(value))
	case KindLong, KindTimestamp, KindDate:
		return orNull(ToLong(value))
	case KindFloat:
		double, ok := ToDouble(value)
		return orNull(float64(float32(double)), ok)
	case KindDouble:
		return orNull(ToDouble(value))
	case KindString:
		return orNull(ToString(value))
	case KindSketch:
		sketch, ok := value.(Sketch)
		return orNull(sketch, ok && sketch.Name() == to.sketch)
	}
	return nil
}

func convertList(list []any, to Type) any {
	if len(list) == 0 && to == MultiString {
		return nil
	}
	converted := make([]any, len(list))
	for i, element := range list {
		converted[i] = Convert(element, to.Element())
	}
	return converted
}

func orNull[T any](value T, ok bool) any {
	if !ok {
		return nil
	}
	return value
}

// FromBool returns 1 for true and 0 for false.
func FromBool(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// IsTrue reports whether a value counts as true: a number above zero, or text that spells "true".
func IsTrue(value any) bool {
	if text, isText := value.(string); isText {
		return strings.EqualFold(text, "true")
	}
	number, _ := ToDouble(value)
	return number > 0
}

// ToLong reads a scalar as a long, dropping any fraction.
func ToLong(value any) (int64, bool) {
	switch value := value.(type) {
	case int64:
		return value, true
	case float64:
		return Truncate(value), true
	case bool:
		return FromBool(value), true
	case string:
		return ParseLong(value)
	}
	return 0, false
}

// ToDouble reads a scalar as a double.
func ToDouble(value any) (float64, bool) {
	switch value := value.(type) {
	case int64:
		return float64(value), true
	case float64:
		return value, true
	case bool:
		return float64(FromBool(value)), true
	case string:
		return ParseDouble(value)
	}
	return 0, false
}

// ToString reads a scalar as text.
func ToString(value any) (string, bool) {
	switch value := value.(type) {
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		return string(AppendDouble(nil, value, 64)), true
	case bool:
		return strconv.FormatBool(value), true
	case string:
		return value, true
	}
	return "", false
}

// Truncate drops a double's fraction as Java does: NaN gives zero, and what is out of range the nearest long.
func Truncate(value float64) int64 {
	switch {
	case math.IsNaN(value):
		return 0
	case value >= math.MaxInt64:
		return math.MaxInt64
	case value <= math.MinInt64:
		return math.MinInt64
	}
	return int64(value)
}

// ParseLong reads a whole number, or a decimal one whose fraction it drops.
func ParseLong(text string) (int64, bool) {
	if !looksNumeric(text) {
		return 0, false
	}
	if long, err := strconv.ParseInt(text, 10, 64); err == nil {
		return long, true
	}
	double, ok := ParseDouble(text)
	return int64(double), ok && math.Abs(double) < math.MaxInt64
}

// ParseDouble reads a decimal number, "NaN" or "Infinity".
func ParseDouble(text string) (float64, bool) {
	if !looksNumeric(text) && text != "NaN" && strings.TrimLeft(text, "+-") != "Infinity" {
		return 0, false
	}
	double, err := strconv.ParseFloat(text, 64)
	return double, err == nil
}

// looksNumeric keeps Go's own spellings (inf, 0x1p2, 1_000) out, and spares most text the cost of a parse error.
func looksNumeric(text string) bool {
	points := 0
	for i, c := range []byte(text) {
		switch {
		case c-'0' < 10 || c == 'e' || c == 'E':
		case c == '.':
			points++
		case c != '-' && c != '+' || i > 0 && text[i-1] != 'e' && text[i-1] != 'E':
			return false
		}
	}
	return text != "" && points <= 1
}

// Of returns the narrowest type that holds a boxed value.
func Of(value any) Type {
	switch value := value.(type) {
	case nil:
		return Null
	case bool:
		return Boolean
	case int64:
		return Long
	case float64:
		return Double
	case string:
		return String
	case Sketch:
		return SketchOf(value.Name())
	case []any:
		element := Null
		for _, item := range value {
			element = Widen(element, Of(item))
		}
		return ArrayOf(element)
	}
	return JSON
}

// SizeBytes estimates the memory behind a boxed value.
func SizeBytes(value any) int {
	const word = 8
	size := 0
	switch value := value.(type) {
	case nil:
		return 0
	case string:
		size = len(value)
	case Sketch:
		size = value.SizeBytes()
	case []any:
		for _, item := range value {
			size += 2*word + SizeBytes(item)
		}
	case map[string]any:
		for key, item := range value {
			size += 6*word + len(key) + SizeBytes(item)
		}
	}
	return 2*word + size
}
