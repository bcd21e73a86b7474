package overlord

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/cluster/autoscale"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// Scaled counts are kept by supervisor id, and apart from the supervisors, whose readers and history they leave alone.
var scaledCounts = metadata.NewKind[scaledCount]("scaledCount", 0)

type scaledCount struct {
	Spec  uint64 `json:"spec"` // the digest of the spec for which it holds
	Count int    `json:"count"`
}

// taskCountOf returns how many groups a supervisor's partitions should be read in.
func taskCountOf(snapshot *metadata.Snapshot, s *metadata.Supervisor) int {
	if scaled := scaledCounts.Get(snapshot, s.Tenant, s.ID); scaled != nil && scaled.Spec == xxhash.Sum64(s.Spec) {
		return scaled.Count
	}
	return s.TaskCount
}

// startScaled gives a supervisor with an autoscaler its first count: the one that it asks for, or else that of the
// supervisor that it replaces, or else the least.
func startScaled(snapshot *metadata.Snapshot, s *metadata.Supervisor) error {
	policy, err := spec.ParseAutoScaler(s.Spec)
	if err != nil || policy == nil {
		return err
	}
	present := 0
	if old := snapshot.Supervisor(s.Tenant, s.ID); old != nil {
		present = taskCountOf(snapshot, old)
	}
	s.TaskCount = policy.Bound(cmp.Or(policy.Start, present))
	return nil
}

// putScaledCount stores a count for a supervisor, unless that has changed, or with nil forgets it.
func (t *term) putScaledCount(ctx context.Context, s *metadata.Supervisor, count *scaledCount) error {
	if count == nil && scaledCounts.Get(t.Catalog.Snapshot(), s.Tenant, s.ID) == nil {
		return nil
	}
	return t.Catalog.EditAsLeader(ctx, t.epoch, func(e metadata.Edit) error {
		if count != nil && e.Before.Supervisor(s.Tenant, s.ID) != s {
			return nil
		}
		return scaledCounts.Put(e, s.Tenant, s.ID, count)
	})
}

// keepScaling runs an autoscaler for each supervisor that has one, and starts it afresh when the supervisor changes.
func (t *term) keepScaling(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for known := map[*metadata.Supervisor]func(){}; ctx.Err() == nil; {
		snapshot, gone := t.Catalog.Snapshot(), known
		known = map[*metadata.Supervisor]func(){}
		for s := range snapshot.AllSupervisors() {
			if known[s] = gone[s]; known[s] == nil {
				scaling, stop := context.WithCancel(ctx)
				known[s] = stop
				running.Go(func() { t.scale(scaling, s) })
			}
			delete(gone, s)
		}
		for _, stop := range gone {
			stop()
		}
		select {
		case <-snapshot.Replaced():
		case <-ctx.Done():
		}
	}
}

// scale only stores counts. The readers then change as they do for a new spec, with a handover.
func (t *term) scale(ctx context.Context, s *metadata.Supervisor) {
	policy, err := spec.ParseAutoScaler(s.Spec)
	if err != nil {
		t.Log.Warn("a supervisor keeps its number of tasks", "supervisor", s.ID, "error", err)
	}
	if err != nil || policy == nil || s.Suspended {
		return
	}
	wait.For(ctx, policy.StartDelay)
	decision := autoscale.Tasks{Count: policy.Bound(taskCountOf(t.Catalog.Snapshot(), s))}
	for began := time.Now(); ctx.Err() == nil; wait.For(ctx, policy.Interval) {
		// The lag of readers that are missing or failing says nothing about their number.
		if status := t.streamStatus(ctx, s); status.Connected && len(status.Problems) == 0 && len(status.Partitions) > 0 {
			decision = decision.Next(policy, sampleOf(policy, s, status, time.Since(began)), len(status.Partitions))
		}
		if decision.Count == taskCountOf(t.Catalog.Snapshot(), s) {
			continue
		}
		if err := t.putScaledCount(ctx, s, &scaledCount{xxhash.Sum64(s.Spec), decision.Count}); err == nil {
			t.Log.Info("scaled a supervisor", "tenant", s.Tenant, "supervisor", s.ID, "tasks", decision.Count)
		} else if ctx.Err() == nil {
			t.Log.Warn("cannot scale a supervisor", "tenant", s.Tenant, "supervisor", s.ID, "error", err)
		}
	}
}

func sampleOf(policy *spec.AutoScaler, s *metadata.Supervisor, status work.StreamStatus, age time.Duration) autoscale.Sample {
	var (
		lags []int64
		read int64
	)
	for _, progress := range status.Partitions {
		if s.Type == "kinesis" { // as in Druid
			progress.Lag = progress.LagMillis
		}
		lags, read = append(lags, progress.Lag), read+int64(progress.Current.Offset)
	}
	return autoscale.Sample{Age: age, Lag: autoscale.Aggregate(policy, lags), Read: read}
}
