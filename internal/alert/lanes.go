package alert

import (
	"context"
	"sync"
	"time"

	"github.com/ogham-db/ogham/metadata"
)

const (
	// An evaluation that takes longer than slowEvaluation is a slow one.
	slowEvaluation = 2 * time.Second
	// How many evaluations of either pace may run at once, for one tenant and for all of a cell.
	tenantLaneWidth = 8
	sharedLaneWidth = 24
)

// lanes bounds evaluations. Alerts that were slow last time queue apart, so that they hold up only each other.
type lanes struct {
	mu    sync.Mutex
	slots map[lane]chan struct{}
}

type lane struct {
	tenant metadata.Tenant // empty for the shared one
	cell   metadata.Cell
	slow   bool
}

// run waits its turn in a tenant's lane and then in the shared one, and calls do unless ctx ends first.
func (l *lanes) run(ctx context.Context, own lane, do func()) {
	for _, slots := range []chan struct{}{l.slotsOf(own, tenantLaneWidth), l.slotsOf(lane{cell: own.cell, slow: own.slow}, sharedLaneWidth)} {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return
		}
	}
	do()
}

func (l *lanes) slotsOf(of lane, width int) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots == nil {
		l.slots = map[lane]chan struct{}{}
	}
	if l.slots[of] == nil {
		l.slots[of] = make(chan struct{}, width)
	}
	return l.slots[of]
}
