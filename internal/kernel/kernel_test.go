package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var levelNames = [...]string{plain: "plain", avx2: "avx2", avx512: "avx512"}

// lengths surround every vector, word and buffer edge.
var lengths = []int{0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 127, 128, 129, 255, 256, 257, 2047, 2048, 2049}

// trial is one length at one level. Every level is held to the same simple definitions.
type trial struct {
	*testing.T
	*rand.Rand
	n int
}

func eachTrial(t *testing.T, run func(c trial)) {
	for level, name := range levelNames {
		t.Run(name, func(t *testing.T) {
			if int32(level) > supportedLevel() {
				t.Skip("this processor lacks " + name)
			}
			defer useLevel(int32(level))()
			for _, n := range lengths {
				t.Run(fmt.Sprint(n), func(t *testing.T) { run(trial{t, rand.New(rand.NewPCG(1, uint64(n))), n}) })
			}
		})
	}
}

type element interface {
	byte | uint32 | uint64 | int64 | float64
}

func generate[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

// fenced copies values so that they end at a fence, with a guard before them that is
// checked when the trial ends.
func fenced[T element](c trial, values []T) []T {
	const guard, pattern = 64, 0xa5
	all := beforeFence[T](c.T, guard+len(values))
	for i := range guard {
		all[i] = pattern
	}
	c.Cleanup(func() {
		if slices.ContainsFunc(all[:guard], func(v T) bool { return v != pattern }) {
			c.Error("wrote before the start of a slice")
		}
	})
	copy(all[guard:], values)
	return all[guard:]
}

// dirty returns a fenced destination that does not start as zeros.
func dirty[T element](c trial, n int) []T {
	return fenced(c, generate(n, func(int) T { return 0x5a }))
}

func oneOf[T any](c trial, values ...T) T { return values[c.IntN(len(values))] }

func (c trial) below(limit uint64) []uint32 {
	return fenced(c, generate(c.n, func(int) uint32 { return uint32(oneOf(c, 0, limit-1, c.Uint64N(limit), c.Uint64N(limit))) }))
}

func (c trial) long() int64 {
	return oneOf(c, math.MinInt64, math.MaxInt64, 0, 1<<53+1, int64(c.Uint64()), int64(c.Uint64()), int64(c.Uint64())>>c.IntN(64))
}

func (c trial) double() float64 {
	return oneOf(c, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), c.NormFloat64(), c.NormFloat64(), math.Float64frombits(c.Uint64()))
}

func (c trial) longs() []int64 { return fenced(c, generate(c.n, func(int) int64 { return c.long() })) }

func (c trial) doubles() []float64 {
	return fenced(c, generate(c.n, func(int) float64 { return c.double() }))
}

func maskOf(n int, marked func(i int) bool) []uint64 {
	mask := make([]uint64, maskWords(n))
	for i := range n {
		if marked(i) {
			mask[i/64] |= 1 << (i % 64)
		}
	}
	return mask
}

func isSet(mask []uint64, i int) bool { return mask[i/64]>>(i%64)&1 == 1 }

// expect compares bits, except that all NaNs are alike.
func expect[T element](c trial, what string, got, want []T) {
	c.Helper()
	if len(got) != len(want) {
		c.Fatalf("%s: got %d values, want %d", what, len(got), len(want))
	}
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		if (got[i] != want[i] || math.Signbit(g) != math.Signbit(w)) && (!math.IsNaN(g) || !math.IsNaN(w)) {
			c.Fatalf("%s: at %d got %v, want %v", what, i, got[i], want[i])
		}
	}
}

func TestUseAssembly(t *testing.T) {
	defer UseAssembly(true)()
	restore := UseAssembly(false)
	if level.Load() != plain {
		t.Error("assembly stayed on")
	}
	restore()
	if level.Load() != supportedLevel() {
		t.Error("assembly was not restored")
	}
}

func TestArgumentsStayOnTheStack(t *testing.T) {
	allocations := testing.AllocsPerRun(1, func() {
		var (
			ids     [64]uint32
			longs   [64]int64
			doubles [64]float64
			mask    [1]uint64
			packed  [256]byte
		)
		Pack(packed[:0], ids[:], 5, 0)
		Unpack(ids[:], packed[:], 5, 0)
		MatchPacked(mask[:], packed[:], 63, 5, 0, 1)
		MatchSet(mask[:], ids[:], []uint64{1})
		Gather64(longs[:], longs[:], ids[:])
		Positions(ids[:], mask[:])
		Compress64(doubles[:], doubles[:], mask[:])
		Fill64(doubles[:], 1)
		SumDoubles(doubles[:])
		Index(packed[:], []byte("needle"))
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
