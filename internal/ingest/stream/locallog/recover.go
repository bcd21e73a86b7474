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
	marker := filepath.Join(l.dir, ResetFile)
	_, err = os.Stat(marker)
	resetting := err == nil
	switch l.files = files; {
	case len(files) > 0:
		err = l.resume(resetting)
	case mustExist && !resetting:
		err = l.lost("its files are gone")
	default:
		err = l.startFile()
	}
	if err == nil && resetting {
		_ = l.fs.Remove(marker) // or else the next start does
	}
	return err
}

func (l *Log) lost(what string) error {
	return errs.New(errs.Corrupt, "%s: put back what is missing or, to give up the unpublished pushes in it, create the empty file %s",
		what, filepath.Join(l.dir, ResetFile))
}

// resume opens the last of the files. Unless resetting, it must be the newest that the log ever had.
func (l *Log) resume(resetting bool) error {
	// The folder is synced in case the last run died just after naming a file.
	if err := l.fs.SyncDir(l.dir); err != nil {
		return err
	}
	last := l.lastFile()
	for i, file := range l.files[:len(l.files)-1] {
		file.end.offset = l.files[i+1].first
		noted, err := file.readHeader(l.fs)
		if err == nil && !noted.continued {
			err = file.noteContinued(l.fs, noted.syncedBytes)
		}
		if err != nil {
			return err
		}
	}
	noted, err := last.readHeader(l.fs)
	if err != nil {
		return err
	}
	if noted.continued && !resetting {
		return l.lost("the file after " + filepath.Base(last.path) + " is gone")
	}
	handle, err := l.fs.OpenFile(last.path, os.O_RDWR)
	if err != nil {
		return err
	}
	if err = last.recoverTail(handle, noted.syncedBytes); err == nil && noted.continued {
		err = syncNote(handle, note{syncedBytes: last.end.byteAt})
	}
	if err != nil {
		return errors.Join(err, handle.Close())
	}
	l.handle, l.written = handle, last.end
	return nil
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

func (f *logFile) readHeader(fs durable.FS) (note, error) {
	handle, err := fs.OpenFile(f.path, os.O_RDONLY)
	if err != nil {
		return note{}, err
	}
	defer handle.Close()
	header, err := io.ReadAll(io.NewSectionReader(handle, 0, fileHeaderBytes))
	if err != nil {
		return note{}, err
	}
	return parseFileHeader(f.path, header, f.end.byteAt)
}

// noteContinued lets the loss of the next file be seen. That one's name must be durable.
func (f *logFile) noteContinued(fs durable.FS, syncedBytes int64) error {
	handle, err := fs.OpenFile(f.path, os.O_RDWR)
	if err != nil {
		return err
	}
	return errors.Join(syncNote(handle, note{syncedBytes: syncedBytes, continued: true}), handle.Close())
}

func syncNote(handle durable.File, n note) error {
	if _, err := handle.WriteAt(n.encode(), syncedSizeAt); err != nil {
		return err
	}
	return handle.Sync()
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
	_, err := handle.WriteAt(note{syncedBytes: end.byteAt}.encode(), syncedSizeAt)
	return err
}
