// Package memory shares the process's memory out: a Budget for work in progress, and a cache for
// what can be worked out again.
package memory

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
)

// heldPerFree is how much a part that leaves room may hold for each byte that is still free: three quarters of
// the whole if it is alone, and three sevenths beside another such. However many there are, some stays free.
const heldPerFree = 3

// LeavesRoom reports whether one of several parties may hold so much of anything, if that leaves so much free.
func LeavesRoom(held, free int64) bool { return free >= 0 && (held+heldPerFree-1)/heldPerFree <= free }

// Budget counts the bytes that work in progress holds against a limit. It is safe for concurrent use.
type Budget struct {
	limitBytes atomic.Int64
	usedBytes  atomic.Int64
	whole      *Budget // nil unless this is a part
	leavesRoom atomic.Bool
	refuse     func(shortage string) error
}

// NewBudget returns a budget of the given size.
func NewBudget(limitBytes int64) *Budget {
	b := new(Budget)
	b.limitBytes.Store(limitBytes)
	return b
}

// Part returns a budget whose claims also count against b. It has no limit of its own until it is given one.
// When that is the obstacle, refuse makes the error from a sentence that tells of it.
func (b *Budget) Part(refuse func(shortage string) error) *Budget {
	part := NewBudget(math.MaxInt64)
	part.whole, part.refuse = b, refuse
	return part
}

// Limit changes a part's size, and whether it must leave room for other parts. What is held stays.
func (b *Budget) Limit(limitBytes int64, leavesRoom bool) {
	b.limitBytes.Store(limitBytes)
	b.leavesRoom.Store(leavesRoom)
}

// LimitBytes returns the most that the budget can hold.
func (b *Budget) LimitBytes() int64 {
	if b.whole == nil {
		return b.limitBytes.Load()
	}
	wholeBytes := b.whole.LimitBytes()
	if b.leavesRoom.Load() {
		wholeBytes -= wholeBytes / (heldPerFree + 1)
	}
	return min(b.limitBytes.Load(), wholeBytes)
}

// UsedBytes returns what is held now.
func (b *Budget) UsedBytes() int64 { return b.usedBytes.Load() }

// FreeBytes returns about how much more could be held now.
func (b *Budget) FreeBytes() int64 {
	free := max(b.LimitBytes()-b.UsedBytes(), 0)
	if b.whole == nil {
		return free
	}
	return min(free, b.whole.FreeBytes())
}

// grow returns nil, or else changes nothing and returns the budget that has no room.
func (b *Budget) grow(growth int64) (full *Budget) {
	used := b.usedBytes.Add(growth)
	switch {
	case growth > 0 && used > b.limitBytes.Load():
		full = b
	case growth > 0 && b.leavesRoom.Load() && !LeavesRoom(used, b.whole.FreeBytes()-growth):
		full = b
	case growth > 0 && b == cache.lender.Load() && !reclaim(b):
		full = b
	case b.whole != nil:
		full = b.whole.grow(growth)
	}
	if full != nil {
		b.usedBytes.Add(-growth)
	}
	return full
}

// Hold returns an empty claim on the budget.
func (b *Budget) Hold() *Hold { return &Hold{budget: b} }

// Hold is one holder's claim on a budget. Only one goroutine may use it at a time.
type Hold struct {
	budget    *Budget
	sizeBytes int64
}

// TryResize changes the claim and reports whether the budget allows it. If not, the claim stays as it was,
// and the holder should spill, wait or fail.
func (h *Hold) TryResize(sizeBytes int64) bool { return h.resize(sizeBytes) == nil }

func (h *Hold) resize(sizeBytes int64) (full *Budget) {
	if sizeBytes == h.sizeBytes {
		return nil
	}
	if full = h.budget.grow(sizeBytes - h.sizeBytes); full == nil {
		h.sizeBytes = sizeBytes
	}
	return full
}

// Resize is TryResize for a holder that cannot spill; purpose completes "not enough memory to …".
func (h *Hold) Resize(sizeBytes int64, purpose string) error {
	full := h.resize(sizeBytes)
	if full == nil {
		return nil
	}
	shortage := fmt.Sprintf("not enough memory to %s: it needs %d MB, and %d MB of the %d MB for work in progress are in use",
		purpose, sizeBytes>>20, full.UsedBytes()>>20, full.LimitBytes()>>20)
	if full.refuse != nil {
		return full.refuse(shortage)
	}
	return errs.New(errs.ResourceLimit, "%s; raise --memory", shortage)
}

// SizeBytes returns the size of the claim.
func (h *Hold) SizeBytes() int64 { return h.sizeBytes }

// Release gives the whole claim back.
func (h *Hold) Release() { h.TryResize(0) }
