package historical

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/metadata"
)

// VerifyCopies checks the cached copies of some segments, and fetches those that are damaged again.
func (h *Historical) VerifyCopies(ctx context.Context, segments []*metadata.Segment) (checked verify.Checked) {
	for _, s := range segments {
		stored := serving.StoredOf(s)
		held := h.holdCopy(stored)
		if held == nil {
			continue
		}
		checked.Add(verify.Checked{Files: 1, SizeBytes: s.SizeBytes})
		if _, err := verify.Segment(h.copyPath(stored), s.SizeBytes); err != nil {
			checked.Findings = append(checked.Findings, verify.Finding{
				Problem: fmt.Sprintf("the cached copy of %s: %v", s.Key, err), Repaired: held.repair() == nil,
			})
		}
		h.mu.Lock()
		h.unpin(held.entry, held.entry.lastUsed)
		h.ease()
		h.mu.Unlock()
		if ctx.Err() != nil {
			break
		}
	}
	return checked
}

// holdCopy pins a segment's entry, or returns nil if it has no whole copy.
func (h *Historical) holdCopy(s serving.Stored) *reader {
	h.mu.Lock()
	defer h.mu.Unlock()
	if e := h.entries[s.ID]; e == nil || !e.cached || e.fetch != nil {
		return nil
	}
	e := h.entryFor(s)
	h.pin(e)
	return h.readerOf(e)
}

func (r *reader) repair() error {
	r.opening.Lock()
	defer r.opening.Unlock()
	r.refetched = time.Now()
	if err := r.historical.copy(r.stored); err != nil {
		return err
	}
	if _, err := verify.Segment(r.historical.copyPath(r.stored), r.stored.SizeBytes); err != nil {
		return err
	}
	r.refetched = time.Time{}
	return r.mapFile()
}

// VerifyCache checks the copies in the cache folder of a stopped server. The folder need not exist.
func VerifyCache(ctx context.Context, dir string, run *verify.Run) error {
	files, err := os.ReadDir(dir)
	if os.IsNotExist(err) {
		return nil
	}
	for i := 0; err == nil && i < len(files) && ctx.Err() == nil; i++ {
		stored, isCopy := storedAs(files[i].Name())
		if !isCopy {
			continue
		}
		path, checked := filepath.Join(dir, files[i].Name()), verify.Checked{Files: 1, SizeBytes: stored.SizeBytes}
		if _, err := verify.Segment(path, stored.SizeBytes); err != nil {
			checked.Findings = []verify.Finding{{Problem: fmt.Sprintf("%s, a copy that can be deleted: %v", path, err)}}
		}
		err = run.Note(checked)
	}
	return cmp.Or(err, ctx.Err())
}
