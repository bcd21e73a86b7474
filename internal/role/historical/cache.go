package historical

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// defaultDiskPercent is the share of a disk's room that the cache takes unless told. Spills need the rest.
const defaultDiskPercent = 70

// copyPath names a copy by its id and size, so that a restart reads the folder and no file.
func (h *Historical) copyPath(s serving.Stored) string {
	return filepath.Join(h.config.CacheDir, string(s.ID)+"."+strconv.FormatInt(s.SizeBytes, 10))
}

// storedAs reads the name of a copy, which does not tell its key.
func storedAs(name string) (s serving.Stored, isCopy bool) {
	id, size, _ := strings.Cut(name, ".")
	sizeBytes, err := strconv.ParseInt(size, 10, 64)
	return serving.Stored{ID: metadata.SegmentID(id), SizeBytes: sizeBytes}, err == nil
}

// adoptCache counts every copy as assigned. The coordinator drops those that should not be.
func (h *Historical) adoptCache() error {
	dir := h.config.CacheDir
	if err := durable.MkdirAll(durable.OS, dir); err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if stored, isCopy := storedAs(file.Name()); isCopy {
			e := h.entryFor(stored)
			e.assigned, e.cached, h.cachedBytes = true, true, h.cachedBytes+stored.SizeBytes
			h.ledger.Set(e.holding(serving.Warm))
		} else if strings.HasSuffix(file.Name(), durable.TempSuffix) {
			h.remove(filepath.Join(dir, file.Name()))
		}
	}
	if h.config.CacheBytes == 0 {
		var disk unix.Statfs_t
		if err := unix.Statfs(dir, &disk); err != nil {
			return err
		}
		h.config.CacheBytes = (int64(disk.Bavail)*int64(disk.Bsize) + h.cachedBytes) / 100 * defaultDiskPercent //nolint:unconvert // Bsize differs by system
	}
	h.evict(0, true)
	return nil
}

// download is one attempt to copy a segment, for all who want it.
type download struct {
	done chan struct{}
	err  error
}

func (d *download) wait(ctx context.Context) error {
	if d == nil {
		return nil
	}
	select {
	case <-d.done:
		return d.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// ensureCopy returns the download to wait for before an entry is read, if any. The caller sees to the room.
func (h *Historical) ensureCopy(e *entry) *download {
	if !h.copies || e.cached {
		return e.fetch
	}
	fetch, stored := &download{done: make(chan struct{})}, e.Stored
	if fetch.err = h.alive.Err(); fetch.err != nil {
		close(fetch.done)
		return fetch
	}
	e.cached, e.fetch, h.cachedBytes = true, fetch, h.cachedBytes+e.SizeBytes
	h.pin(e)
	h.fetching.Go(func() {
		defer close(fetch.done)
		h.downloads <- struct{}{}
		defer func() { <-h.downloads }()
		h.mu.Lock()
		defer h.mu.Unlock()
		if e.loans == 1 && !e.assigned {
			fetch.err = context.Canceled // by all who waited for it
		} else {
			h.mu.Unlock()
			fetch.err = h.copy(stored)
			h.mu.Lock()
		}
		h.endDownload(e, fetch.err)
	})
	return fetch
}

func (h *Historical) copy(s serving.Stored) error {
	_, err := h.config.Store.Download(h.alive, s.Key, h.copyPath(s))
	if errs.KindOf(err) == errs.NotFound {
		return serving.ErrMissing
	}
	return err
}

func (h *Historical) endDownload(e *entry, err error) {
	if e.fetch = nil; err != nil {
		e.cached, h.cachedBytes = false, h.cachedBytes-e.SizeBytes
	}
	switch {
	case e.assigned && err == nil:
		h.ledger.Set(e.holding(serving.Warm))
	case e.assigned:
		h.queue = append(h.queue, e)
	}
	h.unpin(e, time.Now())
	h.ease()
}

// evict makes room for more bytes, and reports whether there is. Assigned segments go last, and only for a query.
func (h *Historical) evict(moreBytes int64, forQuery bool) bool {
	fits := func() bool { return h.cachedBytes+moreBytes <= h.config.CacheBytes }
	for _, assigned := range []bool{false, true} {
		if fits() || assigned && !forQuery {
			break
		}
		for _, e := range h.idle(func(e *entry) bool { return e.cached && e.assigned == assigned }) {
			if h.forget(e); fits() {
				break
			}
		}
	}
	return fits()
}

// idle lists some of the entries that no loan holds, the longest unused first.
func (h *Historical) idle(wanted func(*entry) bool) (entries []*entry) {
	for _, e := range h.entries {
		if e.loans == 0 && wanted(e) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return a.lastUsed.Compare(b.lastUsed) })
	return entries
}

func (h *Historical) closeIdle(downTo int) {
	for _, e := range h.idle(func(e *entry) bool { return e.reader != nil }) {
		if h.openCount > downTo {
			h.close(e)
		}
	}
}

func (h *Historical) close(e *entry) {
	if e.reader != nil {
		e.reader.close()
		e.reader, h.openCount = nil, h.openCount-1
	}
}

func (h *Historical) forgetCold(usedBefore time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.idle(func(e *entry) bool { return !e.assigned && e.lastUsed.Before(usedBefore) }) {
		h.forget(e)
	}
}

// KeepOnly lets go of all other segments, and deletes their copies: at once, or with their last loan.
func (h *Historical) KeepOnly(wanted map[metadata.SegmentID]bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, e := range h.entries {
		if wanted[id] {
			continue
		}
		if e.dropped = true; e.loans == 0 {
			h.forget(e)
		}
	}
	h.ease()
}

// forget lets go of an entry that no loan holds.
func (h *Historical) forget(e *entry) {
	h.close(e)
	if e.cached {
		h.cachedBytes -= e.SizeBytes
		h.remove(h.copyPath(e.Stored))
	}
	if e.assigned {
		e.assigned = false
		h.ledger.Set(e.holding(serving.Absent))
	}
	delete(h.entries, e.ID)
}

func (h *Historical) remove(path string) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.config.Log.Warn("cannot remove a file from the segment cache", "error", err)
	}
}
