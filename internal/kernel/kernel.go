// Package kernel holds the general hot loops of the executor and the segment format.
//
// Every kernel is written in plain Go. On amd64, generated assembly first takes as many
// whole vectors as it can (the xxxVectors functions, which return how far they got) and
// the plain loop finishes the rest; both give the same bits, NaN payloads apart.
// Kernels take slices of any length, stay inside them, and keep no reference to them.
// An element-wise kernel produces len(dst) values; dst may be one of its inputs, but must
// not overlap one at an offset.
//
// A mask has bit i%64 of word i/64 set for row i, and (n+63)/64 words for n rows.
// The Match kernels overwrite those words and leave the bits past n zero.
package kernel

//go:generate go run -C gen . ..

import (
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Instruction sets. Each includes the ones before it.
const (
	plain int32 = iota
	avx2
	avx512
)

var level atomic.Int32

func init() { UseAssembly(os.Getenv("OGHAM_NO_ASM") != "1") }

// UseAssembly turns assembly on or off for the whole process. It is meant for tests.
func UseAssembly(on bool) (restore func()) {
	if on {
		return useLevel(supportedLevel())
	}
	return useLevel(plain)
}

func useLevel(to int32) (restore func()) {
	previous := level.Swap(to)
	return func() { level.Store(previous) }
}

func supportedLevel() int32 {
	x := &cpu.X86
	switch {
	case runtime.GOARCH != "amd64" || !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return plain
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasAVX512VBMI && x.HasAVX512VBMI2:
		return avx512
	default:
		return avx2
	}
}

func maskWords(rows int) int { return (rows + 63) / 64 }

// asWords lets one routine move both longs and doubles.
func asWords[T int64 | float64](values []T) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}
