package spill

import (
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Partitions splits rows among files so that rows with equal keys meet in one. It is safe for concurrent use.
type Partitions struct {
	Files []*File
	level int
}

const fanOut = 16

// NewPartitions returns empty partitions. Splitting one of their files again takes the next level.
// Partitions of the same level put equal keys in files of the same number.
func NewPartitions(dir string, columns []types.Type, level int) *Partitions {
	p := &Partitions{Files: make([]*File, fanOut), level: level}
	for i := range p.Files {
		p.Files[i] = NewFile(dir, columns)
	}
	return p
}

// Limit is File.Limit for each of the files.
func (p *Partitions) Limit(admit func(sizeBytes int) error) *Partitions {
	for _, file := range p.Files {
		file.Limit(admit)
	}
	return p
}

// Append adds a batch whose rows have the given keys.
func (p *Partitions) Append(a *vector.Arena, batch vector.Batch, keys []*vector.Vector) error {
	return Split(a, batch, keys, fanOut, p.level, func(i int, rows vector.Batch) error { return p.Files[i].Append(a, rows) })
}

// Split deals a batch's rows several ways by their keys, and visits each way that got some.
// Another seed deals them differently.
func Split(a *vector.Arena, batch vector.Batch, keys []*vector.Vector, ways, seed int, visit func(way int, rows vector.Batch) error) error {
	rows := make([][]uint32, ways)
	for i := range rows {
		rows[i] = a.Codes(batch.Len)[:0]
	}
	for row, hash := range vector.HashRows(a, batch.Len, keys, int64(seed)) {
		way := uint64(uint32(hash)) * uint64(ways) >> 32
		rows[way] = append(rows[way], uint32(row))
	}
	for way, taken := range rows {
		if len(taken) == 0 {
			continue
		}
		if err := visit(way, batch.Take(a, taken)); err != nil {
			return err
		}
	}
	return nil
}

// Close deletes the files.
func (p *Partitions) Close() {
	for _, file := range p.Files {
		file.Close()
	}
}

// SizeBytes returns the size of all files.
func (p *Partitions) SizeBytes() (size int64) {
	for _, file := range p.Files {
		size += file.SizeBytes()
	}
	return size
}
