// Package index holds the optional structures of a segment that find rows without scanning.
// Each can be missing from any column, and none may change an answer.
package index

import (
	"bytes"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// mostListedRows is the most rows that a code has as a plain list; a Roaring bitmap's header would outweigh them.
const mostListedRows = 16

// scanShare is the share of all rows, as a divisor, beyond which scanning packed codes beats reading bitmaps.
const scanShare = 16

// Bitmaps maps codes to the rows that have them. It reads the bytes that it was opened on in place.
type Bitmaps struct {
	rows     int
	complete bool     // whether a code that is not listed has no rows
	codes    []uint32 // rising
	before   []uint32 // the number of rows of earlier codes; one more than there are codes
	offsets  []int    // into data; one more than there are codes
	data     []byte
}

// OpenBitmaps reads the directory of what AllValues or RareValues wrote, and reports whether it is sound.
func OpenBitmaps(data []byte, rows int) (*Bitmaps, bool) {
	c := encoding.NewCursor(data)
	x := &Bitmaps{rows: rows, complete: c.Int(1) == 1, codes: make([]uint32, c.Count())}
	x.before, x.offsets = make([]uint32, len(x.codes)+1), make([]int, len(x.codes)+1)
	code := 0
	for i := range x.codes {
		code += 1 + c.Int(math.MaxUint32-code-1)
		x.codes[i] = uint32(code)
		x.before[i+1] = x.before[i] + uint32(c.Int(rows-int(x.before[i])))
		x.offsets[i+1] = x.offsets[i] + c.Count()
	}
	x.data = c.Bytes(x.offsets[len(x.codes)])
	return x, !c.Failed()
}

// RowsWith returns the rows whose code is in [low, high], or nil if the index does not cover those or
// scanning would be quicker. It reports false if a bitmap is damaged.
func (x *Bitmaps) RowsWith(low, high uint32) (vector.Mask, bool) {
	from, _ := slices.BinarySearch(x.codes, low)
	to, found := slices.BinarySearch(x.codes, high)
	if found {
		to++
	}
	if low == 0 || low > high || !x.complete && to-from != int(high-low)+1 ||
		int(x.before[to]-x.before[from]) > max(x.rows/scanShare, vector.BatchRows) {
		return nil, true
	}
	mask := make(vector.Mask, vector.MaskWords(x.rows))
	for i := from; i < to; i++ {
		data, count := x.data[x.offsets[i]:x.offsets[i+1]], int(x.before[i+1]-x.before[i])
		if count <= mostListedRows && !x.addListed(mask, data, count) || count > mostListedRows && !x.addBitmap(mask, data) {
			return nil, false
		}
	}
	return mask, true
}

func (x *Bitmaps) addListed(mask vector.Mask, data []byte, count int) bool {
	c, row := encoding.NewCursor(data), 0
	for range count {
		row += c.Int(x.rows - 1 - row)
		mask.Set(row)
	}
	return !c.Failed()
}

func (x *Bitmaps) addBitmap(mask vector.Mask, data []byte) bool {
	var bitmap roaring.Bitmap
	if _, err := bitmap.ReadFrom(bytes.NewReader(data)); err != nil || bitmap.Validate() != nil {
		return false
	}
	var buffer [256]uint32
	for rows := bitmap.ManyIterator(); ; {
		count := rows.NextMany(buffer[:])
		if count == 0 {
			return true
		}
		for _, row := range buffer[:count] {
			if int(row) >= x.rows {
				return false
			}
			mask.Set(int(row))
		}
	}
}
