// Package wire reads the little-endian fields of a serialised sketch without trusting its lengths.
package wire

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/ogham-db/ogham/internal/errs"
)

// Reader consumes bytes from the front. After its first failure every read gives zero or nothing,
// so a decoder checks Err only before it acts on what it has read.
type Reader struct {
	name string
	rest []byte
	err  error
}

// NewReader reads data as a sketch of the named type; the name appears in errors.
func NewReader(name string, data []byte) *Reader { return &Reader{name: name, rest: data} }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Fail records a failure, unless there is one already, and returns the first.
func (r *Reader) Fail(format string, args ...any) error {
	if r.err == nil {
		r.err = errs.Invalid("cannot read %s: %s", r.name, fmt.Sprintf(format, args...))
		r.rest = nil
	}
	return r.err
}

// Expect reads a byte that must have one value.
func (r *Reader) Expect(field string, want uint8) {
	if got := r.Uint8(); got != want {
		_ = r.Fail("its %s is %d, not %d", field, got, want)
	}
}

// Bytes returns the next n bytes, uncopied.
func (r *Reader) Bytes(n int) []byte {
	if n < 0 || n > len(r.rest) {
		_ = r.Fail("it is cut short")
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// Uint reads an integer of up to 8 bytes.
func (r *Reader) Uint(sizeBytes int) uint64 {
	var padded [8]byte
	copy(padded[:], r.Bytes(sizeBytes))
	return binary.LittleEndian.Uint64(padded[:])
}

// Uint8 reads a byte.
func (r *Reader) Uint8() uint8 { return uint8(r.Uint(1)) }

// Float64 reads a double.
func (r *Reader) Float64() float64 { return math.Float64frombits(r.Uint(8)) }

// Slice reads n numbers, and allocates only if they are all there.
func Slice[T uint32 | uint64 | float32 | float64](r *Reader, n int) []T {
	data := r.Bytes(min(n, r.Len()+1) * binary.Size(T(0)))
	if len(data) == 0 {
		return nil
	}
	values := make([]T, n)
	_, _ = binary.Decode(data, binary.LittleEndian, values) // the sizes agree
	return values
}

// Append appends numbers in the form that Slice reads.
func Append[T uint16 | uint32 | uint64 | float32 | float64](dst []byte, values ...T) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, values) // fails only for types of no fixed size
	return dst
}
