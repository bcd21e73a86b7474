// Package quantiles is the classic Apache DataSketches quantiles sketch of doubles. Package ranks
// does the arithmetic; this is its format.
package quantiles

import (
	"math/bits"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/sketch/internal/wire"
	"github.com/ogham-db/ogham/internal/sketch/ranks"
)

// Name is Druid's name for the complex type.
const Name = "quantilesDoublesSketch"

// The range and default of k, the number of items in a level.
const (
	MinK     = 2
	MaxK     = 32768
	DefaultK = 128
)

// Sketch is a summary that is stored in the classic format.
type Sketch struct{ ranks.Summary }

// New returns an empty sketch.
func New(k int) (*Sketch, error) {
	if k < MinK || k > MaxK || bits.OnesCount(uint(k)) != 1 {
		return nil, errs.Invalid("k must be a power of 2 from %d to %d, not [%d]", MinK, MaxK, k)
	}
	return &Sketch{ranks.New(2 * k)}, nil
}

// Name returns the complex type's name.
func (s *Sketch) Name() string { return Name }

// K returns the sketch's size, which falls to that of a smaller sketch merged into it.
func (s *Sketch) K() int {
	_, left := s.Resolution()
	return left / 2
}

// String summarises the sketch for a person.
func (s *Sketch) String() string { return s.View().Summary("Quantiles sketch", s.K()) }

// An image starts with its header's length in 8-byte words, version, family, flags and k (padded to
// 4 bytes). Unless it is empty, the count, minimum, maximum and levels follow. The count fixes each
// level's size. A compact image leaves out the unused space.
const (
	serialVersion = 3
	family        = 8

	flagEmpty    = 4
	flagsCompact = 2 | 8 // read-only, compact
	flagOrdered  = 16
)

func levelSizes(count uint64, k int) []int {
	sizes := []int{int(count % uint64(2*k))}
	for pattern := count / uint64(2*k); pattern > 0; pattern >>= 1 {
		sizes = append(sizes, k*int(pattern&1))
	}
	return sizes
}

// AppendBinary appends the ordered compact form.
func (s *Sketch) AppendBinary(dst []byte) ([]byte, error) {
	words, flags := uint8(2), uint8(flagsCompact|flagOrdered)
	if s.Count() == 0 {
		words, flags = 1, flags|flagEmpty
	}
	dst = wire.Append(append(dst, words, serialVersion, family, flags), uint32(s.K()))
	if s.Count() == 0 {
		return dst, nil
	}
	layout := s.LayoutWithSizes(levelSizes(s.Count(), s.K()))
	dst = wire.Append(wire.Append(dst, layout.Count), layout.Min, layout.Max)
	for _, level := range layout.Levels {
		dst = wire.Append(dst, level...)
	}
	return dst, nil
}

// Decode reads a compact or updatable image of serial version 1 to 3.
func Decode(data []byte) (*Sketch, error) {
	r := wire.NewReader(Name, data)
	_, version := r.Uint8(), r.Uint8()
	r.Expect("family", family)
	flags, k := r.Uint8(), int(uint16(r.Uint(4)))
	s, err := New(k)
	switch {
	case version < 1 || version > serialVersion:
		return nil, r.Fail("its serial version is %d, not 1 to %d", version, serialVersion)
	case err != nil:
		return nil, r.Fail("%v", err)
	case flags&flagEmpty != 0:
		return s, nil
	}
	layout := ranks.Layout{Count: r.Uint(8), Min: r.Float64(), Max: r.Float64()}
	if version == 1 {
		r.Uint(8) // the size of the writer's buffer
	}
	compact := version == 2 || flags&flagsCompact != 0
	unused := 0
	for h, size := range levelSizes(layout.Count, k) {
		r.Bytes(8 * unused)
		layout.Levels = append(layout.Levels, wire.Slice[float64](r, size))
		if !compact {
			unused = k - size
			if h == 0 {
				unused += k
			}
		}
	}
	if s.Summary, err = ranks.FromLayout(layout, 2*k, 2*k); err != nil {
		return nil, r.Fail("%v", err)
	}
	return s, r.Err()
}
