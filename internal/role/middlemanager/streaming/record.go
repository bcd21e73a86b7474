package streaming

import (
	"time"

	"github.com/ogham-db/ogham/internal/cluster/monitor"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/internal/role/middlemanager/staging"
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
		l.manager.site.Monitor.Ingested(l.source(), monitor.Amounts{
			Stored: counters.Stored(), Rejected: counters.Unparseable, Filtered: counters.ThrownAway,
		})
	}
}

// RecordLag notes how far behind the running supervisors are, in the partitions that this server publishes.
func (m *Manager) RecordLag() {
	for _, c := range m.allConsumers() {
		if c.isPush() || c.settings.Load().paused {
			continue
		}
		c.mu.Lock()
		for _, l := range c.lanes {
			if records, millis := l.lag(time.Now()); !l.standby {
				m.site.Monitor.Ingested(c.source(), monitor.Amounts{LagRecords: records, LagMillis: millis})
			}
		}
		c.mu.Unlock()
	}
}

func (c *consumer) quota() *quota.Tenant { return c.manager.site.Quotas.For(c.table.Tenant) }

// count charges the tenant for records that were just read. Pushes were counted against its rates as they came in.
func (l *lane) count(counters pipeline.Counters) {
	if metadata.IsMonitoring(l.table.Name) {
		return
	}
	tenant := l.quota()
	if tenant.Ingested(staging.Events(counters), counters.ProcessedBytes); !l.isPush() {
		tenant.Spend(staging.Events(counters), counters.ProcessedBytes)
	}
}
