package index

import (
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/memory"
)

// Sized is an index that is held in memory.
type Sized interface{ SizeBytes() int64 }

// Lazy is an index that is built in the background once the work done for want of it has reached its price,
// and kept in the process's cache. If the cache drops it, it has to be paid for again. The zero Lazy is ready to use.
type Lazy[T Sized] struct {
	shelf    memory.Shelf
	wasBuilt atomic.Bool // saves columns that never had an index the look at the shelf
}

type lazyState[T Sized] struct {
	paid    atomic.Int64
	started atomic.Bool
	built   atomic.Pointer[T]
}

type stateKey struct{}

// building lets one index be built at a time, which bounds the cores and the scratch memory that they take.
var building sync.Mutex

func (l *Lazy[T]) state() *lazyState[T] {
	return memory.Keep(&l.shelf, stateKey{}, func() *lazyState[T] { return new(lazyState[T]) })
}

// Get returns the index, or the zero T if there is none yet.
func (l *Lazy[T]) Get() (index T) {
	if l.wasBuilt.Load() {
		if built := l.state().built.Load(); built != nil {
			return *built
		}
	}
	return index
}

// Pay records work that the index would have saved, and starts to build it once that has reached the price.
func (l *Lazy[T]) Pay(work, price int64, build func() T) {
	s := l.state()
	if s.paid.Add(work) < price || s.started.Swap(true) {
		return
	}
	go func() {
		building.Lock()
		defer building.Unlock()
		debug.SetPanicOnFault(true) // a mapped file may be cut short
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("building an index panicked, so queries go without it", "cause", cause, "stack", string(debug.Stack()))
			}
		}()
		index := build()
		s.built.Store(&index)
		l.wasBuilt.Store(true)
		l.shelf.Weigh(stateKey{}, index.SizeBytes())
	}()
}
