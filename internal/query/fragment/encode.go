package fragment

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

// Version changes with the form of frames, and with the meaning of any aggregate's state.
// A request for columns must always be answered in the version that it names.
const Version = 1

var frames = sync.Pool{New: func() any { return new([]byte) }}

// frameBytes is the size at which a frame is sent.
const frameBytes = 192 << 10

// The kinds of record in a frame.
const (
	endRecord = iota
	batchRecord
	wordsRecord
	profileRecord
)

// The forms of a column.
const (
	plainForm = iota
	constantForm
	packedForm
	mirroredForm
)

// Answer runs a fragment on some parts, and sends its output as frames, of which send must keep none.
func (r *Request) Answer(ctx context.Context, engine *exec.Engine, f *exec.Fragment, share exec.Share, send func(frame []byte) error) error {
	buffer := frames.Get().(*[]byte)
	e := &encoder{send: send, frame: append((*buffer)[:0], Version), mirrors: map[int]*sentMirror{}}
	defer func() {
		*buffer = e.frame
		frames.Put(buffer)
	}()
	for column, has := range r.Mirrored {
		e.mirrors[column] = &sentMirror{Mirrored: has}
	}
	did, err := engine.RunFragment(ctx, f, share, e.batch)
	if err != nil {
		return err
	}
	if did = engine.AllowanceOf(ctx).Report(did); did != nil {
		profile, err := json.Marshal(did)
		if err != nil {
			return err
		}
		e.frame = encoding.AppendText(append(e.frame, profileRecord), string(profile))
	}
	return e.flush()
}

type encoder struct {
	send    func([]byte) error
	frame   []byte
	mirrors map[int]*sentMirror
}

// sentMirror is what the broker will have of a dictionary, once it has read what was sent.
type sentMirror struct {
	Mirrored
	shelf *memory.Shelf // of the one dictionary that this reply refers to; nil until it does
	fresh bool          // whether the broker has yet to hear which that is
}

func (e *encoder) flush() error {
	var padding [1 + kernel.PackPadding]byte // which starts with an endRecord
	e.frame = append(e.frame, padding[:]...)
	err := e.send(e.frame)
	e.frame = e.frame[:1]
	return err
}

func (e *encoder) flushIfFull() error {
	if len(e.frame) < frameBytes {
		return nil
	}
	return e.flush()
}

func (e *encoder) batch(a *vector.Arena, batch vector.Batch, position uint64) error {
	mirrored := a.Mask(len(batch.Columns))
	for i, v := range batch.Columns {
		if m := e.mirrors[i]; m != nil && m.suits(v) {
			mirrored.Set(i)
			if err := e.words(i, m, v.Domain); err != nil {
				return err
			}
		}
	}
	e.frame = encoding.AppendInt(binary.AppendUvarint(append(e.frame, batchRecord), position), batch.Len)
	for i, v := range batch.Columns {
		if mirrored.Has(i) {
			e.frame = appendPacked(encoding.AppendInt(append(e.frame, mirroredForm), v.Expected), v.Codes)
		} else if err := e.column(a, v); err != nil {
			return err
		}
	}
	return e.flushIfFull()
}

type identityKey struct{}

// suits reports whether a column should go as ids, and if so settles on its dictionary.
func (m *sentMirror) suits(v *vector.Vector) bool {
	// Words that this reply has no use for are only sent while they cost about as much as those that it needs.
	const spareWords, wordsPerGroup = 4096, 4
	domain, lasts := v.Domain.(vector.Lasting)
	if !lasts || v.Type != types.String || !domain.Distinct() {
		return false
	}
	if m.shelf != nil {
		return m.shelf == domain.Shelf()
	}
	has := Mirrored{ID: memory.Keep(domain.Shelf(), identityKey{}, rand.Uint64), Size: 1}
	if has.ID == m.ID {
		has.Size = m.Size
	}
	if domain.Size()-has.Size > spareWords+wordsPerGroup*v.Expected {
		return false
	}
	m.Mirrored, m.shelf = has, domain.Shelf()
	m.fresh = true
	return true
}

// words sends what the broker lacks of a dictionary.
func (e *encoder) words(column int, m *sentMirror, domain vector.Domain) error {
	if !m.fresh && m.Size >= domain.Size() {
		return nil
	}
	a := vector.NewArena()
	defer a.Release()
	for m.fresh || m.Size < domain.Size() {
		a.Reset()
		count := min(max(domain.Size()-m.Size, 0), vector.BatchRows)
		e.frame = binary.LittleEndian.AppendUint64(encoding.AppendInt(append(e.frame, wordsRecord), column), m.ID)
		e.frame = encoding.AppendInt(encoding.AppendInt(e.frame, m.Size), count)
		for _, word := range domain.Decode(a, a.Sequence(m.Size, count)).Strings {
			e.frame = encoding.AppendText(e.frame, word)
		}
		m.Size, m.fresh = m.Size+count, false
		if err := e.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) column(a *vector.Arena, v *vector.Vector) (err error) {
	form := byte(plainForm)
	if v.Constant {
		form, v = constantForm, v.Slice(a, 0, 1)
	} else if v.Type.Layout() == types.Longs {
		if v = v.Flatten(a); e.packedLongs(a, v) {
			return nil
		}
	}
	e.frame = append(e.frame, form, 0, 0, 0, 0)
	start := len(e.frame)
	frame, err := vector.Batch{Len: v.Len, Columns: []*vector.Vector{v}}.AppendBinary(a, e.frame)
	if err != nil {
		return err
	}
	e.frame = frame
	binary.LittleEndian.PutUint32(frame[start-4:], uint32(len(frame)-start))
	return nil
}

// packedLongs appends a column that has no nulls and a narrow range, and reports whether it is one.
func (e *encoder) packedLongs(a *vector.Arena, v *vector.Vector) bool {
	if v.Nulls.Any() {
		return false
	}
	low, high := kernel.MinMaxLongs(v.Longs)
	if uint64(high-low) > math.MaxUint32 {
		return false
	}
	offsets := a.Codes(v.Len)
	for i, value := range v.Longs {
		offsets[i] = uint32(value - low)
	}
	e.frame = appendPacked(binary.AppendVarint(append(e.frame, packedForm), low), offsets)
	return true
}

func appendPacked(dst []byte, values []uint32) []byte {
	low, high := kernel.MinMax32(values)
	width := bits.Len32(high - low)
	return kernel.Pack(encoding.AppendInt(encoding.AppendInt(dst, low), width), values, width, low)
}
