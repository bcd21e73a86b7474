package vector

import (
	"sort"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
)

// Domain gives codes their meaning. A domain is a pointer, is safe for concurrent use, never changes what a
// code means, and holds no mapped memory that could go away under whoever keeps it.
type Domain interface {
	Type() types.Type
	// Size returns one more than the highest code.
	Size() int
	// Distinct reports whether code zero, and no other, is null, and no two codes have the same value.
	Distinct() bool
	// Decode returns the codes' values as a flat vector.
	Decode(a *Arena, codes []uint32) *Vector
}

// Sorted is a distinct domain whose values rise with their codes.
type Sorted interface {
	Domain
	// Search returns the first code whose value is not below the given one (Size if there is none),
	// and whether it is equal. The value is not null, and is text only if the domain's values are.
	Search(value any) (code uint32, found bool)
}

// Lasting is a domain that outlives a query, so that what is worked out from it is worth keeping.
// Snapshots of a growing dictionary share one shelf: each agrees with the earlier ones on the codes they had.
type Lasting interface {
	Domain
	Shelf() *memory.Shelf
}

// Paged is a domain that keeps what it has decoded, but need not for a caller that will not ask again.
type Paged interface {
	Domain
	// Skim calls visit with the values of the codes in [from, to), whose text lasts only as long as the call.
	// From is a multiple of BatchRows.
	Skim(a *Arena, from, to int, visit func(values *Vector))
}

// Searchable is a distinct domain of text that can look through all of its values at once.
type Searchable interface {
	Domain
	// Containing adds to dst, as code minus from, the codes in [from, to) whose text contains needle.
	// From is a multiple of BatchRows.
	Containing(dst Mask, from, to int, needle string)
}

// Linear is a Sorted domain of evenly spaced numbers: code c, unless zero, stands for (Base+c)/Divisor.
type Linear struct {
	Of      types.Type // any type held as longs or doubles
	Base    int64
	Divisor float64 // a power of ten; ignored for longs
	Codes   int     // the domain's size
}

// Type implements Domain.
func (d *Linear) Type() types.Type { return d.Of }

// Size implements Domain.
func (d *Linear) Size() int { return d.Codes }

// Distinct implements Domain.
func (d *Linear) Distinct() bool { return true }

// Decode implements Domain.
func (d *Linear) Decode(a *Arena, codes []uint32) *Vector {
	v := d.decodeValues(a, codes)
	v.Nulls = NullCodes(a, codes)
	return v
}

func (d *Linear) decodeValues(a *Arena, codes []uint32) *Vector {
	v := a.Flat(d.Of, len(codes))
	if d.Of.Layout() == types.Longs {
		kernel.WidenLongs(v.Longs, codes, d.Base)
		return v
	}
	kernel.WidenDecimals(v.Doubles, codes, d.Base, d.Divisor)
	if d.Of == types.Float {
		for i, value := range v.Doubles {
			v.Doubles[i] = float64(float32(value))
		}
	}
	return v
}

// Search implements Sorted.
func (d *Linear) Search(value any) (uint32, bool) {
	compare := func(code int) int {
		scaled := d.Base + int64(code)
		switch d.Of.Kind() {
		case types.KindDouble:
			return types.Compare(float64(scaled)/d.Divisor, value)
		case types.KindFloat:
			return types.Compare(float64(float32(float64(scaled)/d.Divisor)), value)
		}
		return types.Compare(scaled, value)
	}
	code := 1 + sort.Search(d.Codes-1, func(i int) bool { return compare(i+1) >= 0 })
	return uint32(code), code < d.Codes && compare(code) == 0
}

// Listed is a domain in which code c stands for row c of a flat vector, such as the results of a function
// over another domain, or a column of a join's smaller side.
type Listed struct {
	Values *Vector
}

// Type implements Domain.
func (d *Listed) Type() types.Type { return d.Values.Type }

// Size implements Domain.
func (d *Listed) Size() int { return d.Values.Len }

// Distinct implements Domain.
func (d *Listed) Distinct() bool { return false }

// Decode implements Domain.
func (d *Listed) Decode(a *Arena, codes []uint32) *Vector { return d.Values.Take(a, codes) }
