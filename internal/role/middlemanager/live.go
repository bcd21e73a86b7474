package middlemanager

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/serving"
)

// ReadLive implements serving.LiveHolder.
func (m *MiddleManager) ReadLive(ctx context.Context, cut serving.Cut) (serving.Live, error) {
	live := serving.Live{Cut: cut}
	consumers, err := m.consumersOf(m.config.Catalog.Snapshot().TableByID(cut.Table))
	if c := consumers[cut.Stream]; err == nil && c != nil {
		err = c.addLive(ctx, cut.From, &live)
	}
	return live, err
}
