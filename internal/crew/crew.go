// Package crew keeps a goroutine running for each of the things that the catalog asks for.
package crew

import (
	"context"
	"sync"

	"github.com/ogham-db/ogham/metadata"
)

// Crew is workers by key. Its fields must be set before it is run, which it is once.
type Crew[Key comparable, Worker any] struct {
	// Wanted returns a new worker for each key that should have one. It must go by a snapshot's documents alone,
	// since it is asked again only when one that it has looked at changes.
	Wanted func(*metadata.Snapshot) map[Key]Worker
	// Replaces, if set, reports whether a new worker is to take the place of the one that its key has.
	Replaces func(wanted, running Worker) bool
	// Work is a worker's goroutine. If it returns early, it is not started again. It may still be stopping when the
	// next for its key begins.
	Work func(context.Context, Key, Worker)

	mu      sync.Mutex
	members map[Key]member[Worker]
	working sync.WaitGroup
}

type member[Worker any] struct {
	worker Worker
	stop   context.CancelFunc
}

// Run follows the catalog until ctx ends, and returns once all workers have.
func (c *Crew[Key, Worker]) Run(ctx context.Context, catalog *metadata.Catalog) {
	defer c.working.Wait()
	var reads *metadata.Reads
	for ctx.Err() == nil {
		snapshot := catalog.Snapshot()
		if reads == nil || !reads.HoldIn(snapshot) {
			var noting *metadata.Snapshot
			noting, reads = snapshot.Noting()
			c.staff(ctx, c.Wanted(noting))
		}
		select {
		case <-snapshot.Replaced():
		case <-ctx.Done():
		}
	}
}

func (c *Crew[Key, Worker]) staff(ctx context.Context, wanted map[Key]Worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	members := make(map[Key]member[Worker], len(wanted))
	for key, m := range c.members {
		if next, found := wanted[key]; !found || c.Replaces != nil && c.Replaces(next, m.worker) {
			m.stop()
		} else {
			members[key] = m
		}
	}
	for key, worker := range wanted {
		if _, running := members[key]; !running {
			own, stop := context.WithCancel(ctx)
			members[key] = member[Worker]{worker, stop}
			c.working.Go(func() {
				defer stop()
				c.Work(own, key, worker)
			})
		}
	}
	c.members = members
}

// Worker returns a key's, or the zero value. It is safe for concurrent use.
func (c *Crew[Key, Worker]) Worker(key Key) Worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.members[key].worker
}
