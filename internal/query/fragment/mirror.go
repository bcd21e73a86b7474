package fragment

import (
	"math"
	"strings"
	"sync"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// A data server keeps one growing dictionary for each text column that is grouped by, and a broker keeps a mirror
// of it. Groups then travel as ids, and a warm query neither moves nor hashes text.

// Mirrored is how much a broker has of a dictionary: the ids below Size.
type Mirrored struct {
	ID   uint64 `json:"id"`
	Size int    `json:"size"`
}

type mirrorKey struct{ server, dictionary string }

// mirror is the first words of one dictionary. It is safe for concurrent use.
type mirror struct {
	id    uint64
	shelf memory.Shelf

	mutex sync.Mutex
	text  strings.Builder
	ends  []int // by id; zero is null
}

func newMirror(id uint64) *mirror { return &mirror{id: id, ends: []int{0}} }

func (m *mirror) state() Mirrored {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return Mirrored{m.id, len(m.ends)}
}

// heldMirror is a mirror as one reply uses it, which goes on even if the cache drops it.
type heldMirror struct {
	cache  *memory.Shelf
	key    mirrorKey
	mirror *mirror
	words  *words // nil until the reply names its dictionary
}

func holdMirror(cache *memory.Shelf, key mirrorKey) *heldMirror {
	return &heldMirror{cache: cache, key: key, mirror: memory.Keep(cache, key, func() *mirror { return newMirror(0) })}
}

// extend reads a run of words. Another reply may have brought some of them meanwhile.
func (h *heldMirror) extend(id uint64, c *encoding.Cursor) {
	if h.mirror.id != id {
		h.replace(id)
	}
	m := h.mirror
	m.mutex.Lock()
	defer m.mutex.Unlock()
	first, count := c.Int(math.MaxUint32), c.Count()
	c.Require(first <= len(m.ends))
	for next := first; next < first+count && !c.Failed(); next++ {
		if word := c.Bytes(c.Count()); next == len(m.ends) && !c.Failed() {
			m.text.Write(word)
			m.ends = append(m.ends, m.text.Len())
		}
	}
	h.words = &words{owner: m, text: m.text.String(), ends: m.ends}
	if count > 0 {
		h.cache.Weigh(h.key, int64(m.text.Cap()+8*cap(m.ends)))
	}
}

func (h *heldMirror) replace(id uint64) {
	h.mirror = newMirror(id)
	kept := func() *mirror { return memory.Keep(h.cache, h.key, func() *mirror { return h.mirror }) }
	if current := kept(); current.id == id {
		h.mirror = current
		return
	}
	h.cache.Drop(h.key)
	kept()
}

// words is a mirror at one moment, as a vector.Lasting domain.
type words struct {
	owner *mirror
	text  string
	ends  []int
}

func (w *words) Type() types.Type     { return types.String }
func (w *words) Size() int            { return len(w.ends) }
func (w *words) Distinct() bool       { return true }
func (w *words) Shelf() *memory.Shelf { return &w.owner.shelf }

func (w *words) Decode(a *vector.Arena, codes []uint32) *vector.Vector {
	v := a.Flat(types.String, len(codes))
	v.Nulls = vector.NullCodes(a, codes)
	for i, code := range codes {
		v.Strings[i] = w.text[w.ends[max(code, 1)-1]:w.ends[code]]
	}
	return v
}
