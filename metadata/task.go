package metadata

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

// TaskState is how far a task has come.
type TaskState string

// The states of a task.
const (
	TaskPending TaskState = "PENDING"
	TaskRunning TaskState = "RUNNING"
	TaskSuccess TaskState = "SUCCESS"
	TaskFailed  TaskState = "FAILED"
)

// Task is a batch job.
type Task struct {
	Tenant Tenant
	ID     string
	Type   string
	Table  string
	State  TaskState
	// Each time is zero until reached.
	CreatedMillis, StartedMillis, FinishedMillis int64

	Worker  string // the address of the middle manager that took it
	Retries int    // how often it was taken from a worker and queued again
	Failure string
	Report  TaskReport
}

// Finished reports whether the task has succeeded or failed.
func (t *Task) Finished() bool { return t.State == TaskSuccess || t.State == TaskFailed }

// Status returns Druid's status code, in which a task that waits counts as running.
func (t *Task) Status() TaskState {
	if t.Finished() {
		return t.State
	}
	return TaskRunning
}

// RunnerStatus returns Druid's runner status: PENDING, RUNNING, or NONE once finished.
func (t *Task) RunnerStatus() string {
	if t.Finished() {
		return "NONE"
	}
	return string(t.State)
}

// DurationMillis returns how long the task ran or, like Druid, -1 if it has not finished.
func (t *Task) DurationMillis() int64 {
	switch {
	case !t.Finished():
		return -1
	case t.StartedMillis == 0:
		return 0
	}
	return t.FinishedMillis - t.StartedMillis
}

// TaskReport is what a task did.
type TaskReport struct {
	Rows        spec.RowStats `json:"rows"`
	RowsRemoved int64         `json:"rowsRemoved"`
	Segments    int           `json:"segments"`
	// Rejects shows as many of the first rejects as the spec asks for.
	Rejects []RejectSample `json:"rejects,omitempty"`
	// Statement is the rest of what a task that runs SQL did.
	Statement json.RawMessage `json:"statement,omitempty"`
}

// RejectSample is one reject, with the start of its input.
type RejectSample struct {
	Origin string `json:"origin"`
	Reason string `json:"reason"`
	Input  string `json:"input"`
	Stored bool   `json:"stored,omitempty"`
}

// TaskOutcome ends a task.
type TaskOutcome struct {
	ID      string
	Retries int    // as the task had when this run began, so that an earlier run commits nothing
	Failure string // empty for success
	Report  TaskReport
}

// AddTask records a pending task from its tenant, id, type and table.
func (c *Catalog) AddTask(ctx context.Context, epoch Epoch, task Task, text []byte) error {
	if err := spec.CheckName("task id", task.ID); err != nil {
		return err
	}
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		if w.exec(`INSERT INTO tasks VALUES ($1, $2, $3, $4, $5, $6, 0, 0, '', '', '{}', 0) ON CONFLICT (tenant, id) DO NOTHING`,
			task.Tenant, task.ID, task.Type, task.Table, TaskPending, w.atMillis) == 0 {
			return errs.Invalid("the task [%s] already exists", task.ID)
		}
		w.exec(`INSERT INTO task_specs VALUES ($1, $2, $3)`, task.Tenant, task.ID, text)
		return nil
	})
}

// StartTask gives a pending task to a worker.
func (c *Catalog) StartTask(ctx context.Context, epoch Epoch, tenant Tenant, id, worker string) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		if w.exec(`UPDATE tasks SET state = $1, started_millis = $2, worker = $3 WHERE tenant = $4 AND id = $5 AND state = $6`,
			TaskRunning, w.atMillis, worker, tenant, id, TaskPending) == 0 {
			return errs.New(errs.Conflict, "the task [%s] is no longer waiting", id)
		}
		return nil
	})
}

// RetryTask makes a task wait again if it is running. From then on its worker can commit nothing.
func (c *Catalog) RetryTask(ctx context.Context, epoch Epoch, tenant Tenant, id string) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		w.exec(`UPDATE tasks SET state = $1, started_millis = 0, worker = '', retries = retries + 1 WHERE tenant = $2 AND id = $3 AND state = $4`,
			TaskPending, tenant, id, TaskRunning)
		return nil
	})
}

// FailTask ends a task unless it has already finished. From then on its worker can commit nothing.
func (c *Catalog) FailTask(ctx context.Context, epoch Epoch, tenant Tenant, id, failure string) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		w.exec(`UPDATE tasks SET state = $1, finished_millis = $2, failure = $3 WHERE tenant = $4 AND id = $5 AND finished_millis = 0`,
			TaskFailed, w.atMillis, failure, tenant, id)
		return nil
	})
}

// FinishTask ends a running task that has nothing to commit.
func (c *Catalog) FinishTask(ctx context.Context, tenant Tenant, outcome TaskOutcome) error {
	return c.write(ctx, func(w *writing) error { return w.finishTask(tenant, outcome) })
}

func (w *writing) finishTask(tenant Tenant, outcome TaskOutcome) error {
	state := TaskSuccess
	if outcome.Failure != "" {
		state = TaskFailed
	}
	if w.exec(`UPDATE tasks SET state = $1, finished_millis = $2, failure = $3, report = $4 WHERE tenant = $5 AND id = $6 AND state = $7 AND retries = $8`,
		state, w.atMillis, outcome.Failure, asJSON(&outcome.Report), tenant, outcome.ID, TaskRunning, outcome.Retries) == 0 {
		return errs.New(errs.Conflict, "the task [%s] is no longer running", outcome.ID)
	}
	return nil
}

// TaskFilter chooses tasks. An empty field matches all.
type TaskFilter struct {
	Tenant Tenant
	ID     string
	Type   string
	Table  string
	State  TaskState
}

// Tasks lists tasks, newest first. Finished ones are kept for GracePeriod.
func (c *Catalog) Tasks(ctx context.Context, filter TaskFilter) ([]Task, error) {
	conditions, args := []string{"1 = 1"}, []any{}
	for _, wanted := range [][2]string{
		{"tenant", string(filter.Tenant)}, {"id", filter.ID}, {"type", filter.Type},
		{"table_name", filter.Table}, {"state", string(filter.State)},
	} {
		if wanted[1] != "" {
			args = append(args, wanted[1])
			conditions = append(conditions, wanted[0]+" = $"+strconv.Itoa(len(args)))
		}
	}
	var (
		tasks []Task
		t     Task
	)
	s := c.read(ctx)
	s.each(`SELECT tenant, id, type, table_name, state, created_millis, started_millis, finished_millis, worker, failure, report, retries
		FROM tasks WHERE `+strings.Join(conditions, " AND ")+` ORDER BY created_millis DESC`, args, func() { tasks = append(tasks, t) },
		&t.Tenant, &t.ID, &t.Type, &t.Table, &t.State, &t.CreatedMillis, &t.StartedMillis, &t.FinishedMillis, &t.Worker, &t.Failure, asJSON(&t.Report), &t.Retries)
	// Whoever learns that a task has succeeded must find its rows, though its write may not have returned yet.
	var latest int64
	if s.row(`SELECT sequence FROM catalog`, nil, &latest) {
		s.fail(c.reach(ctx, Sequence(latest)))
	}
	return tasks, s.err
}

// Task returns one task, or errs.NotFound.
func (c *Catalog) Task(ctx context.Context, tenant Tenant, id string) (Task, error) {
	tasks, err := c.Tasks(ctx, TaskFilter{Tenant: tenant, ID: id})
	if err != nil {
		return Task{}, err
	}
	if len(tasks) == 0 || id == "" {
		return Task{}, noSuchTask(id)
	}
	return tasks[0], nil
}

// TaskSpec returns a task as it was submitted.
func (c *Catalog) TaskSpec(ctx context.Context, tenant Tenant, id string) (spec []byte, err error) {
	s := c.read(ctx)
	if !s.row(`SELECT spec FROM task_specs WHERE tenant = $1 AND id = $2`, []any{tenant, id}, &spec) {
		s.fail(noSuchTask(id))
	}
	return spec, s.err
}

func noSuchTask(id string) error { return errs.New(errs.NotFound, "there is no task [%s]", id) }
