package group

import (
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// span is a run of whole numbers whose ids are computed rather than looked up: base+1 has id 1, and so on up
// to count. Keys such as customer or order numbers then need no hashing. The zero span holds no number.
type span struct {
	base  int64
	count uint32
}

const (
	mostSpanIDs = 1 << 28
	// leastSpanIDs is the size of domain up to which a table from codes to ids is as quick, and gives fewer ids.
	leastSpanIDs = 1 << 12
	mostSpanBase = 1 << 61 // so that nothing here overflows
)

// spannable returns v's domain if its values could lie in a span.
func spannable(v *vector.Vector) *vector.Linear {
	domain, _ := v.Domain.(*vector.Linear)
	if domain == nil || domain.Of.Layout() != types.Longs || domain.Base > mostSpanBase || domain.Base < -mostSpanBase {
		return nil
	}
	return domain
}

// covering returns a span that agrees with s and holds as much of a domain as it can.
func (s span) covering(domain *vector.Linear) span {
	if s.count == 0 { // leave room below for other segments, whose values may start a little lower
		s.base = domain.Base - int64(domain.Codes/64)
	}
	if count := domain.Base + int64(domain.Codes-1) - s.base; count > int64(s.count) && count <= mostSpanIDs {
		s.count = uint32(count)
	}
	return s
}

// idOf returns zero for a number outside the span.
func (s span) idOf(value int64) uint32 {
	if offset := uint64(value - s.base); offset <= uint64(s.count) {
		return uint32(offset)
	}
	return 0
}

// encode writes the ids of a coded vector's rows, and reports whether the span holds them all.
func (s span) encode(a *vector.Arena, v *vector.Vector, ids []uint32) bool {
	domain := spannable(v)
	if domain == nil || s.idOf(domain.Base+int64(max(v.Low, 1))) == 0 || s.idOf(domain.Base+int64(v.High)) == 0 {
		return false
	}
	kernel.MulAddConstant(ids, v.Codes, 1, uint32(domain.Base-s.base))
	for row := range v.NullMask(a).All() {
		ids[row] = 0
	}
	return true
}

// mostlyDistinct reports whether so many of some codes differ that their domain is probably well filled.
func mostlyDistinct(a *vector.Arena, codes []uint32) bool {
	const buckets = 1 << 12
	seen := a.Mask(buckets)
	for _, code := range codes {
		seen.Set(int(vector.HashLong(int64(code)) % buckets))
	}
	return 8*seen.Count() > len(codes)
}

// spanned writes the ids of a coded vector's rows if the dictionary's span holds them, or can be made to.
// The span only grows for as long as no value has had to be hashed.
func (d *Dictionary) spanned(a *vector.Arena, v *vector.Vector, ids []uint32) bool {
	domain := spannable(v)
	if domain == nil {
		return false
	}
	if d.span.Load().encode(a, v, ids) {
		return true
	}
	if d.Hashed() > 0 || domain.Codes <= leastSpanIDs || !mostlyDistinct(a, v.Codes) {
		return false
	}
	d.mutex.Lock()
	if d.longs.size() == 1 {
		d.setSpan(d.span.Load().covering(domain))
	}
	d.mutex.Unlock()
	return d.span.Load().encode(a, v, ids)
}

func (d *Dictionary) setSpan(s span) {
	d.span.Store(&s)
	d.size.Store(int64(s.count) + 1)
}

// number writes the ids of values: their places in the span, or else what hashed makes of them, above those.
func (s span) number(a *vector.Arena, ids []uint32, values []int64, hashed func(ids []uint32, values []int64) bool) bool {
	if s.count == 0 {
		return hashed(ids, values)
	}
	outside := a.Mask(len(values))
	kernel.MatchLongs(outside, values, s.base+1, s.base+int64(s.count))
	outside.Invert(len(values))
	for i, value := range values {
		ids[i] = uint32(value - s.base)
	}
	rows := outside.Rows(a)
	others, found := a.Longs(len(rows)), a.Codes(len(rows))
	kernel.Gather64(others, values, rows)
	all := hashed(found, others)
	for i, row := range rows {
		ids[row] = found[i] + s.count*min(found[i], 1)
	}
	return all
}

// decode writes the values of ids, given those of the hashed ones.
func (s span) decode(values []int64, ids []uint32, hashed []int64) {
	if s.count == 0 {
		kernel.Gather64(values, hashed, ids)
		return
	}
	for i, id := range ids {
		if values[i] = s.base + int64(id); id > s.count {
			values[i] = hashed[id-s.count]
		}
	}
}
