package inventory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// maxRecent is how many changes a follower can be behind and still be spared the whole inventory.
	maxRecent = 20_000
	// longestWait ends a call for news, which would otherwise hold up a server that is shutting down.
	longestWait = 2 * time.Second
)

// Ledger is a historical's side of a View: what it holds, and the latest changes. It is safe for concurrent use.
type Ledger struct {
	mu       sync.Mutex
	cursor   serving.Cursor
	holdings map[metadata.SegmentID]serving.Holding
	recent   []serving.Holding // ends at cursor.Changes
	news     chan struct{}     // nil while nobody waits
}

// NewLedger starts a run that holds nothing.
func NewLedger() *Ledger {
	l := &Ledger{holdings: map[metadata.SegmentID]serving.Holding{}}
	l.cursor.Run = metadata.NewID()
	return l
}

// Apply records an order if it is the next one, and reports whether it was. Arrive gives each new segment's state.
func (l *Ledger) Apply(order serving.Order, arrive func(serving.Stored) serving.State) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if order.After != l.cursor.OrderMark {
		return false
	}
	l.cursor.Orders++
	for _, id := range order.Drop {
		l.set(serving.Holding{ID: id})
	}
	for _, s := range order.Load {
		l.set(serving.Holding{ID: s.ID, SizeBytes: s.SizeBytes, State: arrive(s)})
	}
	l.wake()
	return true
}

// Set records a change that no order asked for.
func (l *Ledger) Set(holding serving.Holding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.set(holding)
	l.wake()
}

func (l *Ledger) set(holding serving.Holding) {
	if l.holdings[holding.ID] = holding; holding.State == serving.Absent {
		delete(l.holdings, holding.ID)
	}
	if len(l.recent) == 2*maxRecent {
		l.recent = slices.Delete(l.recent, 0, maxRecent)
	}
	l.recent = append(l.recent, holding)
	l.cursor.Changes++
}

func (l *Ledger) wake() {
	if l.news != nil {
		close(l.news)
		l.news = nil
	}
}

// Since reports, without waiting, what has changed after a cursor.
func (l *Ledger) Since(after serving.Cursor) serving.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	if behind := int(l.cursor.Changes - after.Changes); after.Run == l.cursor.Run && behind >= 0 && behind <= len(l.recent) {
		return serving.Report{Cursor: l.cursor, Holdings: slices.Clone(l.recent[len(l.recent)-behind:])}
	}
	return serving.Report{Cursor: l.cursor, Whole: true, Holdings: slices.Collect(maps.Values(l.holdings))}
}

// Inventory implements that part of serving.Keeper.
func (l *Ledger) Inventory(ctx context.Context, after serving.Cursor) (serving.Report, error) {
	l.mu.Lock()
	if l.news == nil {
		l.news = make(chan struct{})
	}
	news, current := l.news, l.cursor == after
	l.mu.Unlock()
	if current {
		select {
		case <-news:
		case <-time.After(longestWait):
		case <-ctx.Done():
			return serving.Report{}, context.Cause(ctx)
		}
	}
	return l.Since(after), nil
}
