package middlemanager

import (
	"context"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
)

func (c *consumer) quota() *quota.Tenant { return c.manager.config.Quotas.For(c.table.Tenant) }

func (j *batchJob) quota() *quota.Tenant { return j.manager.config.Quotas.For(j.rows.table.Tenant) }

func eventsOf(c pipeline.Counters) int64 { return c.Stored() + c.ThrownAway + c.Unparseable }

// count charges the tenant for records that were just read. Pushes were counted against its rates as they came in.
func (l *lane) count(counters pipeline.Counters) {
	if metadata.IsMonitoring(l.table.Name) {
		return
	}
	tenant := l.quota()
	if tenant.Ingested(eventsOf(counters), counters.ProcessedBytes); !l.isPush() {
		tenant.Spend(eventsOf(counters), counters.ProcessedBytes)
	}
}

// grows reports whether a batch job's commit adds more bytes than the segments have that it wholly replaces.
func grows(commit metadata.Commit) bool {
	var growth int64
	for _, file := range commit.Add {
		growth += file.SizeBytes
	}
	if over := commit.Overwrite; over != nil && over.Base.TableByID(commit.Table) != nil {
		for _, s := range over.Base.TableByID(commit.Table).Segments {
			if slices.ContainsFunc(over.Intervals, func(i chrono.Interval) bool { return i.Covers(s.Summary.Times) }) {
				growth -= s.SizeBytes
			}
		}
	}
	return growth > 0 && commit.Compaction == nil && len(commit.Delete) == 0
}

// takeSlot waits for room for a batch job that the overlord does not count, and returns the job's context.
// Beside others, a tenant has one such job at a time.
func (m *MiddleManager) takeSlot(ctx context.Context, name metadata.Tenant) (_ context.Context, done func(), err error) {
	tenant, wanted := m.config.Quotas.For(name), []chan struct{}{m.uploadSlots}
	if tenant.HasCompany() {
		own, _ := m.uploaders.LoadOrStore(name, make(chan struct{}, 1))
		wanted = []chan struct{}{own.(chan struct{}), m.uploadSlots}
	}
	ctx, end := tenant.Working(ctx)
	taken := 0
	done = func() {
		end()
		for _, slots := range wanted[:taken] {
			<-slots
		}
	}
	for _, slots := range wanted {
		select {
		case slots <- struct{}{}:
			taken++
		case <-ctx.Done():
			done()
			return nil, nil, ctx.Err()
		}
	}
	return ctx, done, nil
}
