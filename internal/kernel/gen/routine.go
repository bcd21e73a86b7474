package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op  = operand.Op
	mem = operand.Mem
	gp  = reg.GPVirtual
	vec = reg.VecVirtual
)

var (
	dispatchers, fallbacks strings.Builder
	labels                 int
	parameterName          = regexp.MustCompile(`(?:^|, )(\w+)`)
)

// routine emits body for each level, and a Go function nameVectors that calls the one in use.
// Without assembly it returns zeros. The first result is always done, the rows handled;
// body returns the register that holds it. The caller checks the slices' lengths.
func routine(name, params, moreResults string, body func(v isa) gp) {
	routineFor([]isa{avx512, avx2}, name, params, moreResults, body)
}

// routineFor is routine for some levels, highest first; each also serves those above it.
func routineFor(levels []isa, name, params, moreResults string, body func(v isa) gp) {
	signature := fmt.Sprintf("(%s) (done int, %s)", params, moreResults)
	var args []string
	for _, match := range parameterName.FindAllStringSubmatch(params, -1) {
		args = append(args, match[1])
	}
	var cases string
	for _, v := range levels {
		labels = 0
		asm.Function(name + v.name)
		asm.Attributes(attr.NOSPLIT)
		asm.SignatureExpr("func" + strings.ReplaceAll(signature, "*layout", "*byte"))
		asm.Store(body(v), asm.Return("done"))
		asm.VZEROUPPER()
		asm.RET()
		fmt.Fprintf(&dispatchers, "\n//go:noescape\nfunc %s%s%s\n", name, v.name, signature)
		cases += fmt.Sprintf("case inUse >= %s:\nreturn %s%s(%s)\n", strings.ToLower(v.name), name, v.name, strings.Join(args, ", "))
	}
	fmt.Fprintf(&dispatchers, "\nfunc %sVectors%s {\nswitch inUse := level.Load(); {\n%s}\nreturn\n}\n", name, signature, cases)
	fmt.Fprintf(&fallbacks, "\nfunc %sVectors%s {\nreturn\n}\n", name, signature)
}

func load(component gotypes.Component) gp {
	r := asm.GP64()
	asm.Load(component, r)
	return r
}

func integer(param string) gp  { return load(asm.Param(param)) }
func length(param string) gp   { return load(asm.Param(param).Len()) }
func pointer(param string) mem { return mem{Base: integer(param)} }
func slice(param string) mem   { return mem{Base: load(asm.Param(param).Base())} }

// argument is a parameter's place on the stack.
func argument(param string) mem {
	basic, err := asm.Param(param).Resolve()
	check(err)
	return basic.Addr
}

func imm(value int) op { return operand.Imm(uint64(value)) }

func number(value uint64) gp {
	r := asm.GP64()
	asm.MOVQ(operand.U64(value), r)
	return r
}

func clone(from op) gp {
	r := asm.GP64()
	asm.MOVQ(from, r)
	return r
}

// add takes any 31-bit amount; as an 8-bit immediate, 128 would be negative.
func add(amount int, to op) { asm.ADDQ(operand.U32(amount), to) }

var tables = map[string]mem{}

// table returns n read-only elements, emitting them on first use.
func table[T operand.Constant](name string, n int, element func(i int) T) mem {
	if _, ok := tables[name]; !ok {
		tables[name] = asm.StaticGlobal(name)
		asm.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := range n {
			asm.AppendDatum(element(i))
		}
	}
	return tables[name]
}

func address(of mem) mem {
	r := asm.GP64()
	asm.LEAQ(of, r)
	return mem{Base: r}
}

func label(name string) operand.LabelRef {
	labels++
	return operand.LabelRef(fmt.Sprint(name, labels))
}

func place(l operand.LabelRef) { asm.Label(string(l)) }

// unless emits body, to be skipped when the given conditional jump is taken.
func unless(jump func(op), body func()) {
	skip := label("skip")
	jump(skip)
	body()
	place(skip)
}

// loop runs body for each whole step of n rows and returns the rows done. Body may leave
// early by jumping to stop.
func loop(n gp, step int, body func(row gp, stop op)) gp {
	row, end := number(0), clone(n)
	top, stop := label("loop"), label("stop")
	asm.ANDQ(operand.I32(-step), end)
	asm.JZ(stop)
	asm.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []op{operand.U8(64)}})
	place(top)
	body(row, stop)
	add(step, row)
	asm.CMPQ(row, end)
	asm.JB(top)
	place(stop)
	return row
}

// A variant is one loop of a routine, for when some size is at most limit.
type variant struct {
	limit int
	emit  func() gp
}

// choose runs the first variant whose limit allows size, or else the last one.
func choose(size gp, variants ...variant) gp {
	done, end := asm.GP64(), label("end")
	last := len(variants) - 1
	for _, v := range variants[:last] {
		asm.CMPQ(size, operand.U32(v.limit))
		unless(asm.JA, func() {
			asm.MOVQ(v.emit(), done)
			asm.JMP(end)
		})
	}
	asm.MOVQ(variants[last].emit(), done)
	place(end)
	return done
}

// at addresses element row+offset of a slice whose elements take size bytes.
func at(base mem, row gp, offset, size int) mem {
	return base.Idx(row, uint8(size)).Offset(offset * size)
}
