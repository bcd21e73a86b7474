package overlord

import (
	"context"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/metadata"
)

// queue holds the unfinished tasks, oldest first.
type queue struct {
	changed chan struct{}

	mu   sync.Mutex
	jobs []*job
}

type job struct {
	task   metadata.Task
	worker peers.Peer[work.Worker]
	stop   context.CancelFunc // nil while the job waits
}

func newQueue() *queue { return &queue{changed: make(chan struct{}, 1)} }

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

func (q *queue) add(task metadata.Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = append(q.jobs, &job{task: task})
	signal(q.changed)
}

// remove forgets a task, and stops it if it runs.
func (q *queue) remove(tenant metadata.Tenant, id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = slices.DeleteFunc(q.jobs, func(j *job) bool {
		found := j.task.Tenant == tenant && j.task.ID == id
		if found && j.stop != nil {
			j.stop()
		}
		return found
	})
	signal(q.changed)
}

// dispatch calls start for each job that can now run. A table's tasks run one at a time and in the order
// submitted: each uses all cores anyway, and so overwrites wait for each other rather than fail.
func (q *queue) dispatch(ctx context.Context, workers []peers.Peer[work.Worker], start func(context.Context, *job)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	free := map[string]int{}
	for _, worker := range workers {
		free[worker.ID] = worker.Client.Capacity()
	}
	for _, j := range q.jobs {
		if j.stop != nil {
			free[j.worker.ID]--
		}
	}
	type table struct {
		tenant metadata.Tenant
		name   string
	}
	taken := map[table]bool{}
	for _, j := range q.jobs {
		key := table{j.task.Tenant, j.task.Table}
		first := !taken[key]
		taken[key] = true
		if !first || j.stop != nil {
			continue
		}
		idlest := slices.MaxFunc(workers, func(a, b peers.Peer[work.Worker]) int { return free[a.ID] - free[b.ID] })
		if free[idlest.ID] <= 0 {
			return
		}
		free[idlest.ID]--
		jobCtx, stop := context.WithCancel(ctx)
		j.worker, j.stop = idlest, stop
		start(jobCtx, j)
	}
}
