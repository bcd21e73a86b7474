package standing

import (
	"slices"
	"sync"
)

// pool runs jobs in their order, on no more goroutines than it needs.
type pool struct {
	most int

	mu      sync.Mutex
	jobs    []func()
	workers int
}

func (p *pool) run(job func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.jobs = append(p.jobs, job); p.workers < p.most {
		p.workers++
		go p.work()
	}
}

func (p *pool) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.jobs) > 0 {
		job := p.jobs[0]
		p.jobs[0], p.jobs = nil, p.jobs[1:]
		p.mu.Unlock()
		job()
		p.mu.Lock()
	}
	p.workers--
}

// recentLists lets the many queries that differ only in their conditions have one copy of their columns.
type recentLists[T comparable] struct {
	mu    sync.Mutex
	lists [16][]T
	next  int
}

// share returns a list that is equal to the one given, and must not be changed.
func (r *recentLists[T]) share(list []T) []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.lists[:], func(known []T) bool { return slices.Equal(known, list) }); at >= 0 {
		return r.lists[at]
	}
	r.lists[r.next], r.next = list, (r.next+1)%len(r.lists)
	return list
}
