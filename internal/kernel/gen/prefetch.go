package main

func prefetch(isa) gp {
	header := slice("texts")
	return loop(length("texts"), 1, func(gp, op) {
		start := mem{Base: clone(header)}
		asm.PREFETCHT0(start)
		asm.PREFETCHT0(start.Idx(clone(header.Offset(8)), 1))
		add(16, header.Base)
	})
}

func prefetchAll(isa) gp {
	data := slice("data")
	return loop(length("data"), 128, func(at gp, _ op) {
		asm.PREFETCHT0(data.Idx(at, 1))
		asm.PREFETCHT0(data.Idx(at, 1).Offset(64))
	})
}

func prefetchAt(isa) gp {
	table, size, index := pointer("table"), integer("size"), input("index", 4)
	return loop(length("index"), 4, func(row gp, _ op) {
		for i := range 4 {
			offset := asm.GP64()
			asm.MOVL(index(row).Offset(4*i), offset.As32())
			asm.IMULQ(size, offset)
			asm.PREFETCHT1(table.Idx(offset, 1))
		}
	})
}

func prefetchRoutines() {
	routineFor([]isa{avx2}, "prefetchBytes", "data []byte", "", prefetchAll)
	routineFor([]isa{avx2}, "prefetch", "texts []string", "", prefetch)
	routineFor([]isa{avx2}, "prefetchAt", "table *byte, size int, index []uint32", "", prefetchAt)
}
