package encoding

import (
	"slices"
	"unsafe"

	"github.com/ogham-db/ogham/internal/vector"
)

// Codec turns the values that a block of n rows has into a Block, and back. Rows says, in rising order,
// which rows the values belong to; nil means all n.
type Codec[T any] interface {
	Encode(s *Scratch, number, n int, rows []uint32, values []T) Block
	Decode(a *vector.Arena, b *Block, n int) (rows []uint32, values []T)
}

// Appender grows a stream, encoding each block once a value arrives for a later one. Rows that are skipped are
// null and cost nothing. It is not safe for concurrent use, but its snapshots share nothing that changes.
type Appender[T uint32 | int64] struct {
	Codec      Codec[T]
	blocks     []Block
	blockBytes int

	number int // of the block being filled
	values []T
	rows   []uint32 // empty while the values are those of the block's first rows
}

// SizeBytes returns the memory held.
func (p *Appender[T]) SizeBytes() int {
	return p.blockBytes + cap(p.blocks)*int(unsafe.Sizeof(Block{})) + cap(p.values)*int(unsafe.Sizeof(T(0))) + 4*cap(p.rows)
}

// Append adds values[i] at row first+rows[i], or at first+i if rows is nil. These follow all earlier rows.
func (p *Appender[T]) Append(s *Scratch, first int, rows []uint32, values []T) {
	for len(values) > 0 {
		row := first
		if rows != nil {
			row += int(rows[0])
		}
		p.moveTo(s, row/vector.BatchRows)
		shift := first - p.number*vector.BatchRows
		count := min(len(values), vector.BatchRows-shift)
		if rows == nil {
			if len(p.rows) > 0 || shift != len(p.values) {
				p.listRows(s.Sequence(0, count), shift)
			}
			first += count
		} else {
			count, _ = slices.BinarySearch(rows, uint32(vector.BatchRows-shift))
			p.listRows(rows[:count], shift)
			rows = rows[count:]
		}
		p.values, values = append(p.values, values[:count]...), values[count:]
	}
}

func (p *Appender[T]) listRows(rows []uint32, shift int) {
	for len(p.rows) < len(p.values) {
		p.rows = append(p.rows, uint32(len(p.rows)))
	}
	p.rows = append(p.rows, rows...)
	added := p.rows[len(p.values):]
	for i := range added {
		added[i] += uint32(shift)
	}
}

func (p *Appender[T]) moveTo(s *Scratch, number int) {
	if number != p.number && len(p.values) > 0 {
		b := p.encodeFirst(s, p.number, vector.BatchRows, p.filledRows(), p.values)
		p.blocks, p.blockBytes = append(p.blocks, b), p.blockBytes+cap(b.data)
		p.values, p.rows = p.values[:0], p.rows[:0]
	}
	p.number = number
}

func (p *Appender[T]) filledRows() []uint32 {
	if len(p.rows) == 0 {
		return nil
	}
	return p.rows
}

// encodeFirst encodes those values that fall in a block's first n rows. Nil rows are the block's first.
func (p *Appender[T]) encodeFirst(s *Scratch, number, n int, rows []uint32, values []T) Block {
	count := min(len(values), n)
	if rows != nil {
		count, _ = slices.BinarySearch(rows, uint32(n))
	}
	switch {
	case count == 0:
		return Block{}
	case count == n:
		rows = nil
	case rows == nil:
		rows = s.Sequence(0, count)
	default:
		rows = rows[:count]
	}
	return p.Codec.Encode(s, number, n, rows, values[:count])
}

// Snapshot returns the first rows of the stream.
func (p *Appender[T]) Snapshot(s *Scratch, rows int) Stream {
	whole := rows / vector.BatchRows
	count, isCut := search(p.blocks, whole)
	stream := Stream{Rows: rows, blocks: p.blocks[:count:count]}
	if isCut {
		present, values := p.Codec.Decode(&s.Arena, &p.blocks[count], vector.BatchRows)
		stream.last = p.encodeFirst(s, whole, stream.BlockRows(whole), present, values)
	} else if p.number <= whole {
		stream.last = p.encodeFirst(s, p.number, stream.BlockRows(p.number), p.filledRows(), p.values)
	}
	return stream
}
