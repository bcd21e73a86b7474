// Package historical is the role that serves published segments.
//
// A segment is opened when a query first wants it, and closed only when no loan holds it. Assignment decides
// no more than what stays open afterwards. Files in local deep storage are mapped in place; others are
// copied into a cache folder.
package historical

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

// maxOpenSegments keeps the mappings that nobody uses well below Linux's default limit of 65,530 for a process.
const maxOpenSegments = 30_000

// Config holds a historical's settings and dependencies.
type Config struct {
	CacheDir string // for copies of remote files
	Store    *deepstore.Store
	Log      *slog.Logger
}

// Historical implements serving.Historical.
type Historical struct {
	config Config

	mu       sync.Mutex
	assigned map[metadata.SegmentID]bool
	open     map[metadata.SegmentID]*openSegment
}

// openSegment is a segment that is lent out or kept ready.
type openSegment struct {
	id    metadata.SegmentID
	loans int // guarded by Historical.mu

	opening sync.Mutex
	file    *segment.File
	copy    string // the path of the cached copy, if there is one
}

// New returns a historical that has no segments assigned.
func New(config Config) *Historical {
	return &Historical{config: config, assigned: map[metadata.SegmentID]bool{}, open: map[metadata.SegmentID]*openSegment{}}
}

// Run waits until ctx ends, and then closes each segment as soon as no loan holds it.
func (h *Historical) Run(ctx context.Context) error {
	<-ctx.Done()
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.assigned)
	for _, s := range h.open {
		h.closeIfUnwanted(s)
	}
	return nil
}

// Lend implements serving.Historical.
func (h *Historical) Lend(ctx context.Context, segments []*metadata.Segment) (serving.Loan, error) {
	lent := make([]*openSegment, len(segments))
	h.mu.Lock()
	for i, s := range segments {
		if lent[i] = h.open[s.ID]; lent[i] == nil {
			lent[i] = &openSegment{id: s.ID}
			h.open[s.ID] = lent[i]
		}
		lent[i].loans++
	}
	h.mu.Unlock()

	loan := serving.Loan{Readers: make([]segment.Reader, len(segments)), Release: func() { h.release(lent) }}
	for i, s := range segments {
		file, err := h.file(ctx, lent[i], s.Key)
		if err != nil {
			loan.Release()
			return serving.Loan{}, fmt.Errorf("cannot open the segment [%s]: %w", s.Key, err)
		}
		loan.Readers[i] = file
	}
	return loan, nil
}

func (h *Historical) file(ctx context.Context, s *openSegment, key string) (*segment.File, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.file != nil {
		return s.file, nil
	}
	path, local := h.config.Store.LocalPath(key)
	if !local {
		if err := durable.MkdirAll(durable.OS, h.config.CacheDir); err != nil {
			return nil, err
		}
		path = filepath.Join(h.config.CacheDir, string(s.id))
		if _, err := h.config.Store.Download(ctx, key, path); errs.KindOf(err) == errs.NotFound {
			return nil, errMissing
		} else if err != nil {
			return nil, err
		}
		s.copy = path
	}
	file, err := segment.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMissing
	}
	s.file = file
	return file, err
}

var errMissing = errs.New(errs.Corrupt, "it is missing from deep storage")

func (h *Historical) release(lent []*openSegment) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range lent {
		s.loans--
		h.closeIfUnwanted(s)
	}
}

func (h *Historical) closeIfUnwanted(s *openSegment) {
	if s.loans > 0 || h.assigned[s.id] && len(h.open) <= maxOpenSegments {
		return
	}
	delete(h.open, s.id)
	var err error
	if s.file != nil {
		err = s.file.Close()
	}
	if s.copy != "" {
		err = errors.Join(err, os.Remove(s.copy))
	}
	if err != nil {
		h.config.Log.Warn("cannot release a segment", "segment", s.id, "error", err)
	}
}

// Assign implements serving.Historical.
func (h *Historical) Assign(_ context.Context, load []*metadata.Segment, drop []metadata.SegmentID) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range load {
		h.assigned[s.ID] = true
	}
	for _, id := range drop {
		delete(h.assigned, id)
		if s := h.open[id]; s != nil {
			h.closeIfUnwanted(s)
		}
	}
	return nil
}

// Assigned implements serving.Historical.
func (h *Historical) Assigned(context.Context) ([]metadata.SegmentID, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	ids := make([]metadata.SegmentID, 0, len(h.assigned))
	for id := range h.assigned {
		ids = append(ids, id)
	}
	return ids, nil
}
