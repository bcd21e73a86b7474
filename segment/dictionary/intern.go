package dictionary

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
)

// A string of up to shortBytes is kept whole in its table, so finding it touches no other memory. If it leaves
// the last byte free, that is lengthTag plus its length; if not, it counts as short only if that byte is lower,
// as it always is in UTF-8.
const (
	shortBytes = 16
	lengthTag  = 0xF0
)

// internBatch is how many lookups have their slots fetched together; those must stay in the nearest cache.
const internBatch = 256

// cachedSlots is the size up to which a table is likely to be in the processor's cache.
const cachedSlots = 1 << 13

// Seeds keep senders from choosing strings that collide. Codes do not depend on them.
var (
	longSeed             = maphash.MakeSeed()
	firstSeed, otherSeed = rand.Uint64(), rand.Uint64()
)

// shortForms has, for each length, the masks that keep that many bytes of two words, and the tag for the second.
var shortForms = func() (forms [shortBytes + 1]struct{ first, other, tag uint64 }) {
	for n := range forms {
		forms[n].first, forms[n].other = 1<<(8*n)-1, 1<<(8*max(n-8, 0))-1
		forms[n].tag = uint64(lengthTag+n) << 56 // zero for a full key
	}
	return forms
}()

func isShort(text string) bool {
	return len(text) < shortBytes || len(text) == shortBytes && text[shortBytes-1] < lengthTag
}

// Interner is the working memory of Intern, for one goroutine at a time.
type Interner struct {
	keys   [internBatch]shortKey
	long   [internBatch]longSlot // with the string's position in place of the code
	likely [internBatch]string   // for each long string, the entry that it probably is
	padded [shortBytes]byte
	missed [internBatch / 64]uint64
	misses [internBatch]uint32
}

// Intern sets codes[i] to the code of values[i], copying in those that are new. New codes need not rise with i.
func (g *Growing) Intern(work *Interner, codes []uint32, values []string) {
	g.lookUp(work, codes, values, true)
}

// Find is Intern, except that it gives new strings zero. It changes nothing, so may run beside itself.
func (g *Growing) Find(work *Interner, codes []uint32, values []string) {
	g.lookUp(work, codes, values, false)
}

// Nearly all short strings are known and in their home slot. Those are found first, in loops with no branch to
// mispredict, which also fetch the slots that the rest will need.
func (g *Growing) lookUp(work *Interner, codes []uint32, values []string, add bool) {
	for len(values) > 0 {
		n := min(len(values), internBatch)
		longs := work.makeKeys(values[:n])
		if longs < n {
			findAtHome(codes[:n], work.keys[:n], g.short.slots)
		}
		if longs > 0 {
			g.lookUpLong(work, work.long[:longs], codes, values, add)
		}
		kernel.MatchRange(work.missed[:], codes[:n], 0, 0)
		for _, i := range work.misses[:kernel.Positions(work.misses[:], work.missed[:(n+63)/64])] {
			if add || isShort(values[i]) {
				codes[i] = g.lookUpShort(&work.keys[i], values[i], add)
			}
		}
		codes, values = codes[n:], values[n:]
	}
}

type shortKey struct{ first, other uint64 }

// makeKeys makes the keys of the short strings, lists the long ones, and returns how many those are.
//
// Branching on each string's length would cost more than all the rest, so a short one is read as two whole words,
// and what lies beyond it is masked off. That cannot fault unless it crosses into the next page of memory.
//
//go:nocheckptr
//go:norace
func (w *Interner) makeKeys(values []string) (longs int) {
	const memoryPage = 4096
	keys := w.keys[:len(values)]
	for i, text := range values {
		if !isShort(text) {
			w.long[longs].code = uint32(i)
			longs++
			continue
		}
		words := (*[shortBytes]byte)(unsafe.Pointer(unsafe.StringData(text)))
		if len(text) == 0 || uintptr(unsafe.Pointer(words))%memoryPage > memoryPage-shortBytes {
			words = &w.padded
			for at := range len(text) {
				words[at] = text[at]
			}
		}
		form := &shortForms[len(text)]
		keys[i].first = binary.LittleEndian.Uint64(words[:]) & form.first
		keys[i].other = binary.LittleEndian.Uint64(words[8:])&form.other | form.tag
	}
	return longs
}

// findAtHome sets the code of each key that is in its home slot, and zero for the others.
func findAtHome(codes []uint32, keys []shortKey, slots []shortSlot) {
	keys = keys[:len(codes)]
	for i, key := range keys {
		codes[i] = uint32(home(key.hash(), len(slots)))
	}
	for i, key := range keys {
		slot := &slots[codes[i]]
		held := slot.key()
		_, differs := bits.Sub64(0, (held.first^key.first)|(held.other^key.other), 0)
		codes[i] = slot.code & (uint32(differs) - 1)
	}
}

func (k shortKey) hash() uint32 {
	high, low := bits.Mul64(k.first^firstSeed, k.other^otherSeed)
	return uint32((high ^ low) * 0x9E3779B97F4A7C15 >> 32)
}

// home takes a hash's high bits, so that a table that grows is refilled in order.
func home(hash uint32, slots int) int { return int(uint64(hash) * uint64(slots) >> 32) }

// isCrowded keeps small tables nearly empty, where a second probe costs more than the room, and large ones fuller.
func isCrowded(used, slots int) bool {
	switch {
	case slots <= cachedSlots/16:
		return 8*used > slots
	case slots <= cachedSlots:
		return 4*used > slots
	}
	return 4*used > 3*slots
}

// grown returns the empty table that replaces one with the given number of slots.
func grown[T any](slots int) []T {
	size := 2 * slots
	table := memory.Table[T](size, size)
	clear(table) // fresh memory that is read before it is written faults twice
	return table
}

// shortSlot has its key as bytes, so that it needs no padding.
type shortSlot struct {
	bytes [shortBytes]byte
	code  uint32 // zero if the slot is empty
}

func (s *shortSlot) key() shortKey {
	return shortKey{binary.LittleEndian.Uint64(s.bytes[:]), binary.LittleEndian.Uint64(s.bytes[8:])}
}

type shortTable struct {
	slots []shortSlot
	used  int
}

func (t *shortTable) sizeBytes() int { return len(t.slots) * int(unsafe.Sizeof(shortSlot{})) }

func (t *shortTable) grow() {
	slots := grown[shortSlot](len(t.slots))
	for i := range t.slots {
		moving := &t.slots[i]
		for at := home(moving.key().hash(), len(slots)); moving.code != 0; at = (at + 1) & (len(slots) - 1) {
			// Strings that came early tend to be common, so they stay nearer home. An empty slot counts as the latest.
			if slot := &slots[at]; slot.code-1 >= moving.code {
				*slot, *moving = *moving, *slot
			}
		}
	}
	t.slots = slots
}

func (g *Growing) lookUpShort(key *shortKey, text string, add bool) uint32 {
	slots := g.short.slots
	at := home(key.hash(), len(slots))
	for ; slots[at].code != 0; at = (at + 1) & (len(slots) - 1) {
		if slots[at].key() == *key {
			return slots[at].code
		}
	}
	if !add {
		return 0
	}
	code := g.add(text)
	binary.LittleEndian.PutUint64(slots[at].bytes[:], key.first)
	binary.LittleEndian.PutUint64(slots[at].bytes[8:], key.other)
	slots[at].code = code
	if g.short.used++; isCrowded(g.short.used, len(slots)) {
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
	slots := grown[longSlot](len(t.slots))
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

func (g *Growing) lookUpLong(work *Interner, keys []longSlot, codes []uint32, values []string, add bool) {
	for add && isCrowded(g.long.used+len(keys), len(g.long.slots)) {
		g.long.grow()
	}
	for i := range keys {
		keys[i].hash = uint32(maphash.String(longSeed, values[keys[i].code]))
	}
	slots := g.long.slots
	if len(slots) > cachedSlots {
		g.prefetchLong(work, keys)
	}
	for _, key := range keys {
		text := values[key.code]
		for at := home(key.hash, len(slots)); ; at = (at + 1) & (len(slots) - 1) {
			slot := &slots[at]
			if slot.code == 0 && add {
				*slot = longSlot{key.hash, g.add(text)}
				g.long.used++
			} else if slot.code != 0 && (slot.hash != key.hash || entryOf(g.pages, slot.code) != text) {
				continue
			}
			codes[key.code] = slot.code
			break
		}
	}
}

// prefetchLong fetches each key's home slot, and the text there if it may match, in loops whose cache misses overlap.
func (g *Growing) prefetchLong(work *Interner, keys []longSlot) {
	slots, codes, likely := g.long.slots, work.misses[:len(keys)], work.likely[:len(keys)]
	for i, key := range keys {
		slot := slots[home(key.hash, len(slots))]
		codes[i] = slot.code * uint32(types.FromBool(slot.hash == key.hash))
	}
	for i, code := range codes {
		likely[i] = entryOf(g.pages, code)
	}
	kernel.Prefetch(likely)
	clear(likely)
}
