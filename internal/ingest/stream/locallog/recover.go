package locallog

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// recover finds the log's files, or makes the first, and opens the last for appending.
func (l *Log) recover(mustExist bool) error {
	if err := durable.MkdirAll(l.fs, l.dir); err != nil {
		return err
	}
	files, unfinished, err := listFiles(l.dir)
	if err != nil {
		return err
	}
	for _, path := range unfinished {
		if err := l.fs.Remove(path); err != nil {
			return err
		}
	}
	if l.files = files; len(l.files) == 0 {
		return l.begin(mustExist)
	}
	var syncedBytes int64
	for i, file := range l.files {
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

func (l *Log) begin(mustExist bool) error {
	marker := filepath.Join(l.dir, ResetFile)
	if _, err := os.Stat(marker); err == nil {
		if err := l.startFile(); err != nil {
			return err
		}
		_ = l.fs.Remove(marker) // it means nothing while the log has a file
		return nil
	} else if mustExist {
		return errs.New(errs.Corrupt, "its files are gone: put them back or, to give up what was not yet published, create the empty file %s", marker)
	}
	return l.startFile()
}

// listFiles returns a log's files in order, with their sizes, and the paths of unfinished ones.
func listFiles(dir string) (files []*logFile, unfinished []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(path, durable.TempSuffix) {
			unfinished = append(unfinished, path)
		}
		first, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), fileSuffix), 10, 63)
		file := newLogFile(dir, stream.Offset(first))
		if err != nil || file.path != path {
			continue // not ours
		}
		if info, err := entry.Info(); err == nil {
			file.end.byteAt, files = info.Size(), append(files, file)
		} else if !errors.Is(err, os.ErrNotExist) { // as it is when a log in use is trimmed
			return nil, nil, err
		}
	}
	return files, unfinished, nil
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
