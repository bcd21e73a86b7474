package dictionary

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/encoding"
)

const (
	// targetPageBytes trades the size of a dictionary against the time to decode the page that a lookup needs.
	targetPageBytes = 16 << 10
	maxPageBytes    = 1 << 30
	maxShift        = 10
)

// How a page holds its suffixes.
const (
	storedPlain = iota
	storedZstd
)

var compressors = sync.Pool{New: func() any {
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(1<<17))
	if err != nil {
		panic(err) // the options are constant
	}
	return compressor
}}

// Bytes returns the dictionary as a file holds it.
func (m *Merged) Bytes() ([]byte, error) {
	listed := 0
	for _, codes := range m.Codes {
		listed += len(codes)
	}
	shift := min(bits.Len(uint(targetPageBytes/(m.textBytes/listed+1)*3/4)), maxShift)
	const stretchEntries = 1 << 17 // a whole number of pages, and enough to be worth a goroutine
	stretches := make([]stretch, (m.Size()+stretchEntries-1)/stretchEntries)
	var writers errgroup.Group
	writers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range stretches {
		writers.Go(func() error {
			return stretches[i].write(m, i*stretchEntries, min((i+1)*stretchEntries, m.Size()), shift)
		})
	}
	if err := writers.Wait(); err != nil {
		return nil, err
	}
	directory, pages := [][]byte{encoding.AppendInt(encoding.AppendInt(nil, m.Size()), shift)}, [][]byte{}
	for _, s := range stretches {
		directory, pages = append(directory, s.directory), append(pages, s.pages)
	}
	return slices.Concat(append(directory, pages...)...), nil
}

// stretch is some consecutive pages, and their entries in the directory.
type stretch struct{ directory, pages []byte }

func (s *stretch) write(m *Merged, from, to, shift int) error {
	w := pageWriter{compressor: compressors.Get().(*zstd.Encoder), arena: vector.NewArena()}
	defer compressors.Put(w.compressor)
	defer w.arena.Release()
	for first := from; first < to; first += 1 << shift {
		w.arena.Reset()
		entries := w.arena.Strings(min(1<<shift, to-first))
		if w.fetch(entries, m, first) > maxPageBytes {
			return errs.New(errs.ResourceLimit, "%d neighbouring values take more than %d MB", len(entries), maxPageBytes>>20)
		}
		start, separator := len(s.pages), ""
		s.pages = w.appendPage(s.pages, entries)
		if m.sorted && first > 1 {
			separator = entries[0][:sharedPrefix(m.Entry(first-1), entries[0])+1]
		}
		s.directory = encoding.AppendText(encoding.AppendInt(s.directory, len(s.pages)-start), separator)
	}
	return nil
}

type pageWriter struct {
	compressor *zstd.Encoder
	arena      *vector.Arena
	suffixes   []byte
	touched    byte // keeps the loads in fetch from being optimised away
}

// fetch finds a page's entries and returns their size. They lie all over memory, and loops this simple let
// the processor wait for many at once.
func (w *pageWriter) fetch(entries []string, m *Merged, first int) (sizeBytes int) {
	for i := range entries {
		entries[i] = m.Entry(first + i)
	}
	var touched byte
	for _, entry := range entries {
		if sizeBytes += len(entry); entry != "" {
			touched += entry[0] + entry[len(entry)-1]
		}
	}
	w.touched = touched
	return sizeBytes
}

func (w *pageWriter) appendPage(dst []byte, entries []string) []byte {
	const leastWorthCompressing = 128
	shared, lengths := w.arena.Codes(len(entries)), w.arena.Codes(len(entries))
	suffixes, previous := w.suffixes[:0], ""
	for i, entry := range entries {
		prefix := sharedPrefix(previous, entry)
		shared[i], lengths[i] = uint32(prefix), uint32(len(entry))
		suffixes, previous = append(suffixes, entry[prefix:]...), entry
	}
	w.suffixes = suffixes
	shared[0] = shared[min(1, len(shared)-1)] // readers ignore it, and zero might widen the others
	dst = encoding.AppendArray(w.arena, encoding.AppendArray(w.arena, dst, shared), lengths)
	if len(suffixes) < leastWorthCompressing {
		return append(append(dst, storedPlain), suffixes...)
	}
	return w.compressor.EncodeAll(suffixes, append(dst, storedZstd))
}

func sharedPrefix(a, b string) int {
	n := min(len(a), len(b))
	left, right := unsafe.Slice(unsafe.StringData(a), n), unsafe.Slice(unsafe.StringData(b), n)
	at := 0
	for ; at+8 <= n; at += 8 {
		if differing := binary.LittleEndian.Uint64(left[at:]) ^ binary.LittleEndian.Uint64(right[at:]); differing != 0 {
			return at + bits.TrailingZeros64(differing)/8
		}
	}
	for at < n && a[at] == b[at] {
		at++
	}
	return at
}
