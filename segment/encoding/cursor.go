package encoding

import "encoding/binary"

// Cursor reads fields from bytes that may be damaged. After the first fault it returns zeros and Failed
// reports true, so a parser checks once, at its end.
type Cursor struct {
	rest   []byte
	failed bool
}

// NewCursor returns a cursor at the start of data.
func NewCursor(data []byte) Cursor { return Cursor{rest: data} }

// Failed reports whether any read or requirement failed.
func (c *Cursor) Failed() bool { return c.failed }

// Rest returns the unread bytes.
func (c *Cursor) Rest() []byte { return c.rest }

// Require fails the cursor unless the condition holds, and returns the condition.
func (c *Cursor) Require(condition bool) bool {
	if !condition {
		c.rest, c.failed = nil, true
	}
	return condition
}

// Uvarint reads an unsigned number of up to 64 bits.
func (c *Cursor) Uvarint() uint64 {
	value, size := binary.Uvarint(c.rest)
	if !c.Require(size > 0) {
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

// Varint reads a signed number.
func (c *Cursor) Varint() int64 {
	zigzag := c.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Int reads an unsigned number that must not exceed limit.
func (c *Cursor) Int(limit int) int {
	value := c.Uvarint()
	if !c.Require(limit >= 0 && value <= uint64(limit)) {
		return 0
	}
	return int(value)
}

// Uint32 reads an unsigned number that must fit 32 bits.
func (c *Cursor) Uint32() uint32 { return uint32(c.Int(1<<32 - 1)) }

// Count reads the number of items that follow, each of at least a byte.
func (c *Cursor) Count() int { return c.Int(len(c.rest)) }

// Bytes returns the next n bytes.
func (c *Cursor) Bytes(n int) []byte {
	if !c.Require(n <= len(c.rest)) {
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

// Text copies out a string written by AppendText.
func (c *Cursor) Text() string { return string(c.Bytes(c.Count())) }

// AppendInt appends a number that is not negative, as Int reads it.
func AppendInt[T ~int | ~uint8 | ~uint32](dst []byte, value T) []byte {
	return binary.AppendUvarint(dst, uint64(value))
}

// AppendText appends a string after its length.
func AppendText(dst []byte, text string) []byte { return append(AppendInt(dst, len(text)), text...) }
