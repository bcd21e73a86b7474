package main

import "math"

// unrolled runs body for each vector, 32 rows to a turn of the loop.
func (v isa) unrolled(n gp, size int, body func(row gp)) gp {
	return loop(n, 32, func(row gp, _ op) {
		body(row)
		for offset := v.lanes(size); offset < 32; offset += v.lanes(size) {
			body(address(mem{Base: row, Disp: offset}).Base.(gp))
		}
	})
}

// mapLoop stores the vector that compute gives for each row into the slice named dst.
func (v isa) mapLoop(size int, compute func(row gp) vec) gp {
	dst := slice("dst")
	return v.unrolled(length("dst"), size, func(row gp) { v.store(compute(row), at(dst, row, 0, size)) })
}

// input returns a function that addresses a row of the named slice.
func input(param string, size int) func(row gp) mem {
	base := slice(param)
	return func(row gp) mem { return at(base, row, 0, size) }
}

// widened returns a function that gives base plus the codes at a row, as longs.
func (v isa) widened() func(row gp) vec {
	codes, base := input("codes", 4), v.param(8, "base")
	return func(row gp) vec { return v.do(asm.VPADDQ, base, v.do(asm.VPMOVZXDQ, codes(row))) }
}

// toDoubles returns a function that converts longs, rounding as Go does.
func (v isa) toDoubles() func(x vec) vec {
	if v == avx512 {
		return func(x vec) vec { return v.do(asm.VCVTQQ2PD, x) }
	}
	// AVX2 has no such instruction. Each half is placed in the mantissa of a large power of
	// two; subtracting the powers is exact, so only the last addition rounds.
	constant := func(f float64) vec { return v.constant(8, math.Float64bits(f)) }
	lowBias, highBias, both := constant(0x1p52), constant(0x1p84+0x1p63), constant(0x1p84+0x1p63+0x1p52)
	return func(x vec) vec {
		low, high := asm.YMM(), v.xor(highBias, v.do(asm.VPSRLQ, imm(32), x))
		asm.VPBLENDD(imm(0b10101010), lowBias, x, low)
		return v.do(asm.VADDPD, low, v.do(asm.VSUBPD, both, high))
	}
}

func widenDecimals(v isa) gp {
	longs, convert, divisor := v.widened(), v.toDoubles(), v.param(8, "divisor")
	notOne := number(math.Float64bits(1))
	asm.XORQ(argument("divisor"), notOne)
	return choose(notOne,
		variant{0, func() gp { return v.mapLoop(8, func(row gp) vec { return convert(longs(row)) }) }},
		variant{emit: func() gp {
			return v.mapLoop(8, func(row gp) vec { return v.do(asm.VDIVPD, divisor, convert(longs(row))) })
		}})
}

func prefixSum(v isa) gp {
	values, carry := input("dst", 4), v.param(4, "start")
	zero, last := v.constant(4, 0), v.constant(4, uint64(v.lanes(4)-1))
	return v.mapLoop(4, func(row gp) vec {
		x := v.load(values(row))
		for lanes := 1; lanes < v.lanes(4); lanes *= 2 {
			var earlier vec
			switch {
			case v == avx512:
				earlier = v.do(asm.VALIGND, imm(16-lanes), zero, x)
			case lanes < 4:
				earlier = v.do(variadic(asm.VPSLLDQ), imm(4*lanes), x)
			default: // the shifts stayed within halves: give the upper one the lower's total
				earlier = v.do(asm.VPSHUFD, imm(0xff), x)
				asm.VPERM2I128(imm(0x08), earlier, earlier, earlier)
			}
			x = v.do(asm.VPADDD, earlier, x)
		}
		sums := v.do(asm.VPADDD, carry, x)
		asm.VPADDD(v.do(asm.VPERMD, x, last), carry, carry)
		return sums
	})
}

func (v isa) fill(size int) gp {
	value := v.param(size, "value")
	return v.mapLoop(size, func(gp) vec { return value })
}

func arithmeticRoutines() {
	routine("fill32", "dst []uint32, value uint32", "", func(v isa) gp { return v.fill(4) })
	routine("fill64", "dst []uint64, value uint64", "", func(v isa) gp { return v.fill(8) })
	routine("mulAdd", "dst, a []uint32, factor uint32, b []uint32", "", func(v isa) gp {
		a, b, factor := input("a", 4), input("b", 4), v.param(4, "factor")
		return v.mapLoop(4, func(row gp) vec { return v.do(asm.VPADDD, b(row), v.do(asm.VPMULLD, a(row), factor)) })
	})
	routine("mulAddConstant", "dst, a []uint32, factor, addend uint32", "", func(v isa) gp {
		a, factor, addend := input("a", 4), v.param(4, "factor"), v.param(4, "addend")
		return v.mapLoop(4, func(row gp) vec { return v.do(asm.VPADDD, addend, v.do(asm.VPMULLD, a(row), factor)) })
	})
	routine("prefixSum", "dst []uint32, start uint32", "", prefixSum)
	routine("widenLongs", "dst []int64, codes []uint32, base int64", "", func(v isa) gp { return v.mapLoop(8, v.widened()) })
	routine("widenDecimals", "dst []float64, codes []uint32, base int64, divisor float64", "", widenDecimals)
	routine("longsToDoubles", "dst []float64, values []int64", "", func(v isa) gp {
		values, convert := input("values", 8), v.toDoubles()
		return v.mapLoop(8, func(row gp) vec { return convert(v.load(values(row))) })
	})
	routine("squareRoots", "dst, values []float64", "", func(v isa) gp {
		values := input("values", 8)
		return v.mapLoop(8, func(row gp) vec { return v.do(asm.VSQRTPD, values(row)) })
	})
	doubles := func(name string, operation instruction) {
		routine(name, "dst, a, b []float64", "", func(v isa) gp {
			a, b := input("a", 8), input("b", 8)
			return v.mapLoop(8, func(row gp) vec { return v.do(operation, b(row), v.load(a(row))) })
		})
	}
	doubles("addDoubles", asm.VADDPD)
	doubles("subtractDoubles", asm.VSUBPD)
	doubles("multiplyDoubles", asm.VMULPD)
	doubles("divideDoubles", asm.VDIVPD)
}
