package coordinator

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// compactionDelay lets a burst of commits end before the tables are looked at.
	compactionDelay = 30 * time.Second
	// compactionRetry is how long the segments of a job that failed are left alone.
	compactionRetry = 10 * time.Minute
)

// keepCompacting gives each cell a loop of its own, so that a slow one holds up no other.
func (c *Coordinator) keepCompacting(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	for started := map[metadata.Cell]bool{}; ctx.Err() == nil; {
		changed := c.config.Compactors.Changed()
		servers, _ := c.config.Compactors.All() // with none, there is no cell to compact in
		for _, server := range servers {
			if !started[server.Cell] {
				started[server.Cell] = true
				loops.Go(func() { c.keepCompactingIn(ctx, server.Cell) })
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (c *Coordinator) keepCompactingIn(ctx context.Context, cell metadata.Cell) {
	failed := map[metadata.SegmentID]time.Time{}
	for wait.For(ctx, compactionDelay) {
		snapshot, serversChanged := c.config.Catalog.Snapshot(), c.config.Compactors.Changed()
		maps.DeleteFunc(failed, func(_ metadata.SegmentID, at time.Time) bool { return time.Since(at) >= compactionRetry })
		jobs, dueMillis := c.planCompactions(snapshot, cell, failed)
		c.compact(ctx, cell, jobs, failed)

		var due, retry <-chan time.Time
		if dueMillis != 0 {
			due = time.After(time.UnixMilli(dueMillis).Sub(c.config.Catalog.Now()))
		}
		if len(failed) > 0 {
			retry = time.After(compactionRetry)
		}
		select {
		case <-snapshot.Replaced():
		case <-serversChanged:
		case <-due:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// planCompactions takes a few jobs of each table, so that one with years to catch up on keeps no other waiting.
func (c *Coordinator) planCompactions(snapshot *metadata.Snapshot, cell metadata.Cell, failed map[metadata.SegmentID]time.Time) (jobs []CompactionJob, dueMillis int64) {
	const jobsEach = 100
	for table := range snapshot.AllTables() {
		if snapshot.CellOf(table.Tenant) != cell {
			continue
		}
		plan := PlanCompaction(snapshot, table, c.config.Catalog.Now().UnixMilli())
		plan.Jobs = slices.DeleteFunc(plan.Jobs, func(job CompactionJob) bool {
			return slices.ContainsFunc(job.Segments, func(id metadata.SegmentID) bool { return !failed[id].IsZero() })
		})
		if jobs = append(jobs, plan.Jobs[:min(len(plan.Jobs), jobsEach)]...); plan.DueMillis != 0 && (dueMillis == 0 || plan.DueMillis < dueMillis) {
			dueMillis = plan.DueMillis
		}
	}
	return jobs, dueMillis
}

// compact runs jobs, one at a time on each of some middle managers, for as long as the limits, the config and the cell stand.
func (c *Coordinator) compact(ctx context.Context, cell metadata.Cell, jobs []CompactionJob, failed map[metadata.SegmentID]time.Time) {
	servers, _ := c.config.Compactors.In(cell) // with none, the jobs wait
	taskSlots := 0
	for _, server := range servers {
		taskSlots += server.Capacity
	}
	var (
		mu      sync.Mutex
		running sync.WaitGroup
	)
	next := func(slot int) (job CompactionJob, found bool) {
		mu.Lock()
		defer mu.Unlock()
		snapshot := c.config.Catalog.Snapshot()
		for len(jobs) > 0 && !found && ctx.Err() == nil && slot < CompactionLimitsOf(snapshot).slots(taskSlots) && !SettingsOf(snapshot).PauseCoordination {
			job, jobs = jobs[0], jobs[1:]
			table := snapshot.TableByID(job.Table)
			found = snapshot.CellOf(table.Tenant) == cell && (job.Config == nil || slices.Equal(job.Config, snapshot.Setting(compactionKey(table))))
		}
		return job, found
	}
	for slot, server := range servers {
		running.Go(func() {
			for job, found := next(slot); found; job, found = next(slot) {
				if !c.runJob(ctx, server, job) {
					mu.Lock()
					failed[job.Segments[len(job.Segments)-1]] = time.Now()
					mu.Unlock()
				}
			}
		})
	}
	running.Wait()
}

// runJob reports whether there is no reason to hold the job's segments back.
func (c *Coordinator) runJob(ctx context.Context, server peers.Peer[work.Compactor], job CompactionJob) bool {
	err := server.Client.Compact(ctx, job.Compaction)
	if err == nil || ctx.Err() != nil || errs.KindOf(err) == errs.Conflict {
		return true
	}
	table := c.config.Catalog.Snapshot().TableByID(job.Table)
	c.config.Log.Warn("cannot compact", "table", table.Name, "chunk", job.Inputs[0].Chunk, "server", server.Address, "error", err)
	return false
}

func compactionKey(table *metadata.Table) metadata.SettingKey {
	return metadata.SettingKey{Tenant: table.Tenant, Kind: CompactionKind, Name: table.Name}
}
