package locallog

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Verified describes a sound log.
type Verified struct {
	stream.Bounds
	Files     int
	SizeBytes int64
}

// Verify checks all that has been synced in a folder, which need not exist. It changes nothing, and the log may be in use.
func Verify(ctx context.Context, dir string) (verified Verified, err error) {
	files, _, err := listFiles(dir)
	for i := 0; err == nil && i < len(files); i++ {
		var end position
		if end, err = files[i].verify(ctx, i == len(files)-1); errors.Is(err, fs.ErrNotExist) {
			verified, err = Verified{}, nil // it was trimmed, with all before it
			continue
		}
		if verified.Files == 0 {
			verified.Earliest = files[i].first
		} else if err == nil && files[i].first != verified.Latest {
			err = errs.New(errs.Corrupt, "the log in %s lacks the offsets from %d to %d", dir, verified.Latest, files[i].first)
		}
		verified.Latest, verified.Files, verified.SizeBytes = end.offset, verified.Files+1, verified.SizeBytes+end.byteAt
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return verified, err
}

// verify returns the end of the file's sound frames.
func (f *logFile) verify(ctx context.Context, last bool) (at position, err error) {
	handle, err := os.Open(f.path)
	if err != nil {
		return at, err
	}
	defer handle.Close()
	noted, err := f.readHeader(durable.OS)
	if err != nil {
		return at, err
	}
	syncedBytes := noted.syncedBytes
	if !last { // its note may lag, but all of it was synced before the next file began
		info, err := handle.Stat()
		if err != nil {
			return at, err
		}
		syncedBytes = max(syncedBytes, info.Size())
	}
	var batch stream.Batch
	for at = f.seek(f.first); err == nil && at.byteAt < syncedBytes && ctx.Err() == nil; {
		batch.Reset(at.offset)
		at, err = f.readFrames(handle, at, syncedBytes, &batch)
	}
	if errors.Is(err, errDamaged) {
		return at, f.corruptAt(at)
	}
	if err = errors.Join(err, ctx.Err()); err == nil && last && noted.continued {
		err = f.checkFollowed(at.offset)
	}
	return at, err
}

// checkFollowed looks for the next file, which may have been made since the folder was listed.
func (f *logFile) checkFollowed(next stream.Offset) error {
	path := newLogFile(filepath.Dir(f.path), next).path
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(f.path); err != nil { // a trim takes this one first
		return err
	}
	return errs.New(errs.Corrupt, "%s is missing", path)
}
