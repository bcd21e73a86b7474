package segment

import (
	"cmp"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// Which columns of text get a Bloom filter. Small ones cost next to nothing. Large ones only pay where values
// are so rare that other segments are likely to lack them, and share half a byte for each row.
const (
	maxFilters         = 8
	leastFilteredRows  = 1024
	leastFilterValues  = 16
	rowsPerSmallByte   = 64
	mostRowsPerValue   = 8
	largeBitsPerRow    = 4
	smallBitsPerValue  = 10
	largeBitsPerValue  = 6
	fewestBitsPerValue = 4
)

// FilterPlace is where in its file a Filter is, so that it can be fetched alone.
type FilterPlace struct {
	Offset    int64  `json:"at"`
	SizeBytes int64  `json:"size"`
	Checksum  uint32 `json:"crc"`
}

// Filter is a Bloom filter of the values in one column of text: the number of probes, then the bits.
type Filter []byte

// Read checks the bytes that were found at the place.
func (p FilterPlace) Read(data []byte) (Filter, error) {
	if int64(len(data)) != p.SizeBytes || len(data) < 2 || checksum(data) != p.Checksum {
		return nil, damaged("a segment", "a Bloom filter fails its checksum")
	}
	return data, nil
}

// verifyFilter checks a section that scans never read.
func (f *File) verifyFilter(p *part) error {
	l := &loader{name: f.name, mapping: f.mapping.Load(), part: p, unsound: &f.unsound}
	if l.mapping == nil || !l.has(sectionFilter) {
		return nil
	}
	_, err := loadSection(l, sectionFilter, func(data []byte) (Filter, bool) { return nil, len(data) > 1 })
	return err
}

// MayHold is false only of text that no row has.
func (f Filter) MayHold(text string) bool {
	for at, bit := range f.probes(text) {
		if f[at]&bit == 0 {
			return false
		}
	}
	return true
}

func (f Filter) probes(text string) func(func(at uint64, bit byte) bool) {
	return func(yield func(uint64, byte) bool) {
		hash := xxh3.HashString(text)
		step := bits.RotateLeft64(hash, 32)
		for range f[0] {
			position, _ := bits.Mul64(hash, 8*uint64(len(f)-1))
			if hash += step; !yield(1+position/8, 1<<(position%8)) {
				return
			}
		}
	}
}

// addFilters gives a filter to the columns in which one is worth its bytes.
func addFilters(jobs []*job, rows int) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool {
		return rows < leastFilteredRows || !j.isWholeColumn || j.words == nil || j.words.Size() <= leastFilterValues || !utf8.ValidString(j.part.path[0])
	})
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(b.words.Size(), a.words.Size()) })
	spareBits, added := largeBitsPerRow*rows, 0
	for _, j := range jobs {
		values, bitsPerValue := j.words.Size()-1, smallBitsPerValue
		if values*bitsPerValue/8 > rows/rowsPerSmallByte {
			if bitsPerValue = min(largeBitsPerValue, spareBits/values); bitsPerValue < fewestBitsPerValue || values < rows/mostRowsPerValue {
				continue
			}
			spareBits -= values * bitsPerValue
		}
		filter := make(Filter, 1+(values*bitsPerValue+7)/8)
		filter[0] = byte((2*bitsPerValue + 1) / 3) // about ln 2 probes for each bit
		for word := range j.words.All {
			for at, bit := range filter.probes(word) {
				filter[at] |= bit
			}
		}
		j.addSection(sectionFilter, filter)
		if added++; added == maxFilters {
			return
		}
	}
}
