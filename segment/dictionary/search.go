package dictionary

import (
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/index"
)

// leastIndexedPages is the size below which searching every page of a dictionary is quick enough.
const leastIndexedPages = 32

// Text is a dictionary of text: a Sealed one, or a Snapshot.
type Text interface {
	vector.Searchable
	// MayContainFolded adds to dst, as Containing does, at least the codes whose folded text contains all needles,
	// none of which is empty.
	MayContainFolded(dst vector.Mask, from, to int, needles [][]byte)
}

// pageVisitor is given a page, where its first entry is in the mask of results, and how many of its entries count.
type pageVisitor func(p *page, first, count int)

// Containing implements vector.Searchable.
func (d *Sealed) Containing(dst vector.Mask, from, to int, needle string) {
	lowered := []byte(needle)
	index.LowerASCII(lowered)
	d.eachPage(from, to, [][]byte{lowered}, containing(dst, from, needle))
}

// MayContainFolded implements Text.
func (d *Sealed) MayContainFolded(dst vector.Mask, from, to int, needles [][]byte) {
	d.eachPage(from, to, needles, mayContainFolded(dst, needles))
}

// HasGrams reports whether the dictionary has the index that it is given once it has been searched through.
func (d *Sealed) HasGrams() bool { return d.grams.Get() != nil }

// eachPage visits those pages of a range of codes that may contain all needles, in which A to Z have been lowered.
func (d *Sealed) eachPage(from, to int, needles [][]byte, visit pageVisitor) {
	cache, grams := d.cache(), d.grams.Get()
	to = min(to, d.size)
	if grams == nil && len(d.stored) >= leastIndexedPages && slices.ContainsFunc(needles, func(needle []byte) bool { return len(needle) >= index.GramBytes }) {
		// The index is on its way, and few of these pages will be wanted then.
		skimmer := newSkimmer()
		defer skimmer.release()
		for first := from; first < to; first += 1 << d.shift {
			skimmer.forget()
			visit(skimmer.page(d, cache, first>>d.shift), first-from, min(1<<d.shift, to-first))
		}
		d.grams.Pay(int64(to-from), int64(d.size), d.buildGrams)
		return
	}
	for first := from; first < to; first += 1 << d.shift {
		number := first >> d.shift
		if grams == nil || !slices.ContainsFunc(needles, func(needle []byte) bool { return !grams.MayContain(number, needle) }) {
			visit(d.page(cache, number), first-from, min(1<<d.shift, to-first))
		}
	}
}

func (d *Sealed) buildGrams() *index.Grams {
	grams, cache := index.NewGrams(len(d.stored)), d.cache()
	skimmer := newSkimmer()
	defer skimmer.release()
	var lowered, folded []byte
	for number := range d.stored {
		skimmer.forget()
		p := skimmer.page(d, cache, number)
		lowered = append(lowered[:0], p.text...)
		allASCII, previous := index.LowerASCII(lowered), ""
		for i := range uint32(p.len()) {
			entry := p.at(i)
			known := max(sharedPrefix(previous, entry)-index.GramBytes+1, 0) // the entry before has these grams
			grams.Add(number, lowered[int(p.offsets[i])+known:p.offsets[i+1]])
			if previous = entry; !allASCII {
				folded = index.AppendFolded(folded[:0], entry)
				grams.Add(number, folded)
			}
		}
	}
	return grams
}

// Containing implements vector.Searchable.
func (s *Snapshot) Containing(dst vector.Mask, from, to int, needle string) {
	s.eachPage(from, to, containing(dst, from, needle))
}

// MayContainFolded implements Text.
func (s *Snapshot) MayContainFolded(dst vector.Mask, from, to int, needles [][]byte) {
	s.eachPage(from, to, mayContainFolded(dst, needles))
}

func (s *Snapshot) eachPage(from, to int, visit pageVisitor) {
	to = min(to, s.size)
	for first := from; first < to; first += 1 << growingShift {
		visit(s.pages[first>>growingShift], first-from, min(1<<growingShift, to-first))
	}
}

func containing(dst vector.Mask, from int, needle string) pageVisitor {
	wanted := []byte(needle)
	return func(p *page, first, count int) {
		if needle == "" {
			dst.SetRange(max(first, 1-from), first+count)
		} else {
			markEntries(dst, first, p.text, p.offsets[:count+1], wanted)
		}
	}
}

var loweredPages = sync.Pool{New: func() any { return new([]byte) }}

// mayContainFolded searches a lowered copy of each page. Where folding would move the entries, all may match.
func mayContainFolded(dst vector.Mask, needles [][]byte) pageVisitor {
	return func(p *page, first, count int) {
		lowered := loweredPages.Get().(*[]byte)
		defer loweredPages.Put(lowered)
		*lowered = append((*lowered)[:0], p.text[:p.offsets[count]]...)
		var words [2][1 << maxShift / 64]uint64
		all, one := vector.Mask(words[0][:]), vector.Mask(words[1][:])
		if all.SetRange(0, count); index.LowerASCII(*lowered) {
			for i := 0; i < len(needles) && all.Any(); i++ {
				clear(one)
				markEntries(one, 0, *lowered, p.offsets[:count+1], needles[i])
				all.And(one)
			}
		}
		for entry := range all.All() {
			dst.Set(first + entry)
		}
	}
}

// markEntries adds to dst, counting from first, the entries of a page that contain a needle.
func markEntries(dst vector.Mask, first int, text []byte, offsets []uint32, needle []byte) {
	text = text[:offsets[len(offsets)-1]]
	for entry := 0; ; entry++ {
		found := kernel.Index(text[offsets[entry]:], needle)
		if found < 0 {
			return
		}
		start := offsets[entry] + uint32(found)
		if start >= offsets[entry+1] {
			later, _ := slices.BinarySearch(offsets[entry+1:], start+1)
			entry += later
		}
		// A match that runs into the next entry is none, and leaves no room for a later one in this entry.
		if int(start)+len(needle) <= int(offsets[entry+1]) {
			dst.Set(first + entry)
		}
	}
}
