package main

// Offsets of the fields of kernel.layout.
const (
	bytes512 = 64 * iota
	bytes256
	shifts
	narrowBytes
	narrowBits
	pairBytes
	pairFactors
)

// fourByteWidth is the greatest width at which a value never touches a fifth byte.
const fourByteWidth = 25

// packed reads the parameters src, width and lanes (the width's layout).
type packed struct {
	isa
	src, layout mem
	width       gp
}

func newPacked(v isa) packed { return packed{v, slice("src"), pointer("lanes"), integer("width")} }

func (p packed) field(offset int) vec { return p.load(p.layout.Offset(offset)) }

// advance moves past n values: 8, 16, 32 or 64. A column's next block follows this one, and will be wanted soon.
func (p packed) advance(n int) {
	asm.PREFETCHT1(p.src.Offset(prefetchBytes))
	asm.LEAQ(p.src.Idx(p.width, uint8(n/8)), p.src.Base)
}

// keep returns the low width bits of each lane.
func (p packed) keep(size int) vec {
	bits := number(1<<32 - 1)
	asm.BZHIQ(p.width, bits, bits)
	return p.broadcast(size, bits)
}

// reader returns a function that reads the next values into 32-bit lanes.
func (p packed) reader(fiveBytes bool) func() vec {
	order, shift, keep := p.field(pick(p.isa, bytes256, bytes512)), p.field(shifts), p.keep(4)
	var nextOrder, nextShift vec
	if fiveBytes {
		nextOrder = p.do(asm.VPADDB, order, p.constant(1, 4))
		nextShift = p.do(asm.VPSUBD, shift, p.constant(4, 32))
	}
	fetch := func() vec { return p.load(p.src) }
	shuffle := func(x, order vec) vec { return p.do(asm.VPERMB, x, order) }
	if p.isa == avx2 {
		half := clone(p.width)
		asm.SHRQ(imm(1), half)
		fetch = func() vec {
			x := asm.YMM()
			asm.VBROADCASTI128(p.src, x)
			asm.VINSERTI128(imm(1), p.src.Idx(half, 1), x, x)
			return x
		}
		shuffle = func(x, order vec) vec { return p.do(asm.VPSHUFB, order, x) }
	}
	return func() vec {
		raw := fetch()
		p.advance(p.lanes(4))
		x := p.do(asm.VPSRLVD, shift, shuffle(raw, order))
		if fiveBytes {
			x = p.or(x, p.do(asm.VPSLLVD, nextShift, shuffle(raw, nextOrder)))
		}
		return p.and(keep, x)
	}
}

// readers returns the variants of a loop over 32-bit lanes.
func (p packed) readers(emit func(next func() vec) gp) []variant {
	return []variant{
		{fourByteWidth, func() gp { return emit(p.reader(false)) }},
		{32, func() gp { return emit(p.reader(true)) }},
	}
}

// match tests vectors from next against the parameters low and span.
func (p packed) match(size int, next func() vec) gp {
	test := p.inSpan(size, p.param(size, "low"), p.param(size, "span"))
	return matchLoop(integer("n"), p.lanes(size), func(gp, int) op { return test(next()) })
}

// matchNarrow uses AVX-512 lanes of one or two bytes.
func (p packed) matchNarrow(size int) variant {
	return variant{8 * size, func() gp {
		order, bits, keep := p.field(narrowBytes), p.field(narrowBits), p.keep(size)
		return p.match(size, func() vec {
			words := p.do(asm.VPERMB, p.src, order)
			p.advance(p.lanes(size))
			return p.and(keep, p.do(asm.VPMULTISHIFTQB, words, bits))
		})
	}}
}

// matchPairs uses AVX2 lanes of two bytes. They have no shift by lane, so a multiplication
// moves each value to the top of its lane first.
func (p packed) matchPairs() gp {
	order, factors := p.field(pairBytes), p.field(pairFactors)
	spare, shift := number(16), asm.XMM()
	asm.SUBQ(p.width, spare)
	asm.VMOVQ(spare, shift)
	next := func() vec {
		raw := asm.YMM()
		asm.VBROADCASTI128(p.src, raw)
		p.advance(16)
		return p.do(asm.VPSRLW, shift, p.do(asm.VPMULLW, factors, p.do(asm.VPSHUFB, order, raw)))
	}
	low, span := p.param(1, "low"), p.param(1, "span")
	return matchLoop(integer("n"), 32, func(gp, int) op {
		first, second := next(), next()
		x := p.do(asm.VPSUBB, low, p.do(asm.VPERMQ, imm(0b11_01_10_00), p.do(asm.VPACKUSWB, second, first)))
		return signBits(1, p.do(asm.VPCMPEQB, x, p.do(asm.VPMINUB, span, x)))
	})
}

func packedRoutines() {
	routine("unpack", "dst []uint32, src []byte, width int, base uint32, lanes *layout", "", func(v isa) gp {
		p, dst, base := newPacked(v), slice("dst"), v.param(4, "base")
		return choose(p.width, p.readers(func(next func() vec) gp {
			return loop(length("dst"), 32, func(row gp, _ op) {
				for offset := 0; offset < 32; offset += v.lanes(4) {
					v.store(v.do(asm.VPADDD, base, next()), at(dst, row, offset, 4))
				}
			})
		})...)
	})
	routine("matchPacked", "mask []uint64, src []byte, n, width int, low, span uint32, lanes *layout", "", func(v isa) gp {
		p := newPacked(v)
		narrow := pick(v, []variant{{8, p.matchPairs}}, []variant{p.matchNarrow(1), p.matchNarrow(2)})
		return choose(p.width, append(narrow, p.readers(func(next func() vec) gp { return p.match(4, next) })...)...)
	})
}
