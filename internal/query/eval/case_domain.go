package eval

import (
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// choice is what one branch of a CASE gave, for every row or only for those that chose it.
type choice struct {
	branch int
	rows   vector.Mask
	values *vector.Vector
}

// branchDomains lists the domains of a CASE's branches end to end, so that text which it picks from coded columns stays coded.
type branchDomains struct {
	of     []vector.Domain // nil for a branch that no row has taken
	starts []int
	image  image
}

// coded returns the choices as one coded vector, or nil if that does not pay.
func (c *caseValue) coded(a *vector.Arena, rows int, choices []choice) *vector.Vector {
	var first *vector.Vector
	for _, chosen := range choices {
		switch v := chosen.values; {
		case c.literals[chosen.branch] != nil:
		case !v.Pays() || v.SeldomRepeats():
			return nil
		case first == nil:
			first = v
		}
	}
	if first == nil {
		return nil
	}
	domains := c.domains.covering(rows, c.literals, choices)
	if domains == nil {
		return nil
	}
	listed := domains.image.fill(c.of, domains.size(), domains.decode)
	if listed == nil {
		return nil
	}
	result := a.Coded(listed, a.Codes(rows))
	result.Expected = first.Expected * rows / first.Len
	for _, chosen := range choices {
		codes, start := chosen.values.Codes, uint32(domains.starts[chosen.branch])
		for i, row := range chosen.rows.Rows(a) {
			switch len(codes) {
			case 0:
				result.Codes[row] = start
			case rows:
				result.Codes[row] = start + codes[row]
			default:
				result.Codes[row] = start + codes[i]
			}
		}
	}
	return result
}

// madeDomains is those that a CASE has made lately.
type madeDomains struct {
	mutex  sync.Mutex
	recent []*branchDomains // the latest is last
	// credit is the rows so far, less the codes that were listed for them. Batches whose domains keep changing go without.
	credit int
}

// covering returns domains that have those of the choices, or nil if making them would not pay.
func (m *madeDomains) covering(rows int, literals []vector.Domain, choices []choice) *branchDomains {
	const freeCodes, rowsForEachCode = 1 << 16, 4
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.credit += rows / rowsForEachCode
	of := literals
	for _, known := range slices.Backward(m.recent) {
		if lacks, differs := known.compare(choices); !lacks && !differs {
			return known
		} else if !differs { // its rows took other branches, as later ones will again
			of = known.of
			break
		}
	}
	made := newBranchDomains(slices.Clone(of), choices)
	if made.size() > m.credit+freeCodes {
		return nil
	}
	m.credit -= made.size()
	m.recent = append(m.recent[max(0, len(m.recent)-vector.RecentDomains):], made)
	return made
}

func newBranchDomains(of []vector.Domain, choices []choice) *branchDomains {
	for _, chosen := range choices {
		if chosen.values.Domain != nil {
			of[chosen.branch] = chosen.values.Domain
		}
	}
	starts := make([]int, len(of)+1)
	for branch, domain := range of {
		if starts[branch+1] = starts[branch]; domain != nil {
			starts[branch+1] += domain.Size()
		}
	}
	return &branchDomains{of: of, starts: starts}
}

func (d *branchDomains) size() int { return d.starts[len(d.of)] }

func (d *branchDomains) compare(choices []choice) (lacks, differs bool) {
	for _, chosen := range choices {
		if own, wanted := d.of[chosen.branch], chosen.values.Domain; wanted != nil && own != wanted {
			lacks, differs = lacks || own == nil, differs || own != nil
		}
	}
	return lacks, differs
}

// decode takes consecutive codes.
func (d *branchDomains) decode(a *vector.Arena, codes []uint32) (*vector.Vector, error) {
	var pieces []*vector.Vector
	for branch, domain := range d.of {
		from, to := max(int(codes[0]), d.starts[branch]), min(int(codes[0])+len(codes), d.starts[branch+1])
		if from < to {
			pieces = append(pieces, domain.Decode(a, a.Sequence(from-d.starts[branch], to-from)))
		}
	}
	return vector.Concat(a, types.String, pieces), nil
}
