// Package memory shares the process's memory out: a Budget for work in progress, and a cache for
// what can be worked out again.
package memory

import (
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
)

// Budget counts the bytes that work in progress holds against a limit. It is safe for concurrent use.
type Budget struct {
	limitBytes int64
	usedBytes  atomic.Int64
}

// NewBudget returns a budget of the given size.
func NewBudget(limitBytes int64) *Budget { return &Budget{limitBytes: limitBytes} }

// LimitBytes returns the budget's size.
func (b *Budget) LimitBytes() int64 { return b.limitBytes }

// UsedBytes returns what is held now.
func (b *Budget) UsedBytes() int64 { return b.usedBytes.Load() }

// Hold returns an empty claim on the budget.
func (b *Budget) Hold() *Hold { return &Hold{budget: b} }

// Hold is one holder's claim on a budget. Only one goroutine may use it at a time.
type Hold struct {
	budget    *Budget
	sizeBytes int64
}

// TryResize changes the claim and reports whether the budget allows it. If not, the claim stays as it was,
// and the holder should spill, wait or fail.
func (h *Hold) TryResize(sizeBytes int64) bool {
	growth := sizeBytes - h.sizeBytes
	if growth == 0 {
		return true
	}
	if h.budget.usedBytes.Add(growth) > h.budget.limitBytes && growth > 0 {
		h.budget.usedBytes.Add(-growth)
		return false
	}
	h.sizeBytes = sizeBytes
	return true
}

// Resize is TryResize for a holder that cannot spill; purpose completes "not enough memory to …".
func (h *Hold) Resize(sizeBytes int64, purpose string) error {
	if h.TryResize(sizeBytes) {
		return nil
	}
	return errs.New(errs.ResourceLimit, "not enough memory to %s: it needs %d MB, and %d MB of the %d MB for work in progress are in use; raise --memory",
		purpose, sizeBytes>>20, h.budget.UsedBytes()>>20, h.budget.limitBytes>>20)
}

// SizeBytes returns the size of the claim.
func (h *Hold) SizeBytes() int64 { return h.sizeBytes }

// Release gives the whole claim back.
func (h *Hold) Release() { h.TryResize(0) }
