package segment

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/dictionary"
	"github.com/ogham-db/ogham/segment/encoding"
)

// scratch is working memory, for one goroutine at a time.
type scratch struct {
	encoding.Scratch
	interner dictionary.Interner
	encoded  []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) release() {
	s.Reset()
	scratches.Put(s)
}

// growingPart is a part's values in a builder. Its lock is held to append and to take a snapshot, never to scan.
type growingPart struct {
	mutex sync.Mutex
	kind

	lengths  encoding.Appender[uint32]
	starts   []uint32
	elements int

	numbers    encoding.Appender[int64]
	codes      encoding.Appender[uint32]
	dictionary *dictionary.Growing
	recoder    recoder

	err error // the first value that could not be encoded; it fails whatever would read the part

	pending int // one more than the part's place among those that the builder's writer is about to append to
}

func newGrowingPart(k kind) *growingPart {
	g := &growingPart{kind: k}
	g.lengths.Codec, g.codes.Codec, g.numbers.Codec = encoding.CodeCodec{}, encoding.CodeCodec{}, encoding.NumberCodec{Type: k.typ.Element()}
	if storage := k.storage(); storage == storeText || storage == storeBoxed {
		g.dictionary = dictionary.NewGrowing()
	}
	return g
}

func (g *growingPart) sizeBytes() int {
	size := g.lengths.SizeBytes() + 4*(cap(g.starts)+cap(g.recoder.codes)) + g.numbers.SizeBytes() + g.codes.SizeBytes()
	if g.dictionary != nil {
		size += g.dictionary.SizeBytes()
	}
	return size
}

// append adds a vector, flat or of listed text, at the rows that Appender.Append would, and returns the growth in bytes.
// No value is null, unless the part only marks rows.
func (g *growingPart) append(s *scratch, first int, rows []uint32, values *vector.Vector) int {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	before := g.sizeBytes()
	if g.hasLengths() {
		g.appendLists(s, first, rows, values)
	} else {
		g.appendValues(s, first, rows, values)
	}
	return g.sizeBytes() - before
}

func (g *growingPart) appendLists(s *scratch, first int, rows []uint32, lists *vector.Vector) {
	lengths := s.Codes(lists.Len)
	for i := range lengths {
		for block := (first + rowAt(rows, i)) / vector.BatchRows; len(g.starts) <= block; {
			g.starts = append(g.starts, uint32(g.elements)+lists.Offsets[i])
		}
		lengths[i] = lists.Offsets[i+1] - lists.Offsets[i] + 1
	}
	g.lengths.Append(&s.Scratch, first, rows, lengths)
	if positions, elements := withoutNulls(&s.Arena, nil, lists.Elements.Flatten(&s.Arena)); elements.Len > 0 {
		g.appendValues(s, g.elements, positions, elements)
	}
	g.elements += lists.Elements.Len
}

func (g *growingPart) appendValues(s *scratch, first int, rows []uint32, values *vector.Vector) {
	if g.storage() == storeNumbers {
		g.numbers.Append(&s.Scratch, first, rows, words(values)[:values.Len])
		return
	}
	codes := s.Codes(values.Len)
	switch g.storage() {
	case storeMarks:
		kernel.Fill32(codes, 1)
	case storeText:
		if values.Domain != nil {
			g.recode(s, codes, values)
		} else {
			g.dictionary.Intern(&s.interner, codes, values.Strings[:values.Len])
		}
	default:
		g.dictionary.Intern(&s.interner, codes, g.encode(s, values))
	}
	g.codes.Append(&s.Scratch, first, rows, codes)
}

func (g *growingPart) encode(s *scratch, values *vector.Vector) []string {
	values = flattenAll(&s.Arena, values)
	texts := s.Strings(values.Len)
	for row := range texts {
		var err error
		s.encoded, err = appendBoxed(s.encoded[:0], g.readType(), values.Value(row))
		texts[row], g.err = s.Text(s.encoded), cmp.Or(g.err, err)
	}
	return texts
}

// snapshot returns the part's first rows, which later appends leave alone.
func (g *growingPart) snapshot(rows int) (*stored, error) {
	s := newScratch()
	defer s.release()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	taken, count := &stored{kind: g.kind, rows: rows}, rows
	if g.hasLengths() {
		taken.lengths.Stream, taken.starts = g.lengths.Snapshot(&s.Scratch, rows), slices.Clip(g.starts)
		count = g.elements
		if last := (rows - 1) / vector.BatchRows; last < len(g.starts) {
			count = int(g.starts[last]) + elementCount(taken.lengths.Read(&s.Arena, last, nil))
		}
	}
	if g.storage() == storeNumbers {
		taken.numbers = encoding.Numbers{Stream: g.numbers.Snapshot(&s.Scratch, count), Type: g.typ.Element()}
	} else {
		taken.codes.Stream = g.codes.Snapshot(&s.Scratch, count)
	}
	if g.dictionary != nil {
		_, highest := taken.codes.Bounds()
		taken.domain = g.dictionary.Snapshot(int(max(highest, 0)) + 1)
	}
	return taken.withColumn(), g.err
}

// rowAt returns the row of value i, given a list of rows that is nil if every row has a value.
func rowAt(rows []uint32, i int) int {
	if rows == nil {
		return i
	}
	return int(rows[i])
}
