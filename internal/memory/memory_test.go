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
	SetCacheLimit(1000)
	defer SetCacheLimit(0)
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
		if !wasKept(favourite) || cache.usedBytes > CacheLimit() {
			t.Fatalf("after key %d the favourite is gone, or %d bytes are too many", key, cache.usedBytes)
		}
	}
	if !wasKept(99) || wasKept(0) {
		t.Error("the newest value must stay, and the oldest go")
	}
}
