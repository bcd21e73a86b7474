package dictionary

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// Strings of up to shortBytes are kept whole in their table, so finding one touches a single cache line.
const shortBytes = 16

// internBatch is how many lookups have their slots fetched together; those must stay in the nearest cache.
const internBatch = 256

// cachedSlots is the size up to which a table is likely to be in the processor's cache.
const cachedSlots = 1 << 13

// Seeds keep senders from choosing strings that collide. Codes do not depend on them.
var (
	longSeed             = maphash.MakeSeed()
	firstSeed, otherSeed = rand.Uint64(), rand.Uint64()
)

// shortMasks keeps the first n bytes of two words.
var shortMasks = func() (masks [shortBytes + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// Interner is the working memory of Intern, for one goroutine at a time.
type Interner struct {
	short   [internBatch]shortSlot // with the hash in place of the code
	long    [internBatch]longSlot  // with the string's position in place of the code
	touched uint32                 // keeps the loads that fetch slots from being optimised away
}

// Intern sets codes[i] to the code of values[i], copying in those that are new.
func (g *Growing) Intern(work *Interner, codes []uint32, values []string) {
	for len(values) > 0 {
		n := min(len(values), internBatch)
		longs := work.hash(values[:n])
		if longs < n {
			g.internShort(work, codes[:n], values[:n])
		}
		if longs > 0 {
			g.internLong(work, work.long[:longs], codes, values)
		}
		codes, values = codes[n:], values[n:]
	}
}

// hash prepares the keys of a batch, and returns how many are long.
//
// Branching on each string's length would cost more than all the rest, so a short one is read as two whole words,
// and what lies beyond it is masked off. That cannot fault unless it crosses into the next page of memory.
//
//go:nocheckptr
//go:norace
func (w *Interner) hash(values []string) (longs int) {
	const memoryPage = 4096
	for i, text := range values {
		key := &w.short[i]
		if key.length = uint32(min(len(text), shortBytes+1)); len(text) > shortBytes {
			w.long[longs].code = uint32(i)
			longs++
			continue
		}
		start := unsafe.Pointer(unsafe.StringData(text))
		if len(text) > 0 && uintptr(start)%memoryPage <= memoryPage-shortBytes {
			words, masks := (*[shortBytes]byte)(start), &shortMasks[len(text)]
			key.first, key.other = binary.LittleEndian.Uint64(words[:])&masks[0], binary.LittleEndian.Uint64(words[8:])&masks[1]
		} else {
			var words [shortBytes]byte
			copy(words[:], text)
			key.first, key.other = binary.LittleEndian.Uint64(words[:]), binary.LittleEndian.Uint64(words[8:])
		}
		key.code = key.hash()
	}
	for i := range w.long[:longs] {
		w.long[i].hash = uint32(maphash.String(longSeed, values[w.long[i].code]))
	}
	return longs
}

// isCrowded keeps small tables nearly empty, where a second probe costs more than the room, and large ones fuller.
func isCrowded(used, slots int) bool {
	return 4*used >= slots && slots <= cachedSlots || 8*used >= 5*slots
}

// grownSize quadruples tables of middling size, which halves the work of moving their slots.
func grownSize(slots int) int {
	if slots >= cachedSlots && slots < 32*cachedSlots {
		return 4 * slots
	}
	return max(2*slots, 8)
}

type shortSlot struct {
	first, other uint64
	length, code uint32 // an empty slot has code zero
}

func (s *shortSlot) hash() uint32 {
	high, low := bits.Mul64(s.first^firstSeed, s.other^otherSeed)
	return uint32((high ^ low) * 0x9E3779B97F4A7C15 >> 32)
}

// home takes a hash's high bits, so that a table that grows is refilled in order.
func home(hash uint32, slots int) int { return int(uint64(hash) * uint64(slots) >> 32) }

type shortTable struct {
	slots []shortSlot
	used  int
}

func (t *shortTable) sizeBytes() int { return len(t.slots) * int(unsafe.Sizeof(shortSlot{})) }

func (t *shortTable) grow() {
	slots := make([]shortSlot, grownSize(len(t.slots)))
	for i := range t.slots {
		if old := &t.slots[i]; old.code != 0 {
			at := home(old.hash(), len(slots))
			for slots[at].code != 0 {
				at = (at + 1) & (len(slots) - 1)
			}
			slots[at] = *old
		}
	}
	t.slots = slots
}

func (g *Growing) internShort(work *Interner, codes []uint32, values []string) {
	if g.short.slots == nil {
		g.short.grow()
	}
	keys, slots := work.short[:len(codes)], g.short.slots
	if len(slots) > cachedSlots {
		var touched uint32
		for i := range keys {
			touched += slots[home(keys[i].code, len(slots))].code
		}
		work.touched = touched
	}
	for i := range keys {
		key := &keys[i]
		if key.length > shortBytes {
			continue
		}
		for at := home(key.code, len(slots)); ; at = (at + 1) & (len(slots) - 1) {
			slot := &slots[at]
			if slot.code == 0 {
				codes[i] = g.addShort(slot, key, values[i])
				slots = g.short.slots
				break
			}
			if (slot.first^key.first)|(slot.other^key.other)|uint64(slot.length^key.length) == 0 {
				codes[i] = slot.code
				break
			}
		}
	}
}

func (g *Growing) addShort(slot, key *shortSlot, text string) uint32 {
	code := g.add(text)
	*slot = shortSlot{key.first, key.other, key.length, code}
	if g.short.used++; isCrowded(g.short.used, len(g.short.slots)) {
		g.short.grow()
	}
	return code
}

type longSlot struct{ hash, code uint32 }

type longTable struct {
	slots []longSlot
	used  int
}

func (t *longTable) sizeBytes() int { return len(t.slots) * int(unsafe.Sizeof(longSlot{})) }

func (t *longTable) grow() {
	slots := make([]longSlot, grownSize(len(t.slots)))
	for _, old := range t.slots {
		if old.code != 0 {
			at := home(old.hash, len(slots))
			for slots[at].code != 0 {
				at = (at + 1) & (len(slots) - 1)
			}
			slots[at] = old
		}
	}
	t.slots = slots
}

func (g *Growing) internLong(work *Interner, keys []longSlot, codes []uint32, values []string) {
	for isCrowded(g.long.used+len(keys), len(g.long.slots)) {
		g.long.grow()
	}
	slots := g.long.slots
	if len(slots) > cachedSlots {
		var touched uint32
		for _, key := range keys {
			touched += slots[home(key.hash, len(slots))].code
		}
		work.touched = touched
	}
	for _, key := range keys {
		text := values[key.code]
		for at := home(key.hash, len(slots)); ; at = (at + 1) & (len(slots) - 1) {
			slot := &slots[at]
			if slot.code == 0 {
				*slot = longSlot{key.hash, g.add(text)}
				g.long.used++
			} else if slot.hash != key.hash || entryOf(g.pages, slot.code) != text {
				continue
			}
			codes[key.code] = slot.code
			break
		}
	}
}
