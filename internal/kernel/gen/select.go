package main

import "github.com/mmcloughlin/avo/operand"

// maskLoop runs body for each 64 rows of which any is marked, with their mask word both in
// a register and in memory.
func maskLoop(n gp, body func(row, word gp, stored mem, stop op)) gp {
	mask := slice("mask")
	return loop(n, 64, func(row gp, stop op) {
		word := clone(mask)
		asm.TESTQ(word, word)
		unless(asm.JZ, func() { body(row, word, mask, stop) })
		add(8, mask.Base)
	})
}

// takeBits returns the lowest n bits of word and shifts them out.
func takeBits(word gp, n int) gp {
	bits := clone(word)
	asm.ANDL(operand.U32(1<<n-1), bits.As32())
	asm.SHRQ(imm(n), word)
	return bits
}

// loadBits returns the mask register for the vector that starts at a row of a stored word.
func loadBits(stored mem, offset, size int) op {
	k := asm.K()
	bySize(size, nil, nil, asm.KMOVW, asm.KMOVB)(stored.Offset(offset/8), k)
	return k
}

func addOnes(bits, count gp) {
	asm.POPCNTQ(bits, bits)
	asm.ADDQ(bits, count)
}

// setLanes is AVX2's stand-in for a compress instruction: for each pattern of bits, eight
// bytes list the 32-bit lanes that its marked elements occupy.
func setLanes(size int) mem {
	parts := size / 4
	return address(table(bySize(size, "", "", "setLanes32", "setLanes64"), 1<<(8/parts), func(bits int) (list operand.U64) {
		for lane := 7; lane >= 0; lane-- {
			if bits>>(lane/parts)&1 == 1 {
				list = list<<8 | operand.U64(lane)
			}
		}
		return list
	}))
}

// compress stores whole vectors, but never beyond the rows that it has read.
func (v isa) compress(size int) gp {
	dst, src, count := slice("dst"), slice("src"), number(0)
	var lists mem
	if v == avx2 {
		lists = setLanes(size)
	}
	done := maskLoop(length("src"), func(row, word gp, stored mem, _ op) {
		for offset := 0; offset < 64; offset += v.lanes(size) {
			x, bits := v.load(at(src, row, offset, size)), takeBits(word, v.lanes(size))
			if v == avx512 {
				bySize(size, nil, nil, asm.VPCOMPRESSD, asm.VPCOMPRESSQ)(x, loadBits(stored, offset, size), x)
			} else {
				x = v.do(asm.VPERMD, x, v.do(asm.VPMOVZXBD, lists.Idx(bits, 8)))
			}
			v.store(x, at(dst, count, 0, size))
			addOnes(bits, count)
		}
	})
	asm.Store(count, asm.Return("count"))
	return done
}

// positions stores whole vectors too, so it stops when dst has no room for 64 more rows.
func positions(v isa) gp {
	dst, count, rows, room := slice("dst"), number(0), length("mask"), length("dst")
	asm.SHLQ(imm(6), rows)
	asm.SUBQ(imm(64), room)
	emit := pick(v, positionsByTable, positionsByCompress)(dst, count)
	done := maskLoop(rows, func(row, word gp, _ mem, stop op) {
		asm.CMPQ(count, room)
		asm.JG(stop)
		emit(v.broadcast(4, row), word)
	})
	asm.Store(count, asm.Return("count"))
	return done
}

func positionsByTable(dst mem, count gp) func(first vec, word gp) {
	v := avx2
	lists, eight := setLanes(4), v.constant(4, 8)
	return func(first vec, word gp) {
		for range 8 {
			bits := takeBits(word, 8)
			v.store(v.do(asm.VPADDD, first, v.do(asm.VPMOVZXBD, lists.Idx(bits, 8))), at(dst, count, 0, 4))
			addOnes(bits, count)
			asm.VPADDD(eight, first, first)
		}
	}
}

func positionsByCompress(dst mem, count gp) func(first vec, word gp) {
	v := avx512
	all := v.load(table("ascendingBytes", 64, func(i int) operand.U8 { return operand.U8(i) }))
	return func(first vec, word gp) {
		k, list := asm.K(), v.load(all)
		asm.KMOVQ(word, k)
		asm.VPCOMPRESSB(list, k, list)
		widen := func(quarter int) {
			bytes := asm.XMM()
			asm.VEXTRACTI32X4(imm(quarter), list, bytes)
			v.store(v.do(asm.VPADDD, first, v.do(asm.VPMOVZXBD, bytes)), at(dst, count, 16*quarter, 4))
		}
		widen(0)
		asm.POPCNTQ(word, word)
		asm.CMPQ(word, imm(16))
		unless(asm.JBE, func() { widen(1); widen(2); widen(3) })
		asm.ADDQ(word, count)
	}
}

func blend(v isa) gp {
	dst, src := slice("dst"), slice("src")
	if v == avx512 {
		return maskLoop(length("dst"), func(row, _ gp, stored mem, _ op) {
			for offset := 0; offset < 64; offset += 8 {
				to := at(dst, row, offset, 8)
				x := v.load(to)
				asm.VMOVDQU64(at(src, row, offset, 8), loadBits(stored, offset, 8), x)
				v.store(x, to)
			}
		})
	}
	toSign := v.load(table("toSign", 4, func(i int) operand.U64 { return operand.U64(3 - i) }))
	return maskLoop(length("dst"), func(row, _ gp, stored mem, _ op) {
		// Going down from the last four rows, each lane has its row's bit on top.
		signs := v.do(asm.VPSLLVQ, toSign, v.broadcast(8, stored))
		for offset := 60; offset >= 0; offset -= 4 {
			to := at(dst, row, offset, 8)
			v.store(blendBySign(8, signs, at(src, row, offset, 8), v.load(to)), to)
			asm.VPSLLQ(imm(4), signs, signs)
		}
	})
}

// blendBySign takes each AVX2 lane from set where its top bit in signs is set.
func blendBySign(size int, signs vec, set op, unset vec) vec {
	x := asm.YMM()
	bySize(size, nil, nil, asm.VBLENDVPS, asm.VBLENDVPD)(signs, set, unset, x)
	return x
}

func selectRoutines() {
	routine("positions", "dst []uint32, mask []uint64", "count int", positions)
	routine("compress32", "dst, src []uint32, mask []uint64", "count int", func(v isa) gp { return v.compress(4) })
	routine("compress64", "dst, src, mask []uint64", "count int", func(v isa) gp { return v.compress(8) })
	routine("blend64", "dst, src, mask []uint64", "", blend)
}
