package types

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
)

// Compare orders any two boxed values: null, then numbers, text, arrays, and all else by its printed form.
// Text compares by its UTF-8 bytes.
func Compare(a, b any) int {
	if order := cmp.Compare(rank(a), rank(b)); order != 0 {
		return order
	}
	switch a := a.(type) {
	case nil:
		return 0
	case int64:
		if b, isLong := b.(int64); isLong {
			return cmp.Compare(a, b)
		}
		return CompareDoubles(float64(a), b.(float64))
	case float64:
		b, _ := ToDouble(b)
		return CompareDoubles(a, b)
	case string:
		return strings.Compare(a, b.(string))
	case []any:
		return slices.CompareFunc(a, b.([]any), Compare)
	}
	return bytes.Compare(AppendJSON(nil, a), AppendJSON(nil, b))
}

// AppendKey prints a boxed value so that values which Compare finds equal, such as -0.0 and 0, print alike.
func AppendKey(dst []byte, value any) []byte {
	switch value := value.(type) {
	case float64:
		if long := Truncate(value); float64(long) == value {
			return AppendJSON(dst, long)
		}
		return AppendDouble(dst, value, 64)
	case []any:
		dst = append(dst, '[')
		for _, item := range value {
			dst = append(AppendKey(dst, item), ',')
		}
		return append(dst, ']')
	}
	return AppendJSON(dst, value)
}

func rank(value any) int {
	switch value.(type) {
	case nil:
		return 0
	case int64, float64:
		return 1
	case string:
		return 2
	case []any:
		return 3
	}
	return 4
}

// CompareDoubles is a total order, in which the two zeros are equal and NaN is above everything else.
func CompareDoubles(a, b float64) int {
	if math.IsNaN(a) || math.IsNaN(b) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// SortKey maps a double to a long that orders, and is equal, as CompareDoubles says.
func SortKey(value float64) int64 {
	const keyOfNaN = 0x7ff8000000000001
	if math.IsNaN(value) {
		return keyOfNaN
	}
	return flipNegative(int64(math.Float64bits(value + 0))) // adding zero turns -0 into 0
}

// FromSortKey undoes SortKey.
func FromSortKey(key int64) float64 { return math.Float64frombits(uint64(flipNegative(key))) }

func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }
