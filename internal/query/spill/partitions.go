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
	var rows [fanOut][]uint32
	for i := range rows {
		rows[i] = a.Codes(batch.Len)[:0]
	}
	for row, hash := range vector.HashRows(a, batch.Len, keys, int64(p.level)) {
		rows[uint64(hash)%fanOut] = append(rows[uint64(hash)%fanOut], uint32(row))
	}
	for i, file := range p.Files {
		if len(rows[i]) == 0 {
			continue
		}
		if err := file.Append(a, batch.Take(a, rows[i])); err != nil {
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
