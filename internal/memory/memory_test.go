package memory

import (
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
)

func TestBudget(t *testing.T) {
	budget := NewBudget(100)
	first, second := budget.Hold(), budget.Hold()
	if !first.TryResize(60) || second.TryResize(41) || !second.TryResize(40) {
		t.Fatal("claims must fit up to the limit, and no further")
	}
	if err := first.Resize(61, "grow"); errs.KindOf(err) != errs.ResourceLimit || first.SizeBytes() != 60 {
		t.Errorf("a refused claim gives %v and is now of %d bytes", err, first.SizeBytes())
	}
	first.Release()
	first.Release()
	if budget.UsedBytes() != 40 {
		t.Errorf("%d bytes are in use, want 40", budget.UsedBytes())
	}
}

func TestCacheEvictsWhatWasUnusedForLongest(t *testing.T) {
	SetCacheShare(1000, nil)
	defer SetCacheShare(0, nil)
	var shelf Shelf
	wasKept := func(key int) bool {
		kept := true
		Keep(&shelf, key, func() int { kept = false; return key })
		shelf.Weigh(key, 100)
		return kept
	}
	const favourite = -1
	wasKept(favourite)
	for key := range 100 {
		wasKept(key)
		if !wasKept(favourite) || cache.usedBytes.Load() > CacheLimit() {
			t.Fatalf("after key %d the favourite is gone, or %d bytes are too many", key, cache.usedBytes.Load())
		}
	}
	if !wasKept(99) || wasKept(0) {
		t.Error("the newest value must stay, and the oldest go")
	}
}

func TestCacheBorrowsIdleMemoryAndGivesItBack(t *testing.T) {
	DropCaches()
	budget := NewBudget(4000)
	SetCacheShare(1000, budget)
	defer SetCacheShare(0, nil)
	var shelf Shelf
	wasKept := func(key int) bool {
		kept := true
		Keep(&shelf, key, func() int { kept = false; return key })
		return kept
	}
	for key, size := range []int64{1500, 700, 700} {
		wasKept(key)
		shelf.Weigh(key, size)
	}
	if used := cache.usedBytes.Load(); used != 2900 {
		t.Fatalf("beside an idle budget the cache keeps %d bytes, want 2900", used)
	}
	unpin, hold := shelf.Pin(0), budget.Hold()
	if !hold.TryResize(3500) || wasKept(1) || wasKept(2) {
		t.Error("work must take back what was lent")
	}
	if hold.TryResize(3501) || !wasKept(0) {
		t.Error("a pinned value must stay, and count against the budget")
	}
	if unpin(); !hold.TryResize(4000) || wasKept(0) {
		t.Error("a value must go once it is unpinned")
	}
}
