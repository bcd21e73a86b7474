package vector

import (
	"unsafe"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
)

// Fragment is a piece of text for some rows.
type Fragment struct {
	Rows  []uint32 // rising; nil for all
	Texts []string // one for each of those rows, or one for them all
}

// Joined is the text of some rows, end to end. Its bytes may be changed until it is cut.
type Joined struct {
	Bytes []byte
	ends  []uint32
}

// JoinText puts each row's fragments together, in order. It reports false if a row, or all, would pass a limit.
func JoinText(a *Arena, rows int, fragments []Fragment, maxRowBytes, maxBytes int) (_ Joined, ok bool) {
	sizes, common := a.Longs(rows), 0
	clear(sizes)
	for _, f := range fragments {
		common += f.measure(sizes)
	}
	ends, total, longest := a.Codes(rows), 0, 0
	for row, size := range sizes {
		ends[row] = uint32(total)
		total, longest = total+common+int(size), max(longest, common+int(size))
	}
	if longest > maxRowBytes || total > maxBytes {
		return Joined{}, false
	}
	bytes, some := make([]byte, total), a.Codes(rows)
	for _, f := range fragments {
		if f.Rows == nil {
			kernel.PlaceTexts(bytes, ends, f.Texts)
			continue
		}
		kernel.Gather32(some[:len(f.Rows)], ends, f.Rows)
		kernel.PlaceTexts(bytes, some[:len(f.Rows)], f.Texts)
		for i, row := range f.Rows {
			ends[row] = some[i]
		}
	}
	return Joined{bytes, ends}, true
}

// measure adds to the rows' sizes, or returns what it would add to every one.
func (f Fragment) measure(sizes []int64) (common int) {
	switch {
	case f.Rows != nil:
		for i, row := range f.Rows {
			sizes[row] += int64(len(f.Texts[min(i, len(f.Texts)-1)]))
		}
	case len(f.Texts) == 1:
		return len(f.Texts[0])
	default:
		for row, text := range f.Texts[:len(sizes)] {
			sizes[row] += int64(len(text))
		}
	}
	return 0
}

// Cut sets dst to the rows' text.
func (j Joined) Cut(dst []string) {
	CutText(dst, unsafe.String(unsafe.SliceData(j.Bytes), len(j.Bytes)), j.ends)
}

// CutText sets dst to the pieces of text that end at the given offsets.
func CutText(dst []string, text string, ends []uint32) {
	start := uint32(0)
	for row, end := range ends {
		dst[row], start = text[start:end], end
	}
}

// Documents is a domain of JSON values that are stored taken apart, and are costly to decode.
type Documents interface {
	Domain
	// Print returns the codes' values as a flat vector of what types.AppendJSON writes, or nil if they must be decoded for that.
	Print(a *Arena, codes []uint32) *Vector
	// Member returns what the values have under a key, by the same codes, or nil if they must be decoded for that.
	Member(key string) Documents
	// Forms returns the types.Form of each code.
	Forms(a *Arena) []uint32
	// EachValue visits the values of each stored type, with their codes; both last for the call. It may leave out
	// objects, and if so reports true.
	EachValue(a *Arena, visit func(scratch *Arena, codes []uint32, values *Vector)) (hasObjects bool)
	// Count adds what is in the values, which must be objects, to a census, given the time of each code.
	Count(a *Arena, census *types.Census, millis []int64)
}

// Printed returns the JSON text of a vector of Documents, without putting them together, or else nil.
func (v *Vector) Printed(a *Arena) *Vector {
	if documents, ok := v.Domain.(Documents); ok {
		return documents.Print(a, v.Codes)
	}
	return nil
}
