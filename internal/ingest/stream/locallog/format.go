package locallog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// A file is a header and then one frame for each append. Fixed-width numbers are little-endian.
//
//	header  magic [8] | version u32 | synced size u64 | CRC-32C of the synced size u32
//	frame   CRC-32C of the rest of these 24 bytes u32 | CRC-32C of the records u32 |
//	        size of the records u32 | their count u32 | the first one's offset u64 | records
//	record  timestamp varint | key | value | header count varint | (key | value) for each header
//
// A key or value is its length as a zigzag varint, -1 if absent, and then its bytes.
// The top bit of the synced size is set once the log has gone on in another file.
const (
	magic            = "OGHAMLOG"
	formatVersion    = 1
	syncedSizeAt     = 12
	fileHeaderBytes  = 24
	frameHeaderBytes = 24
	continuedBit     = 1 << 63

	// MaxAppendBytes limits one append: a value of 64 MiB, with room for its envelope, key and headers.
	MaxAppendBytes = 65 << 20

	// A value at least this long is written from the caller's memory rather than copied into the frame.
	uncopiedValueBytes = 64 << 10
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged or incomplete records")
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

func newFileHeader() []byte {
	return append(le.AppendUint32([]byte(magic), formatVersion), note{syncedBytes: fileHeaderBytes}.encode()...)
}

// note is the part of a file's header that changes.
type note struct {
	syncedBytes int64
	continued   bool // the next file exists, and so this one cannot be the last
}

func (n note) encode() []byte {
	word := uint64(n.syncedBytes)
	if n.continued {
		word |= continuedBit
	}
	b := le.AppendUint64(nil, word)
	return le.AppendUint32(b, checksum(b))
}

// parseFileHeader takes the whole file to be synced if the note is torn, so that no damage can pass for an unfinished append.
func parseFileHeader(path string, header []byte, fileBytes int64) (note, error) {
	if len(header) < fileHeaderBytes || string(header[:len(magic)]) != magic {
		return note{}, errs.New(errs.Corrupt, "%s does not start like a log file", path)
	}
	if version := le.Uint32(header[len(magic):]); version != formatVersion {
		return note{}, errs.New(errs.Unsupported, "%s has format version %d, and this release reads version %d: use a newer Ogham", path, version, formatVersion)
	}
	encoded := header[syncedSizeAt:]
	if checksum(encoded[:8]) != le.Uint32(encoded[8:]) {
		return note{syncedBytes: fileBytes}, nil
	}
	word := le.Uint64(encoded)
	return note{syncedBytes: int64(word &^ continuedBit), continued: word&continuedBit != 0}, nil
}

// frame is an encoded append, in pieces to be written one after another. The first begins with the header.
type frame [][]byte

// encodeFrame does all the work that does not depend on the frame's offset.
func encodeFrame(records []stream.Record) (frame, error) {
	var pieces frame
	piece := make([]byte, frameHeaderBytes, 512)
	for _, record := range records {
		if record.TimestampMillis == 0 {
			record.TimestampMillis = time.Now().UnixMilli()
		}
		piece = stream.AppendField(binary.AppendVarint(piece, record.TimestampMillis), record.Key)
		if len(record.Value) < uncopiedValueBytes {
			piece = stream.AppendField(piece, record.Value)
		} else {
			pieces = append(pieces, binary.AppendVarint(piece, int64(len(record.Value))), record.Value)
			piece = nil
		}
		piece = stream.AppendHeaders(piece, record.Headers)
	}
	pieces = append(pieces, piece)

	header := pieces[0][:frameHeaderBytes]
	sizeBytes, sum := len(pieces[0])-frameHeaderBytes, checksum(pieces[0][frameHeaderBytes:])
	for _, piece := range pieces[1:] {
		sizeBytes += len(piece)
		sum = crc32.Update(sum, castagnoli, piece)
	}
	if sizeBytes > MaxAppendBytes {
		return nil, errs.New(errs.ResourceLimit, "%d bytes are too many for one append to the log; the limit is %d", sizeBytes, MaxAppendBytes)
	}
	le.PutUint32(header[4:], sum)
	le.PutUint32(header[8:], uint32(sizeBytes))
	le.PutUint32(header[12:], uint32(len(records)))
	return pieces, nil
}

// setOffset completes the frame's header.
func (f frame) setOffset(first stream.Offset) {
	header := f[0][:frameHeaderBytes]
	le.PutUint64(header[16:], uint64(first))
	le.PutUint32(header, checksum(header[4:]))
}

type frameHeader struct {
	frameBytes int // with the header
	count      stream.Offset
	recordsSum uint32
}

// parseFrameHeader checks that b begins with the header of a frame whose first record has the given offset.
func parseFrameHeader(b []byte, first stream.Offset) (frameHeader, error) {
	if len(b) < frameHeaderBytes || le.Uint32(b) != checksum(b[4:frameHeaderBytes]) ||
		le.Uint32(b[8:]) > MaxAppendBytes || le.Uint64(b[16:]) != uint64(first) {
		return frameHeader{}, errDamaged
	}
	return frameHeader{
		frameBytes: frameHeaderBytes + int(le.Uint32(b[8:])),
		count:      stream.Offset(le.Uint32(b[12:])),
		recordsSum: le.Uint32(b[4:]),
	}, nil
}

// decodeRecords adds to batch those of a frame's records that are at or after batch.Next.
func decodeRecords(encoded []byte, first, next stream.Offset, batch *stream.Batch) error {
	decoder := stream.NewDecoder(encoded)
	for offset := first; offset < next; offset++ {
		if !decoder.Record(batch, offset, decoder.Varint()) {
			return errDamaged
		}
	}
	batch.Next = max(batch.Next, next)
	return nil
}
