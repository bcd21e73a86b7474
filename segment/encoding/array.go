package encoding

import (
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

// The tags that begin an array.
const (
	tagPacked  = iota // a constant is packed at width zero
	tagPatched        // packed, then the values that did not fit; at width zero, a sparse array
	tagRuns
	tagDelta // followed by an array, of another tag, of the steps between values
)

// array is a parsed sequence of up to vector.BatchRows 32-bit numbers.
type array struct {
	n      int
	tag    int
	delta  bool
	start  uint32    // what the first step is added to
	main   packed    // a value for each row, unless the tag is tagRuns
	marks  positions // the rows that are patched, or that start a run
	marked packed    // their values
}

func (r *array) parse(c *Cursor, n int) {
	r.n, r.tag = n, c.Int(tagDelta)
	if r.delta = r.tag == tagDelta; r.delta {
		r.start, r.tag = c.Uint32(), c.Int(tagRuns)
	}
	if r.tag != tagRuns {
		r.main.parse(c, n)
	}
	if r.tag != tagPacked {
		r.marks.parse(c, n)
		r.marked.parse(c, r.marks.count)
	}
}

// valid reports whether an array that parsed without fault is safe to read.
func (r *array) valid(a *vector.Arena) bool { return r.tag == tagPacked || r.marks.valid(a) }

// inPlace reports whether single values can be read without decoding the rest.
func (r *array) inPlace() bool { return r.tag == tagPacked && !r.delta && r.main.padded }

// fills reports whether every row that is not patched holds the given value.
func (r *array) fills(value uint32) bool {
	return r.tag != tagRuns && !r.delta && r.main.width == 0 && r.main.base == value
}

// isSparse reports whether the patches are the only values that are not zero.
func (r *array) isSparse() bool { return r.tag == tagPatched && r.fills(0) }

// patchesAt returns the selected values of a sparse array if the selection is just its patches, or else nil.
func (r *array) patchesAt(a *vector.Arena, selected *vector.Selection) []uint32 {
	if selected.Count != r.marks.count || !slices.Equal(selected.Mask, r.marks.mask(a)) {
		return nil
	}
	values := a.Codes(r.marks.count)
	r.marked.unpack(values)
	return values
}

func (r *array) patches(a *vector.Arena) (rows, values []uint32) {
	values = a.Codes(r.marks.count)
	r.marked.unpack(values)
	return r.marks.rows(a), values
}

func (r *array) decode(a *vector.Arena, dst []uint32) {
	switch r.tag {
	case tagPacked:
		r.main.unpack(dst)
	case tagPatched:
		r.main.unpack(dst)
		rows, values := r.patches(a)
		Scatter(dst, rows, values)
	case tagRuns: // summing the steps between runs has no branch to mispredict, however short they are
		clear(dst)
		rows, values := r.patches(a)
		previous := uint32(0)
		for i, row := range rows {
			dst[row], previous = values[i]-previous, values[i]
		}
		kernel.PrefixSum(dst, 0)
	}
	if r.delta {
		kernel.PrefixSum(dst, r.start)
	}
}

// read returns the values at the selected rows, or all of them if selected is nil.
func (r *array) read(a *vector.Arena, selected *vector.Selection) []uint32 {
	if selected != nil && r.isSparse() {
		if values := r.patchesAt(a, selected); values != nil {
			return values
		}
	}
	if selected != nil && selected.Sparse() && (r.inPlace() || r.tag == tagPatched && !r.delta && r.marked.padded) {
		return r.pick(a, selected)
	}
	values := a.Codes(r.n)
	r.decode(a, values)
	if selected == nil || selected.Count == r.n {
		return values
	}
	if selected.Sparse() {
		return selected.Codes(a, values)
	}
	return values[:kernel.Compress32(values, values, selected.Mask)]
}

// pick reads some rows one by one.
func (r *array) pick(a *vector.Arena, selected *vector.Selection) []uint32 {
	rows, values := selected.Rows(a), a.Codes(selected.Count)
	kernel.UnpackAt(values, r.main.bits, r.main.width, r.main.base, rows)
	if r.tag == tagPacked {
		return values
	}
	patched, at, patches := r.marks.mask(a), a.Codes(len(rows))[:0], a.Codes(len(rows))[:0]
	rowsBefore, patchesBefore := 0, 0
	for i, word := range selected.Mask {
		for both := word & patched[i]; both != 0; both &= both - 1 {
			below := both&-both - 1
			at = append(at, uint32(rowsBefore+bits.OnesCount64(word&below)))
			patches = append(patches, uint32(patchesBefore+bits.OnesCount64(patched[i]&below)))
		}
		rowsBefore, patchesBefore = rowsBefore+bits.OnesCount64(word), patchesBefore+bits.OnesCount64(patched[i])
	}
	kernel.UnpackAt(patches, r.marked.bits, r.marked.width, r.marked.base, patches)
	Scatter(values, at, patches)
	return values
}

// ReadArray decodes n numbers written by AppendArray. It returns nil, and fails the cursor, if they are damaged.
func ReadArray(a *vector.Arena, c *Cursor, n int) []uint32 {
	var r array
	if r.parse(c, n); !c.Require(!c.Failed() && r.valid(a)) {
		return nil
	}
	return r.read(a, nil)
}
