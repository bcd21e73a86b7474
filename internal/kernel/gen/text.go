package main

// placeTexts moves each text by one masked load and store, so that no branch depends on its length.
// It stops at a text that is longer than a vector, or does not fit in dst.
func placeTexts(v isa) gp {
	dst, room, ends := slice("dst"), length("dst"), input("ends", 4)
	header, stride, allBytes := slice("texts"), integer("stride"), number(1<<64-1)
	asm.SHLQ(imm(4), stride) // a string is a pointer and a length
	return loop(length("ends"), 1, func(row gp, stop op) {
		size, start, wanted, mask := clone(header.Offset(8)), asm.GP64(), asm.GP64(), asm.K()
		asm.MOVL(ends(row), start.As32())
		end := address(mem{Base: start}.Idx(size, 1)).Base.(gp)
		asm.CMPQ(size, imm(v.bytes))
		asm.JA(stop)
		asm.CMPQ(end, room)
		asm.JA(stop)
		asm.BZHIQ(size, allBytes, wanted)
		asm.KMOVQ(wanted, mask)
		text := asm.ZMM()
		asm.VMOVDQU8_Z(mem{Base: clone(header)}, mask, text)
		asm.VMOVDQU8(text, mask, dst.Idx(start, 1))
		asm.MOVL(end.As32(), ends(row))
		asm.ADDQ(stride, header.Base)
	})
}

func textRoutines() {
	routineFor([]isa{avx512}, "placeTexts", "dst []byte, ends []uint32, texts []string, stride int", "", placeTexts)
}
