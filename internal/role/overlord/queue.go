package overlord

import (
	"context"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// queue holds the unfinished tasks, oldest first.
type queue struct {
	changed chan struct{}

	mu   sync.Mutex
	jobs []*job
}

type job struct {
	task    metadata.Task
	payload []byte // if the catalog may not hold it
	worker  peers.Peer[work.Worker]
	helpers []string
	stop    context.CancelCauseFunc // nil while the job waits
}

var errWorkerLost = errs.New(errs.Unavailable, "its middle manager left the cluster")

func newQueue() *queue { return &queue{changed: make(chan struct{}, 1)} }

// length counts the jobs of one cell's tenants.
func (q *queue) length(snapshot *metadata.Snapshot, cell metadata.Cell) (count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, j := range q.jobs {
		if snapshot.CellOf(j.task.Tenant) == cell {
			count++
		}
	}
	return count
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

// dispatch stops the jobs whose workers have gone, and calls start for each that can now run.
func (q *queue) dispatch(ctx context.Context, snapshot *metadata.Snapshot, workers []peers.Peer[work.Worker], start func(context.Context, *job)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	running, room := map[string]peers.Peer[work.Worker]{}, make([]slots, len(workers))
	for i, worker := range workers {
		running[worker.ID], room[i] = worker, slots{worker.ID, worker.Client.Capacity(), worker.Cell}
	}
	claims := make([]claim, len(q.jobs))
	for i, j := range q.jobs {
		claims[i] = claim{tenant: j.task.Tenant, table: j.task.Table, cell: snapshot.CellOf(j.task.Tenant), avoid: j.worker.ID}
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
		j := q.jobs[placed.claim]
		jobCtx, stop := context.WithCancelCause(ctx)
		j.worker, j.helpers, j.stop = running[placed.worker], placed.helpers, stop
		start(jobCtx, j)
	}
}
