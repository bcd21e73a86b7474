package vector

import (
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ogham-db/ogham/internal/memory"
)

// Pays reports whether work on every value of v's domain is cheaper than on each row that is expected of it.
func (v *Vector) Pays() bool {
	// Numbers decode so cheaply that a table only wins while it is small enough to stay in the processor's cache.
	const mostNumbers = 1 << 18
	if _, isDocuments := v.Domain.(Documents); v.Domain == nil || isDocuments { // no two rows share a document
		return false
	}
	if linear, ok := v.Domain.(*Linear); ok {
		return linear.Codes <= min(v.Expected/4, mostNumbers)
	}
	return v.Domain.Size() <= 2*v.Expected
}

// SeldomRepeats reports whether v's domain is large, and has nearly a value for each row. A table of text for it would
// save few calls, and cost much memory, and a wait for it at every row.
func (v *Vector) SeldomRepeats() bool {
	const large = 1 << 15
	return v.Domain.Size() > max(large, v.Expected/4*3)
}

// Sweep is one pass over a range of codes, in steps of BatchRows, shared by all goroutines that need its result.
type Sweep struct {
	from, to int
	next     atomic.Int64
	pending  sync.WaitGroup
	failed   atomic.Bool
}

// NewSweep prepares a pass over the codes in [from, to).
func NewSweep(from, to int) *Sweep {
	s := &Sweep{from: from, to: to}
	s.pending.Add((to - from + BatchRows - 1) / BatchRows)
	return s
}

var errSweepFailed = errors.New("an earlier step failed")

// Run takes steps until none is left, waits for those that others took, and reports whether all succeeded.
func (s *Sweep) Run(step func(a *Arena, from, to int) error) bool {
	if s.from+int(s.next.Load()) < s.to {
		a := NewArena()
		defer a.Release()
		for s.takeStep(a, step) {
			a.Reset()
		}
	}
	s.pending.Wait()
	return !s.failed.Load()
}

func (s *Sweep) takeStep(a *Arena, step func(a *Arena, from, to int) error) bool {
	from := s.from + int(s.next.Add(BatchRows)) - BatchRows
	if from >= s.to {
		return false
	}
	err := errSweepFailed
	defer func() { // also on a panic, so that nobody waits for ever
		if err != nil {
			s.failed.Store(true)
		}
		s.pending.Done()
	}()
	if !s.failed.Load() {
		err = step(a, from, min(from+BatchRows, s.to))
	}
	return true
}

// Tabulator works out one T from each value, doing so once for each code of a domain where that pays.
// It is safe for concurrent use, and should be shared by all workers of a query.
type Tabulator[T any] struct {
	key     any
	compute func(a *Arena, values *Vector, dst []T)
	tables  Recent[*tabulation[T]]
}

// NewTabulator returns a tabulator that calls compute, concurrently, with flat vectors.
// A key other than nil names the computation, and keeps the tables of Lasting domains from query to query.
// Compute must then copy any text that it keeps.
func NewTabulator[T any](key any, compute func(a *Arena, values *Vector, dst []T)) *Tabulator[T] {
	return &Tabulator[T]{key: key, compute: compute}
}

// tabulation is the table of one domain, or of all snapshots of a growing one.
type tabulation[T any] struct {
	complete atomic.Pointer[[]T]
	rented   atomic.Int64 // rows computed one by one for want of the table

	mutex   sync.Mutex
	growing []T
	sweep   *Sweep
}

// Apply fills dst with the result for each row of v, which may have any form.
func (t *Tabulator[T]) Apply(a *Arena, v *Vector, dst []T) {
	if table := t.Table(v); table != nil {
		gather(dst, table, v.Codes)
	} else {
		t.compute(a, v.Flatten(a), dst)
	}
}

// Table returns the result for each code of v's domain, or nil if v is not coded or a table does not pay.
func (t *Tabulator[T]) Table(v *Vector) []T {
	// Computing a row costs several times as much as a table's entry, whose values are read in order.
	const rentFactor = 4
	if v.Domain == nil {
		return nil
	}
	state := t.tabulationOf(v.Domain)
	if table := state.complete.Load(); table != nil && len(*table) > int(v.High) {
		return *table
	}
	_, isNumbers := v.Domain.(*Linear)
	if !v.Pays() && (isNumbers || state.rented.Add(int64(v.Len))*rentFactor < int64(v.Domain.Size())) {
		return nil
	}
	return t.extend(state, v.Domain)
}

func (t *Tabulator[T]) tabulationOf(domain Domain) *tabulation[T] {
	create := func() *tabulation[T] { return new(tabulation[T]) }
	return t.tables.Get(domain, func() *tabulation[T] {
		if lasting, ok := domain.(Lasting); ok && t.key != nil {
			return memory.Keep(lasting.Shelf(), t.key, create)
		}
		return create()
	})
}

// extend makes the table cover the domain. It returns nil if another snapshot's longer pass is under way.
func (t *Tabulator[T]) extend(state *tabulation[T], domain Domain) []T {
	size := domain.Size()
	state.mutex.Lock()
	if done := len(state.growing); state.sweep == nil && done < size {
		state.growing, state.sweep = lengthened(state.growing, size), NewSweep(done, size)
	}
	table, sweep := state.growing, state.sweep
	state.mutex.Unlock()
	if sweep == nil {
		return table
	}
	if len(table) != size || !sweep.Run(func(a *Arena, from, to int) error {
		if paged, ok := domain.(Paged); ok && t.key != nil {
			paged.Skim(a, from, to, func(values *Vector) { t.compute(a, values, table[from:to]) })
		} else {
			t.compute(a, domain.Decode(a, a.Sequence(from, to-from)), table[from:to])
		}
		return nil
	}) {
		return nil
	}
	state.mutex.Lock()
	defer state.mutex.Unlock()
	if state.sweep == sweep {
		state.sweep = nil
		state.complete.Store(&table)
		if lasting, ok := domain.(Lasting); ok && t.key != nil {
			lasting.Shelf().Weigh(t.key, int64(cap(table))*int64(unsafe.Sizeof(table[0])))
		}
	}
	return table
}

func lengthened[T any](table []T, size int) []T {
	if size > cap(table) {
		table = append(memory.Table[T](0, max(size, 2*cap(table))), table...)
	}
	return table[:size]
}
