// Package historical is the role that serves published segments.
//
// Deep storage is the truth, so any historical can serve any segment. Files in local deep storage are mapped in
// place. Others are copied into a folder of bounded size, which outlives the process: at once if the coordinator
// assigns them, and otherwise when a query wants them. Nothing that a loan holds is closed or evicted.
package historical

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/deletion"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

const (
	// defaultOpenSegments keeps the mappings that nobody uses well below Linux's default limit of 65,530 for a process.
	defaultOpenSegments = 30_000
	maxDownloads        = 8
	// roomTimeout is how long a loan waits for others to leave it room in the cache.
	roomTimeout = 30 * time.Second
	// coldLife is how long a segment that is not assigned stays after its last use.
	coldLife = 30 * time.Minute
)

// Config holds a historical's settings and dependencies.
type Config struct {
	CacheDir        string // for copies of remote files
	CacheBytes      int64  // limits those; zero means most of the room on the folder's disk
	MaxOpenSegments int    // zero means the default
	Store           *deepstore.Store
	Log             *slog.Logger
}

// Historical implements serving.Historical and serving.Keeper.
type Historical struct {
	config    Config
	copies    bool // deep storage is remote
	ledger    *inventory.Ledger
	deletions *deletion.Files
	alive     context.Context // of downloads, which outlast the query that began them
	stop      context.CancelFunc
	downloads chan struct{} // holds a value for each one under way
	fetching  sync.WaitGroup

	mu          sync.Mutex
	entries     map[metadata.SegmentID]*entry
	queue       []*entry // assigned, and still to be fetched
	openCount   int
	cachedBytes int64         // of the entries that have or are getting a copy
	lentBytes   int64         // of those that cannot be evicted
	eased       chan struct{} // closes when there may be more room or work; nil while nobody waits
}

// entry is a segment that is assigned, lent, or was of late. Historical.mu guards it.
type entry struct {
	serving.Stored
	assigned bool
	dropped  bool // it goes with its last loan
	loans    int
	lastUsed time.Time

	cached bool      // it has or is getting a copy
	fetch  *download // the last one, until it is known to have succeeded
	reader *reader   // nil while it is closed
}

// New returns a historical that holds what an earlier one left in the cache folder.
func New(config Config) (*Historical, error) {
	if config.MaxOpenSegments == 0 {
		config.MaxOpenSegments = defaultOpenSegments
	}
	_, local := config.Store.LocalPath("any")
	h := &Historical{
		config: config, copies: !local, ledger: inventory.NewLedger(), deletions: &deletion.Files{Store: config.Store},
		entries: map[metadata.SegmentID]*entry{}, downloads: make(chan struct{}, maxDownloads),
	}
	if local {
		h.config.CacheBytes = math.MaxInt64
	} else if err := h.adoptCache(); err != nil {
		return nil, fmt.Errorf("cannot use the segment cache %s: %w", config.CacheDir, err)
	}
	h.alive, h.stop = context.WithCancel(context.Background())
	return h, nil
}

// Deletions returns the modification files, with the cache that loans use.
func (h *Historical) Deletions() *deletion.Files { return h.deletions }

// CacheBytes returns the limit on the cache, or zero if segments are read in place.
func (h *Historical) CacheBytes() int64 {
	if !h.copies {
		return 0
	}
	return h.config.CacheBytes
}

// Run fetches assigned segments and lets cold ones go, until ctx ends.
func (h *Historical) Run(ctx context.Context) error {
	cacheFill.From(ctx, h.reportFill)
	var loaders sync.WaitGroup
	for range maxDownloads / 2 { // the rest are for queries
		loaders.Go(func() { h.keepLoading(ctx) })
	}
	for ctx.Err() == nil {
		select {
		case now := <-time.After(coldLife / 2):
			h.forgetCold(now.Add(-coldLife))
		case <-ctx.Done():
		}
	}
	h.mu.Lock()
	h.stop()
	h.closeIdle(0)
	h.mu.Unlock()
	loaders.Wait()
	h.fetching.Wait()
	return nil
}

// Lend implements serving.Historical.
func (h *Historical) Lend(ctx context.Context, segments []*metadata.Segment) (serving.Loan, error) {
	deleted, err := h.deletions.ReadAll(ctx, segments)
	if err != nil {
		return serving.Loan{}, err
	}
	lent, err := h.reserve(ctx, segments)
	if err != nil {
		return serving.Loan{}, err
	}
	loan := serving.Loan{Readers: make([]segment.Reader, len(segments)), Deleted: deleted, Release: func() { h.release(lent) }}
	for i, held := range lent {
		if loan.Readers[i], err = held.open(ctx); err != nil {
			loan.Release()
			return serving.Loan{}, fmt.Errorf("cannot open the segment [%s]: %w", segments[i].Key, err)
		}
	}
	return loan, nil
}

// hold is one loan of an entry.
type hold struct {
	*reader
	fetch *download // to wait for, unless nil
}

func (l hold) open(ctx context.Context) (segment.Reader, error) {
	if err := l.fetch.wait(ctx); err != nil {
		return nil, err
	}
	return l.reader.open()
}

// reserve takes room for all of the segments or none, so that two loans never wait for each other.
func (h *Historical) reserve(ctx context.Context, segments []*metadata.Segment) ([]hold, error) {
	var timeout <-chan time.Time
	for {
		lent, eased, err := h.tryToReserve(segments)
		if eased == nil {
			return lent, err
		}
		if timeout == nil {
			timeout = time.After(roomTimeout)
		}
		select {
		case <-eased:
		case <-timeout:
			return nil, errs.New(errs.Overloaded, "the segment cache is full of segments that other queries are reading")
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (h *Historical) tryToReserve(segments []*metadata.Segment) (lent []hold, eased <-chan struct{}, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.copies {
		var allBytes, moreBytes int64
		for _, s := range segments {
			if allBytes += s.SizeBytes; h.entries[s.ID] == nil || h.entries[s.ID].loans == 0 {
				moreBytes += s.SizeBytes
			}
		}
		if allBytes > h.config.CacheBytes {
			return nil, nil, errs.New(errs.ResourceLimit, "the segments to read take %d bytes, and the segment cache holds %d: "+
				"read less time at once, or give the server a larger cache", allBytes, h.config.CacheBytes)
		}
		if h.lentBytes+moreBytes > h.config.CacheBytes {
			return nil, h.whenEased(), nil
		}
	}
	lent = make([]hold, len(segments))
	for i, s := range segments {
		e := h.entryFor(serving.StoredOf(s))
		h.pin(e)
		lent[i] = hold{h.readerOf(e), h.ensureCopy(e)}
	}
	h.evict(0, true)
	return lent, nil, nil
}

func (h *Historical) entryFor(s serving.Stored) *entry {
	e := h.entries[s.ID]
	if e == nil {
		e = &entry{Stored: s}
		h.entries[s.ID] = e
	}
	e.Key = s.Key // the cache folder does not record it
	return e
}

func (h *Historical) pin(e *entry) {
	if e.loans++; e.loans == 1 {
		h.lentBytes += e.SizeBytes
	}
}

func (h *Historical) unpin(e *entry, now time.Time) {
	if e.loans, e.lastUsed = e.loans-1, now; e.loans > 0 {
		return
	}
	if h.lentBytes -= e.SizeBytes; e.dropped {
		h.forget(e)
	}
}

func (h *Historical) release(lent []hold) {
	now := time.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, held := range lent {
		h.unpin(held.entry, now)
	}
	if h.alive.Err() != nil {
		h.closeIdle(0)
	} else if most := h.config.MaxOpenSegments; h.openCount > most {
		h.closeIdle(most - most/10)
	}
	h.ease()
}

func (h *Historical) whenEased() <-chan struct{} {
	if h.eased == nil {
		h.eased = make(chan struct{})
	}
	return h.eased
}

func (h *Historical) ease() {
	if h.eased != nil {
		close(h.eased)
		h.eased = nil
	}
}
