// Package purge is the last step of erasing rows: every process lets go of the copies that it keeps of them.
package purge

import (
	"context"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
)

const forgetCall = rpc.Unary[metadata.TableID, rpc.None]("server.forget")

// Forgetter is one process's part in it.
type Forgetter struct {
	Catalog     *metadata.Catalog
	Processes   peers.Processes
	KeepOnly    func(map[metadata.SegmentID]bool) // empties the disk cache of all other segments
	TrimPushLog func(context.Context, metadata.TableID) error
}

// Serve lets other processes ask this one to forget.
func (f Forgetter) Serve(calls *rpc.Server) { forgetCall.Handle(calls, rpc.NoReply(f.forget)) }

// Everywhere has every process of the cluster forget, since the tenant may have been in any cell.
func (f Forgetter) Everywhere(ctx context.Context, table *metadata.Table) error {
	return f.Processes.Each(ctx, func(address string, conn *rpc.Conn) error {
		if conn == nil {
			return f.forget(ctx, table.ID)
		}
		if err := forgetCall.Do(ctx, *conn, table.ID); err != nil && !f.Processes.Leaves(ctx, address) {
			return fmt.Errorf("cannot empty the caches of %s: %w", address, err)
		}
		return nil
	})
}

// forget lets go of all that this process keeps of rows which no table shows.
func (f Forgetter) forget(ctx context.Context, id metadata.TableID) error {
	shown := map[metadata.SegmentID]bool{}
	for table := range f.Catalog.Current(ctx).AllTables() {
		for _, stored := range slices.Concat(table.Segments, table.Rejects) {
			shown[stored.ID] = true
		}
	}
	f.KeepOnly(shown)
	memory.DropCaches()
	return f.TrimPushLog(ctx, id)
}
