package streaming

import (
	"time"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/role/middlemanager/keys"
	"github.com/ogham-db/ogham/metadata"
)

// maxGuestIdle is how long a server goes on reading a push log that is assigned to others, after it was last asked to.
const maxGuestIdle = time.Minute

// sync brings the consumers into line with the newest snapshot, which it returns. It waits for no I/O.
func (m *Manager) sync() *metadata.Snapshot {
	if snapshot := m.site.Catalog.Snapshot(); snapshot == m.followed.Load() {
		return snapshot
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	snapshot := m.site.Catalog.Snapshot()
	if snapshot == m.followed.Load() {
		return snapshot
	}
	for _, assignment := range snapshot.Assignments() {
		if key := (consumerKey{assignment.Table, assignment.Stream}); assignment.Includes(m.config.ID) && m.resting[key] == nil {
			m.ensureConsumer(snapshot, key)
		}
	}
	for key, c := range m.consumers {
		if m.wants(snapshot, c) || m.stopped {
			c.follow(snapshot)
			continue
		}
		delete(m.consumers, key)
		c.cancel()
		m.leaving.Go(c.stop)
	}
	m.followed.Store(snapshot)
	return snapshot
}

func (m *Manager) wants(snapshot *metadata.Snapshot, c *consumer) bool {
	assignment := snapshot.Assignment(c.table.ID, c.stream)
	if assignment != nil && assignment.Includes(m.config.ID) {
		return true
	}
	return c.isPush() && (assignment == nil || !m.config.Clustered || time.Since(time.UnixMilli(c.askedMillis.Load())) < maxGuestIdle)
}

// ensureConsumer returns nil once the server is stopping. The caller holds mu.
func (m *Manager) ensureConsumer(snapshot *metadata.Snapshot, key consumerKey) *consumer {
	if m.consumers[key] == nil && !m.stopped {
		m.consumers[key] = startConsumer(m, snapshot, key)
	}
	return m.consumers[key]
}

// consumerOf returns a stream's consumer, or nil. Any server reads a push log when it is asked to.
func (m *Manager) consumerOf(key consumerKey) *consumer {
	known := m.sync().TableByID(key.table) != nil
	m.mu.RLock()
	c, stopped := m.consumers[key], m.resting[key]
	if c != nil {
		c.askedMillis.Store(time.Now().UnixMilli())
	}
	m.mu.RUnlock()
	if c != nil || key.stream != metadata.PushStream || !known {
		return c
	}
	if stopped != nil {
		<-stopped // only one may have the log open
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.resting, key)
	return m.ensureConsumer(m.site.Catalog.Snapshot(), key)
}

// follow takes in a snapshot: its settings, which partitions to read, and how far they have been published.
func (c *consumer) follow(snapshot *metadata.Snapshot) {
	settings := c.manager.settingsFor(snapshot, c, c.settings.Load())
	committed, assignment := snapshot.TableByID(c.table.ID).Streams[c.stream], snapshot.Assignment(c.table.ID, c.stream)
	defined := keys.DefinedSince(snapshot.TableByID(c.table.ID).Definition)
	c.update(func() {
		if c.running.Err() != nil { // stop may be waiting for the last lane, so none may start
			return
		}
		c.settings.Store(settings)
		redefined := defined != c.defined // the live rows are then read again
		c.committed, c.defined, c.revised = committed, defined, lastRevision(snapshot.TableByID(c.table.ID))
		for partition, l := range c.lanes {
			at, known := committed[partition]
			if !known || redefined || c.rankIn(assignment, partition) < 0 {
				c.closeLane(l)
			} else if !l.advanceTo(at) { // another server published first, or the offset was reset
				c.closeLane(l)
				c.startLane(partition, at).retire(l.stretches)
			}
		}
		for partition, at := range committed {
			if rank := c.rankIn(assignment, partition); rank >= 0 {
				l := c.lanes[partition]
				if l == nil {
					l = c.startLane(partition, at)
				}
				l.standby = rank > 0
			}
		}
	})
}

// rankIn returns the server's place among a partition's readers, or -1.
func (c *consumer) rankIn(assignment *metadata.Assignment, partition stream.Partition) int {
	config, rank := &c.manager.config, -1
	if assignment != nil {
		rank = assignment.Rank(config.ID, partition)
	}
	switch {
	case rank >= 0 || !c.isPush():
		return rank
	case assignment == nil || !config.Clustered:
		return 0
	}
	return len(assignment.Groups[0])
}
