// Package spill keeps batches on disk for work that outgrows memory. Its files have no name once they are open,
// so a crash leaves nothing behind.
package spill

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

const headerBytes = 8 // a batch's length and checksum

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// File is a sequence of batches with the same columns. Several goroutines may append; reading comes afterwards.
type File struct {
	dir     string
	columns []types.Type
	admit   func(sizeBytes int) error // optional

	mutex     sync.Mutex
	file      *os.File // made on first use
	sizeBytes int64
	rows      int
}

// NewFile returns an empty file in a folder; "" is the system's temporary one.
func NewFile(dir string, columns []types.Type) *File { return &File{dir: dir, columns: columns} }

// Limit has the file ask before each write, and returns it.
func (f *File) Limit(admit func(sizeBytes int) error) *File {
	f.admit = admit
	return f
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Append adds a batch.
func (f *File) Append(a *vector.Arena, batch vector.Batch) (err error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if *buffer, err = batch.AppendBinary(a, append((*buffer)[:0], make([]byte, headerBytes)...)); err != nil {
		return err
	}
	frame := *buffer
	if f.admit != nil {
		if err := f.admit(len(frame)); err != nil {
			return err
		}
	}
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-headerBytes))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(frame[headerBytes:], castagnoli))
	if err := f.write(frame, batch.Len); err != nil {
		return errs.New(errs.ResourceLimit, "the query outgrew its memory and cannot spill to disk: %w", err)
	}
	return nil
}

func (f *File) write(frame []byte, rows int) (err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.file == nil {
		if f.file, err = os.CreateTemp(f.dir, "spill-"); err != nil {
			return err
		}
		if err := os.Remove(f.file.Name()); err != nil {
			return err
		}
	}
	_, err = f.file.Write(frame)
	f.sizeBytes, f.rows = f.sizeBytes+int64(len(frame)), f.rows+rows
	return err
}

// Rows returns how many rows the file has.
func (f *File) Rows() int { return f.rows }

// SizeBytes returns the file's size.
func (f *File) SizeBytes() int64 { return f.sizeBytes }

// Close deletes the file. It may be called again.
func (f *File) Close() {
	if f.file != nil {
		_ = f.file.Close() // nothing in it is wanted any more
		f.file = nil
	}
}

// Reader reads a file from its start. A file may have several.
type Reader struct {
	columns   []types.Type
	input     *bufio.Reader
	frame     []byte
	leftBytes int64
}

// Read returns a new reader.
func (f *File) Read() *Reader {
	return &Reader{columns: f.columns, leftBytes: f.sizeBytes, input: bufio.NewReader(io.NewSectionReader(f.file, 0, f.sizeBytes))}
}

// Next returns the next batch, as flat vectors, or io.EOF.
func (r *Reader) Next(a *vector.Arena) (vector.Batch, error) {
	if r.leftBytes == 0 {
		return vector.Batch{}, io.EOF
	}
	var header [headerBytes]byte
	_, err := io.ReadFull(r.input, header[:])
	sizeBytes := int64(binary.LittleEndian.Uint32(header[:]))
	if r.leftBytes -= headerBytes + sizeBytes; err != nil || sizeBytes == 0 || r.leftBytes < 0 {
		return vector.Batch{}, damaged(err)
	}
	r.frame = append(r.frame[:0], make([]byte, sizeBytes)...)
	if _, err := io.ReadFull(r.input, r.frame); err != nil || crc32.Checksum(r.frame, castagnoli) != binary.LittleEndian.Uint32(header[4:]) {
		return vector.Batch{}, damaged(err)
	}
	return vector.DecodeBatch(a, r.frame, r.columns)
}

// damaged does not wrap its cause, which may be io.EOF and so pass for the end of the rows.
func damaged(cause error) error {
	return errs.New(errs.Corrupt, "rows spilled to disk came back damaged: %v", cmp.Or(cause, errors.New("they fail their checksum")))
}

// Each visits every batch, resetting the arena for each.
func (f *File) Each(a *vector.Arena, visit func(*vector.Arena, vector.Batch) error) error {
	reader := f.Read()
	for read := 0; read < f.rows; {
		a.Reset()
		batch, err := reader.Next(a)
		if err == nil {
			err = visit(a, batch)
		}
		if err != nil {
			return err
		}
		read += batch.Len
	}
	return nil
}
