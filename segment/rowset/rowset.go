// Package rowset holds sets of a segment's rows, such as those that have been deleted.
//
// A set never changes, and is safe for concurrent use. Nil is the only empty one, and every method takes it.
package rowset

import (
	"crypto/sha256"
	"encoding/json"
	"iter"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Set is row numbers. It keeps what scans work out from it, so it pays to use the same one again.
type Set struct {
	bitmap *roaring.Bitmap
	mask   func() vector.Mask // up to the last row
	digest func() [sha256.Size]byte
}

func wrap(bitmap *roaring.Bitmap) *Set {
	if bitmap.IsEmpty() {
		return nil
	}
	s := new(Set)
	s.hold(bitmap)
	return s
}

func (s *Set) hold(bitmap *roaring.Bitmap) {
	s.bitmap = bitmap
	s.mask = sync.OnceValue(func() vector.Mask { return bitmap.ToDense() })
	s.digest = sync.OnceValue(func() [sha256.Size]byte { return sha256.Sum256(s.Bytes()) })
}

func (s *Set) rows() *roaring.Bitmap {
	if s == nil {
		return roaring.New()
	}
	return s.bitmap
}

// Of returns the set of some rows, in any order.
func Of(rows ...uint32) *Set { return wrap(roaring.BitmapOf(rows...)) }

// FromMask returns the set of a mask's rows.
func FromMask(rows vector.Mask) *Set { return wrap(roaring.FromDense(rows, true)) }

// Builder gathers rows for a set. The zero value has none.
type Builder struct{ bitmap roaring.Bitmap }

// Add takes rows of a block, numbered from its start.
func (b *Builder) Add(block int, rows []uint32) {
	var numbers [vector.BatchRows]uint32
	kernel.MulAddConstant(numbers[:len(rows)], rows, 1, uint32(block*vector.BatchRows))
	b.bitmap.AddMany(numbers[:len(rows)])
}

// Set returns the rows. No more may be added.
func (b *Builder) Set() *Set { return wrap(&b.bitmap) }

// With returns the set with more rows.
func (s *Set) With(rows ...uint32) *Set { return s.Union(Of(rows...)) }

// Union returns the rows that are in either set.
func (s *Set) Union(other *Set) *Set {
	if s == nil {
		return other
	} else if other == nil {
		return s
	}
	return wrap(roaring.Or(s.bitmap, other.bitmap))
}

// Without returns the rows that are not in the other set.
func (s *Set) Without(other *Set) *Set {
	if !s.Overlaps(other) {
		return s
	}
	return wrap(roaring.AndNot(s.bitmap, other.bitmap))
}

// Overlaps reports whether a row is in both sets.
func (s *Set) Overlaps(other *Set) bool {
	return s != nil && other != nil && s.bitmap.Intersects(other.bitmap)
}

// Has reports whether a row is in the set.
func (s *Set) Has(row uint32) bool { return s != nil && s.bitmap.Contains(row) }

// Count returns the number of rows.
func (s *Set) Count() int64 { return int64(s.rows().GetCardinality()) }

// All yields the rows in rising order.
func (s *Set) All() iter.Seq[uint32] { return roaring.Values(s.rows()) }

// SizeBytes estimates the memory that the set takes once it has been scanned.
func (s *Set) SizeBytes() int64 { return int64(s.rows().GetSizeInBytes() + 8*s.rows().DenseSize()) }

// Digest returns text that only equal sets share.
func (s *Set) Digest() string {
	if s == nil {
		return ""
	}
	sum := s.digest()
	return string(sum[:])
}

// Block returns the set's rows in one block, numbered from its start, or nil if there are none.
// The mask may be shorter than the block, and must not be changed.
func (s *Set) Block(block int) vector.Mask {
	if s == nil {
		return nil
	}
	const words = vector.BatchRows / 64
	all := s.mask()
	if rows := all[min(block*words, len(all)):min((block+1)*words, len(all))]; rows.Any() {
		return rows
	}
	return nil
}

// Shown returns those of a block's rows that are in none of the sets, or nil if no set has a row there.
func Shown(a *vector.Arena, block, rows int, hidden ...*Set) (shown vector.Mask) {
	for _, s := range hidden {
		if own := s.Block(block); own != nil {
			if shown == nil {
				shown = a.FullMask(rows)
			}
			shown.AndNot(own[:min(len(own), len(shown))])
		}
	}
	return shown
}

// Bytes returns the set in Roaring's portable format.
func (s *Set) Bytes() []byte {
	compact := s.rows().Clone()
	compact.RunOptimize()
	data, _ := compact.ToBytes() // writing to memory does not fail
	return data
}

// Parse reads what Bytes returned.
func Parse(data []byte) (*Set, error) {
	bitmap := roaring.New()
	if bitmap.UnmarshalBinary(data) != nil || bitmap.Validate() != nil || !bitmap.IsEmpty() && bitmap.Maximum() >= segment.MaxRows {
		return nil, errs.New(errs.Corrupt, "a set of rows is damaged")
	}
	return wrap(bitmap), nil
}

// MarshalJSON implements json.Marshaler.
func (s *Set) MarshalJSON() ([]byte, error) { return json.Marshal(s.Bytes()) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Set) UnmarshalJSON(text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	parsed, err := Parse(data)
	s.hold(parsed.rows())
	return err
}
