package segment

import (
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/radix"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// arranger moves codes from source rows to their places in the file. While a column has few values it lists
// them, so that a sparse column costs only what is present; then it switches to a slot for each row.
type arranger struct {
	rows    int
	places  []uint32 // nil if rows stay where they are
	isDense bool
	slots   []uint32
	listed  []radix.Item // codes, keyed by place
	spare   []radix.Item
}

func (r *arranger) start(rows int, places []uint32) {
	r.rows, r.places, r.isDense, r.listed = rows, places, false, r.listed[:0]
}

// put places codes, none of them zero, that are at source rows first+rows[i], or first+i if rows is nil.
func (r *arranger) put(first int, rows, codes []uint32) {
	const denseShare = 64
	if !r.isDense && (len(r.listed)+len(codes) > r.rows/denseShare || len(codes) == vector.BatchRows) {
		r.isDense, r.slots = true, slices.Grow(r.slots[:0], r.rows)[:r.rows]
		clear(r.slots)
		for _, item := range r.listed {
			r.slots[item.Key()] = item.Ref
		}
	}
	switch {
	case !r.isDense:
		for i, code := range codes {
			item := radix.Item{Ref: code}
			item.SetKey(uint64(rowAt(r.places, first+rowAt(rows, i))))
			r.listed = append(r.listed, item)
		}
	case r.places == nil && rows == nil:
		copy(r.slots[first:], codes)
	case r.places == nil:
		encoding.Scatter(r.slots[first:], rows, codes)
	case rows == nil:
		encoding.Scatter(r.slots, r.places[first:first+len(codes)], codes)
	default:
		slots, places := r.slots, r.places[first:]
		for i, row := range rows {
			slots[places[row]] = codes[i]
		}
	}
}

// recode replaces each code that has been placed by its entry in a table, whose first is zero.
func (r *arranger) recode(table []uint32) {
	if r.isDense {
		kernel.Gather32(r.slots, table, r.slots)
	}
	for i := range r.listed {
		r.listed[i].Ref = table[r.listed[i].Ref]
	}
}

// eachBlock visits the file's blocks that have any code. Either rows says where the codes are,
// or it is nil and there is a code, perhaps zero, for each of the block's n rows.
func (r *arranger) eachBlock(s *scratch, visit func(block, n int, rows, codes []uint32)) {
	if r.isDense {
		for first := 0; first < r.rows; first += vector.BatchRows {
			s.Reset()
			codes := r.slots[first:min(first+vector.BatchRows, r.rows)]
			if codes[0] != 0 || kernel.Sum32(codes) != 0 {
				visit(first/vector.BatchRows, len(codes), nil, codes)
			}
		}
		return
	}
	r.spare = slices.Grow(r.spare[:0], len(r.listed))[:len(r.listed)]
	radix.Sort(r.listed, r.spare)
	for items := r.listed; len(items) > 0; {
		s.Reset()
		block := int(items[0].Key() / vector.BatchRows)
		rows, codes := s.Codes(vector.BatchRows)[:0], s.Codes(vector.BatchRows)[:0]
		for ; len(items) > 0 && int(items[0].Key()/vector.BatchRows) == block; items = items[1:] {
			rows, codes = append(rows, uint32(items[0].Key()%vector.BatchRows)), append(codes, items[0].Ref)
		}
		visit(block, selectedRows(r.rows, block, nil), rows, codes)
	}
}

// eachPresent is eachBlock with no zero among the codes.
func (r *arranger) eachPresent(s *scratch, visit func(block, n int, rows, codes []uint32)) {
	r.eachBlock(s, func(block, n int, rows, codes []uint32) {
		if present := vector.NullCodes(&s.Arena, codes); present != nil {
			present.Invert(n)
			rows, codes = present.Rows(&s.Arena), codes[:kernel.Compress32(codes, codes, present)]
		}
		visit(block, n, rows, codes)
	})
}
