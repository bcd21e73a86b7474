package segment

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
)

// Limits that keep a summary small.
const (
	MaxRanges     = 64
	MaxRangeBytes = 32 // of text that a bound takes from a value
)

// Summary is what is worth knowing about a sealed segment without opening it.
type Summary struct {
	Rows      int             `json:"rows"`
	SizeBytes int64           `json:"sizeBytes"`
	Schema    types.Schema    `json:"schema,omitempty"`
	Times     chrono.Interval `json:"times"`
	// Ranges has, by name, some of the top-level columns whose values are all of one scalar type.
	// Nothing follows from a column's absence.
	Ranges map[string]ValueRange `json:"ranges,omitempty"`
	// Shard is set by whoever placed the rows by a hash.
	Shard *Shard `json:"shard,omitempty"`
	// Filters has, by name, some of the top-level columns whose values are all text.
	Filters map[string]FilterPlace `json:"filters,omitempty"`
	// Shapes has the forms at each path. A catalog numbers them, and keeps only Paths: a bit for each number.
	Shapes []types.Shape `json:"-"`
	Paths  []byte        `json:"paths,omitempty"`
}

func (s *Summary) addFilter(column string, written section) {
	if s.Filters == nil {
		s.Filters = map[string]FilterPlace{}
	}
	s.Filters[column] = FilterPlace{int64(written.offset), int64(written.sizeBytes), written.checksum}
}

// ValueRange bounds the values of a column that are not null. The bounds need not be values themselves.
type ValueRange struct {
	Type types.Type `json:"type"`
	// Low and High are for numbers: longs as they are, doubles as their types.SortKey.
	Low      int64  `json:"low,omitempty"`
	High     int64  `json:"high,omitempty"`
	LowText  string `json:"lowText,omitempty"`
	HighText string `json:"highText,omitempty"`
	HasNulls bool   `json:"hasNulls,omitempty"`
}

// Bounds returns the bounds, both inclusive, as boxed values of the range's type.
func (r ValueRange) Bounds() (low, high any) {
	switch r.Type.Layout() {
	case types.Strings:
		return r.LowText, r.HighText
	case types.Doubles:
		return types.FromSortKey(r.Low), types.FromSortKey(r.High)
	}
	return r.Low, r.High
}

// textRange returns short bounds that JSON can carry, or nil if there are none.
func textRange(least, greatest string) *ValueRange {
	r := &ValueRange{Type: types.String, LowText: validPrefix(least), HighText: validPrefix(greatest)}
	if r.HighText != greatest {
		if r.HighText += string(unicode.MaxRune); r.HighText < greatest {
			return nil
		}
	}
	return r
}

func validPrefix(text string) string {
	end := 0
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if r == utf8.RuneError && size == 1 || end+size > MaxRangeBytes {
			break
		}
		end += size
	}
	return strings.Clone(text[:end]) // so as not to pin a page of the dictionary
}
