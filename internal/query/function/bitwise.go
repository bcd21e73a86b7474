package function

import (
	"math"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
)

func init() {
	two := func(sql, native, doc string, loop func(dst, x, y []int64)) {
		Bitwise.define(sql, native, "x integer, y integer", doc, always(types.Long, pairwise(loop)))
	}
	two("BITWISE_AND", "bitwiseAnd", "The bits that are set in both.", kernel.AndLongs)
	two("BITWISE_OR", "bitwiseOr", "The bits that are set in either.", kernel.OrLongs)
	two("BITWISE_XOR", "bitwiseXor", "The bits that are set in just one.", kernel.XorLongs)
	two("BITWISE_SHIFT_LEFT", "bitwiseShiftLeft", "Shifts x left by y modulo 64.", func(dst, x, y []int64) {
		for i := range dst {
			dst[i] = x[i] << (y[i] & 63)
		}
	})
	two("BITWISE_SHIFT_RIGHT", "bitwiseShiftRight", "Shifts x right by y modulo 64, keeping its sign.", func(dst, x, y []int64) {
		for i := range dst {
			dst[i] = x[i] >> (y[i] & 63)
		}
	})
	Bitwise.define("BITWISE_COMPLEMENT", "bitwiseComplement", "x integer", "Flips every bit.", always(types.Long, unary(func(x int64) int64 { return ^x })))
	Bitwise.define("BITWISE_CONVERT_DOUBLE_TO_LONG_BITS", "bitwiseConvertDoubleToLongBits", "x double", "The IEEE 754 bits of a double.",
		always(types.Long, unary(func(x float64) int64 { return int64(math.Float64bits(x)) })))
	Bitwise.define("BITWISE_CONVERT_LONG_BITS_TO_DOUBLE", "bitwiseConvertLongBitsToDouble", "x integer", "The double that has the given IEEE 754 bits.",
		always(types.Double, unary(func(x int64) float64 { return math.Float64frombits(uint64(x)) })))
}
