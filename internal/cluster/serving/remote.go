package serving

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

type assignment struct {
	Load []*metadata.Segment
	Drop []metadata.SegmentID
}

const (
	assignCall   = rpc.Unary[assignment, rpc.None]("historical.assign")
	assignedCall = rpc.Unary[rpc.None, []metadata.SegmentID]("historical.assigned")
)

// ServeHistorical offers a historical to other processes.
func ServeHistorical(server *rpc.Server, h Historical) {
	assignCall.Handle(server, func(ctx context.Context, a assignment) (rpc.None, error) {
		return rpc.None{}, h.Assign(ctx, a.Load, a.Drop)
	})
	assignedCall.Handle(server, func(ctx context.Context, _ rpc.None) ([]metadata.SegmentID, error) { return h.Assigned(ctx) })
}

// RemoteHistorical is a Historical in another process.
type RemoteHistorical struct {
	Conn rpc.Conn
	// Own is this process's own cache. Readers cannot cross processes, so Lend opens segments there.
	Own Historical
}

// Lend implements Historical.
func (h RemoteHistorical) Lend(ctx context.Context, segments []*metadata.Segment) (Loan, error) {
	return h.Own.Lend(ctx, segments)
}

// Assign implements Historical.
func (h RemoteHistorical) Assign(ctx context.Context, load []*metadata.Segment, drop []metadata.SegmentID) error {
	_, err := assignCall.Call(ctx, h.Conn, assignment{load, drop})
	return err
}

// Assigned implements Historical.
func (h RemoteHistorical) Assigned(ctx context.Context) ([]metadata.SegmentID, error) {
	return assignedCall.Call(ctx, h.Conn, rpc.None{})
}

// RemoteLiveSource is a LiveSource in another process.
type RemoteLiveSource struct{ Conn rpc.Conn }

// Live implements LiveSource. Readers cannot cross processes, so it fails.
func (s RemoteLiveSource) Live(context.Context, *metadata.Table) (Live, error) {
	return Live{}, errs.New(errs.Unsupported, "the live rows of %s cannot be lent to another process", s.Conn)
}
