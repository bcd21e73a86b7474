package locallog

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// recover finds the log's files, or makes the first, and opens the last for appending.
func (l *Log) recover() error {
	if err := durable.MkdirAll(l.fs, l.dir); err != nil {
		return err
	}
	if err := l.listFiles(); err != nil {
		return err
	}
	if len(l.files) == 0 {
		return l.startFile()
	}
	var syncedBytes int64
	for i, file := range l.files {
		var err error
		if syncedBytes, err = file.readHeader(l.fs); err != nil {
			return err
		}
		if i > 0 {
			l.files[i-1].end.offset = file.first
		}
	}
	last := l.lastFile()
	handle, err := l.fs.OpenFile(last.path, os.O_RDWR)
	if err != nil {
		return err
	}
	// The folder is synced in case the last run died just after naming this file.
	if err := errors.Join(last.recoverTail(handle, syncedBytes), l.fs.SyncDir(l.dir)); err != nil {
		return errors.Join(err, handle.Close())
	}
	l.handle, l.written = handle, last.end
	return nil
}

// listFiles notes the log's files in order, with their sizes, and removes unfinished ones.
func (l *Log) listFiles() error {
	entries, err := os.ReadDir(l.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(l.dir, entry.Name())
		if strings.HasSuffix(path, durable.TempSuffix) {
			if err := l.fs.Remove(path); err != nil {
				return err
			}
		}
		first, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), fileSuffix), 10, 63)
		file := newLogFile(l.dir, stream.Offset(first))
		if err != nil || file.path != path {
			continue // not ours
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file.end.byteAt = info.Size()
		l.files = append(l.files, file)
	}
	return nil
}

func (f *logFile) readHeader(fs durable.FS) (syncedBytes int64, err error) {
	handle, err := fs.OpenFile(f.path, os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer handle.Close()
	header, err := io.ReadAll(io.NewSectionReader(handle, 0, fileHeaderBytes))
	if err != nil {
		return 0, err
	}
	return parseFileHeader(f.path, header, f.end.byteAt)
}

// recoverTail checks every frame, cuts off an append that never finished, and makes the rest durable.
func (f *logFile) recoverTail(handle durable.File, syncedBytes int64) error {
	fileBytes := f.end.byteAt
	at := f.seek(f.first)
	var batch stream.Batch
	var err error
	for err == nil && at.byteAt < fileBytes {
		batch.Reset(at.offset)
		at, err = f.readFrames(handle, at, fileBytes, &batch)
	}
	if err != nil && !errors.Is(err, errDamaged) {
		return err
	}
	if at.byteAt < syncedBytes {
		return f.corruptAt(at)
	}
	f.end = at
	if fileBytes == syncedBytes {
		return nil
	}
	if err := handle.Truncate(at.byteAt); err != nil {
		return err
	}
	// After a failed fsync, the kernel can serve pages that it will never write. Writing them again makes it try.
	unsynced := io.NewSectionReader(handle, syncedBytes, at.byteAt-syncedBytes)
	if _, err := io.Copy(io.NewOffsetWriter(handle, syncedBytes), unsynced); err != nil {
		return err
	}
	return syncThrough(handle, at)
}

// syncThrough makes the frames before end durable, and only then says so in the file's header.
// That note reaches the disk with a later sync, so it can lag but never overstates.
func syncThrough(handle durable.File, end position) error {
	if err := handle.Sync(); err != nil {
		return err
	}
	_, err := handle.WriteAt(encodeSyncedSize(end.byteAt), syncedSizeAt)
	return err
}
