package middlemanager

import (
	"time"

	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/metadata"
)

func (c *consumer) source() monitor.Source {
	source := monitor.Source{Tenant: c.table.Tenant, Table: c.table.Name, Kind: "stream", Name: c.settings.Load().source}
	if c.isPush() {
		source.Kind = "push"
	}
	return source
}

// record notes rows that were just read, unless another replica does. The caller holds mu.
func (l *lane) record(counters pipeline.Counters) {
	if !l.standby {
		l.count(counters)
		l.manager.config.Monitor.Ingested(l.source(), monitor.Amounts{
			Stored: counters.Stored(), Rejected: counters.Unparseable, Filtered: counters.ThrownAway,
		})
	}
}

// RecordLag notes how far behind the running supervisors are, in the partitions that this server publishes.
func (m *MiddleManager) RecordLag() {
	for _, c := range m.allConsumers() {
		if c.isPush() || c.settings.Load().paused {
			continue
		}
		c.mu.Lock()
		for _, l := range c.lanes {
			if records, millis := l.lag(time.Now()); !l.standby {
				m.config.Monitor.Ingested(c.source(), monitor.Amounts{LagRecords: records, LagMillis: millis})
			}
		}
		c.mu.Unlock()
	}
}

// record notes the new rows that a job has committed.
func (j *batchJob) record(commit metadata.Commit) {
	if commit.Compaction != nil {
		return
	}
	var amounts monitor.Amounts
	for _, file := range commit.Add {
		amounts.Stored += int64(file.Summary.Rows)
	}
	for _, file := range commit.Rejects {
		amounts.Rejected += int64(file.Summary.Rows)
	}
	j.monitor.Ingested(j.source, amounts)
}
