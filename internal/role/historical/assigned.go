package historical

import (
	"context"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
)

const pauseAfterFailure = 2 * time.Second

// Assign implements serving.Keeper.
func (h *Historical) Assign(_ context.Context, order serving.Order) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	applied := h.ledger.Apply(order, func(s serving.Stored) serving.State {
		e := h.entryFor(s)
		if e.assigned, e.dropped = true, false; !h.copies || e.cached && e.fetch == nil {
			return serving.Warm
		}
		h.queue = append(h.queue, e)
		return serving.Loading
	})
	if !applied {
		return nil
	}
	for _, id := range order.Drop {
		if e := h.entries[id]; e != nil {
			if e.assigned, e.dropped = false, true; e.loans == 0 {
				h.forget(e)
			}
		}
	}
	if len(h.queue) > 0 {
		h.ease()
	}
	return nil
}

// Inventory implements serving.Keeper.
func (h *Historical) Inventory(ctx context.Context, after serving.Cursor) (serving.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.alive, cancel)()
	return h.ledger.Inventory(ctx, after)
}

func (h *Historical) keepLoading(ctx context.Context) {
	for h.copies && ctx.Err() == nil {
		fetch, eased := h.loadNext()
		var paused <-chan time.Time
		if fetch != nil {
			err := fetch.wait(ctx)
			if err == nil || ctx.Err() != nil {
				continue
			}
			h.config.Log.Warn("cannot load a segment", "error", err)
			paused = time.After(pauseAfterFailure)
		}
		select {
		case <-eased:
		case <-paused:
		case <-ctx.Done():
		}
	}
}

// loadNext starts to fetch an assigned segment, or else says when to try again.
func (h *Historical) loadNext() (*download, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.queue) > 0 {
		e := h.queue[0]
		wanted := e.assigned && !e.cached
		if wanted && !h.evict(e.SizeBytes, false) {
			break
		}
		if h.queue[0], h.queue = nil, h.queue[1:]; wanted {
			return h.ensureCopy(e), nil
		}
	}
	return nil, h.whenEased()
}

func (e *entry) holding(state serving.State) serving.Holding {
	return serving.Holding{ID: e.ID, SizeBytes: e.SizeBytes, State: state}
}
