package fragment

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

var errDamaged = errs.New(errs.Corrupt, "a message between servers is not well formed")

// Decoder reads the reply to one request.
type Decoder struct {
	types   []types.Type
	mirrors map[int]*heldMirror
	did     []exec.Step
}

// Expect returns the decoder for a request of a fragment that is about to go to a server, and adds to the
// request what the shelf holds of that server's dictionaries.
func (r *Request) Expect(f *exec.Fragment, shelf *memory.Shelf, server string) *Decoder {
	d := &Decoder{mirrors: map[int]*heldMirror{}}
	if r.Plain() {
		for _, field := range r.Fields {
			d.types = append(d.types, field.Type)
		}
		return d
	}
	d.types, r.Mirrored = f.Output(), map[int]Mirrored{}
	for column, name := range f.Dictionaries() {
		d.mirrors[column] = holdMirror(shelf, mirrorKey{server, name})
		r.Mirrored[column] = d.mirrors[column].mirror.state()
	}
	return d
}

// Stream reads the frames that next gives until it returns io.EOF.
func (d *Decoder) Stream(next func() ([]byte, error)) exec.Stream {
	return func(push exec.Push) ([]exec.Step, error) {
		a := vector.NewArena()
		defer a.Release()
		for {
			frame, err := next()
			if errors.Is(err, io.EOF) {
				return d.did, nil
			} else if err != nil {
				return nil, err
			}
			if err := d.frame(a, frame, push); err != nil {
				return nil, err
			}
		}
	}
}

func (d *Decoder) frame(a *vector.Arena, frame []byte, push exec.Push) (err error) {
	c := encoding.NewCursor(frame)
	if version := c.Int(math.MaxInt32); version != Version {
		return errs.New(errs.Unavailable, "a server sent partial results of version %d, and this release reads version %d", version, Version)
	}
	for !c.Failed() && err == nil {
		switch c.Int(profileRecord) {
		case endRecord:
			if c.Require(len(c.Rest()) == kernel.PackPadding) {
				return nil
			}
		case batchRecord:
			a.Reset()
			position, batch := c.Uvarint(), d.batch(a, &c)
			if !c.Failed() {
				err = push(a, batch, position)
			}
		case wordsRecord:
			m, id := d.mirrors[c.Int(len(d.types))], c.Bytes(8)
			if c.Require(m != nil && id != nil) {
				m.extend(binary.LittleEndian.Uint64(id), &c)
			}
		case profileRecord:
			c.Require(json.Unmarshal(c.Bytes(c.Count()), &d.did) == nil)
		}
	}
	if err != nil {
		return err
	}
	return errDamaged
}

func (d *Decoder) batch(a *vector.Arena, c *encoding.Cursor) vector.Batch {
	batch := vector.Batch{Len: c.Int(vector.BatchRows), Columns: a.Vectors(len(d.types))}
	for i := 0; i < len(d.types) && c.Require(batch.Len > 0) && !c.Failed(); i++ {
		batch.Columns[i] = d.column(a, c, i, batch.Len)
	}
	return batch
}

func (d *Decoder) column(a *vector.Arena, c *encoding.Cursor, column, rows int) *vector.Vector {
	switch c.Int(mirroredForm) {
	case constantForm:
		if v := plainColumn(a, c, d.types[column], 1); v != nil {
			return v.Repeat(a, 0, rows)
		}
	case packedForm:
		if low, offsets := c.Varint(), readPacked(a, c, rows); c.Require(d.types[column].Layout() == types.Longs) && !c.Failed() {
			v := a.Flat(d.types[column], rows)
			kernel.WidenLongs(v.Longs, offsets, low)
			return v
		}
	case mirroredForm:
		expected, codes, m := c.Int(math.MaxInt), readPacked(a, c, rows), d.mirrors[column]
		if c.Require(m != nil && m.words != nil) && !c.Failed() {
			v := a.Coded(m.words, codes)
			v.Low, v.High = kernel.MinMax32(codes)
			v.Expected = expected
			c.Require(int(v.High) < m.words.Size())
			return v
		}
	default:
		return plainColumn(a, c, d.types[column], rows)
	}
	return nil
}

func plainColumn(a *vector.Arena, c *encoding.Cursor, of types.Type, rows int) *vector.Vector {
	size := c.Bytes(4)
	if size == nil {
		return nil
	}
	batch, err := vector.DecodeBatch(a, c.Bytes(int(binary.LittleEndian.Uint32(size))), []types.Type{of})
	if !c.Require(err == nil && batch.Len == rows) {
		return nil
	}
	return batch.Columns[0]
}

func readPacked(a *vector.Arena, c *encoding.Cursor, rows int) []uint32 {
	low, width, values := c.Uint32(), c.Int(32), a.Codes(rows)
	if size := kernel.PackedSize(rows, width); c.Require(size+kernel.PackPadding <= len(c.Rest())) {
		kernel.Unpack(values, c.Rest(), width, low)
		c.Bytes(size)
	}
	return values
}
