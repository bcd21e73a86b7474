//go:build unix

package kernel

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// beforeFence returns n elements followed by a page that faults when read or written.
func beforeFence[T element](t *testing.T, n int) []T {
	page, size := os.Getpagesize(), n*int(unsafe.Sizeof(T(0)))
	fence := (size + page - 1) / page * page
	region, err := unix.Mmap(-1, 0, fence+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(region) })
	if err := unix.Mprotect(region[fence:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&region[fence-size])), n)
}
