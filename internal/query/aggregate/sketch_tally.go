package aggregate

import (
	"github.com/ogham-db/ogham/internal/sketch/ranks"
	"github.com/ogham-db/ogham/internal/vector"
)

// maxTallyCells keeps a tally within the processor's cache.
const maxTallyCells = 1 << 17

// codeTally counts, for each group, the rows that hold each of a narrow range of numbers. That is quicker than
// feeding a quantile sketch row by row, and loses nothing.
type codeTally struct {
	domain vector.Linear // covers those of all the rows counted
	values []float64     // by code
	counts []uint64      // by group, then code
	credit int           // rows seen that have not yet paid for starting a tally afresh
}

// fitTally reports whether the tally can count codes of the domain, and widens it if that pays.
func (s *rankStates) fitTally(domain *vector.Linear, rows int) bool {
	t, wider := &s.tally, *domain
	t.credit += rows
	if gap := domain.Base - t.domain.Base; domain.Of == t.domain.Of && domain.Divisor == t.domain.Divisor &&
		gap > -maxTallyCells && gap < maxTallyCells && gap < 0 == (domain.Base < t.domain.Base) {
		wider.Base = min(domain.Base, t.domain.Base)
		wider.Codes = max(domain.Codes+int(domain.Base-wider.Base), t.domain.Codes+int(t.domain.Base-wider.Base))
	}
	cells := wider.Codes * len(s.of)
	if wider.Codes > maxTallyCells || cells > maxTallyCells {
		return false
	}
	if wider != t.domain {
		cost := cells + len(t.counts)
		if t.credit < cost {
			return false
		}
		for group := uint32(0); t.has(group); group++ {
			s.change(group, func(summary *ranks.Summary) { t.pour(group, summary) })
		}
		var heap *vector.Arena
		*t = codeTally{domain: wider, values: rankedNumbers(heap, wider.Decode(heap, heap.Sequence(0, wider.Codes))), credit: t.credit - cost}
	}
	t.counts = grown(t.counts, cells)
	return true
}

func (t *codeTally) add(groups Groups, codes []uint32, domain *vector.Linear) {
	counts, stride := t.counts[domain.Base-t.domain.Base:], uint32(t.domain.Codes)
	if groups.IDs == nil {
		counts = counts[groups.Only*stride:]
		for _, code := range codes {
			counts[code]++
		}
		return
	}
	ids := groups.IDs[:len(codes)]
	for i, code := range codes {
		counts[ids[i]*stride+code]++
	}
}

func (t *codeTally) has(group uint32) bool { return int(group)*t.domain.Codes < len(t.counts) }

// pour adds a group's counts to a summary, and keeps them.
func (t *codeTally) pour(group uint32, into *ranks.Summary) {
	if !t.has(group) {
		return
	}
	counts := t.counts[int(group)*t.domain.Codes:]
	for code, value := range t.values {
		into.AddWeighted(value, counts[code])
	}
}
