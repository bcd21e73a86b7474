package overlord

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// maxUnfinishedTasks is for each cell, so that a dead one does not fill the queue for all.
const maxUnfinishedTasks = 10_000

// maxRetries bounds how often a task is run again after it lost its worker, its leader or a service. The task
// itself may be what brings them down.
const maxRetries = 3

// retryPause is the wait before a task's first retry after a failure, and triples with each further one.
var retryPause = 2 * time.Second

const interrupted = "the server stopped each time that the task ran, so nothing was loaded"

// SubmitTask checks a batch task and queues it. It returns the task's id.
func (o *Overlord) SubmitTask(ctx context.Context, tenant metadata.Tenant, text []byte) (string, error) {
	t, err := o.leading(ctx)
	if err != nil {
		return "", err
	}
	parsed, err := spec.ParseTask(text)
	if err != nil {
		return "", err
	}
	if workers, err := t.workersOf(tenant); err == nil { // else the task waits, and is checked when it runs
		if err := workers[0].Client.CheckTask(ctx, tenant, text); err != nil {
			return "", err
		}
	}
	task := metadata.Task{Tenant: tenant, ID: parsed.ID, Type: parsed.Type, Table: parsed.Schema.Table}
	if task.ID == "" {
		// Fifty characters of the name keep the id within its limit.
		task.ID = fmt.Sprintf("%s_%.50s_%.8s_%s", task.Type, task.Table, metadata.NewID(), chrono.FormatISO(t.Catalog.Now().UnixMilli()))
	}
	return task.ID, o.QueueTask(ctx, task, text)
}

// QueueTask implements work.Scheduler.
func (o *Overlord) QueueTask(ctx context.Context, task metadata.Task, text []byte) error {
	t, err := o.leading(ctx)
	if err != nil {
		return err
	}
	if err := t.queue.checkRoom(t.Catalog.Snapshot(), task.Tenant); err != nil {
		return err
	}
	var withheld []byte
	if rule.Hides(t.Catalog.Current(ctx), task.Tenant, task.Table) {
		if shown := rule.WithholdTask(text); shown != nil {
			text, withheld = shown, text
		}
	}
	t.queueing.RLock()
	defer t.queueing.RUnlock()
	if err = t.Catalog.AddTask(ctx, t.epoch, task, text); err == nil {
		t.queue.add(task, withheld)
	} else if errs.KindOf(err) == errs.Unavailable {
		signal(t.inDoubt)
	}
	return err
}

// keepAdopting queues the tasks that were recorded although that seemed to fail. They would otherwise wait for
// the next leader, and change a table long after their submitters had given up.
func (t *term) keepAdopting(ctx context.Context) {
	for {
		select {
		case <-t.inDoubt:
		case <-ctx.Done():
			return
		}
		if t.queuePending(ctx) != nil {
			wait.For(ctx, pauseAfterFailure)
			signal(t.inDoubt)
		}
	}
}

// ShutDownTask fails a task unless it has already finished.
func (o *Overlord) ShutDownTask(ctx context.Context, tenant metadata.Tenant, id string) error {
	t, err := o.leading(ctx)
	if err != nil {
		return err
	}
	if _, err := t.Catalog.Task(ctx, tenant, id); err != nil {
		return err
	}
	if err := t.Catalog.FailTask(ctx, t.epoch, tenant, id, "Shutdown request from user"); err != nil {
		return err
	}
	t.queue.remove(tenant, id)
	return nil
}

func (t *term) recoverTasks(ctx context.Context) error {
	running, err := t.Catalog.Tasks(ctx, metadata.TaskFilter{State: metadata.TaskRunning})
	if err != nil {
		return err
	}
	for _, task := range running {
		if task.Retries < maxRetries {
			err = t.Catalog.RetryTask(ctx, t.epoch, task.Tenant, task.ID)
		} else {
			err = t.Catalog.FailTask(ctx, t.epoch, task.Tenant, task.ID, interrupted)
		}
		if err != nil {
			return err
		}
	}
	return t.queuePending(ctx)
}

// queuePending adds the waiting tasks that the queue lacks. One that ends meanwhile is refused when it would start.
func (t *term) queuePending(ctx context.Context) error {
	t.queueing.Lock()
	defer t.queueing.Unlock()
	queued := t.queue.ids()
	pending, err := t.Catalog.Tasks(ctx, metadata.TaskFilter{State: metadata.TaskPending})
	for _, task := range slices.Backward(pending) {
		if !queued[taskID{task.Tenant, task.ID}] {
			t.queue.add(task, nil)
		}
	}
	return err
}

type taskID struct {
	tenant metadata.Tenant
	id     string
}

func (q *queue) ids() map[taskID]bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	ids := make(map[taskID]bool, len(q.jobs))
	for _, j := range q.jobs {
		ids[taskID{j.task.Tenant, j.task.ID}] = true
	}
	return ids
}

func (t *term) keepDispatching(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for ctx.Err() == nil {
		workersChanged, snapshot := t.Workers.Changed(), t.Catalog.Snapshot()
		workers, _ := t.Workers.All() // with none, tasks wait
		t.queue.dispatch(ctx, snapshot, workers, func(ctx context.Context, j *job) { running.Go(func() { t.run(ctx, j) }) })
		select {
		case <-t.queue.changed:
		case <-workersChanged:
		case <-snapshot.Replaced(): // a tenant may have moved
		case <-ctx.Done():
		}
	}
}

// run makes one attempt at a job. If the term ends first, the next leader takes it from there.
func (t *term) run(ctx context.Context, j *job) {
	failure := t.attempt(ctx, j)
	if errors.Is(context.Cause(ctx), errWorkerLost) && failure != nil {
		failure = errWorkerLost
	} else if failure == nil || ctx.Err() != nil {
		t.queue.remove(j.task.Tenant, j.task.ID)
		return
	}
	retry := errs.KindOf(failure) == errs.Unavailable && j.task.Retries < maxRetries
	t.Log.Warn("task failed", "task", j.task.ID, "retry", retry, "error", failure)
	for t.leads.Err() == nil {
		waiting, err := t.record(j, failure, retry)
		if waiting {
			wait.For(ctx, retryPause*time.Duration(math.Pow(3, float64(j.task.Retries))))
			t.queue.requeue(j)
			return
		}
		if errs.KindOf(err) != errs.Unavailable {
			break
		}
		wait.For(t.leads, pauseAfterFailure)
	}
	t.queue.remove(j.task.Tenant, j.task.ID)
}

// record fences a failed attempt, and reports whether the task waits for another. The attempt may have
// committed before its reply was lost.
func (t *term) record(j *job, failure error, retry bool) (waiting bool, err error) {
	if !retry {
		return false, t.Catalog.FailTask(t.leads, t.epoch, j.task.Tenant, j.task.ID, failure.Error())
	}
	if err := t.Catalog.RetryTask(t.leads, t.epoch, j.task.Tenant, j.task.ID); err != nil {
		return false, err
	}
	task, err := t.Catalog.Task(t.leads, j.task.Tenant, j.task.ID)
	if err != nil {
		return false, err
	}
	j.task.Retries = task.Retries
	return task.State == metadata.TaskPending, nil
}

func (t *term) attempt(ctx context.Context, j *job) error {
	if err := t.Catalog.StartTask(ctx, t.epoch, j.task.Tenant, j.task.ID, j.worker.Address); err != nil {
		return err
	}
	text, err := t.Catalog.TaskSpec(ctx, j.task.Tenant, j.task.ID)
	if err != nil {
		return err
	}
	if j.payload != nil {
		text = j.payload
	} else if rule.IsWithheld(text) {
		return errs.Invalid("the overlord restarted, and the task's own data was not kept, since [%s] has rules that drop or mask; submit it again", j.task.Table)
	}
	if j.task.Type == work.StatementTask {
		return j.worker.Client.RunTask(ctx, work.Order{Task: j.task, Spec: text})
	}
	parsed, err := spec.ParseTask(text)
	if err != nil {
		return err
	}
	// The task's starting snapshot must hold the live rows of what it reads or overwrites.
	tables := tablesRead(parsed.Source)
	if !parsed.Append {
		tables = append(tables, j.task.Table)
	}
	for _, table := range tables {
		if err := t.flush(ctx, t.Catalog.Snapshot().Table(j.task.Tenant, table)); err != nil {
			return err
		}
	}
	return j.worker.Client.RunTask(ctx, work.Order{Task: j.task, Spec: text, Helpers: j.helpers})
}

func tablesRead(source spec.Source) (tables []string) {
	if source.Table != "" {
		return []string{source.Table}
	}
	for _, delegate := range source.Delegates {
		tables = append(tables, tablesRead(delegate)...)
	}
	return tables
}
