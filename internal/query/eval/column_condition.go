package eval

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// columnTest is a condition on one column, which it settles for codes rather than rows where it can.
type columnTest struct {
	position  int
	condition *expr.Expr
	perRow    test // takes the column alone
	input     types.Type
	steady    steadiness

	isRanges   bool
	numbers    ranges // the sort keys that pass, for a range condition on numbers
	nullPasses bool   // known for range conditions only

	needles   needles
	usedGrams atomic.Bool

	sets vector.Recent[*codeSet]
}

// codeSet is the codes of one domain that pass.
type codeSet struct {
	domain vector.Domain
	// Once known is set, no code outside the ranges passes. All inside do, unless scattered: then bits says which.
	known     atomic.Bool
	ranges    ranges
	scattered bool
	bits      vector.Mask

	prepare, finish sync.Once
	sweep           *vector.Sweep
}

// mostSetCodes is the largest domain for which a set of codes is spelled out as bits.
const mostSetCodes = 1 << 27

func newColumnTest(position int, column *expr.Column, condition *expr.Expr) *columnTest {
	t := &columnTest{position: position, condition: condition, perRow: oneColumn(column).test(condition), input: column.Type, steady: steadinessOf(condition)}
	t.needles = needlesOf(condition)
	if t.isRanges = isRangeCondition(condition); t.isRanges {
		t.nullPasses = passesNull(condition, column)
		if isNumber(column.Type) {
			t.numbers = solve(condition, numberLine(column.Type))
		}
	}
	return t
}

// decide is asked several times of each stored block.
func (t *columnTest) decide(f *Frame) verdict {
	if f.source == nil {
		return t.decideAnew(f)
	}
	known := &f.known[t.position]
	if known.decidedBy != t {
		known.decidedBy, known.verdict = t, t.decideAnew(f)
	}
	return known.verdict
}

func (t *columnTest) decideAnew(f *Frame) verdict {
	if standIn := t.steady.standIn(f, t.position, t.input); standIn != nil {
		if passed, err := t.perRow.match(standIn, nil); err == nil && passed.Any() {
			return allRows
		} else if err == nil {
			return noRows
		}
	}
	bounds := f.bounds(t.position)
	switch {
	case bounds.Domain != nil:
		set := t.setFor(bounds.Domain)
		if !set.known.Load() {
			break
		}
		if result := set.ranges.cover(bounds.Low, bounds.High); result == noRows || !set.scattered {
			return result
		}
	case bounds.Ranged && t.isRanges:
		ofNulls := noRows
		if t.nullPasses {
			ofNulls = allRows
		}
		if bounds.Low > bounds.High {
			return ofNulls
		}
		if result := t.numbers.cover(bounds.Low, bounds.High); !bounds.HasNulls || result == ofNulls {
			return result
		}
	}
	return someRows
}

func (t *columnTest) match(f *Frame, within vector.Mask) (vector.Mask, error) {
	switch t.decide(f) {
	case noRows:
		return f.arena.Mask(f.rows), nil
	case allRows:
		return f.all(within), nil
	}
	passed, err := t.matchUndecided(f, within)
	if err == nil && f.source != nil && !passed.Any() {
		tested := f.rows
		if within != nil {
			tested = within.Count()
		}
		f.source.Missed(t.position, tested)
	}
	return passed, err
}

func (t *columnTest) matchUndecided(f *Frame, within vector.Mask) (vector.Mask, error) {
	bounds := f.bounds(t.position)
	if bounds.Domain == nil || within != nil && !t.setFor(bounds.Domain).known.Load() {
		return f.matchWhere(within, t.matchRows)
	}
	set := t.setFor(bounds.Domain)
	if !set.known.Load() {
		return t.matchRows(f)
	}
	// A few passes over packed codes beat unpacking them, unless hardly a row is left to test.
	const mostPasses = 3
	wanted := set.ranges.overlapping(bounds.Low, bounds.High)
	if set.scattered || len(wanted) > mostPasses || !f.stored(t.position) || within != nil && within.Count() < len(within)/2 {
		return f.matchWhere(within, t.matchRows)
	}
	passed := f.arena.Mask(f.rows)
	for _, r := range wanted {
		if err := f.source.Match(f.arena, passed, t.position, uint32(r.low), uint32(r.high)); err != nil {
			return nil, err
		}
	}
	return restrict(passed, within), nil
}

// matchRows reads the column, and tests each row.
func (t *columnTest) matchRows(f *Frame) (vector.Mask, error) {
	a := f.arena
	v, err := f.column(t.position)
	if err != nil {
		return nil, err
	}
	if v.Constant {
		passed, err := t.perRow.match(f.around(v.Slice(a, 0, 1)), nil)
		if err != nil || !passed.Any() {
			return a.Mask(f.rows), err
		}
		return a.FullMask(f.rows), nil
	}
	if v.Domain != nil {
		set := t.setFor(v.Domain)
		if !set.known.Load() && (v.Pays() || t.searches(v)) {
			t.tabulate(set)
		}
		if passed := set.match(a, v); passed != nil {
			return passed, nil
		}
	}
	return t.perRow.match(f.around(f.decoded(v)), nil)
}

// searches reports whether looking through a whole dictionary for a needle, which is far quicker
// than decoding its values, beats testing the expected rows.
func (t *columnTest) searches(v *vector.Vector) bool {
	const speedUp, indexedSpeedUp = 16, 256
	size := v.Domain.Size()
	return t.needles.fit(v.Domain) && (size <= speedUp*v.Expected || size <= indexedSpeedUp*v.Expected && t.needles.indexed(v.Domain))
}

func frameAround(a *vector.Arena, v *vector.Vector) *Frame {
	columns := a.Vectors(1)
	columns[0] = v
	return frameOf(a, vector.Batch{Len: v.Len, Columns: columns})
}

// setFor returns the domain's set, which is known at once for a range condition on a sorted domain.
func (t *columnTest) setFor(domain vector.Domain) *codeSet {
	set := t.sets.Get(domain, func() *codeSet { return &codeSet{domain: domain} })
	if set.known.Load() || !t.isRanges {
		return set
	}
	if sorted, ok := domain.(vector.Sorted); ok {
		set.finish.Do(func() {
			set.ranges = solve(t.condition, codeLine(sorted))
			if t.nullPasses {
				set.ranges = append(set.ranges, keyRange{0, 0}).merged()
			}
			set.known.Store(true)
		})
	}
	return set
}

// tabulate tests every value of the set's domain. If one fails, perhaps one that no row has, the set stays unknown.
func (t *columnTest) tabulate(set *codeSet) {
	set.prepare.Do(func() {
		set.bits, set.sweep = make(vector.Mask, vector.MaskWords(set.domain.Size())), vector.NewSweep(0, set.domain.Size())
	})
	if t.needles.indexed(set.domain) {
		t.usedGrams.Store(true)
	}
	complete := set.sweep.Run(func(a *vector.Arena, from, to int) error {
		passed := set.bits[from/64 : vector.MaskWords(to)]
		if t.needles.narrow(passed, set.domain, from, to) {
			return nil
		}
		rows := passed.Rows(a)
		codes := a.Codes(len(rows))
		kernel.MulAddConstant(codes, rows, 1, uint32(from))
		confirmed, err := t.perRow.match(frameAround(a, set.domain.Decode(a, codes)), nil)
		if err != nil {
			return err
		}
		clear(passed)
		for i := range confirmed.All() {
			passed.Set(int(rows[i]))
		}
		return nil
	})
	if complete {
		set.finish.Do(set.summarize)
	}
}

// summarize works the ranges out from the bits.
func (s *codeSet) summarize() {
	low, high, count := -1, -1, 0
	for i, word := range s.bits {
		if word == 0 {
			continue
		}
		if low < 0 {
			low = i*64 + bits.TrailingZeros64(word)
		}
		high, count = i*64+bits.Len64(word)-1, count+bits.OnesCount64(word)
	}
	if count > 0 {
		s.ranges, s.scattered = ranges{{int64(low), int64(high)}}, count <= high-low
	}
	s.known.Store(true)
}

// match returns the rows of a coded vector that pass, or nil if the set cannot tell.
func (s *codeSet) match(a *vector.Arena, v *vector.Vector) vector.Mask {
	if !s.known.Load() {
		return nil
	}
	passed := a.Mask(v.Len)
	switch wanted := s.ranges.overlapping(int64(v.Low), int64(v.High)); {
	case len(wanted) == 0:
	case len(wanted) == 1 && !s.scattered:
		kernel.MatchRange(passed, v.Codes, uint32(wanted[0].low), uint32(wanted[0].high))
	case s.domain.Size() > mostSetCodes && !s.scattered:
		return nil
	default:
		s.prepare.Do(func() {
			s.bits = make(vector.Mask, vector.MaskWords(s.domain.Size()))
			for _, r := range s.ranges {
				s.bits.SetRange(int(r.low), int(r.high)+1)
			}
		})
		kernel.MatchSet(passed, v.Codes, s.bits)
	}
	return passed
}
