package encoding

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const maxLinearCodes = math.MaxUint32

// FitLinear returns the least domain that holds every value of some streams of one type,
// or nil if no domain of 32-bit codes does.
func FitLinear(t types.Type, streams []*Numbers) *vector.Linear {
	low, high, decimals := int64(math.MaxInt64), int64(math.MinInt64), 0
	for _, s := range streams {
		least, greatest := s.Bounds()
		low, high = min(low, least), max(high, greatest)
	}
	if low <= high && t.Layout() == types.Doubles {
		var ok bool
		if low, high, decimals, ok = scaledBounds(t, streams); !ok {
			return nil
		}
	}
	if low > high || low == math.MinInt64 || uint64(high-low) > maxLinearCodes-2 {
		return nil
	}
	return &vector.Linear{Of: t, Base: low - 1, Divisor: powersOfTen[decimals], Codes: int(high-low) + 2}
}

// scaledBounds brings all blocks to the same number of digits.
func scaledBounds(t types.Type, streams []*Numbers) (low, high int64, decimals int, ok bool) {
	least, greatest := math.Inf(1), math.Inf(-1) // whole numbers, and so exact while under the limit
	for _, s := range streams {
		for b := range s.Blocks {
			var r numberBlock
			if r.parse(b, s.BlockRows(int(b.Number))); r.decimals == notDecimal || r.odd.count > 0 {
				return 0, 0, 0, false
			}
			if r.decimals > decimals {
				factor := powersOfTen[r.decimals-decimals]
				least, greatest, decimals = least*factor, greatest*factor, r.decimals
			}
			factor, top := powersOfTen[decimals-r.decimals], math.RoundToEven(types.FromSortKey(b.High)*powersOfTen[r.decimals])
			least, greatest = min(least, float64(r.base)*factor), max(greatest, top*factor)
		}
	}
	return int64(least), int64(greatest), decimals, max(-least, greatest) < scaledLimit(t == types.Float)
}

func decimalsIn(domain *vector.Linear) int { return slices.Index(powersOfTen[:], domain.Divisor) }

// Recode returns the values of a block as codes in a domain from FitLinear, and their rows as a Codec does.
func (s *Numbers) Recode(a *vector.Arena, b *Block, domain *vector.Linear) (rows, codes []uint32) {
	var r numberBlock
	if r.parse(b, s.BlockRows(int(b.Number))); b.HasNulls {
		rows = r.present.rows(a)
	}
	// Codes fit 32 bits, so the low halves alone, in wrapping arithmetic, give them.
	factor := int64(powersOfTen[decimalsIn(domain)-max(r.decimals, 0)])
	codes = r.low.read(a, nil)
	kernel.MulAddConstant(codes, codes, uint32(factor<<r.shift), uint32(r.base*factor-domain.Base))
	return rows, codes
}

// LinearBytes returns a domain from FitLinear as a file holds it.
func LinearBytes(domain *vector.Linear) []byte {
	return AppendInt(AppendInt(binary.AppendVarint(nil, domain.Base), decimalsIn(domain)), domain.Codes)
}

// OpenLinear reads what LinearBytes wrote, and reports whether it is sound.
func OpenLinear(data []byte, t types.Type) (*vector.Linear, bool) {
	c := NewCursor(data)
	domain := &vector.Linear{Of: t, Base: c.Varint(), Divisor: powersOfTen[c.Int(MaxDecimals)], Codes: c.Int(maxLinearCodes)}
	top := domain.Base + int64(domain.Codes-1)
	c.Require(domain.Codes > 1 && top > domain.Base)
	if limit := int64(scaledLimit(t == types.Float)); t.Layout() == types.Doubles {
		c.Require(domain.Base >= -limit && top < limit)
	}
	return domain, !c.Failed()
}
