package segment

import (
	"math"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// assembledColumn is objects, and values of mixed types, that lie in pieces.
type assembledColumn struct {
	rows   int
	depth  int     // of the column's own path
	pieces []piece // in the order of their paths, which is that of JSON text
}

func newAssembledColumn(rows, depth int, pieces []piece) *assembledColumn {
	slices.SortStableFunc(pieces, func(a, b piece) int { return slices.Compare(a.path, b.path) })
	return &assembledColumn{rows: rows, depth: depth, pieces: pieces}
}

func (c *assembledColumn) Type() types.Type { return types.JSON }

// Read reads nothing yet, since the values may only be wanted as text, or in part.
func (c *assembledColumn) Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector {
	d := &documents{assembledColumn: *c, block: block, size: selectedRows(c.rows, block, selected)}
	if d.size == 0 {
		return a.Flat(types.JSON, 0)
	}
	if selected != nil {
		d.within = slices.Clone(selected.Mask)
	}
	return a.Coded(d, a.Sequence(0, d.size))
}

// documents is the vector.Documents of some rows of one block. A row's code is its place among them.
type documents struct {
	assembledColumn
	block, size int
	within      vector.Mask // nil for all rows

	assemble  sync.Once
	assembled *vector.Vector
}

func (d *documents) Size() int      { return d.size }
func (d *documents) Distinct() bool { return false }

// eachPiece calls visit, until it returns false, with the places that a piece has and their values, which last for that call.
func (d *documents) eachPiece(a *vector.Arena, visit func(scratch *vector.Arena, path []string, places []uint32, values *vector.Vector) bool) bool {
	var placeOf []uint32
	if d.within != nil {
		placeOf = a.Codes(selectedRows(d.rows, d.block, nil))
		for place, row := range d.within.Rows(a) {
			placeOf[row] = uint32(place)
		}
	}
	scratch := vector.NewArena() // there may be thousands of pieces
	defer scratch.Release()
	for i := range d.pieces {
		p := &d.pieces[i]
		if p.rowStream().Find(d.block) == nil {
			continue
		}
		scratch.Reset()
		places, values := p.read(scratch, d.block, d.within)
		if values == nil {
			continue
		}
		if rows := places; placeOf != nil {
			places = scratch.Codes(len(rows))
			kernel.Gather32(places, placeOf, rows)
		}
		if !visit(scratch, p.path[d.depth:], places, values) {
			return false
		}
	}
	return true
}

func (d *documents) Decode(a *vector.Arena, codes []uint32) *vector.Vector {
	d.assemble.Do(func() {
		objects := make([]any, d.size)
		d.eachPiece(a, func(scratch *vector.Arena, path []string, places []uint32, values *vector.Vector) bool {
			values = flattenAll(scratch, values)
			for i, place := range places {
				objects[place] = withValue(objects[place], path, values.JSONValue(i))
			}
			return true
		})
		d.assembled = fromBoxed(nil, types.JSON, objects)
	})
	return d.assembled.Take(a, codes)
}

func (d *documents) Member(key string) vector.Documents {
	member := &documents{assembledColumn: assembledColumn{rows: d.rows, depth: d.depth + 1}, block: d.block, size: d.size, within: d.within}
	for _, p := range d.pieces {
		if len(p.path) == d.depth && p.storage() == storeBoxed {
			return nil
		}
		if len(p.path) > d.depth && p.path[d.depth] == key {
			member.pieces = append(member.pieces, p)
		}
	}
	return member
}

var printBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (d *documents) Print(a *vector.Arena, codes []uint32) *vector.Vector {
	buffer := printBuffers.Get().(*[]byte)
	p := documentPrinter{arena: a, paths: [][]string{nil}, latest: a.Codes(d.size), buffer: *buffer}
	defer func() {
		*buffer = p.buffer
		printBuffers.Put(buffer)
	}()
	clear(p.latest)
	texts := a.Flat(types.String, d.size)
	if !d.eachPiece(a, p.add) {
		return nil
	}
	p.close(texts)
	joined, ok := vector.JoinText(a, d.size, p.fragments, math.MaxInt32, math.MaxInt32)
	if !ok {
		return nil
	}
	joined.Cut(texts.Strings)
	if len(codes) == d.size && slices.Equal(codes, a.Sequence(0, d.size)) {
		return texts
	}
	return texts.Take(a, codes)
}
