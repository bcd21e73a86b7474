// Package durable writes local files so that they survive a power cut whole or not at all,
// and locks a data folder against a second server.
package durable

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ogham-db/ogham/internal/memory"
)

// TempSuffix ends the name of a file that is still being written. One that a crash left behind can be deleted.
const TempSuffix = ".tmp"

// Files are written in whole huge pages, which the system can then cache, and map, as such.
const writeBufferBytes = memory.HugePageBytes

var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, writeBufferBytes) }}

// WriteFile creates or replaces path with what write produces, and returns its size. The folder must exist.
// Readers see the old file or the whole new one, and once WriteFile succeeds so does a reader after a power cut.
func WriteFile(fs FS, path string, write func(io.Writer) error) (sizeBytes int64, err error) {
	temp := path + "." + rand.Text() + TempSuffix
	file, err := fs.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return 0, err
	}
	if sizeBytes, err = WriteBuffered(io.NewOffsetWriter(file, 0), write); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = fs.Rename(temp, path)
	}
	if err != nil {
		_ = fs.Remove(temp) // its suffix marks it as rubbish if this fails too
		return 0, err
	}
	return sizeBytes, fs.SyncDir(filepath.Dir(path))
}

// WriteBuffered runs write against a buffer in front of w, and returns how many bytes reached w.
// It reports a failure of w even when write ignored it.
func WriteBuffered(w io.Writer, write func(io.Writer) error) (sizeBytes int64, err error) {
	counter := &countingWriter{to: w}
	buffered := buffers.Get().(*bufio.Writer)
	defer buffers.Put(buffered)
	defer buffered.Reset(nil)
	buffered.Reset(counter)
	if err = write(alignedWriter{buffered}); err == nil {
		err = buffered.Flush()
	}
	return counter.sizeBytes, err
}

// alignedWriter keeps large writes from bypassing the buffer, which would leave all later ones out of step.
type alignedWriter struct{ to *bufio.Writer }

func (w alignedWriter) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, writeBufferBytes) {
		n, err := w.to.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

type countingWriter struct {
	to        io.Writer
	sizeBytes int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.sizeBytes += int64(n)
	return n, err
}

// MkdirAll creates dir and any missing parents, and makes the whole path durable.
func MkdirAll(fs FS, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, DirMode); err != nil {
		return err
	}
	// Parents that were there already are synced too: whoever made them may not have got that far.
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if unix.Access(parent, unix.R_OK|unix.W_OK) != nil {
			break // no entry in it can be ours, and a read-only mount may refuse fsync
		}
		if err := fs.SyncDir(parent); err != nil {
			return err
		}
	}
	return nil
}
