package locallog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Append implements stream.Appender. Once it has begun to write, it sees the fsync through even if ctx ends.
func (l *Log) Append(ctx context.Context, partition stream.Partition, records ...stream.Record) (stream.Offset, error) {
	if err := cmp.Or(ctx.Err(), l.checkPartition(partition)); err != nil {
		return 0, err
	}
	if len(records) == 0 {
		return 0, errs.Invalid("an append needs at least one record")
	}
	next, err := l.write(fair.From(ctx), records)
	if err != nil {
		return 0, err
	}
	return next, l.awaitDurable(next)
}

func (l *Log) write(turns *fair.Job, records []stream.Record) (next stream.Offset, err error) {
	turns.Pace()
	defer turns.Leave()
	frame, err := encodeFrame(records)
	if err != nil {
		return 0, err
	}
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if err := l.rollIf(func(*logFile) bool { return l.written.byteAt >= l.fileBytes }); err != nil {
		return 0, err
	}
	frame.setOffset(l.written.offset)
	end := position{offset: l.written.offset + stream.Offset(len(records)), byteAt: l.written.byteAt}
	for _, piece := range frame {
		if _, err := l.handle.WriteAt(piece, end.byteAt); err != nil {
			// A full disk can recover, as long as the partial frame goes.
			if err := l.handle.Truncate(l.written.byteAt); err != nil {
				l.poison(err)
			}
			return 0, l.diskError(err)
		}
		end.byteAt += int64(len(piece))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written = end
	return end.offset, nil
}

// awaitDurable returns once the records below next are synced, by this goroutine or by another.
func (l *Log) awaitDurable(next stream.Offset) error {
	for {
		l.mu.Lock()
		done, failure, changed := l.lastFile().end.offset >= next, l.failure, l.changed
		l.mu.Unlock()
		if done {
			return nil
		}
		if failure != nil {
			return failure
		}
		select {
		case l.syncTurn <- struct{}{}:
			l.syncWritten()
			<-l.syncTurn
		case <-changed:
		}
	}
}

// syncWritten makes everything written so far durable and visible. Others go on writing meanwhile.
func (l *Log) syncWritten() {
	l.mu.Lock()
	file, handle, end := l.lastFile(), l.handle, l.written
	needed := l.failure == nil && end != file.end
	l.mu.Unlock()
	if !needed {
		return
	}
	if err := syncThrough(handle, end); err != nil {
		l.poison(err) // the kernel may have dropped the pages, and a second fsync would not say so
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	file.end = end
	l.notify()
}

func (l *Log) poison(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil {
		l.failure = errs.New(errs.Unavailable, "the log in %s takes no more writes until a restart, because its disk failed: %w", l.dir, cause)
		l.notify()
	}
}

func (l *Log) diskError(err error) error {
	return errs.New(errs.Unavailable, "write to the log in %s: %w", l.dir, err)
}

// rollIf checks that the log is writable, and starts a new file if the last has records and is due.
// The caller holds writeMu.
func (l *Log) rollIf(due func(last *logFile) bool) error {
	l.mu.Lock()
	last, failure := l.lastFile(), l.failure
	l.mu.Unlock()
	l.mustRoll = l.mustRoll || l.written.offset > last.first && due(last)
	if failure != nil || !l.mustRoll {
		return failure
	}
	if err := l.awaitDurable(l.written.offset); err != nil {
		return err
	}
	full, fullBytes := l.handle, l.written.byteAt
	if err := l.startFile(); err != nil {
		return l.diskError(err)
	}
	l.mustRoll = false
	defer full.Close() // all of it is synced
	if err := syncNote(full, note{syncedBytes: fullBytes, continued: true}); err != nil {
		l.poison(err)
		return l.diskError(err)
	}
	return nil
}

func (l *Log) startFile() error {
	file := newLogFile(l.dir, l.written.offset)
	handle, err := file.create(l.fs)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files, l.handle, l.written = append(l.files, file), handle, file.end
	return nil
}

// Trim implements stream.Trimmer by deleting whole files. It also ends the last file if that holds any
// record below the offset, so that a quiet log frees its space by this trim or the next.
func (l *Log) Trim(ctx context.Context, partition stream.Partition, below stream.Offset) error {
	if err := cmp.Or(ctx.Err(), l.checkPartition(partition)); err != nil {
		return err
	}
	l.trimMu.Lock()
	defer l.trimMu.Unlock()
	l.writeMu.Lock()
	rollErr := l.rollIf(func(last *logFile) bool { return last.first < below })
	closed := l.closed
	l.writeMu.Unlock()
	// Older files go even if no new one could be made: that is how a full disk gets room again.
	for !closed {
		removed, err := l.removeOldest(below)
		if err != nil {
			return l.diskError(err)
		}
		if !removed {
			break
		}
	}
	return rollErr
}

// removeOldest deletes the first file if all its records are below the offset.
// Files go one by one, each with a sync, so that a crash leaves no hole among the rest.
func (l *Log) removeOldest(below stream.Offset) (removed bool, err error) {
	l.mu.Lock()
	oldest := l.files[0]
	if len(l.files) == 1 || oldest.end.offset > below {
		l.mu.Unlock()
		return false, nil
	}
	l.files = slices.Delete(l.files, 0, 1)
	l.mu.Unlock()

	if err := l.fs.Remove(oldest.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.files = slices.Insert(l.files, 0, oldest)
		return false, err
	}
	return true, l.fs.SyncDir(l.dir)
}
