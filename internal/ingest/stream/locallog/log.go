// Package locallog is the built-in stream behind HTTP push: one partition, kept in a folder of append-only files.
//
// An append is acknowledged, and shown to readers, only after an fsync that it may share with others.
// Each file notes how much of it has been synced. Damage after that point is an append that was cut short,
// and is dropped; damage before it is errs.Corrupt, from Open in the last file and from Fetch in older ones.
// The newest file is never deleted, and its name carries the next offset across restarts. Before it takes
// a record, the one before it notes that the log goes on, so no file can be lost unseen.
//
// Copying and checksums take the turns of the fair.Job in the context, if there is one. Waiting takes none.
//
// One Log at a time may use a folder: the server's lock on its data folder sees to that.
package locallog

import (
	"cmp"
	"context"
	"sort"
	"sync"

	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Partition is the only partition of a local log.
const Partition = stream.First

// ResetFile is what a person creates in the folder of a log that has lost its newest files, to go on without them.
const ResetFile = "RESET"

const defaultFileBytes = 64 << 20

// Options tune a log. The zero value is right for a server.
type Options struct {
	FS        durable.FS // default durable.OS
	FileBytes int64      // a new file starts once the last has reached this size
	// MustExist refuses a folder without a log, which has lost its records, unless it holds a file named ResetFile.
	MustExist bool
}

// Log is a stream.Log, stream.Appender and stream.Trimmer. Its locks are taken in the order declared.
type Log struct {
	dir       string
	fs        durable.FS
	fileBytes int64

	trimMu sync.Mutex

	writeMu  sync.Mutex // held to write frames or change files
	mustRoll bool       // a new file may exist already, so the last one must take no more

	syncTurn chan struct{} // holds a token while an appender syncs for everyone

	mu      sync.Mutex
	files   []*logFile    // oldest first; never empty
	handle  durable.File  // of the last file; changed under writeMu too
	written position      // in the last file, synced or not; changed under writeMu too
	failure error         // why the log takes no more appends
	closed  bool          // changed under writeMu too
	changed chan struct{} // closed and replaced when records become durable, or the log fails or closes
}

// Open opens the log in dir, creating it if need be.
func Open(dir string, options Options) (*Log, error) {
	l := &Log{
		dir:       dir,
		fs:        cmp.Or(options.FS, durable.OS),
		fileBytes: cmp.Or(options.FileBytes, defaultFileBytes),
		syncTurn:  make(chan struct{}, 1),
		changed:   make(chan struct{}),
	}
	if err := l.recover(options.MustExist); err != nil {
		kind := errs.KindOf(err)
		if kind == errs.Internal { // the disk's own
			kind = errs.Unavailable
		}
		return nil, errs.New(kind, "open the log in %s: %w", dir, err)
	}
	return l, nil
}

// Close implements stream.Log. Appends that have been written still succeed.
func (l *Log) Close() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.closed {
		return nil
	}
	err := l.awaitDurable(l.written.offset)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed, l.failure = true, errs.New(errs.Unavailable, "the log in %s is closed", l.dir)
	l.notify()
	return cmp.Or(err, l.handle.Close())
}

// Partitions implements stream.Log.
func (l *Log) Partitions(context.Context) ([]stream.Partition, error) {
	return []stream.Partition{Partition}, nil
}

// Bounds implements stream.Log. It does no I/O.
func (l *Log) Bounds(_ context.Context, partition stream.Partition) (stream.Bounds, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return stream.Bounds{Earliest: l.files[0].first, Latest: l.lastFile().end.offset}, l.checkPartition(partition)
}

// End implements stream.Appender.
func (l *Log) End(ctx context.Context, partition stream.Partition) (stream.Offset, error) {
	bounds, err := l.Bounds(ctx, partition)
	return bounds.Latest, err
}

// Fetch implements stream.Log. What is durable stays readable after appends have begun to fail.
func (l *Log) Fetch(ctx context.Context, partition stream.Partition, start stream.Position, batch *stream.Batch) error {
	from := start.Offset
	if err := cmp.Or(ctx.Err(), l.checkPartition(partition)); err != nil {
		return err
	}
	batch.Reset(from)
	for {
		place, err := l.locate(from)
		if err != nil {
			return err
		}
		if from < place.latest {
			batch.Latest = place.latest
			turns := fair.From(ctx)
			turns.Pace()
			defer turns.Leave()
			if err = place.file.fetch(l.fs, place.endByte, batch); err != nil {
				_, trimmedMeanwhile := l.locate(from)
				return cmp.Or(trimmedMeanwhile, err)
			}
			return nil
		}
		select {
		case <-place.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// location is what a fetch needs to know about the log, as of one moment.
type location struct {
	file    *logFile
	endByte int64
	latest  stream.Offset
	changed <-chan struct{}
}

func (l *Log) locate(offset stream.Offset) (location, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return location{}, l.failure
	}
	bounds := stream.Bounds{Earliest: l.files[0].first, Latest: l.lastFile().end.offset}
	if err := bounds.Check(l.dir, Partition, offset); err != nil {
		return location{}, err
	}
	file := l.files[sort.Search(len(l.files), func(i int) bool { return l.files[i].first > offset })-1]
	return location{file: file, endByte: file.end.byteAt, latest: bounds.Latest, changed: l.changed}, nil
}

func (l *Log) checkPartition(partition stream.Partition) error {
	if partition != Partition {
		return errs.New(errs.NotFound, "the log in %s has no partition %s", l.dir, partition)
	}
	return nil
}

func (l *Log) lastFile() *logFile { return l.files[len(l.files)-1] }

func (l *Log) notify() {
	close(l.changed)
	l.changed = make(chan struct{})
}
