package stream

import "encoding/binary"

// Kafka and the local log both store a record's key, value and headers in the form that this file defines.

// AppendField appends a key or value: its length as a zigzag varint, -1 for nil, and its bytes.
func AppendField(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

// AppendHeaders appends the number of headers, and the key and value of each.
func AppendHeaders(dst []byte, headers []Header) []byte {
	dst = binary.AppendVarint(dst, int64(len(headers)))
	for _, header := range headers {
		dst = AppendField(AppendField(dst, header.Key), header.Value)
	}
	return dst
}

// Decoder reads encoded records without copying them. After malformed input it reads only zero values.
type Decoder struct {
	rest      []byte
	malformed bool
}

// NewDecoder starts at the beginning of encoded.
func NewDecoder(encoded []byte) Decoder { return Decoder{rest: encoded} }

// Done reports whether all the input was read, and was well formed.
func (d *Decoder) Done() bool { return len(d.rest) == 0 && !d.malformed }

func (d *Decoder) fail() { *d = Decoder{malformed: true} }

// Varint reads a zigzag varint.
func (d *Decoder) Varint() int64 {
	value, n := binary.Varint(d.rest)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

// Field reads what AppendField wrote.
func (d *Decoder) Field() []byte {
	length := d.Varint()
	if length < -1 || length > int64(len(d.rest)) {
		d.fail()
	}
	if length == -1 || d.malformed {
		return nil
	}
	field := d.rest[:length:length]
	d.rest = d.rest[length:]
	return field
}

// Record reads a key, a value and headers, and adds them to batch unless offset is below batch.Next.
// It reports whether all the input so far was well formed.
func (d *Decoder) Record(batch *Batch, offset Offset, timestampMillis int64) bool {
	key, value := d.Field(), d.Field()
	wanted := offset >= batch.Next
	if wanted {
		batch.Records = append(batch.Records, Record{Offset: offset, TimestampMillis: timestampMillis, Key: key, Value: value})
	}
	headers := d.Varint()
	for ; headers > 0 && !d.malformed; headers-- {
		if key, value := d.Field(), d.Field(); wanted {
			batch.AddHeader(key, value)
		}
	}
	if headers < 0 {
		d.fail()
	}
	return !d.malformed
}
