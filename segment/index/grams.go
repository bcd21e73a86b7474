package index

import "encoding/binary"

const (
	// GramBytes is the length of the shortest text that a Grams can rule pages out for.
	GramBytes = 4
	// slotBits gives each page 2 KB, which the grams of a page of random text fill by about a third.
	slotBits   = 14
	groupPages = 64
)

// Grams tells which pages of text may contain a needle. For each page it has a bit for the hash of every run of
// GramBytes bytes, with A to Z lowered. The same bit of 64 pages makes a word, so one load asks them all.
type Grams struct {
	groups [][1 << slotBits]uint64
}

// NewGrams returns an index of so many empty pages.
func NewGrams(pages int) *Grams {
	return &Grams{groups: make([][1 << slotBits]uint64, (pages+groupPages-1)/groupPages)}
}

// SizeBytes implements Sized.
func (x *Grams) SizeBytes() int64 { return int64(len(x.groups)) * 8 << slotBits }

func slotOf(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 0x9e3779b1 >> (32 - slotBits)
}

// Add gives a page the grams of some text, in which A to Z have been lowered.
func (x *Grams) Add(page int, lowered []byte) {
	slots, bit := &x.groups[page/groupPages], uint64(1)<<(page%groupPages)
	for ; len(lowered) >= GramBytes; lowered = lowered[1:] {
		slots[slotOf(lowered)] |= bit
	}
}

// MayContain reports whether a page has all grams of a needle, in which A to Z have been lowered.
func (x *Grams) MayContain(page int, lowered []byte) bool {
	slots, bit := &x.groups[page/groupPages], uint64(1)<<(page%groupPages)
	for ; len(lowered) >= GramBytes; lowered = lowered[1:] {
		if slots[slotOf(lowered)]&bit == 0 {
			return false
		}
	}
	return true
}
