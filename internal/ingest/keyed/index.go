package keyed

import (
	"bytes"
	"runtime"

	"github.com/zeebo/xxh3"

	"github.com/ogham-db/ogham/internal/vector"
)

const (
	keysPerBucket = 2
	// filterBitsPerKey lets one in 16 of the keys that an index lacks through to its buckets.
	filterBitsPerKey = 16
)

// Index is distinct keys, each with a row, in buckets that rise with their hashes. So matching one index against
// another reads both from front to back, which suits a disk as well as the processor's caches. It never changes.
type Index struct {
	keyList
	starts []uint32 // of each bucket, and then the end of the last
	filter vector.Mask
	// losers are the rows that have the key of another, which beats them.
	losers []uint32
	// mapping, unless nil, holds the slices' memory for as long as it is reachable.
	mapping *mapping
}

// keyList is keys, with what is known of each, as columns.
type keyList struct {
	hashes, rows []uint32
	versions     []int64 // nil if the table has none
	arrivals     []int64 // nil unless the rows are numbered, in the order that a batch job read them
	keys         []byte
	ends         []uint64 // of each key; nil while all are as long as width
	width        int
}

func hashOf(key []byte) uint32 { return uint32(xxh3.Hash(key) >> 32) }

// scale maps a hash to a number below n, and keeps the order of hashes.
func scale(hash uint32, n int) int { return int(uint64(hash) * uint64(n) >> 32) }

func (l *keyList) key(i int) []byte {
	switch {
	case l.ends == nil:
		return l.keys[i*l.width:][:l.width]
	case i == 0:
		return l.keys[:l.ends[0]]
	}
	return l.keys[l.ends[i-1]:l.ends[i]]
}

func (l *keyList) version(i int) int64 {
	if l.versions == nil {
		return NoVersion
	}
	return l.versions[i]
}

func (l *keyList) arrival(i int) int64 {
	if l.arrivals == nil {
		return 0
	}
	return l.arrivals[i]
}

// add appends a key. Its version and arrival, where the list has those, are the caller's to append.
func (l *keyList) add(key []byte, hash, row uint32) {
	switch {
	case len(l.rows) == 0:
		l.width = len(key)
	case l.ends == nil && len(key) != l.width:
		l.ends = make([]uint64, len(l.rows), cap(l.rows))
		for i := range l.ends {
			l.ends[i] = uint64((i + 1) * l.width)
		}
	}
	if l.hashes, l.rows, l.keys = append(l.hashes, hash), append(l.rows, row), append(l.keys, key...); l.ends != nil {
		l.ends = append(l.ends, uint64(len(l.keys)))
	}
}

func (l *keyList) addFrom(other *keyList, i int, row uint32) {
	l.add(other.key(i), other.hashes[i], row)
	if other.versions != nil {
		l.versions = append(l.versions, other.versions[i])
	}
	if other.arrivals != nil {
		l.arrivals = append(l.arrivals, other.arrivals[i])
	}
}

// beats reports whether one entry replaces another of the same key. Of equals, the one that is asked about does.
func (l *keyList) beats(i int, other *keyList, j int) bool {
	if own, theirs := l.version(i), other.version(j); own != theirs {
		return own > theirs
	}
	return l.arrival(i) >= other.arrival(j)
}

// index arranges the list, and keeps the best entry of each key.
func (l *keyList) index() *Index {
	count := len(l.rows)
	buckets := count/keysPerBucket + 1
	x := &Index{starts: make([]uint32, buckets+1), filter: make(vector.Mask, vector.MaskWords(count*filterBitsPerKey+1))}
	x.hashes, x.rows, x.keys = make([]uint32, 0, count), make([]uint32, 0, count), make([]byte, 0, len(l.keys))
	order, ends := l.byBucket(buckets)
	var from uint32
	for bucket, to := range ends {
		for _, i := range l.distinct(order[from:to], &x.losers) {
			x.addFrom(l, int(i), l.rows[i])
			x.filter.Set(scale(l.hashes[i], 64*len(x.filter)))
		}
		from, x.starts[bucket+1] = to, uint32(len(x.rows))
	}
	return x
}

// byBucket lists the entries bucket by bucket, and otherwise in their own order, and says where each bucket ends.
func (l *keyList) byBucket(buckets int) (order, ends []uint32) {
	order, ends = make([]uint32, len(l.hashes)), make([]uint32, buckets)
	for _, hash := range l.hashes {
		ends[scale(hash, buckets)]++
	}
	var start uint32
	for bucket, count := range ends {
		ends[bucket], start = start, start+count
	}
	for i, hash := range l.hashes {
		next := &ends[scale(hash, buckets)]
		order[*next] = uint32(i)
		*next++
	}
	return order, ends
}

// distinct narrows some entries, in place, to the best of each key, and adds the rows of the others to losers.
func (l *keyList) distinct(entries []uint32, losers *[]uint32) []uint32 {
	kept := entries[:0]
next:
	for _, i := range entries {
		for at, rival := range kept {
			if l.hashes[rival] == l.hashes[i] && bytes.Equal(l.key(int(rival)), l.key(int(i))) {
				if l.beats(int(i), l, int(rival)) {
					kept[at], i = i, rival
				}
				*losers = append(*losers, l.rows[i])
				continue next
			}
		}
		kept = append(kept, i)
	}
	return kept
}

// match calls visit with the entries of each key that two indexes share. It costs in proportion to the smaller.
func match(a, b *Index, visit func(inA, inB int)) {
	if len(a.rows) > len(b.rows) {
		match(b, a, func(inB, inA int) { visit(inA, inB) })
		return
	}
	// Sifting a run of hashes before looking at any bucket lets the processor wait for many reads at once.
	var passed [1024]uint32
	for first := 0; first < len(a.hashes); first += len(passed) {
		for _, at := range sift(passed[:], a.hashes[first:min(first+len(passed), len(a.hashes))], b.filter) {
			i := first + int(at)
			bucket := scale(a.hashes[i], len(b.starts)-1)
			for j := int(b.starts[bucket]); j < int(b.starts[bucket+1]); j++ {
				if b.hashes[j] == a.hashes[i] && bytes.Equal(a.key(i), b.key(j)) {
					visit(i, j)
				}
			}
		}
	}
	runtime.KeepAlive(a)
	runtime.KeepAlive(b)
}

// sift returns, in dst, the places of the hashes that a filter lets through.
func sift(dst, hashes []uint32, filter vector.Mask) []uint32 {
	count := 0
	for i, hash := range hashes {
		bit := scale(hash, 64*len(filter))
		dst[count] = uint32(i)
		count += int(filter[bit>>6] >> (bit & 63) & 1)
	}
	return dst[:count]
}
