package stream

// Batch receives fetched records. The caller owns it and passes it to one Fetch after another, which reuses its
// memory: the records and all their bytes are valid until then, and may be handed to another goroutine
// with the batch. The zero value is ready for use.
type Batch struct {
	Records  []Record
	Next     Offset   // where to fetch from next
	Token    string   // goes with Next
	Landmark Landmark // likewise
	Latest   Offset   // the end of the partition when the batch was read; Latest - Next is the lag

	// Buffer is for the log's own use, as backing for the records' bytes.
	Buffer  []byte
	headers []Header
}

// After returns the position to fetch from next.
func (b *Batch) After() Position { return Position{b.Next, b.Token, b.Landmark} }

// maxKeptBufferBytes stops one huge record from pinning its memory for the life of a reader.
const maxKeptBufferBytes = 16 << 20

// Reset empties the batch for a fetch that starts at from.
func (b *Batch) Reset(from Offset) {
	clear(b.Records)
	clear(b.headers)
	if cap(b.Buffer) > maxKeptBufferBytes {
		b.Buffer = nil
	}
	*b = Batch{Records: b.Records[:0], Next: from, Latest: from, Buffer: b.Buffer[:0], headers: b.headers[:0]}
}

// AddHeader gives the last record one more header, in memory that the batch reuses.
func (b *Batch) AddHeader(key, value []byte) {
	record := &b.Records[len(b.Records)-1]
	b.headers = append(b.headers, Header{Key: key, Value: value})
	end := len(b.headers)
	record.Headers = b.headers[end-len(record.Headers)-1 : end : end]
}
