package encoding

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

// Plain packing reads fastest, so another encoding must take less than this share of its bytes, in percent.
const (
	markedShare = 45
	deltaShare  = 80
)

// sampleSize is how many values decide which encodings are worth costing. Shorter arrays are simply packed.
const sampleSize = 32

// AppendArray appends from 1 to vector.BatchRows numbers in the encoding that suits them.
func AppendArray(a *vector.Arena, dst []byte, values []uint32) []byte {
	low, high := kernel.MinMax32(values)
	return choose(a, values, low, high, true).appendTo(a, dst)
}

// choice is one way to encode some values, and its size.
type choice struct {
	values    []uint32
	sizeBytes int
	tag       int
	delta     bool
	start     uint32
	base      uint32
	width     int
	marks     vector.Mask
}

func choose(a *vector.Arena, values []uint32, low, high uint32, allowDelta bool) choice {
	n := len(values)
	best := choice{values: values, base: low, width: widthOf(low, high)}
	best.sizeBytes = kernel.PackedSize(n, best.width)
	if best.width == 0 || n < 2*sampleSize {
		return best
	}
	plain := best
	consider := func(other choice, share int) {
		if other.sizeBytes < best.sizeBytes && 100*other.sizeBytes < share*plain.sizeBytes {
			best = other
		}
	}
	var sample [sampleSize]uint32
	repeats := 0
	for i := range sample {
		row := i*(n-4)/sampleSize + i%3 // uneven steps, so as not to fall in with a pattern
		if sample[i] = values[row]; values[row] == values[row+1] {
			repeats++
		}
	}
	if allowDelta && slices.IsSorted(sample[:]) && sample[0] < sample[sampleSize-1] {
		consider(chooseDelta(a, values), deltaShare)
	}
	if changes := sampleSize - repeats; 100*changes < markedShare*sampleSize && (plain.width > 2 || changes <= 1) {
		consider(chooseRuns(a, values, plain.width), markedShare)
	}
	slices.Sort(sample[:])
	if common := sample[sampleSize/2]; common == sample[sampleSize/8] || common == sample[sampleSize*7/8] {
		consider(choosePatched(a, values, common, 0), markedShare)
	} else if low == 0 && plain.width > 2 && 100*(1+widthOf(leastPositive(sample[:]), high)) < markedShare*plain.width {
		consider(choosePatched(a, values, 0, 0), markedShare) // nulls among high codes
	}
	// The bulk of the values, with a bit to spare for those that the sample missed.
	from, to := sample[1], sample[sampleSize-2]
	if width := widthOf(from, to) + 1; from < to && 100*width < deltaShare*plain.width-400 {
		slack := (uint32(1)<<width - (to - from)) / 2
		consider(choosePatched(a, values, from-min(slack, from-low), width), deltaShare-10)
	}
	return best
}

func leastPositive(sorted []uint32) uint32 {
	at, _ := slices.BinarySearch(sorted, 1)
	return sorted[min(at, len(sorted)-1)]
}

func chooseDelta(a *vector.Arena, values []uint32) choice {
	steps := a.Codes(len(values))
	for i := 1; i < len(steps); i++ {
		steps[i] = values[i] - values[i-1]
	}
	steps[0] = steps[1] // any step will do, and this one widens nothing
	low, high := kernel.MinMax32(steps)
	chosen := choose(a, steps, low, high, false)
	chosen.delta, chosen.start = true, values[0]-steps[0]
	return chosen
}

func chooseRuns(a *vector.Arena, values []uint32, width int) choice {
	n := len(values)
	steps, starts := a.Codes(n), a.Mask(n)
	steps[0] = 1
	kernel.MulAdd(steps[1:], values[:n-1], math.MaxUint32, values[1:])
	kernel.MatchRange(starts, steps, 1, math.MaxUint32)
	count := starts.Count()
	return choice{values: values, tag: tagRuns, marks: starts, sizeBytes: positionsSize(count, n) + kernel.PackedSize(count, width)}
}

func choosePatched(a *vector.Arena, values []uint32, base uint32, width int) choice {
	n := len(values)
	misfits := a.Mask(n)
	kernel.MatchRange(misfits, values, base, uint32(min(uint64(base)+1<<width-1, math.MaxUint32)))
	misfits.Invert(n)
	patches := compress(a, values, misfits)
	if len(patches) == 0 {
		return choice{sizeBytes: math.MaxInt32}
	}
	size := kernel.PackedSize(n, width) + positionsSize(len(patches), n) + kernel.PackedSize(len(patches), widthOf(kernel.MinMax32(patches)))
	return choice{values: values, tag: tagPatched, base: base, width: width, marks: misfits, sizeBytes: size}
}

func compress(a *vector.Arena, values []uint32, mask vector.Mask) []uint32 {
	kept := a.Codes(len(values))
	return kept[:kernel.Compress32(kept, values, mask)]
}

func (c choice) appendTo(a *vector.Arena, dst []byte) []byte {
	if c.delta {
		dst = AppendInt(append(dst, tagDelta), c.start)
	}
	dst = AppendInt(dst, c.tag)
	if c.tag != tagRuns {
		dst = appendPacked(dst, c.values, c.base, c.width)
	}
	if c.tag != tagPacked {
		dst = appendTight(appendPositions(dst, c.marks.Rows(a), len(c.values)), compress(a, c.values, c.marks))
	}
	return dst
}

// appendSparse appends an array that is zero but for a few rows, in time proportional to those.
func appendSparse(dst []byte, n int, rows, values []uint32) []byte {
	return appendTight(appendPositions(appendPacked(append(dst, tagPatched), nil, 0, 0), rows, n), values)
}
