package work

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

// StatementTask is the type of the tasks that run SQL, and NoTable the table of those that write none. Both are Druid's names.
const (
	StatementTask = "query_controller"
	NoTable       = "__query_select"
)

// Scheduler is the leading overlord as a broker sees it.
type Scheduler interface {
	// QueueTask adds a task that has been checked.
	QueueTask(ctx context.Context, task metadata.Task, spec []byte) error
	ShutDownTask(ctx context.Context, tenant metadata.Tenant, id string) error
}

const (
	queueTaskCall    = rpc.Unary[Order, rpc.None]("scheduler.queueTask")
	shutDownTaskCall = rpc.Unary[metadata.Task, rpc.None]("scheduler.shutDownTask")
)

// ServeScheduler offers a scheduler to other processes.
func ServeScheduler(server *rpc.Server, s Scheduler) {
	queueTaskCall.Handle(server, rpc.NoReply(func(ctx context.Context, o Order) error { return s.QueueTask(ctx, o.Task, o.Spec) }))
	shutDownTaskCall.Handle(server, rpc.NoReply(func(ctx context.Context, t metadata.Task) error { return s.ShutDownTask(ctx, t.Tenant, t.ID) }))
}

// RemoteScheduler is a Scheduler in another process.
type RemoteScheduler struct{ Conn rpc.Conn }

// QueueTask implements Scheduler.
func (s RemoteScheduler) QueueTask(ctx context.Context, task metadata.Task, spec []byte) error {
	return queueTaskCall.Do(ctx, s.Conn, Order{Task: task, Spec: spec})
}

// ShutDownTask implements Scheduler.
func (s RemoteScheduler) ShutDownTask(ctx context.Context, tenant metadata.Tenant, id string) error {
	return shutDownTaskCall.Do(ctx, s.Conn, metadata.Task{Tenant: tenant, ID: id})
}
