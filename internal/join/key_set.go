package join

import (
	"encoding/binary"
	"math/bits"
)

const hashBytes = 4

// keySet is the hashes of wanted keys. Nearly all that it is asked about are absent, which its filter shows from
// one word that is likely to be in the processor's cache.
type keySet struct {
	hashes map[uint32]struct{}
	filter []uint64
}

func newKeySet(hashes []uint32) *keySet {
	const keysPerWord = 2
	s := &keySet{hashes: make(map[uint32]struct{}, len(hashes)), filter: make([]uint64, 1<<bits.Len(uint(len(hashes)/keysPerWord)))}
	for _, hash := range hashes {
		s.hashes[hash] = struct{}{}
		s.filter[int(hash)&(len(s.filter)-1)] |= filterBits(hash)
	}
	return s
}

func filterBits(hash uint32) uint64 { return 1<<(hash>>26) | 1<<(hash>>20&63) }

// among returns a bit for each of a block's hashes that is in the set.
func (s *keySet) among(hashes []byte) (found uint64) {
	filter := s.filter
	for row := 0; len(hashes) >= hashBytes; row, hashes = row+1, hashes[hashBytes:] {
		hash := binary.LittleEndian.Uint32(hashes)
		if wanted := filterBits(hash); filter[int(hash)&(len(filter)-1)]&wanted == wanted {
			if _, has := s.hashes[hash]; has {
				found |= 1 << row
			}
		}
	}
	return found
}
