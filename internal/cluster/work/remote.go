package work

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

const (
	checkTaskCall       = rpc.Unary[Order, rpc.None]("worker.checkTask")
	checkSupervisorCall = rpc.Unary[*metadata.Supervisor, rpc.None]("worker.checkSupervisor")
	runTaskCall         = rpc.Unary[Order, rpc.None]("worker.runTask")
	runShareCall        = rpc.Unary[Share, Made]("worker.runShare")
	publishCall         = rpc.Unary[serving.Cut, rpc.None]("worker.publish")
	readerStatusCall    = rpc.Unary[serving.Cut, ReaderStatus]("worker.readerStatus")
)

// ServeWorker offers a worker to other processes.
func ServeWorker(server *rpc.Server, w Worker) {
	checkTaskCall.Handle(server, rpc.NoReply(func(ctx context.Context, t Order) error { return w.CheckTask(ctx, t.Task.Tenant, t.Spec) }))
	checkSupervisorCall.Handle(server, rpc.NoReply(w.CheckSupervisor))
	runTaskCall.Handle(server, rpc.NoReply(w.RunTask))
	runShareCall.Handle(server, w.RunShare)
	publishCall.Handle(server, rpc.NoReply(w.Publish))
	readerStatusCall.Handle(server, w.ReaderStatus)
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
	return checkTaskCall.Do(ctx, w.Conn, Order{Task: metadata.Task{Tenant: tenant}, Spec: spec})
}

// CheckSupervisor implements Worker.
func (w RemoteWorker) CheckSupervisor(ctx context.Context, supervisor *metadata.Supervisor) error {
	return checkSupervisorCall.Do(ctx, w.Conn, supervisor)
}

// RunTask implements Worker.
func (w RemoteWorker) RunTask(ctx context.Context, order Order) error {
	return runTaskCall.Do(ctx, w.Conn, order)
}

// RunShare implements Worker.
func (w RemoteWorker) RunShare(ctx context.Context, share Share) (Made, error) {
	return runShareCall.Call(ctx, w.Conn, share)
}

// Publish implements Worker.
func (w RemoteWorker) Publish(ctx context.Context, cut serving.Cut) error {
	return publishCall.Do(ctx, w.Conn, cut)
}

// ReaderStatus implements Worker.
func (w RemoteWorker) ReaderStatus(ctx context.Context, cut serving.Cut) (ReaderStatus, error) {
	return readerStatusCall.Call(ctx, w.Conn, cut)
}
