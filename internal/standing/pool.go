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
	idle    []chan struct{} // closed when there is no worker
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
	if p.workers--; p.workers == 0 {
		for _, idle := range p.idle {
			close(idle)
		}
		p.idle = nil
	}
}

// wait returns once the pool has nothing to do.
func (p *pool) wait() {
	idle := make(chan struct{})
	p.mu.Lock()
	if p.workers == 0 {
		close(idle)
	} else {
		p.idle = append(p.idle, idle)
	}
	p.mu.Unlock()
	<-idle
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
