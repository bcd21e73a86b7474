package eval

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// image is a function's value for every code of a domain.
type image struct {
	once   sync.Once
	sweep  *vector.Sweep
	pieces []*vector.Vector // one for each step of the sweep
	bytes  atomic.Int64     // that they take

	join   sync.Once
	domain vector.Domain
}

func newImage() *image { return new(image) }

// fill works the image out, unless that is done. It returns nil if the function fails on some code, which no row need have,
// or if the image is too large.
func (img *image) fill(t types.Type, size int, compute func(a *vector.Arena, codes []uint32) (*vector.Vector, error)) vector.Domain {
	img.once.Do(func() {
		img.sweep = vector.NewSweep(0, size)
		img.pieces = make([]*vector.Vector, (size+vector.BatchRows-1)/vector.BatchRows)
	})
	complete := img.sweep.Run(func(a *vector.Arena, from, to int) error {
		results, err := compute(a, a.Sequence(from, to-from))
		if err != nil {
			return err
		}
		piece := results.Clone()
		img.pieces[from/vector.BatchRows] = piece
		return memory.CheckStep(int(img.bytes.Add(int64(2*piece.SizeBytes()))), "keep an image") // joining copies it
	})
	if complete {
		img.join.Do(func() { img.domain, img.pieces = domainOf(vector.Concat(nil, t, img.pieces)), nil })
	}
	return img.domain
}

// domainOf returns a domain whose codes stand for some values. Whole numbers that a function has only shifted stay evenly
// spaced, so that they are still added up and compared as codes.
func domainOf(values *vector.Vector) vector.Domain {
	isLinear := values.Type.Layout() == types.Longs && values.Len > 1 && values.IsNull(0) && values.Nulls.Count() == 1 && values.Longs[1] > math.MinInt64
	for code := 2; isLinear && code < values.Len; code++ {
		isLinear = values.Longs[code] > math.MinInt64 && values.Longs[code]-1 == values.Longs[code-1]
	}
	if isLinear {
		return &vector.Linear{Of: values.Type, Base: values.Longs[1] - 1, Divisor: 1, Codes: values.Len}
	}
	return &vector.Listed{Values: values}
}
