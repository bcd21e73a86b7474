package aggregate

import (
	"math"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// CodeTaker is an Accumulator of one argument that can take the codes of some domains without their being decoded,
// or their nulls being picked out.
type CodeTaker interface {
	// TakeCodes is Update for rows that may be null. It reports whether it took them.
	TakeCodes(a *vector.Arena, groups Groups, v *vector.Vector) bool
	// Settle must be called between TakeCodes and Export or Finish.
	Settle()
}

// staging is a word for each group, in which codes of one domain are gathered before they are turned into values.
type staging struct {
	domain vector.Domain
	cells  []uint64
	room   int // for rows, before the cells could overflow
}

// A cell of a sum holds the number of values above the sum of their codes.
const (
	stagedSumBits = 40
	stagedRows    = 1<<(64-stagedSumBits) - 1
)

// linearOf returns v's domain if its numbers are evenly spaced, and so small that a cell's worth cannot overflow.
func linearOf(v *vector.Vector) *vector.Linear {
	const mostBase = 1 << (stagedSumBits - 2)
	domain, _ := v.Domain.(*vector.Linear)
	if domain == nil || domain.Of == types.Float || domain.Base > mostBase || domain.Base < -mostBase {
		return nil
	}
	return domain
}

// admit makes room for v's rows, calling settle if need be, unless too few are expected to pay for a pass over the cells.
// Only cells that add codes up can overflow.
func (s *staging) admit(v *vector.Vector, groups int, adds bool, settle func()) bool {
	const rowsWorthACell = 16
	if v.Domain != s.domain || s.room < v.Len {
		room := math.MaxInt
		if adds {
			room = min(stagedRows, (1<<stagedSumBits-1)/v.Domain.Size())
		}
		if room < v.Len || min(room, v.Expected) < rowsWorthACell*groups {
			return false
		}
		settle()
		s.domain, s.room = v.Domain, room
	}
	s.cells, s.room = grown(s.cells, groups), s.room-v.Len
	return true
}

// drain visits the cells that are not zero, and empties them.
func (s *staging) drain(visit func(group uint32, cell uint64)) {
	if s.domain == nil {
		return
	}
	for group, cell := range s.cells {
		if cell != 0 {
			visit(uint32(group), cell)
			s.cells[group] = 0
		}
	}
	s.domain = nil
}

// stagedCell returns what a code adds to a cell. Adding this much to it carries into the count, unless it is zero.
func stagedCell(code uint32) uint64 {
	return uint64(code) + (uint64(code)+1<<stagedSumBits-1)&(1<<stagedSumBits)
}

func stageSums(cells []uint64, groups, codes []uint32) {
	i := 0
	for ; i+4 <= len(groups); i += 4 {
		g, c := (*[4]uint32)(groups[i:i+4]), (*[4]uint32)(codes[i:i+4])
		cells[g[0]] += stagedCell(c[0])
		cells[g[1]] += stagedCell(c[1])
		cells[g[2]] += stagedCell(c[2])
		cells[g[3]] += stagedCell(c[3])
	}
	for ; i < len(groups); i++ {
		cells[groups[i]] += stagedCell(codes[i])
	}
}

// takeExtremes is TakeCodes for the greatest value, if sign is 1, or the least, if it is -1.
func (s *staging) takeExtremes(groups Groups, v *vector.Vector, slots int, sign uint32, settle func()) bool {
	if _, sorted := v.Domain.(vector.Sorted); !sorted || groups.IDs == nil || !s.admit(v, slots, false, settle) {
		return false
	}
	stageGreatest(s.cells, groups.IDs, v.Codes, sign)
	return true
}

// drainExtremes returns the groups that takeExtremes has had values for, and those values; both are nil if there are none.
func (s *staging) drainExtremes(sign uint32) (groups []uint32, values *vector.Vector) {
	domain := s.domain
	var codes []uint32
	s.drain(func(group uint32, cell uint64) {
		groups, codes = append(groups, group), append(codes, uint32(cell)*sign)
	})
	if groups == nil {
		return nil, nil
	}
	return groups, domain.Decode(nil, codes)
}

// stageGreatest keeps each group's greatest code times sign, which as an unsigned number is zero only for null.
func stageGreatest(cells []uint64, groups, codes []uint32, sign uint32) {
	raise := func(group, code uint32) {
		if key := uint64(code * sign); key > cells[group] {
			cells[group] = key
		}
	}
	i := 0
	for ; i+4 <= len(groups); i += 4 {
		g, c := (*[4]uint32)(groups[i:i+4]), (*[4]uint32)(codes[i:i+4])
		raise(g[0], c[0])
		raise(g[1], c[1])
		raise(g[2], c[2])
		raise(g[3], c[3])
	}
	for ; i < len(groups); i++ {
		raise(groups[i], codes[i])
	}
}
