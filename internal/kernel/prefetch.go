package kernel

import "unsafe"

// Prefetch asks the processor for both ends of each text. Where they lie scattered in memory, it waits for many
// at once, whereas work that branches on what it reads would wait for each in turn.
func Prefetch(texts []string) { prefetchVectors(texts) }

// PrefetchBytes asks the processor for data, 128 bytes at a time; it may leave out the last few.
func PrefetchBytes(data []byte) { prefetchBytesVectors(data) }

// PrefetchAt asks the processor for some items of a table, unless that is small enough to be in its cache.
func PrefetchAt[T any](table []T, index []uint32) {
	const cachedBytes = 8 << 20
	if size := int(unsafe.Sizeof(table[0])); size*len(table) > cachedBytes {
		prefetchAtVectors((*byte)(unsafe.Pointer(&table[0])), size, index)
	}
}
