package join

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// Files below smallBytes are merged once mergeCount of them are of like size, so that a checkpoint stays short.
	smallBytes = 8 << 20
	mergeCount = 8
	// retirement is how long a file outlasts the checkpoints that list it, for the sake of a backup that is under way.
	retirement = 10 * time.Minute
)

// state is a pipeline's files, as the step under way has left them. One goroutine uses it.
type state struct {
	store  *deepstore.Store
	folder string // in the store
	dir    string // for files being written, and for copies if the store is not a local folder

	sets   map[string][]metadata.StateFile
	reader fileReader
	// unstored has the files that only dir has so far. Most of them a step is done with before it commits.
	unstored map[string]bool
	dropped  []string // by the step under way
	retired  []retiredFile
}

type retiredFile struct {
	key   string
	since time.Time
}

// resume takes up a checkpoint's files. All others that are listed were never committed, or are wanted no more.
func (s *state) resume(c *metadata.Checkpoint, listed []string, now time.Time) error {
	s.sets, s.unstored, s.dropped = map[string][]metadata.StateFile{}, map[string]bool{}, nil
	for set, files := range c.Files {
		s.sets[set] = slices.Clone(files)
	}
	wanted, known := map[string]bool{}, map[string]bool{}
	for file := range c.AllFiles() {
		wanted[path.Base(file.Key)] = true
	}
	for _, file := range s.retired {
		known[file.key] = true
	}
	for _, key := range listed {
		if !wanted[path.Base(key)] && !known[key] {
			s.retired = append(s.retired, retiredFile{key, now})
		}
	}
	copies, err := os.ReadDir(s.dir)
	for _, entry := range copies {
		if !wanted[entry.Name()] {
			err = errors.Join(err, os.Remove(s.copyOf(entry.Name())))
		}
	}
	return err
}

func (s *state) copyOf(key string) string { return filepath.Join(s.dir, path.Base(key)) }

func (s *state) newWriter(l layout) *fileWriter { return &fileWriter{layout: l, dir: s.dir} }

// add puts what a writer has, if anything, at the end of a set.
func (s *state) add(set string, w *fileWriter) error {
	if w.made.Rows == 0 {
		return nil
	}
	if err := w.finish(); err != nil {
		return err
	}
	w.made.Key = s.folder + metadata.NewID() + metadata.StateFileSuffix
	s.sets[set], s.unstored[w.made.Key] = append(s.sets[set], w.made), true
	return os.Rename(w.file.Name(), s.copyOf(w.made.Key))
}

// withFile has the reader choose blocks of a file, and then calls use.
func (s *state) withFile(ctx context.Context, file metadata.StateFile, l layout, within chrono.Interval, keys *keySet, use func(*fileReader) error) (err error) {
	if !file.Times.Overlaps(within) || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r := &s.reader
	name, inPlace := s.store.LocalPath(file.Key)
	if inPlace = inPlace && !s.unstored[file.Key]; !inPlace {
		name = s.copyOf(file.Key)
	}
	if r.file, err = os.Open(name); errors.Is(err, fs.ErrNotExist) && !inPlace {
		if _, err = s.store.Download(ctx, file.Key, name); err == nil {
			r.file, err = os.Open(name)
		}
	}
	if err != nil {
		return err
	}
	defer r.file.Close()
	fair.From(ctx).Pace()
	defer fair.From(ctx).Leave()
	r.key = file.Key
	if err = r.choose(file, l, within, keys); err == nil {
		err = use(r)
	}
	if errs.KindOf(err) == errs.Corrupt && !inPlace { // so that it is fetched again
		return errors.Join(err, os.Remove(name))
	}
	return err
}

// scan visits the rows of some files that are within an interval and, unless keys is nil, may have one of those.
func (s *state) scan(ctx context.Context, files []metadata.StateFile, l layout, within chrono.Interval, keys *keySet, visit visitor) error {
	turns := fair.From(ctx)
	to := &gatherer{layout: l, arena: vector.NewArena(), visit: func(a *vector.Arena, rows vector.Batch) error {
		turns.Pace()
		return visit(a, rows)
	}}
	defer turns.Leave()
	defer to.arena.Release()
	for _, file := range files {
		if err := s.withFile(ctx, file, l, within, keys, func(r *fileReader) error { return r.read(l, within, to) }); err != nil {
			return err
		}
	}
	return to.flush()
}

// consume is scan for rows that will not be wanted again. It counts them as done, in the files given.
func (s *state) consume(ctx context.Context, files []metadata.StateFile, l layout, within chrono.Interval, visit visitor) error {
	for i := range files {
		err := s.scan(ctx, files[i:i+1], l, within, nil, func(a *vector.Arena, rows vector.Batch) error {
			files[i].Done += int64(rows.Len)
			return visit(a, rows)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// tidy drops the files of a set that are done with. It rewrites, without their rows before a time, those that are
// small and many, and those that a few rows far ahead would keep for longer than another window.
func (s *state) tidy(ctx context.Context, set string, l layout, from, windowMillis int64) error {
	tierOf := func(file metadata.StateFile) int { return bits.Len64(uint64(file.SizeBytes>>14)*7) / 3 }
	alike := map[int]int{}
	for _, file := range s.sets[set] {
		if file.SizeBytes < smallBytes && file.Done < file.Rows {
			alike[tierOf(file)]++
		}
	}
	var rewritten []metadata.StateFile
	s.sets[set] = slices.DeleteFunc(s.sets[set], func(file metadata.StateFile) bool {
		switch left := file.Rows - file.Done; {
		case left == 0:
		case file.SizeBytes < smallBytes && alike[tierOf(file)] >= mergeCount, left*mergeCount < file.Rows && file.Times.End > from+windowMillis:
			rewritten = append(rewritten, file)
		default:
			return false
		}
		s.dropped = append(s.dropped, file.Key)
		return true
	})
	merged := s.newWriter(l)
	defer merged.discard()
	if err := s.scan(ctx, rewritten, l, chrono.Interval{Start: from, End: chrono.MaxMillis}, nil, merged.append); err != nil {
		return err
	}
	return s.add(set, merged)
}

// persist puts the new files in deep storage, and returns the sets for a checkpoint.
func (s *state) persist(ctx context.Context) (map[string][]metadata.StateFile, error) {
	sets := map[string][]metadata.StateFile{}
	for set, files := range s.sets {
		for _, file := range files {
			if s.unstored[file.Key] {
				if err := s.upload(ctx, file.Key); err != nil {
					return nil, err
				}
			}
			sets[set] = append(sets[set], file)
		}
	}
	return sets, nil
}

func (s *state) upload(ctx context.Context, key string) error {
	made, err := os.Open(s.copyOf(key))
	if err != nil {
		return err
	}
	defer made.Close()
	if _, err := s.store.Put(ctx, key, func(w io.Writer) error { _, err := io.Copy(w, made); return err }); err != nil {
		return err
	}
	delete(s.unstored, key)
	if _, inPlace := s.store.LocalPath(key); inPlace {
		return os.Remove(made.Name())
	}
	return nil
}

// committed follows a checkpoint. It deletes the copies of the files that were dropped and, in time, the files.
func (s *state) committed(ctx context.Context, now time.Time) error {
	const mostDeletions = 64 // so as not to hold the next step up
	for _, key := range s.dropped {
		if !s.unstored[key] {
			s.retired = append(s.retired, retiredFile{key, now})
		}
		delete(s.unstored, key)
		if err := os.Remove(s.copyOf(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.dropped = nil
	for deleted := 0; deleted < mostDeletions && len(s.retired) > 0 && now.Sub(s.retired[0].since) >= retirement; deleted++ {
		if err := s.store.Delete(ctx, s.retired[0].key); err != nil {
			return err
		}
		s.retired = s.retired[1:]
	}
	return nil
}

func waitingIn(files []metadata.StateFile) (rows int64) {
	for _, file := range files {
		rows += file.Rows - file.Done
	}
	return rows
}
