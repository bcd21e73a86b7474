package serving

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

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
