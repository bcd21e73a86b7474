package streaming

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/serving"
)

// Lag returns how far the server is behind in its slowest stream, of those that nothing else holds up.
func (m *Manager) Lag() (lag time.Duration) {
	for _, c := range m.allConsumers() {
		c.mu.Lock()
		obstacle := c.obstacle()
		c.mu.Unlock()
		if obstacle == nil {
			lag = max(lag, time.Duration(c.load().millis)*time.Millisecond)
		}
	}
	return lag
}

// PublishOwn publishes the live rows of the groups whose first reader this server is, while it goes on serving.
// Whoever takes over from it then has little to read again.
func (m *Manager) PublishOwn(ctx context.Context) (failure error) {
	var (
		mu         sync.Mutex
		publishing sync.WaitGroup
	)
	snapshot := m.sync()
	for table := range snapshot.AllTables() {
		for _, group := range serving.LiveGroups(snapshot, table) {
			if len(group.Servers) > 0 && group.Servers[0] == m.config.ID {
				publishing.Go(func() {
					err := m.Publish(ctx, group.Cut)
					mu.Lock()
					defer mu.Unlock()
					failure = errors.Join(failure, err)
				})
			}
		}
	}
	publishing.Wait()
	return failure
}
