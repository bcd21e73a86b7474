package dictionary

import (
	"sync"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// skimmer reads pages without keeping them: filling fresh memory costs several times as much as decoding does.
type skimmer struct {
	words []uint32
	used  int
}

var skimmers = sync.Pool{New: func() any { return new(skimmer) }}

func newSkimmer() *skimmer { return skimmers.Get().(*skimmer) }

// forget ends the life of the pages that were decoded so far.
func (s *skimmer) forget() { s.used = 0 }

func (s *skimmer) release() {
	s.forget()
	skimmers.Put(s)
}

func (s *skimmer) page(d *Sealed, cache *pageCache, number int) *page {
	if p := cache.pages[number].Load(); p != nil {
		return p
	}
	return d.decodePage(number, s.take)
}

func (s *skimmer) take(words int) []uint32 {
	if s.used+words > len(s.words) {
		s.words, s.used = make([]uint32, 2*(s.used+words)), 0
	}
	s.used += words
	return s.words[s.used-words : s.used]
}

// Skim implements vector.Paged.
func (d *Sealed) Skim(a *vector.Arena, from, to int, visit func(*vector.Vector)) {
	if len(d.stored) < leastIndexedPages { // cheap to keep, and likely to be wanted
		visit(d.Decode(a, a.Sequence(from, to-from)))
		return
	}
	skimmer := newSkimmer()
	defer skimmer.release()
	v, cache := a.Flat(types.String, to-from), d.cache()
	for first := from; first < to; first += 1 << d.shift {
		p, texts := skimmer.page(d, cache, first>>d.shift), v.Strings[first-from:min(first+1<<d.shift, to)-from]
		for i := range texts {
			texts[i] = p.at(uint32(i))
		}
	}
	if from == 0 {
		v.Nulls = a.Mask(v.Len)
		v.Nulls.Set(0)
	}
	visit(v)
}
