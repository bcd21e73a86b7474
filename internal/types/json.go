package types

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/jsonlite"

	"github.com/ogham-db/ogham/internal/errs"
)

// AppendDouble prints a number of the given width (32 or 64 bits) as Java does: 1.0, 0.001, 1.0E7, NaN.
func AppendDouble(dst []byte, value float64, bits int) []byte {
	size := math.Abs(value)
	// Prices and readings have few decimals, and printing their digits is quicker than finding the shortest form.
	if scaled := uint64(size*10_000 + 0.5); bits == 64 && size >= 1e-3 && size < 1e7 && float64(scaled)/10_000 == size {
		if value < 0 {
			dst = append(dst, '-')
		}
		return appendFourPlaces(dst, scaled)
	}
	switch {
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		dst = strconv.AppendFloat(dst, value, 'f', -1, bits)
		if value == math.Trunc(value) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var buffer [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], value, 'E', -1, bits), []byte("E"))
	dst = append(dst, mantissa...)
	if !bytes.ContainsRune(mantissa, '.') {
		dst = append(dst, ".0"...)
	}
	power, _ := strconv.Atoi(string(exponent))
	return strconv.AppendInt(append(dst, 'E'), int64(power), 10)
}

// AppendJSONDouble prints a number as JSON; those that JSON lacks become strings, as in Druid.
func AppendJSONDouble(dst []byte, value float64, bits int) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(AppendDouble(append(dst, '"'), value, bits), '"')
	}
	return AppendDouble(dst, value, bits)
}

// AppendJSONString quotes text as JSON.
func AppendJSONString(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	if IsPlain(text, '\\') {
		return append(append(append(dst, '"'), text...), '"')
	}
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, string(utf8.RuneError))
	}
	dst = append(dst, '"')
	plainFrom := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, text[plainFrom:i]...)
		plainFrom = i + 1
		// pydruid loses rows after a string that ends in a backslash written the short way.
		endsInBackslash := c == '\\' && i == len(text)-1
		if short := strings.IndexByte("\"\\\b\f\n\r\t", c); short >= 0 && !endsInBackslash {
			dst = append(dst, '\\', `"\bfnrt`[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, text[plainFrom:]...), '"')
}

// AppendJSON prints a boxed value as compact JSON, with object keys in order and sketches in base64.
func AppendJSON(dst []byte, value any) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(dst, value)
	case int64:
		return AppendLong(dst, value)
	case float64:
		return AppendJSONDouble(dst, value, 64)
	case string:
		return AppendJSONString(dst, value)
	case []any:
		dst = append(dst, '[')
		for i, item := range value {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(dst, item)
		}
		return append(dst, ']')
	case map[string]any:
		const usualKeys = 16 // these stay on the stack
		keys := make([]string, 0, usualKeys)
		for key := range value {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		dst = append(dst, '{')
		for i, key := range keys {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(append(AppendJSONString(dst, key), ':'), value[key])
		}
		return append(dst, '}')
	case interface{ AppendJSON(dst []byte) []byte }: // a Sketch that Druid prints as an object
		return value.AppendJSON(dst)
	case Sketch:
		if binary, err := value.AppendBinary(nil); err == nil {
			return append(base64.StdEncoding.AppendEncode(append(dst, '"'), binary), '"')
		}
	}
	return append(dst, "null"...)
}

// ParseJSON reads one JSON document as a boxed value. Whole numbers that fit become longs.
func ParseJSON(text string) (any, error) {
	// The standard library judges the text, and says what is wrong with it, but is many times slower at building values.
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if !json.Valid([]byte(text)) {
		return nil, errs.Invalid("not valid JSON: %w", json.Unmarshal([]byte(text), new(any)))
	}
	value, err := jsonlite.Parse(text)
	if err != nil {
		return nil, errs.Invalid("not valid JSON: %w", err)
	}
	return boxJSON(value), nil
}

func boxJSON(value *jsonlite.Value) any {
	switch value.Kind() {
	case jsonlite.True, jsonlite.False:
		return value.Kind() == jsonlite.True
	case jsonlite.String:
		return value.String()
	case jsonlite.Number:
		if value.NumberType() != jsonlite.Float {
			if long, err := value.Number().Int64(); err == nil {
				return long
			}
		}
		double, _ := value.Number().Float64() // out of range gives an infinity
		return double
	case jsonlite.Array:
		items := make([]any, 0, value.Len())
		for item := range value.Array {
			items = append(items, boxJSON(item))
		}
		return items
	case jsonlite.Object:
		object := make(map[string]any, value.Len())
		for key, item := range value.Object {
			object[key] = boxJSON(item)
		}
		return object
	default:
		return nil
	}
}
