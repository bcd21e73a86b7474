package group

import (
	"math/bits"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/vector"
)

// index numbers the combinations of key ids that have been seen.
type index interface {
	// fits reports whether ids below the given sizes can be placed.
	fits(sizes []int) bool
	// place returns each row's group. It leaves keys unchanged.
	place(a *vector.Arena, rows int, keys []aggregate.Groups, sizes []int) aggregate.Groups
	// slots returns one more than the highest group number that may be in use.
	slots() int
	// groups returns how many are in use, and hashed how many of those are found by hashing.
	groups() int
	hashed() int
	// used lists, in rising order, the groups in [from, to) that are in use. From is a multiple of 64.
	used(a *vector.Arena, from, to int) []uint32
	// keysOf undoes place.
	keysOf(a *vector.Arena, groups []uint32) [][]uint32
	sizeBytes() int
}

// directIndex computes a group's number from its ids, as digits. The first key is the highest digit,
// and so may grow without limit.
type directIndex struct {
	radixes []uint32 // of each key; the first is unused
	// lanes, if above one, deals consecutive rows to that many copies of each group, so that in a table of few
	// groups one row's update does not wait for the one before.
	lanes   uint32
	count   int
	present vector.Mask
}

const laneCount = 8

var laneOfRow = func() (lanes [vector.BatchRows]uint32) {
	for row := range lanes {
		lanes[row] = uint32(row % laneCount)
	}
	return lanes
}()

func (x *directIndex) fits(sizes []int) bool {
	for key := 1; key < len(sizes); key++ {
		if sizes[key] > int(x.radixes[key]) {
			return false
		}
	}
	return true
}

// slotsFor returns how many slots keys of the given sizes take. It is a float so as not to overflow.
func (x *directIndex) slotsFor(sizes []int) float64 {
	slots := float64(x.lanes)
	for key, size := range sizes {
		if key > 0 {
			size = int(x.radixes[key])
		}
		slots *= float64(size)
	}
	return slots
}

func (x *directIndex) place(a *vector.Arena, rows int, keys []aggregate.Groups, sizes []int) aggregate.Groups {
	x.count = max(x.count, int(x.slotsFor(sizes)))
	x.present = x.present.Grown(x.count)
	groups := aggregate.Groups{Len: rows}
	for key, ids := range keys {
		if key == 0 {
			groups = ids
		} else {
			groups = appendDigit(a, groups, x.radixes[key], ids)
		}
	}
	if groups.IDs == nil {
		groups.Only *= x.lanes
		x.present.Set(int(groups.Only))
		return groups
	}
	if x.lanes > 1 {
		groups = appendDigit(a, groups, x.lanes, aggregate.Groups{IDs: laneOfRow[:rows]})
	}
	x.present.SetAll(a, groups.IDs)
	return groups
}

// appendDigit returns number*radix + digit for each row.
func appendDigit(a *vector.Arena, number aggregate.Groups, radix uint32, digit aggregate.Groups) aggregate.Groups {
	if number.IDs == nil && digit.IDs == nil {
		return aggregate.Groups{Len: number.Len, Only: number.Only*radix + digit.Only}
	}
	ids := a.Codes(number.Len)
	switch {
	case number.IDs == nil:
		kernel.MulAddConstant(ids, digit.IDs, 1, number.Only*radix)
	case digit.IDs == nil:
		kernel.MulAddConstant(ids, number.IDs, radix, digit.Only)
	default:
		kernel.MulAdd(ids, number.IDs, radix, digit.IDs)
	}
	return aggregate.Groups{Len: number.Len, IDs: ids}
}

func (x *directIndex) slots() int     { return x.count }
func (x *directIndex) groups() int    { return x.present.Count() }
func (x *directIndex) hashed() int    { return 0 }
func (x *directIndex) sizeBytes() int { return 8 * cap(x.present) }

func (x *directIndex) used(a *vector.Arena, from, to int) []uint32 {
	groups := x.present[from/64 : vector.MaskWords(to)].Rows(a)
	kernel.MulAddConstant(groups, groups, 1, uint32(from))
	return groups
}

func (x *directIndex) keysOf(a *vector.Arena, groups []uint32) [][]uint32 {
	keys := make([][]uint32, len(x.radixes))
	if x.lanes > 1 {
		groups, _ = splitDigit(a, groups, x.lanes)
	}
	for key := len(keys) - 1; key > 0; key-- {
		groups, keys[key] = splitDigit(a, groups, x.radixes[key])
	}
	if len(keys) > 0 {
		keys[0] = groups
	}
	return keys
}

// splitDigit undoes appendDigit. It divides by multiplying, which is several times quicker.
func splitDigit(a *vector.Arena, numbers []uint32, radix uint32) (rest, digits []uint32) {
	rest, digits = a.Codes(len(numbers)), a.Codes(len(numbers))
	if radix == 1 {
		clear(digits)
		return numbers, digits
	}
	inverse := ^uint64(0)/uint64(radix) + 1
	for i, number := range numbers {
		quotient, _ := bits.Mul64(inverse, uint64(number))
		rest[i], digits[i] = uint32(quotient), number-uint32(quotient)*radix
	}
	return rest, digits
}

// sameAs reports whether a group has the same number in both indexes.
func (x *directIndex) sameAs(other *directIndex) bool {
	return x.lanes == other.lanes && slices.Equal(x.radixes, other.radixes)
}

// hashedIndex packs ids into a word and looks that up. Keys that do not fit in one word take further stages,
// each of which packs them beside the number that the stage before gave.
type hashedIndex struct {
	widths []int // in bits, of each key
	stages []hashStage
}

type hashStage struct {
	from, to int // its keys
	words    *longSet
}

func newHashedIndex(sizes []int) *hashedIndex {
	const idBits, spareBits = 32, 2
	x := &hashedIndex{widths: make([]int, len(sizes))}
	for from := 0; from < len(sizes); {
		free, to := 64, from
		if from > 0 {
			free -= idBits
		}
		for ; to < len(sizes); to++ {
			width := min(bits.Len(uint(sizes[to]))+spareBits, idBits)
			if width > free {
				break
			}
			x.widths[to], free = width, free-width
		}
		for key := from; key < to; key++ { // bits left over let the keys grow
			x.widths[key] = min(x.widths[key]+free/(to-from), idBits)
		}
		x.stages, from = append(x.stages, hashStage{from, to, newLongSet()}), to
	}
	return x
}

func (x *hashedIndex) fits(sizes []int) bool {
	for key, size := range sizes {
		if size > 1<<x.widths[key] {
			return false
		}
	}
	return true
}

func (x *hashedIndex) place(a *vector.Arena, rows int, keys []aggregate.Groups, _ []int) aggregate.Groups {
	groups, words := a.Codes(rows), a.Longs(rows)
	clear(groups)
	for _, stage := range x.stages {
		kernel.WidenLongs(words, groups, 0)
		for key := stage.from; key < stage.to; key++ {
			width := x.widths[key] & 63
			for row, id := range keys[key].Each(a) {
				words[row] = words[row]<<width | int64(id)
			}
		}
		stage.words.add(groups, words)
	}
	return aggregate.Groups{Len: rows, IDs: groups}
}

func (x *hashedIndex) slots() int { return x.stages[len(x.stages)-1].words.size() }

func (x *hashedIndex) groups() int { return x.slots() - 1 }
func (x *hashedIndex) hashed() int { return x.groups() }

func (x *hashedIndex) used(a *vector.Arena, from, to int) []uint32 {
	from = max(from, 1)
	return a.Sequence(from, to-from)
}

func (x *hashedIndex) keysOf(a *vector.Arena, groups []uint32) [][]uint32 {
	keys, words := make([][]uint32, len(x.widths)), a.Longs(len(groups))
	lowBits := func(width int) []uint32 {
		ids := a.Codes(len(words))
		for i, word := range words {
			ids[i], words[i] = uint32(word&(1<<width-1)), word>>width
		}
		return ids
	}
	for _, stage := range slices.Backward(x.stages) {
		kernel.Gather64(words, stage.words.values, groups)
		for key := stage.to - 1; key >= stage.from; key-- {
			keys[key] = lowBits(x.widths[key])
		}
		if stage.from > 0 {
			groups = lowBits(32)
		}
	}
	return keys
}

func (x *hashedIndex) sizeBytes() int {
	size := 0
	for _, stage := range x.stages {
		size += stage.words.sizeBytes()
	}
	return size
}
