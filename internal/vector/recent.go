package vector

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Recent remembers one T for each of the last few domains that a query met. Workers move through a table
// together, so that is enough to share work among them, and memory does not grow with the table.
// The zero value is empty and safe for concurrent use.
type Recent[T any] struct {
	latest  atomic.Pointer[recentEntry[T]] // spares nearly every batch the mutex, which cores would pass to and fro
	mutex   sync.Mutex
	entries []*recentEntry[T] // the latest is last
}

type recentEntry[T any] struct {
	domain Domain
	value  T
}

// RecentDomains is how many are worth remembering.
var RecentDomains = 2*runtime.GOMAXPROCS(0) + 2

// Get returns what is remembered for the domain, calling create, which must be quick, if there is nothing.
func (r *Recent[T]) Get(domain Domain, create func() T) T {
	if entry := r.latest.Load(); entry != nil && entry.domain == domain {
		return entry.value
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for i := len(r.entries) - 1; i >= 0; i-- {
		if entry := r.entries[i]; entry.domain == domain {
			copy(r.entries[i:], r.entries[i+1:])
			r.entries[len(r.entries)-1] = entry
			r.latest.Store(entry)
			return entry.value
		}
	}
	if len(r.entries) == RecentDomains {
		r.entries = slices.Delete(r.entries, 0, 1)
	}
	entry := &recentEntry[T]{domain, create()}
	r.entries = append(r.entries, entry)
	r.latest.Store(entry)
	return entry.value
}
