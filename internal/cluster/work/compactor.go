package work

import (
	"context"
	"encoding/json"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

// Compactor is a middle manager as the coordinator sees it.
type Compactor interface {
	// Compact merges segments on one core, beside any tasks, and commits the result.
	// It fails with errs.Conflict if one of them is removed first.
	Compact(ctx context.Context, job Compaction) error
}

// Compaction is one piece of automatic compaction.
type Compaction struct {
	Table    metadata.TableID     `json:"table"`
	Segments []metadata.SegmentID `json:"segments"`
	// Config is the table's compaction config, if its changes are to be made too.
	Config            json.RawMessage `json:"config,omitempty"`
	MaxRowsPerSegment int             `json:"maxRowsPerSegment"`
}

const compactCall = rpc.Unary[Compaction, rpc.None]("middleManager.compact")

// ServeCompactor offers a compactor to other processes.
func ServeCompactor(server *rpc.Server, c Compactor) {
	compactCall.Handle(server, rpc.NoReply(c.Compact))
}

// RemoteCompactor is a Compactor in another process.
type RemoteCompactor struct{ Conn rpc.Conn }

// Compact implements Compactor.
func (c RemoteCompactor) Compact(ctx context.Context, job Compaction) error {
	return compactCall.Do(ctx, c.Conn, job)
}
