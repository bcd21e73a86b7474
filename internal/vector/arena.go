package vector

import (
	"sync"
	"unsafe"

	"github.com/ogham-db/ogham/internal/types"
)

// Arena hands out scratch memory that is all taken back by Reset, so that steady work allocates nothing.
// Slices come with arbitrary contents unless stated. One goroutine uses an arena at a time.
// A nil Arena allocates from the heap, for results that must last.
type Arena struct {
	codes    slab[uint32]
	words    slab[uint64]
	longs    slab[int64]
	doubles  slab[float64]
	strings  slab[string]
	objects  slab[any]
	vectors  slab[Vector]
	pointers slab[*Vector]
	text     []byte // only ever appended to, so strings outlive Reset

	chargedBytes int
}

type slab[T any] struct {
	items []T
	used  int
}

func (s *slab[T]) take(n int) []T {
	if s.used+n > len(s.items) || s.items == nil {
		s.items, s.used = make([]T, max(2*len(s.items), n, 16)), 0
	}
	s.used += n
	return s.items[s.used-n : s.used : s.used]
}

var arenas = sync.Pool{New: func() any { return new(Arena) }}

// NewArena returns an arena that has probably been used before, and so is grown already.
func NewArena() *Arena { return arenas.Get().(*Arena) }

// Release gives up the arena and all that it handed out.
func (a *Arena) Release() {
	a.Reset()
	clear(a.vectors.items) // they refer to domains, which can be large
	arenas.Put(a)
}

// Reset takes back all that was handed out, except text.
func (a *Arena) Reset() {
	a.codes.used, a.words.used, a.longs.used, a.doubles.used = 0, 0, 0, 0
	a.strings.used, a.objects.used, a.vectors.used, a.pointers.used = 0, 0, 0, 0
	a.chargedBytes = 0
}

// Codes returns room for n codes, offsets or row numbers.
func (a *Arena) Codes(n int) []uint32 {
	if a == nil {
		return make([]uint32, n)
	}
	return a.codes.take(n)
}

// Longs returns room for n longs.
func (a *Arena) Longs(n int) []int64 {
	if a == nil {
		return make([]int64, n)
	}
	return a.longs.take(n)
}

// Doubles returns room for n doubles.
func (a *Arena) Doubles(n int) []float64 {
	if a == nil {
		return make([]float64, n)
	}
	return a.doubles.take(n)
}

// Strings returns room for n strings.
func (a *Arena) Strings(n int) []string {
	if a == nil {
		return make([]string, n)
	}
	return a.strings.take(n)
}

// Objects returns room for n boxed values.
func (a *Arena) Objects(n int) []any {
	if a == nil {
		return make([]any, n)
	}
	return a.objects.take(n)
}

// Vectors returns room for n columns.
func (a *Arena) Vectors(n int) []*Vector {
	if a == nil {
		return make([]*Vector, n)
	}
	return a.pointers.take(n)
}

// Mask returns an empty set over n rows.
func (a *Arena) Mask(n int) Mask {
	if a == nil {
		return make(Mask, MaskWords(n))
	}
	mask := a.words.take(MaskWords(n))
	clear(mask)
	return mask
}

// FullMask returns the set of all n rows.
func (a *Arena) FullMask(n int) Mask {
	mask := a.Mask(n)
	mask.Invert(n)
	return mask
}

// CopyMask returns a copy of a set over n rows, taking nil for the empty one.
func (a *Arena) CopyMask(mask Mask, n int) Mask {
	copied := a.Mask(n)
	copy(copied, mask)
	return copied
}

// Text copies bytes into a string, far more cheaply than a conversion does. The string lasts for good.
func (a *Arena) Text(bytes []byte) string {
	const chunkBytes = 32 << 10
	if a == nil || len(bytes) == 0 || len(bytes) > chunkBytes/8 {
		return string(bytes)
	}
	if len(a.text)+len(bytes) > cap(a.text) {
		a.text = make([]byte, 0, chunkBytes)
	}
	a.text = append(a.text, bytes...)
	return unsafe.String(&a.text[len(a.text)-len(bytes)], len(bytes))
}

// Copy returns a vector that shares v's slices.
func (a *Arena) Copy(v *Vector) *Vector {
	copied := a.Blank(v.Type, v.Len)
	*copied = *v
	return copied
}

// Blank returns a vector with no slices, for the caller to set.
func (a *Arena) Blank(t types.Type, n int) *Vector {
	if a == nil {
		return &Vector{Type: t, Len: n}
	}
	v := &a.vectors.take(1)[0]
	*v = Vector{}
	v.Type, v.Len = t, n
	return v
}

// Flat returns a flat vector with no nulls, for the caller to fill. A list gets Offsets, the first of them set,
// but no Elements.
func (a *Arena) Flat(t types.Type, n int) *Vector {
	v := a.Blank(t, n)
	switch t.Layout() {
	case types.Longs:
		v.Longs = a.Longs(n)
	case types.Doubles:
		v.Doubles = a.Doubles(n)
	case types.Strings:
		v.Strings = a.Strings(n)
	case types.Objects:
		v.Objects = a.Objects(n)
	case types.Lists:
		v.Offsets = a.Codes(n + 1)
		v.Offsets[0] = 0
	}
	return v
}

// Coded returns a vector of codes in a domain. The caller may narrow Low and High, and raise Expected.
func (a *Arena) Coded(domain Domain, codes []uint32) *Vector {
	v := a.Blank(domain.Type(), len(codes))
	v.Domain, v.Codes, v.High, v.Expected = domain, codes, uint32(domain.Size()-1), len(codes)
	return v
}

// Sequence returns the n numbers that start at from.
func (a *Arena) Sequence(from, n int) []uint32 {
	numbers := a.Codes(n)
	for i := range numbers {
		numbers[i] = uint32(from + i)
	}
	return numbers
}
