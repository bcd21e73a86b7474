package overlord

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
)

// queue holds the unfinished tasks, oldest first.
type queue struct {
	changed chan struct{}

	mu   sync.Mutex
	jobs []*job
	// started has, for each tenant, the value of starts when one of its tasks last did.
	started map[metadata.Tenant]int64
	starts  int64
}

type job struct {
	task    metadata.Task
	payload []byte // if the catalog may not hold it
	worker  peers.Peer[work.Worker]
	helpers []string
	stop    context.CancelCauseFunc // nil while the job waits
}

var errWorkerLost = errs.New(errs.Unavailable, "its middle manager left the cluster")

func newQueue() *queue {
	return &queue{changed: make(chan struct{}, 1), started: map[metadata.Tenant]int64{}}
}

// checkRoom refuses a further task. Each cell has its own room, of which a tenant must leave some for the others.
func (q *queue) checkRoom(snapshot *metadata.Snapshot, tenant metadata.Tenant) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	own, free, cell := int64(0), int64(maxUnfinishedTasks), snapshot.CellOf(tenant)
	for _, j := range q.jobs {
		if j.task.Tenant == tenant {
			own++
		}
		if snapshot.CellOf(j.task.Tenant) == cell {
			free--
		}
	}
	if free <= 0 || snapshot.IsShared() && !memory.LeavesRoom(own, free) {
		return errs.New(errs.Overloaded, "no more tasks can wait, and %d of yours do", own)
	}
	return nil
}

func (q *queue) add(task metadata.Task, payload []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = append(q.jobs, &job{task: task, payload: payload})
	signal(q.changed)
}

// remove forgets a task, and stops it if it runs.
func (q *queue) remove(tenant metadata.Tenant, id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = slices.DeleteFunc(q.jobs, func(j *job) bool {
		found := j.task.Tenant == tenant && j.task.ID == id
		if found && j.stop != nil {
			j.stop(nil)
		}
		return found
	})
	signal(q.changed)
}

// requeue makes a job that has stopped wait again, in its old place.
func (q *queue) requeue(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	j.stop(nil)
	j.stop = nil
	signal(q.changed)
}

// inTurn returns the jobs by tenant: first those that run the fewest for their weight, and then those that have
// waited longest since their last start. The caller holds mu.
func (q *queue) inTurn(snapshot *metadata.Snapshot) []*job {
	load := map[metadata.Tenant]float64{}
	for _, j := range q.jobs {
		if j.stop != nil {
			load[j.task.Tenant] += 1 / float64(quota.Effective(snapshot, j.task.Tenant)[quota.Weight])
		}
	}
	return slices.SortedStableFunc(slices.Values(q.jobs), func(a, b *job) int {
		return cmp.Or(cmp.Compare(load[a.task.Tenant], load[b.task.Tenant]), cmp.Compare(q.started[a.task.Tenant], q.started[b.task.Tenant]))
	})
}

// dispatch stops the jobs whose workers have gone, and calls start for each that can now run.
func (q *queue) dispatch(ctx context.Context, snapshot *metadata.Snapshot, workers []peers.Peer[work.Worker], start func(context.Context, *job)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	running, room := map[string]peers.Peer[work.Worker]{}, make([]slots, len(workers))
	for i, worker := range workers {
		running[worker.ID], room[i] = worker, slots{worker.ID, worker.Client.Capacity(), worker.Cell}
	}
	jobs, shared := q.inTurn(snapshot), snapshot.IsShared()
	claims := make([]claim, len(jobs))
	for i, j := range jobs {
		claims[i] = claim{tenant: j.task.Tenant, table: j.task.Table, cell: snapshot.CellOf(j.task.Tenant), avoid: j.worker.ID, leavesRoom: shared}
		if j.task.Table == work.NoTable { // such tasks need not wait for each other
			claims[i].table += "/" + j.task.ID
		}
		if j.stop == nil {
			continue
		}
		if claims[i].worker = j.worker.ID; running[j.worker.ID].ID == "" {
			j.stop(errWorkerLost)
		}
	}
	for _, placed := range place(claims, room) {
		j := jobs[placed.claim]
		q.starts++
		q.started[j.task.Tenant] = q.starts
		jobCtx, stop := context.WithCancelCause(ctx)
		j.worker, j.helpers, j.stop = running[placed.worker], placed.helpers, stop
		start(jobCtx, j)
	}
}
