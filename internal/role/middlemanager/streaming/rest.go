package streaming

import (
	"time"

	"github.com/ogham-db/ogham/metadata"
)

// restAfter is how long the consumer of a monitoring table runs with nothing to do. Every tenant has two such
// tables, which would otherwise be most of what an idle one costs.
const restAfter = 10 * time.Second

// restIdle stops the consumers of monitoring tables that have published all their rows, and that nobody has asked
// for since a time. The next push or query starts them again.
func (m *Manager) restIdle(since time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, c := range m.consumers {
		if !metadata.IsMonitoring(c.table.Name) || !c.isPush() || c.askedMillis.Load() > since.UnixMilli() || !c.isSpent() {
			continue
		}
		stopped := make(chan struct{})
		m.resting[key] = stopped
		delete(m.consumers, key)
		m.leaving.Go(func() {
			defer close(stopped)
			c.stop()
		})
	}
}

// isSpent reports whether the consumer has read its log to the end, and holds no rows.
func (c *consumer) isSpent() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lanes {
		if !l.surveyed || len(l.stretches) > 0 || l.reached.Offset < l.latest {
			return false
		}
	}
	return c.reading != nil && len(c.waiting) == 0
}
