package work

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

type taskWithSpec struct {
	Task metadata.Task
	Spec []byte
}

const (
	checkTaskCall       = rpc.Unary[taskWithSpec, rpc.None]("worker.checkTask")
	checkSupervisorCall = rpc.Unary[*metadata.Supervisor, rpc.None]("worker.checkSupervisor")
	runTaskCall         = rpc.Unary[taskWithSpec, rpc.None]("worker.runTask")
	superviseCall       = rpc.Unary[[]*metadata.Supervisor, rpc.None]("worker.supervise")
	streamStatusCall    = rpc.Unary[*metadata.Supervisor, StreamStatus]("worker.streamStatus")
	flushCall           = rpc.Unary[metadata.TableID, rpc.None]("worker.flush")
)

// ServeWorker offers a worker to other processes.
func ServeWorker(server *rpc.Server, w Worker) {
	checkTaskCall.Handle(server, rpc.NoReply(func(ctx context.Context, t taskWithSpec) error { return w.CheckTask(ctx, t.Task.Tenant, t.Spec) }))
	checkSupervisorCall.Handle(server, rpc.NoReply(w.CheckSupervisor))
	runTaskCall.Handle(server, rpc.NoReply(func(ctx context.Context, t taskWithSpec) error { return w.RunTask(ctx, t.Task, t.Spec) }))
	superviseCall.Handle(server, rpc.NoReply(w.Supervise))
	streamStatusCall.Handle(server, w.StreamStatus)
	flushCall.Handle(server, rpc.NoReply(w.Flush))
}

// RemoteWorker is a Worker in another process.
type RemoteWorker struct {
	Conn  rpc.Conn
	Slots int // as the worker announced them
}

// Capacity implements Worker.
func (w RemoteWorker) Capacity() int { return w.Slots }

// CheckTask implements Worker.
func (w RemoteWorker) CheckTask(ctx context.Context, tenant metadata.Tenant, spec []byte) error {
	return checkTaskCall.Do(ctx, w.Conn, taskWithSpec{metadata.Task{Tenant: tenant}, spec})
}

// CheckSupervisor implements Worker.
func (w RemoteWorker) CheckSupervisor(ctx context.Context, supervisor *metadata.Supervisor) error {
	return checkSupervisorCall.Do(ctx, w.Conn, supervisor)
}

// RunTask implements Worker.
func (w RemoteWorker) RunTask(ctx context.Context, task metadata.Task, spec []byte) error {
	return runTaskCall.Do(ctx, w.Conn, taskWithSpec{task, spec})
}

// Supervise implements Worker.
func (w RemoteWorker) Supervise(ctx context.Context, supervisors []*metadata.Supervisor) error {
	return superviseCall.Do(ctx, w.Conn, supervisors)
}

// StreamStatus implements Worker.
func (w RemoteWorker) StreamStatus(ctx context.Context, supervisor *metadata.Supervisor) (StreamStatus, error) {
	return streamStatusCall.Call(ctx, w.Conn, supervisor)
}

// Flush implements Worker.
func (w RemoteWorker) Flush(ctx context.Context, table metadata.TableID) error {
	return flushCall.Do(ctx, w.Conn, table)
}
