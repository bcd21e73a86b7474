package main

import "github.com/mmcloughlin/avo/operand"

// An isa hides the differences between AVX2 and AVX-512 that most routines do not care about.
// Lane sizes are in bytes.
type isa struct {
	name  string
	bytes int
}

var (
	avx2   = isa{"AVX2", 32}
	avx512 = isa{"AVX512", 64}
)

type instruction = func(...op)

// pick returns the form of something for this level.
func pick[T any](v isa, for2, for512 T) T {
	if v == avx2 {
		return for2
	}
	return for512
}

// bySize returns the form of something for lanes of 1, 2, 4 or 8 bytes.
func bySize[T any](size int, b, w, d, q T) T { return map[int]T{1: b, 2: w, 4: d, 8: q}[size] }

// variadic adapts an instruction that has only a three-operand form.
func variadic(f func(a, b, c op)) instruction { return func(o ...op) { f(o[0], o[1], o[2]) } }

func (v isa) lanes(size int) int { return v.bytes / size }

// do applies an instruction and returns its result in a new register.
func (v isa) do(f instruction, operands ...op) vec {
	result := pick(v, asm.YMM, asm.ZMM)()
	f(append(operands, result)...)
	return result
}

func (v isa) load(from op) vec    { return v.do(asm.VMOVUPS, from) }
func (v isa) store(x vec, to mem) { asm.VMOVUPS(x, to) }
func (v isa) and(a op, b vec) vec { return v.do(pick(v, variadic(asm.VPAND), asm.VPANDD), a, b) }
func (v isa) or(a op, b vec) vec  { return v.do(pick(v, variadic(asm.VPOR), asm.VPORD), a, b) }
func (v isa) xor(a op, b vec) vec { return v.do(pick(v, variadic(asm.VPXOR), asm.VPXORD), a, b) }

// broadcast fills every lane from memory or from a general register.
func (v isa) broadcast(size int, from op) vec {
	if r, ok := from.(gp); ok {
		x := asm.XMM()
		asm.VMOVQ(r, x)
		from = x
	}
	return v.do(bySize(size, asm.VPBROADCASTB, asm.VPBROADCASTW, asm.VPBROADCASTD, asm.VPBROADCASTQ), from)
}

// param broadcasts the low size bytes of a parameter. Integers go through a register, as
// vet misjudges how much a broadcast reads.
func (v isa) param(size int, name string) vec {
	if size == 8 {
		return v.broadcast(size, argument(name))
	}
	return v.broadcast(size, integer(name))
}

func (v isa) constant(size int, value uint64) vec { return v.broadcast(size, number(value)) }

// ascending returns 0, 1, 2, ... in 32-bit lanes.
func (v isa) ascending() vec {
	return v.load(table("ascending", 16, func(i int) operand.U32 { return operand.U32(i) }))
}

// compare applies an AVX-512 comparison and returns its mask register.
func compare(f instruction, operands ...op) op {
	k := asm.K()
	f(append(operands, k)...)
	return k
}
