package main

import "math/bits"

// registerTable loads a table of `words` 32-bit words into a number of registers, reading
// nothing past its end, and returns a function that looks up a vector of indexes.
func (v isa) registerTable(from mem, words gp, registers, size int) func(index vec) vec {
	parts := make([]vec, registers)
	left, lane, step := v.broadcast(4, words), v.ascending(), v.constant(4, uint64(v.lanes(4)))
	for i := range parts {
		if v == avx512 {
			parts[i] = v.do(variadic(asm.VMOVDQU32_Z), from.Offset(i*v.bytes), compare(asm.VPCMPUD, imm(lessThan), left, lane))
		} else {
			parts[i] = v.do(variadic(asm.VPMASKMOVD), from.Offset(i*v.bytes), v.do(asm.VPCMPGTD, lane, left))
		}
		asm.VPADDD(step, lane, lane)
	}
	return func(index vec) vec {
		// A permutation looks in one register, or two with AVX-512; higher bits of the index
		// then choose between the answers, halving them each round.
		var found []vec
		for i := 0; i < registers; i += pick(v, 1, 2) {
			if v == avx512 {
				x := v.load(index)
				bySize(size, nil, nil, asm.VPERMI2D, asm.VPERMI2Q)(parts[i+1], parts[i], x)
				found = append(found, x)
			} else {
				found = append(found, v.do(asm.VPERMD, parts[i], index))
			}
		}
		for bit := bits.TrailingZeros(uint(v.lanes(size) * pick(v, 1, 2))); len(found) > 1; bit++ {
			signs := v.do(bySize(size, nil, nil, asm.VPSLLD, asm.VPSLLQ), imm(8*size-1-bit), index)
			blend := func(set, unset vec) vec { return blendBySign(size, signs, set, unset) }
			if v == avx512 {
				k := signMask(size, signs)
				blend = func(set, unset vec) vec {
					bySize(size, nil, nil, asm.VMOVDQU32, asm.VMOVDQU64)(set, k, unset)
					return unset
				}
			}
			for i := range len(found) / 2 {
				found[i] = blend(found[2*i+1], found[2*i])
			}
			found = found[:len(found)/2]
		}
		return found[0]
	}
}

func signMask(size int, x vec) op {
	k := asm.K()
	bySize(size, nil, nil, asm.VPMOVD2M, asm.VPMOVQ2M)(x, k)
	return k
}

// smallTables returns a variant for each table size, in 32-bit words, that registers can hold.
func (v isa) smallTables(from mem, words gp, size int, emit func(lookup func(index vec) vec) gp) (variants []variant) {
	for _, registers := range bySize(size, nil, nil, pick(v, []int{1, 4}, []int{2, 8, 16}), pick(v, nil, []int{2, 8})) {
		variants = append(variants, variant{registers * v.lanes(4), func() gp {
			return emit(v.registerTable(from, words, registers, size))
		}})
	}
	return variants
}

// checkedLoop is a loop that leaves the rest to Go's bounds checks on meeting an index of
// limit or more, so that a caller's mistake is a panic and not a wild read.
func (v isa) checkedLoop(indexes mem, n, limit gp, step int, body func(row gp)) gp {
	last := clone(limit)
	asm.SUBQ(imm(1), last)
	most := v.broadcast(4, last) // a limit above 2^32 wraps, which only stops early
	return loop(n, step, func(row gp, stop op) {
		x := most
		for offset := 0; offset < step; offset += v.lanes(4) {
			x = v.do(asm.VPMAXUD, at(indexes, row, offset, 4), x)
		}
		x = v.xor(most, x)
		if v == avx512 {
			k := compare(asm.VPTESTMD, x, x)
			asm.KORTESTW(k, k)
		} else {
			asm.VPTEST(x, x)
		}
		asm.JNZ(stop)
		body(row)
	})
}

func (v isa) gather(size int) gp {
	dst, from, indexes, n := slice("dst"), slice("table"), slice("index"), length("index")
	words := length("table")
	if size == 8 {
		asm.ADDQ(words, words)
	}
	small := v.smallTables(from, words, size, func(lookup func(vec) vec) gp {
		return v.mapLoop(size, func(row gp) vec {
			return lookup(v.do(bySize(size, nil, nil, asm.VMOVUPS, asm.VPMOVZXDQ), at(indexes, row, 0, 4)))
		})
	})
	// Scalar loads: hardware gathers are no faster, and far slower on some processors.
	return choose(words, append(small, variant{emit: func() gp {
		return v.checkedLoop(indexes, n, length("table"), 32, func(row gp) {
			for offset := range 32 {
				x := asm.GP64()
				move, value := bySize(size, nil, nil, asm.MOVL, asm.MOVQ), bySize(size, nil, nil, x.As32(), x.As64())
				asm.MOVL(at(indexes, row, offset, 4), x.As32())
				move(at(from, x, 0, size), value)
				move(value, at(dst, row, offset, size))
			}
		})
	}})...)
}

func matchSet(v isa) gp {
	set, words := slice("set"), length("set")
	asm.ADDQ(words, words)
	small := v.smallTables(set, words, 4, func(lookup func(vec) vec) gp {
		low5 := v.constant(4, 31)
		return v.matchValues(4, func(x vec) op {
			toSign := v.do(pick(v, variadic(asm.VPANDN), asm.VPANDND), low5, x)
			signs := v.do(asm.VPSLLVD, toSign, lookup(v.do(asm.VPSRLD, imm(5), x)))
			if v == avx512 {
				return signMask(4, signs)
			}
			return signBits(4, signs)
		})
	})
	return choose(words, append(small, variant{emit: func() gp {
		mask, values, limit, five := slice("mask"), slice("values"), clone(words), number(5)
		asm.SHLQ(imm(5), limit)
		return v.checkedLoop(values, length("values"), limit, 64, func(row gp) {
			// Two halves at once, as each is a chain of carries.
			halves := []gp{number(0), number(0)}
			for offset := 31; offset >= 0; offset-- {
				for i, half := range halves {
					value, x := asm.GP32(), asm.GP64()
					asm.MOVL(at(values, row, 32*i+offset, 4), value)
					asm.SHRXL(five.As32(), value, x.As32())
					asm.MOVL(at(set, x, 0, 4), x.As32())
					asm.BTL(value, x.As32())
					asm.ADCL(half.As32(), half.As32())
				}
			}
			for i, half := range halves {
				storeBits(half, 4, mask.Offset(4*i))
			}
			add(8, mask.Base)
		})
	}})...)
}

func lookupRoutines() {
	routine("matchSet", "mask []uint64, values []uint32, set []uint64", "", matchSet)
	routine("gather32", "dst, table, index []uint32", "", func(v isa) gp { return v.gather(4) })
	routine("gather64", "dst, table []uint64, index []uint32", "", func(v isa) gp { return v.gather(8) })
}
