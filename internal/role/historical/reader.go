package historical

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// refetchPause keeps a file that is damaged in deep storage itself from being downloaded for every query.
const refetchPause = time.Minute

// reader is a segment that is opened when first lent. If a cached copy turns out damaged, it fetches another.
// A damaged file that is read in place is opened again once somebody has put it right.
type reader struct {
	historical *Historical
	entry      *entry
	stored     serving.Stored
	file       atomic.Pointer[segment.File]

	opening   sync.Mutex
	refetched time.Time
	mapped    fs.FileInfo // of the file when it was opened
}

// readerOf returns an entry's reader, which counts as open from then on. The caller holds mu.
func (h *Historical) readerOf(e *entry) *reader {
	if e.reader == nil {
		e.reader, h.openCount = &reader{historical: h, entry: e, stored: e.Stored}, h.openCount+1
	}
	return e.reader
}

func (r *reader) open() (segment.Reader, error) {
	file := r.file.Load()
	if file == nil || file.Damaged() {
		// A damaged file that cannot be replaced now still serves its sound columns.
		if err := r.replace(file); err != nil && file == nil {
			return nil, err
		}
	}
	if r.historical.copies {
		return r, nil
	}
	return r.file.Load(), nil
}

// replace opens the file in place of one that is nil or damaged, unless somebody else has.
func (r *reader) replace(old *segment.File) error {
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.file.Load() != old {
		return nil
	}
	h, err := r.historical, errs.New(errs.Corrupt, "a column of it is damaged")
	if old == nil || !h.copies && r.changedOnDisk() {
		err = r.mapFile()
	}
	// No checksum covers the format's version, so damage there looks like a file from a newer release.
	if kind := errs.KindOf(err); !h.copies || kind != errs.Corrupt && kind != errs.Unsupported || time.Since(r.refetched) < refetchPause {
		return err
	}
	h.config.Log.Warn("fetching a damaged copy of a segment again", "key", r.stored.Key)
	if err := h.copy(r.stored); err != nil {
		return err
	}
	r.refetched = time.Now()
	return r.mapFile()
}

func (r *reader) path() string {
	if path, local := r.historical.config.Store.LocalPath(r.stored.Key); local {
		return path
	}
	return r.historical.copyPath(r.stored)
}

func (r *reader) changedOnDisk() bool {
	now, err := os.Stat(r.path())
	return err == nil && (!os.SameFile(now, r.mapped) || !now.ModTime().Equal(r.mapped.ModTime()))
}

func (r *reader) mapFile() error {
	var file *segment.File
	info, err := os.Stat(r.path())
	if err == nil {
		file, err = segment.Open(r.path())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return serving.ErrMissing
	} else if err != nil {
		return err
	}
	r.mapped = info
	r.file.Store(file) // the one before may be in use, and is unmapped when it is collected
	return nil
}

func (r *reader) close() {
	if file := r.file.Load(); file != nil {
		file.Close()
	}
}

func (r *reader) Rows() int              { return r.file.Load().Rows() }
func (r *reader) Schema() types.Schema   { return r.file.Load().Schema() }
func (r *reader) Times() chrono.Interval { return r.file.Load().Times() }

func (r *reader) Contents() segment.Contents { return r.file.Load().Contents() }

func (r *reader) Column(path ...string) (segment.Column, error) {
	file := r.file.Load()
	column, err := file.Column(path...)
	if errs.KindOf(err) == errs.Corrupt && r.replace(file) == nil {
		return r.file.Load().Column(path...)
	}
	return column, err
}

// Projections implements segment.Projected.
func (r *reader) Projections() ([]segment.Projection, error) { return r.file.Load().Projections() }
