// These files give the ogham program a wall clock that a test can move: it is ahead by the seconds in the file that
// CLOCK_FILE names. Linux has no wall clock for each namespace, and Go does not read it through the C library, so the
// runtime's pointer to clock_gettime is replaced. As in a real jump, the monotonic clock runs on.

package main

import (
	"os"
	"syscall"
	"unsafe"
)

var (
	aheadSeconds *int64
	realClock    uintptr
)

func replaceClock()

func init() {
	file, err := os.Open(os.Getenv("CLOCK_FILE"))
	if err != nil {
		panic(err)
	}
	defer file.Close()
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	aheadSeconds = (*int64)(unsafe.Pointer(&mapped[0]))
	replaceClock()
}
