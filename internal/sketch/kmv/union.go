package kmv

import (
	"math/bits"
	"slices"
)

// Union gathers hashes and samples into one sample of at most k hashes.
type Union struct {
	table Sample // Hashes is a hash table, probed linearly, with 0 in free slots
	count int32
	k     int32
}

// NewUnion returns an empty union. k must pass CheckK.
func NewUnion(k, width int) Union {
	return Union{table: Sample{Theta: MaxTheta, Width: width}, k: int32(k)}
}

// SizeBytes returns the memory in use.
func (u *Union) SizeBytes() int { return 8 + u.table.SizeBytes() }

// Wants reports whether Add would keep the hash. Most hashes of a large set stop here.
func (u *Union) Wants(hash uint64) bool { return hash-1 < u.table.Theta-1 }

// Add adds a hash, and adds row to the numbers that it carries. It returns the growth in bytes.
func (u *Union) Add(hash uint64, row []float64) (grownBytes int) {
	if int(u.count)*4 >= len(u.table.Hashes)*3 {
		before := u.SizeBytes()
		u.makeRoom()
		grownBytes = u.SizeBytes() - before
	}
	if u.Wants(hash) {
		u.insert(hash, row)
	}
	return grownBytes
}

func (u *Union) insert(hash uint64, row []float64) {
	hashes := u.table.Hashes
	mask := len(hashes) - 1
	i := int(hash) & mask
	for hashes[i] != hash {
		if hashes[i] == 0 {
			hashes[i] = hash
			u.count++
			break
		}
		i = (i + 1) & mask
	}
	if len(row) > 0 {
		addRow(u.table.Row(i), row)
	}
}

// makeRoom doubles the table until it has 2k slots, and after that drops all but k hashes.
func (u *Union) makeRoom() {
	old, slots := u.table, max(4, 2*len(u.table.Hashes))
	if slots > 2*int(u.k) {
		slots, u.table.Theta = len(old.Hashes), u.trimmedTheta()
	}
	u.table.Hashes, u.table.Values, u.count = make([]uint64, slots), make([]float64, slots*old.Width), 0
	for i, hash := range old.Hashes {
		if u.Wants(hash) {
			u.insert(hash, old.Row(i))
		}
	}
}

// trimmedTheta returns the threshold that leaves at most k hashes. Hashes are uniform, so a count by
// their leading bits narrows the search to a few.
func (u *Union) trimmedTheta() uint64 {
	if u.count <= u.k {
		return u.table.Theta
	}
	const lgBuckets = 8
	shift := max(0, bits.Len64(u.table.Theta)-lgBuckets)
	var counts [1 << lgBuckets]int32
	for _, hash := range u.table.Hashes {
		if u.Wants(hash) {
			counts[hash>>shift]++
		}
	}
	bucket, skip := uint64(0), u.k
	for ; counts[bucket] <= skip; bucket++ {
		if skip -= counts[bucket]; int(bucket) == len(counts)-1 {
			return u.table.Theta // a merge has lowered the threshold past the surplus
		}
	}
	candidates := make([]uint64, 0, counts[bucket])
	for _, hash := range u.table.Hashes {
		if hash>>shift == bucket && u.Wants(hash) {
			candidates = append(candidates, hash)
		}
	}
	slices.Sort(candidates)
	return candidates[skip]
}

// AddSample adds a set. A union that has had no hashes takes the sample's width.
func (u *Union) AddSample(s *Sample) error {
	if u.table.Hashes == nil && !s.IsEmpty() {
		u.table.Width = s.Width
	}
	if err := s.CheckWidth(u.table.Width); err != nil {
		return err
	}
	u.table.Theta = min(u.table.Theta, s.Theta)
	for i, hash := range s.Hashes {
		if !u.Wants(hash) {
			break
		}
		u.Add(hash, s.Row(i))
	}
	return nil
}

// Estimate returns the estimate that Result would give, without sorting.
func (u *Union) Estimate() float64 {
	trimmed, kept := Sample{Theta: u.trimmedTheta()}, 0
	for _, hash := range u.table.Hashes {
		if hash-1 < trimmed.Theta-1 {
			kept++
		}
	}
	return float64(kept) / trimmed.Fraction()
}

// Result returns a copy of the sample so far.
func (u *Union) Result() Sample {
	trimmed := u.table
	trimmed.Theta = u.trimmedTheta()
	return trimmed.sorted()
}
