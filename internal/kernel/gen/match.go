package main

// Predicates of VPCMP and VCMPPD.
const (
	lessThan       = 1
	atMost         = 2
	orderedAtMost  = 0x12
	orderedAtLeast = 0x1d
)

// matchLoop fills a mask word for each 64 rows. test gives the bits of `rows` rows from
// row+offset, in a mask register or a general one.
func matchLoop(n gp, rows int, test func(row gp, offset int) op) gp {
	mask := slice("mask")
	return loop(n, 64, func(row gp, _ op) {
		step := max(rows, 8)
		for offset := 0; offset < 64; offset += step {
			bits := test(row, offset)
			if rows < step { // two tests fill a byte
				upper := test(row, offset+rows).(gp)
				asm.SHLQ(imm(rows), upper)
				asm.ORQ(upper, bits)
			}
			storeBits(bits, step/8, mask.Offset(offset/8))
		}
		add(8, mask.Base)
	})
}

func storeBits(bits op, size int, to mem) {
	if r, ok := bits.(gp); ok {
		bySize(size, asm.MOVB, asm.MOVW, asm.MOVL, asm.MOVQ)(bySize(size, r.As8L, r.As16, r.As32, r.As64)(), to)
		return
	}
	bySize(size, asm.KMOVB, asm.KMOVW, asm.KMOVD, asm.KMOVQ)(bits, to)
}

// signBits collects the top bit of each AVX2 lane.
func signBits(size int, x vec) gp {
	bits := asm.GP64()
	bySize(size, asm.VPMOVMSKB, nil, asm.VMOVMSKPS, asm.VMOVMSKPD)(x, bits.As32())
	return bits
}

// inSpan returns a test for lanes that are at most span above low, as unsigned numbers.
func (v isa) inSpan(size int, low, span vec) func(x vec) op {
	subtract := bySize(size, asm.VPSUBB, asm.VPSUBW, asm.VPSUBD, asm.VPSUBQ)
	switch {
	case v == avx512:
		unsigned := bySize(size, asm.VPCMPUB, asm.VPCMPUW, asm.VPCMPUD, asm.VPCMPUQ)
		return func(x vec) op { return compare(unsigned, imm(atMost), span, v.do(subtract, low, x)) }
	case size == 4:
		return func(x vec) op {
			x = v.do(subtract, low, x)
			return signBits(4, v.do(asm.VPCMPEQD, x, v.do(asm.VPMINUD, span, x)))
		}
	}
	// AVX2 compares longs only as signed; flipping the top bits gives the unsigned order.
	top := v.constant(8, 1<<63)
	low, span = v.xor(top, low), v.xor(top, span)
	return func(x vec) op {
		bits := signBits(8, v.do(asm.VPCMPGTQ, span, v.do(subtract, low, x)))
		asm.XORL(imm(15), bits.As32())
		return bits
	}
}

// matchValues is matchLoop over the slice named values.
func (v isa) matchValues(size int, test func(x vec) op) gp {
	values := slice("values")
	return matchLoop(length("values"), v.lanes(size), func(row gp, offset int) op {
		return test(v.load(at(values, row, offset, size)))
	})
}

func matchRoutines() {
	routine("matchRange", "mask []uint64, values []uint32, low, span uint32", "", func(v isa) gp {
		return v.matchValues(4, v.inSpan(4, v.param(4, "low"), v.param(4, "span")))
	})
	routine("matchLongs", "mask []uint64, values []int64, low, span int64", "", func(v isa) gp {
		return v.matchValues(8, v.inSpan(8, v.param(8, "low"), v.param(8, "span")))
	})
	routine("matchDoubles", "mask []uint64, values []float64, low, high float64", "", func(v isa) gp {
		low, high := v.param(8, "low"), v.param(8, "high")
		return v.matchValues(8, func(x vec) op {
			if v == avx512 {
				return compare(asm.VCMPPD, imm(orderedAtMost), high, x, compare(asm.VCMPPD, imm(orderedAtLeast), low, x))
			}
			return signBits(8, v.and(v.do(asm.VCMPPD, imm(orderedAtMost), high, x), v.do(asm.VCMPPD, imm(orderedAtLeast), low, x)))
		})
	})
	// The search is bound by memory, and AVX-512 reads it more slowly at odd offsets.
	routineFor([]isa{avx2}, "findProbes", "n int, a, b, c *byte, wantA, wantB, wantC byte", "", findProbes)
}

// prefetchBytes is how far ahead a pass over stored bytes asks for memory, across page boundaries
// that stop the processor's own prefetching.
const prefetchBytes = 4096

// findProbes stops at the first offset where a, b and c all hold their wanted byte.
func findProbes(v isa) gp {
	texts := []mem{pointer("a"), pointer("b"), pointer("c")}
	wanted := []vec{v.param(1, "wantA"), v.param(1, "wantB"), v.param(1, "wantC")}
	hits, zero := number(0), v.constant(8, 0)
	done := loop(integer("n"), 64, func(row gp, stop op) {
		matches := func(offset int) gp {
			probe := func(i int) vec { return v.xor(at(texts[i], row, offset, 1), wanted[i]) }
			return signBits(1, v.do(asm.VPCMPEQB, zero, v.or(probe(0), v.or(probe(1), probe(2)))))
		}
		asm.PREFETCHT0(at(texts[0], row, prefetchBytes, 1))
		asm.MOVQ(matches(32), hits)
		asm.SHLQ(imm(32), hits)
		asm.ORQ(matches(0), hits)
		asm.JNZ(stop)
	})
	asm.TZCNTQ(hits, hits)
	asm.ANDQ(imm(63), hits) // no hit counts as 64
	asm.ADDQ(hits, done)
	return done
}
