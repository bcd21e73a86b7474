package vector

import (
	"runtime"
	"slices"
	"sync"
)

// Recent remembers one T for each of the last few domains that a query met. Workers move through a table
// together, so that is enough to share work among them, and memory does not grow with the table.
// The zero value is empty and safe for concurrent use.
type Recent[T any] struct {
	mutex   sync.Mutex
	entries []recentEntry[T] // the latest is last
}

type recentEntry[T any] struct {
	domain Domain
	value  T
}

var recentDomains = 2*runtime.GOMAXPROCS(0) + 2

// Get returns what is remembered for the domain, calling create, which must be quick, if there is nothing.
func (r *Recent[T]) Get(domain Domain, create func() T) T {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for i := len(r.entries) - 1; i >= 0; i-- {
		if entry := r.entries[i]; entry.domain == domain {
			copy(r.entries[i:], r.entries[i+1:])
			r.entries[len(r.entries)-1] = entry
			return entry.value
		}
	}
	if len(r.entries) == recentDomains {
		r.entries = slices.Delete(r.entries, 0, 1)
	}
	value := create()
	r.entries = append(r.entries, recentEntry[T]{domain, value})
	return value
}
