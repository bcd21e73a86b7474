package encoding

import (
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/vector"
)

// MaxDecimals is the most digits after the point that a scaled decimal has.
const MaxDecimals = 18

const notDecimal = -1

var powersOfTen = [MaxDecimals + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// scaledLimit returns the magnitude below which neighbouring scaled integers are sure to be different numbers.
func scaledLimit(isFloat bool) float64 {
	if isFloat {
		return 1 << 23
	}
	return 1 << 51
}

// toScaled returns the integer that gives value, bit for bit, when divided by power, if there is one.
func toScaled(value, power, limit float64, isFloat bool) (int64, bool) {
	rounded := math.RoundToEven(value*power) + 0 // no integer is negative zero
	back := rounded / power
	if isFloat {
		back = float64(float32(back))
	}
	return int64(rounded), math.Float64bits(back) == math.Float64bits(value) && math.Abs(rounded) < limit
}

// decimalsOf returns the fewest digits after the point, from the given number up, that write value;
// or more than MaxDecimals if none do.
func decimalsOf(value float64, from int, isFloat bool) int {
	for ; from <= MaxDecimals; from++ {
		if _, exact := toScaled(value, powersOfTen[from], scaledLimit(isFloat), isFloat); exact {
			break
		}
	}
	return from
}

// decimalBlock is doubles as scaled integers.
type decimalBlock struct {
	decimals int
	integers []int64
	odd      []uint32 // where the integer is only a stand-in
}

// scale finds the number of digits that stores values best. If most are no decimals, it returns their bits.
func scale(a *vector.Arena, values []float64, isFloat bool) decimalBlock {
	raw := decimalBlock{decimals: notDecimal, integers: Bits(values)}
	var buffer [9]int
	sample := buffer[:min(len(buffer), len(values))]
	for i := range sample {
		sample[i] = decimalsOf(values[i*len(values)/len(sample)], 0, isFloat)
	}
	slices.Sort(sample)
	guess := sample[len(sample)*2/3]
	if guess > MaxDecimals {
		return raw
	}
	block := scaleBy(a, values, guess, isFloat)
	if better := reconsider(values, block, isFloat); better != guess {
		block = scaleBy(a, values, better, isFloat)
	}
	if 3*len(block.odd) > len(values) {
		return raw
	}
	return block
}

func scaleBy(a *vector.Arena, values []float64, decimals int, isFloat bool) decimalBlock {
	integers, odd := a.Longs(len(values)), a.Codes(len(values))[:0]
	power, limit := powersOfTen[decimals], scaledLimit(isFloat)
	for i, value := range values {
		var exact bool
		if integers[i], exact = toScaled(value, power, limit, isFloat); !exact {
			odd = append(odd, uint32(i))
		}
	}
	// A stand-in that is one of the other integers widens nothing.
	ordinary := 0
	for ordinary < len(odd) && int(odd[ordinary]) == ordinary {
		ordinary++
	}
	for _, at := range odd {
		integers[at] = integers[min(ordinary, len(values)-1)]
	}
	return decimalBlock{decimals, integers, odd}
}

// reconsider weighs more digits for all values against storing the odd ones whole. Digits that leave none odd,
// and all small, always win, since they let the column be read as codes.
func reconsider(values []float64, block decimalBlock, isFloat bool) int {
	const bitsPerDigit, bitsPerOdd = 3.33, 80
	if len(block.odd) == 0 {
		return block.decimals
	}
	var needing [MaxDecimals + 2]int
	for _, at := range block.odd {
		needing[decimalsOf(values[at], block.decimals+1, isFloat)]++
	}
	largest := float64(max(slices.Max(block.integers), -slices.Min(block.integers), 1))
	best, leastBits, odd := block.decimals, float64(len(block.odd))*bitsPerOdd, len(block.odd)
	for decimals := block.decimals + 1; decimals <= MaxDecimals && odd > 0; decimals++ {
		if largest *= 10; largest >= scaledLimit(isFloat) {
			break
		}
		odd -= needing[decimals]
		cost := float64((decimals-block.decimals)*len(values))*bitsPerDigit + float64(odd)*bitsPerOdd
		if cost < leastBits || odd == 0 && largest < 1<<31 {
			best, leastBits = decimals, cost
		}
	}
	return best
}
