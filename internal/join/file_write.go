package join

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/query/eval"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

// A state file holds rows whose first column is a time. Numbers are little-endian, and checksums CRC-32C.
//
//	blocks    each a vector.Batch of up to blockRows rows, compressed with S2
//	index     for each block: its size, rows and checksum (4 bytes each), its least and greatest times (8 each),
//	          and, if the rows have keys, the hash of each (4)
//	trailer   the index's size, the number of columns, a checksum of the index and those two, the version (4 each)
const (
	// blockRows is small because events are fetched by key, from anywhere in the window. A uint64 can pick among them.
	blockRows    = 64
	entryBytes   = 28
	trailerBytes = 16
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	little     = binary.LittleEndian
)

// layout is what the rows of a set of files are like. A file may lack the last columns, which are then null.
type layout struct {
	columns []types.Type
	key     *eval.Program // nil unless the rows are events that are found by key
}

// fileWriter makes a state file in a scratch folder. Several goroutines may append.
type fileWriter struct {
	layout
	dir string

	mutex  sync.Mutex
	file   *os.File // made on first use
	output *bufio.Writer
	index  []byte
	made   metadata.StateFile
}

type encoded struct{ plain, packed, blocks, index []byte }

var encodings = sync.Pool{New: func() any { return new(encoded) }}

func (w *fileWriter) append(a *vector.Arena, batch vector.Batch) (err error) {
	if batch.Len == 0 {
		return nil
	}
	var hashes []uint32
	if batch = batch.Flatten(a); w.key != nil {
		if hashes, _, err = hashKeys(a, w.key, batch); err != nil {
			return err
		}
	}
	e := encodings.Get().(*encoded)
	defer encodings.Put(e)
	e.blocks, e.index = e.blocks[:0], e.index[:0]
	times := batch.Columns[timeAt].Longs[:batch.Len]
	for from := 0; from < batch.Len; from += blockRows {
		to := min(from+blockRows, batch.Len)
		if e.plain, err = batch.Slice(a, from, to).AppendBinary(a, e.plain[:0]); err != nil {
			return err
		}
		e.packed = s2.EncodeSnappy(e.packed[:cap(e.packed)], e.plain)
		e.blocks = append(e.blocks, e.packed...)
		e.index = little.AppendUint32(little.AppendUint32(e.index, uint32(len(e.packed))), uint32(to-from))
		e.index = little.AppendUint32(e.index, crc32.Checksum(e.packed, castagnoli))
		e.index = little.AppendUint64(little.AppendUint64(e.index, uint64(slices.Min(times[from:to]))), uint64(slices.Max(times[from:to])))
		for row := from; row < to && hashes != nil; row++ {
			e.index = little.AppendUint32(e.index, hashes[row])
		}
	}
	return w.write(e, batch.Len, chrono.Interval{Start: slices.Min(times), End: slices.Max(times) + 1})
}

func (w *fileWriter) write(e *encoded, rows int, times chrono.Interval) (err error) {
	const bufferBytes = 128 << 10
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.file == nil {
		if w.file, err = os.CreateTemp(w.dir, "new-"); err != nil {
			return err
		}
		w.output, w.made.Times = bufio.NewWriterSize(w.file, bufferBytes), times
	}
	w.index = append(w.index, e.index...)
	w.made.Rows, w.made.SizeBytes = w.made.Rows+int64(rows), w.made.SizeBytes+int64(len(e.blocks))
	w.made.Times = chrono.Interval{Start: min(w.made.Times.Start, times.Start), End: max(w.made.Times.End, times.End)}
	_, err = w.output.Write(e.blocks)
	return err
}

// finish completes a file that has rows.
func (w *fileWriter) finish() error {
	rest := little.AppendUint32(little.AppendUint32(w.index, uint32(len(w.index))), uint32(len(w.columns)))
	rest = little.AppendUint32(little.AppendUint32(rest, crc32.Checksum(rest, castagnoli)), formatVersion)
	w.made.SizeBytes += int64(len(rest))
	if _, err := w.output.Write(rest); err != nil {
		return err
	}
	if err := w.output.Flush(); err != nil {
		return err
	}
	return w.file.Close()
}

// discard deletes the scratch file, unless it has been moved.
func (w *fileWriter) discard() {
	if w.file != nil {
		_, _ = w.file.Close(), os.Remove(w.file.Name()) // either may have been done already
	}
}
