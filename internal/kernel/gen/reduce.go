package main

import "math"

// A reduction folds the slice named values, lane by lane, into the named result.
type reduction struct {
	result   string
	identity uint64
	combine  instruction
}

// reduceChains is how many accumulators each reduction has, to hide its latency.
const reduceChains = 4

// reduce reads elements of inSize bytes into lanes of size bytes, using read.
func (v isa) reduce(inSize, size int, read instruction, reductions ...reduction) gp {
	values := slice("values")
	totals := make([][reduceChains]vec, len(reductions))
	for i, r := range reductions {
		for chain := range reduceChains {
			totals[i][chain] = v.constant(size, r.identity)
		}
	}
	done := loop(length("values"), reduceChains*v.lanes(size), func(row gp, _ op) {
		for chain := range reduceChains {
			x := v.do(read, at(values, row, chain*v.lanes(size), inSize))
			for i, r := range reductions {
				r.combine(x, totals[i][chain], totals[i][chain])
			}
		}
	})
	for i, r := range reductions {
		total := totals[i][0]
		for _, x := range totals[i][1:] {
			r.combine(x, total, total)
		}
		for words := v.lanes(4) / 2; words >= size/4; words /= 2 {
			partners := v.xor(v.ascending(), v.constant(4, uint64(words)))
			r.combine(v.do(asm.VPERMD, total, partners), total, total)
		}
		result := asm.GP64()
		asm.VMOVQ(total.AsX(), result)
		asm.Store(bySize(size, nil, nil, result.As32(), result.As64()), asm.Return(r.result))
	}
	return done
}

// sumDoubles keeps the 16 running sums that kernel.SumDoubles defines.
func sumDoubles(v isa) gp {
	values, out := slice("values"), pointer("lanes")
	sums := make([]vec, 16/v.lanes(8))
	for i := range sums {
		sums[i] = v.constant(8, 0)
	}
	done := loop(length("values"), 16, func(row gp, _ op) {
		for i, sum := range sums {
			asm.VADDPD(at(values, row, i*v.lanes(8), 8), sum, sum)
		}
	})
	for i, sum := range sums {
		v.store(sum, out.Offset(i*v.bytes))
	}
	return done
}

// AVX2 has no minimum or maximum of longs.
func minLongs(o ...op) { asm.VBLENDVPD(avx2.do(asm.VPCMPGTQ, o[0], o[1]), o[0], o[1], o[2]) }
func maxLongs(o ...op) { asm.VBLENDVPD(avx2.do(asm.VPCMPGTQ, o[1], o[0]), o[0], o[1], o[2]) }

func reduceRoutines() {
	routine("sum32", "values []uint32", "sum uint64", func(v isa) gp {
		return v.reduce(4, 8, asm.VPMOVZXDQ, reduction{"sum", 0, asm.VPADDQ})
	})
	routine("sumDoubles", "values []float64, lanes *[16]float64", "", sumDoubles)
	routine("minMax32", "values []uint32", "low, high uint32", func(v isa) gp {
		return v.reduce(4, 4, asm.VMOVUPS, reduction{"low", math.MaxUint32, asm.VPMINUD}, reduction{"high", 0, asm.VPMAXUD})
	})
	routine("minMaxLongs", "values []int64", "low, high int64", func(v isa) gp {
		return v.reduce(8, 8, asm.VMOVUPS,
			reduction{"low", math.MaxInt64, pick(v, minLongs, asm.VPMINSQ)},
			reduction{"high", 1 << 63, pick(v, maxLongs, asm.VPMAXSQ)})
	})
}
