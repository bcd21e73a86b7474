package memory

import "unsafe"

// HugePageBytes is the size of a huge page.
const HugePageBytes = 2 << 20

// Table is make for a slice that will be read at random. If it is large, the system is asked to back it
// with huge pages, without which most reads would also miss the processor's cache of addresses.
func Table[T any](length, capacity int) []T {
	table := make([]T, length, capacity)
	if size := capacity * int(unsafe.Sizeof(table[0])); size >= HugePageBytes {
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(table))), size)
		AdviseHugePages(bytes)
	}
	return table
}
