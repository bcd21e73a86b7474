// Package encoding packs columns of numbers in blocks of vector.BatchRows rows, and reads them in place.
//
// A Stream of Codes holds 32-bit codes, zero being null; a Stream of Numbers holds longs or doubles. Each block
// has the encoding that suits it and knows its own bounds, and a block of nothing but nulls is left out.
// Builders and sealed files hold the same blocks. Those from a file are checked once, when the stream is
// opened, so reading has no errors and no checks.
package encoding

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
)

// Block is the encoded rows of one block, of which at least one is not null. It never changes.
type Block struct {
	Number   uint32
	HasNulls bool
	// Codes from a file that are simply packed over Low have their width here, and where in data their bits start,
	// which spares a read of a few rows the wait for the header. BitsAt is zero for all other blocks.
	width, bitsAt uint8
	Low, High     int64 // bounds on its codes, or on its numbers as segment.Ranged gives them
	data          []byte
}

// Stream is a column's blocks.
type Stream struct {
	Rows   int
	blocks []Block // in rising order
	last   Block   // one more, if it has data, so that a snapshot need not copy the others
}

// Add appends a block that comes after all others.
func (s *Stream) Add(b Block) { s.blocks = append(s.blocks, b) }

// BlockRows returns the number of rows in a block.
func (s *Stream) BlockRows(number int) int {
	return min(vector.BatchRows, s.Rows-number*vector.BatchRows)
}

// Find returns the block with the given number, or nil if all of its rows are null.
func (s *Stream) Find(number int) *Block {
	if number < len(s.blocks) && int(s.blocks[number].Number) == number {
		return &s.blocks[number]
	}
	if s.last.data != nil && int(s.last.Number) == number {
		return &s.last
	}
	if at, found := search(s.blocks, number); found {
		return &s.blocks[at]
	}
	return nil
}

// ahead asks the processor for the next block if only a few rows of this one are read. It foresees only sweeps.
func (s *Stream) ahead(number int, selected *vector.Selection) {
	const mostBytes = 8 << 10
	if selected != nil && selected.Sparse() && selected.Count > 1 && number+1 < len(s.blocks) {
		data := s.blocks[number+1].data // the block's own place, unless some before it are all null
		kernel.PrefetchBytes(data[:min(len(data), mostBytes)])
	}
}

func search(blocks []Block, number int) (int, bool) {
	return slices.BinarySearchFunc(blocks, number, func(b Block, number int) int { return cmp.Compare(int(b.Number), number) })
}

// Blocks yields the blocks that are not all null, in order.
func (s *Stream) Blocks(yield func(*Block) bool) {
	for i := range s.blocks {
		if !yield(&s.blocks[i]) {
			return
		}
	}
	if s.last.data != nil {
		yield(&s.last)
	}
}

// Len returns the number of blocks that are not all null.
func (s *Stream) Len() int { return len(s.blocks) + min(len(s.last.data), 1) }

// Bounds returns the bounds of all blocks together. Low is above high if there are none.
func (s *Stream) Bounds() (low, high int64) {
	low, high = 1<<63-1, -1<<63
	for b := range s.Blocks {
		low, high = min(low, b.Low), max(high, b.High)
	}
	return low, high
}

// Bytes returns the stream as a file holds it.
func (s *Stream) Bytes() []byte {
	const entryBytes = 32
	size := entryBytes
	for b := range s.Blocks {
		size += entryBytes + len(b.data)
	}
	dst := AppendInt(make([]byte, 0, size), s.Len())
	next := uint32(0)
	for b := range s.Blocks {
		gapAndNulls := (b.Number - next) << 1
		if b.HasNulls {
			gapAndNulls |= 1
		}
		dst = binary.AppendUvarint(binary.AppendVarint(AppendInt(dst, gapAndNulls), b.Low), uint64(b.High-b.Low))
		dst, next = AppendInt(dst, len(b.data)), b.Number+1
	}
	for b := range s.Blocks {
		dst = append(dst, b.data...)
	}
	return dst
}

// openStream reads what Bytes wrote, and reports whether it and every block is sound.
// Spare capacity in data serves as padding.
func openStream(data []byte, rows int, valid func(a *vector.Arena, b *Block, n int) bool) (Stream, bool) {
	c := NewCursor(data)
	count := (rows + vector.BatchRows - 1) / vector.BatchRows
	s := Stream{Rows: rows, blocks: make([]Block, c.Int(min(count, len(data))))}
	sizes := make([]int, len(s.blocks))
	next := 0
	for i := range s.blocks {
		gapAndNulls, low := c.Int(2*(count-next)-1), c.Varint()
		next += gapAndNulls>>1 + 1
		s.blocks[i] = Block{Number: uint32(next - 1), HasNulls: gapAndNulls&1 != 0, Low: low, High: low + int64(c.Uvarint())}
		sizes[i] = c.Count()
	}
	a := vector.NewArena()
	defer a.Release()
	for i, size := range sizes {
		b := &s.blocks[i]
		b.data = c.Bytes(size)
		if c.Failed() || b.Low > b.High || !valid(a, b, s.BlockRows(int(b.Number))) {
			return Stream{}, false
		}
		a.Reset()
	}
	return s, !c.Failed()
}

// cursor reads the block together with its padding.
func (b *Block) cursor() Cursor { return NewCursor(b.data[:cap(b.data)]) }

// parsed reports whether a cursor from b read exactly b's bytes.
func (b *Block) parsed(c *Cursor) bool {
	return !c.Failed() && len(c.Rest()) == cap(b.data)-len(b.data)
}

// Scratch is the working memory of encoders. One goroutine uses it at a time, and resets its arena now and then.
type Scratch struct {
	vector.Arena
	bytes []byte
}

// keep copies an encoded block out of the scratch. Padding would outweigh a tiny block, which is read without.
func (s *Scratch) keep(encoded []byte) []byte {
	s.bytes = encoded[:0]
	padding := kernel.PackPadding
	if len(encoded) < padding {
		padding = 0
	}
	return append(make([]byte, 0, len(encoded)+padding), encoded...)
}
