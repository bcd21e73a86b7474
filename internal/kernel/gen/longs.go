package main

import "math"

// doubtingLoop stores what compute makes of a and b, and stops before the first vector in which a lane of
// doubt is negative.
func (v isa) doubtingLoop(compute func(a, b vec) (result, doubt vec)) gp {
	dst, a, b := input("dst", 8), input("a", 8), input("b", 8)
	return loop(length("dst"), v.lanes(8), func(row gp, stop op) {
		result, doubt := compute(v.load(a(row)), v.load(b(row)))
		if v == avx512 {
			signs := asm.K()
			asm.VPMOVQ2M(doubt, signs)
			asm.KORTESTB(signs, signs)
		} else {
			asm.VTESTPD(doubt, doubt)
		}
		asm.JNZ(stop)
		v.store(result, dst(row))
	})
}

func multiplyLongs(v isa) gp {
	magnitude, safe := v.constant(8, math.MaxInt64), v.constant(8, math.Float64bits(1<<62))
	return v.doubtingLoop(func(a, b vec) (vec, vec) {
		roughly := v.do(asm.VMULPD, v.do(asm.VCVTQQ2PD, a), v.do(asm.VCVTQQ2PD, b))
		return v.do(asm.VPMULLQ, a, b), v.do(asm.VSUBPD, v.and(magnitude, roughly), safe)
	})
}

// divideLongs divides as doubles, which is exact for dividends of up to 52 bits, and hands the quotient to finish.
func (v isa) divideLongs(finish func(quotient, a, b vec) vec) gp {
	one, limit := v.constant(8, 1), v.constant(8, 1<<52)
	return v.doubtingLoop(func(a, b vec) (vec, vec) {
		quotient := v.do(asm.VCVTTPD2QQ, v.do(asm.VDIVPD, v.do(asm.VCVTQQ2PD, b), v.do(asm.VCVTQQ2PD, a)))
		tooWide := v.or(v.do(asm.VPADDQ, a, limit), v.do(asm.VPSUBQ, a, limit))
		return finish(quotient, a, b), v.or(tooWide, v.or(b, v.do(asm.VPSUBQ, one, b)))
	})
}

func murmurLongs(v isa) gp {
	lows, highs, values := input("low", 8), input("high", 8), input("values", 8)
	constant := func(value uint64) vec { return v.constant(8, value) }
	start := v.xor(constant(8), v.param(8, "seed"))
	c1, c2, f1, f2 := constant(0x87c37b91114253d5), constant(0x4cf5ad432745937f), constant(0xff51afd7ed558ccd), constant(0xc4ceb9fe1a85ec53)
	fold := func(h vec) vec { return v.xor(h, v.do(asm.VPSRLQ, imm(33), h)) }
	avalanche := func(h vec) vec { return fold(v.do(asm.VPMULLQ, f2, fold(v.do(asm.VPMULLQ, f1, fold(h))))) }
	cross := func(low, high vec) (_, _ vec) {
		low = v.do(asm.VPADDQ, high, low)
		return low, v.do(asm.VPADDQ, high, low)
	}
	return loop(length("values"), v.lanes(8), func(row gp, _ op) {
		mixed := v.do(asm.VPMULLQ, c2, v.do(asm.VPROLQ, imm(31), v.do(asm.VPMULLQ, values(row), c1)))
		low, high := cross(v.xor(start, mixed), start)
		low, high = cross(avalanche(low), avalanche(high))
		v.store(low, lows(row))
		v.store(high, highs(row))
	})
}

func longRoutines() {
	const params = "dst, a, b []int64"
	routine("addLongs", params, "", func(v isa) gp {
		return v.doubtingLoop(func(a, b vec) (vec, vec) {
			sum := v.do(asm.VPADDQ, a, b)
			return sum, v.and(v.xor(a, sum), v.xor(b, sum))
		})
	})
	routine("subtractLongs", params, "", func(v isa) gp {
		return v.doubtingLoop(func(a, b vec) (vec, vec) {
			difference := v.do(asm.VPSUBQ, b, a)
			return difference, v.and(v.xor(a, b), v.xor(a, difference))
		})
	})
	routine("joinHalves", "dst []int64, low, high []uint32, base int64, shift uint64", "", func(v isa) gp {
		low, high, base, shift := input("low", 4), input("high", 4), v.param(8, "base"), v.param(8, "shift")
		return v.mapLoop(8, func(row gp) vec {
			joined := v.or(v.do(asm.VPMOVZXDQ, low(row)), v.do(asm.VPSLLQ, imm(32), v.do(asm.VPMOVZXDQ, high(row))))
			return v.do(asm.VPADDQ, base, v.do(asm.VPSLLVQ, shift, joined))
		})
	})
	only512 := []isa{avx512}
	routineFor(only512, "murmurLongs", "low, high []uint64, values []int64, seed uint64", "", murmurLongs)
	routineFor(only512, "multiplyLongs", params, "", multiplyLongs)
	routineFor(only512, "divideLongs", params, "", func(v isa) gp {
		return v.divideLongs(func(quotient, _, _ vec) vec { return quotient })
	})
	routineFor(only512, "moduloLongs", params, "", func(v isa) gp {
		return v.divideLongs(func(quotient, a, b vec) vec { return v.do(asm.VPSUBQ, v.do(asm.VPMULLQ, quotient, b), a) })
	})
	bitwise := func(name string, operation func(v isa, a op, b vec) vec) {
		routine(name, params, "", func(v isa) gp {
			a, b := input("a", 8), input("b", 8)
			return v.mapLoop(8, func(row gp) vec { return operation(v, b(row), v.load(a(row))) })
		})
	}
	bitwise("andLongs", isa.and)
	bitwise("orLongs", isa.or)
	bitwise("xorLongs", isa.xor)
}
