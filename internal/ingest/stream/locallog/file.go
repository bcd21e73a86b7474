package locallog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

const (
	fileSuffix      = ".log"
	readBytes       = 1 << 20  // what one fetch reads, unless a single frame is larger
	indexEveryBytes = 32 << 10 // the most that a fetch reads only to skip it, once the file is indexed
)

// position is a boundary between frames.
type position struct {
	offset stream.Offset // of the record after it
	byteAt int64
}

// logFile is one file of a log, named for its first offset.
type logFile struct {
	path  string
	first stream.Offset
	end   position // of its durable frames; guarded by Log.mu

	indexMu sync.Mutex
	index   []position // sparse, and extended by whoever reads further
}

func newLogFile(dir string, first stream.Offset) *logFile {
	start := position{offset: first, byteAt: fileHeaderBytes}
	path := filepath.Join(dir, fmt.Sprintf("%020d%s", first, fileSuffix))
	return &logFile{path: path, first: first, end: start, index: []position{start}}
}

// create writes the file with no frames, and opens it for appending.
func (f *logFile) create(fs durable.FS) (durable.File, error) {
	_, err := durable.WriteFile(fs, f.path, func(w io.Writer) error {
		_, err := w.Write(newFileHeader())
		return err
	})
	if err != nil {
		return nil, err
	}
	return fs.OpenFile(f.path, os.O_RDWR)
}

// seek returns the last known boundary that is not after offset.
func (f *logFile) seek(offset stream.Offset) position {
	f.indexMu.Lock()
	defer f.indexMu.Unlock()
	return f.index[sort.Search(len(f.index), func(i int) bool { return f.index[i].offset > offset })-1]
}

func (f *logFile) remember(at position) {
	f.indexMu.Lock()
	defer f.indexMu.Unlock()
	if at.byteAt >= f.index[len(f.index)-1].byteAt+indexEveryBytes {
		f.index = append(f.index, at)
	}
}

// readFrames checks one buffer's worth of frames, at least one, between at and endByte, and decodes them into batch.
// It returns the position after the last good one, even with errDamaged.
func (f *logFile) readFrames(handle io.ReaderAt, at position, endByte int64, batch *stream.Batch) (position, error) {
	batch.Buffer = batch.Buffer[:0]
	if err := fill(batch, handle, at.byteAt, int(min(readBytes, endByte-at.byteAt))); err != nil {
		return at, err
	}
	for used := 0; used == 0 || used+frameHeaderBytes <= len(batch.Buffer); {
		header, err := parseFrameHeader(batch.Buffer[used:], at.offset)
		if err != nil || at.byteAt+int64(header.frameBytes) > endByte {
			return at, errDamaged
		}
		if used+header.frameBytes > len(batch.Buffer) {
			if used > 0 {
				break
			}
			if err := fill(batch, handle, at.byteAt, header.frameBytes); err != nil {
				return at, err
			}
		}
		next := position{offset: at.offset + header.count, byteAt: at.byteAt + int64(header.frameBytes)}
		if next.offset > batch.Next {
			records := batch.Buffer[used+frameHeaderBytes : used+header.frameBytes]
			if checksum(records) != header.recordsSum {
				return at, errDamaged
			}
			if err := decodeRecords(records, at.offset, next.offset, batch); err != nil {
				return at, err
			}
		}
		at, used = next, used+header.frameBytes
		f.remember(at)
	}
	return at, nil
}

// fill extends batch.Buffer, which holds the file's bytes from byteAt on, to the given length.
func fill(batch *stream.Batch, handle io.ReaderAt, byteAt int64, length int) error {
	have := len(batch.Buffer)
	batch.Buffer = slices.Grow(batch.Buffer, length-have)[:length]
	_, err := handle.ReadAt(batch.Buffer[have:], byteAt+int64(have))
	if errors.Is(err, io.EOF) {
		return errDamaged
	}
	return err
}

// fetch fills batch from the frames below endByte, which include the offset batch.Next.
func (f *logFile) fetch(fs durable.FS, endByte int64, batch *stream.Batch) error {
	handle, err := fs.OpenFile(f.path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer handle.Close()
	at := f.seek(batch.Next)
	for err == nil && len(batch.Records) == 0 {
		at, err = f.readFrames(handle, at, endByte, batch)
	}
	if errors.Is(err, errDamaged) {
		if len(batch.Records) > 0 && batch.Records[len(batch.Records)-1].Offset < at.offset {
			return nil // deliver the good records; the next fetch meets the damage
		}
		return f.corruptAt(at)
	}
	return err
}

func (f *logFile) corruptAt(at position) error {
	return errs.New(errs.Corrupt, "%s is damaged at byte %d, where the record with offset %d should be", f.path, at.byteAt, at.offset)
}
