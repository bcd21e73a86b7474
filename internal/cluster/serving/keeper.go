package serving

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/metadata"
)

// Keeper is a historical as those see it who decide or follow what it keeps warm. No answer depends on this.
type Keeper interface {
	// Assign carries out an order if it is the next one, and otherwise ignores it. So a late or repeated order,
	// or one from a deposed coordinator, does no harm. Loading goes on after it returns.
	Assign(ctx context.Context, order Order) error

	// Inventory says what has changed since an earlier report, or everything if that is not known any more.
	// While nothing has, it waits, and may then report no change.
	Inventory(ctx context.Context, after Cursor) (Report, error)
}

// Order changes which segments a historical keeps warm.
type Order struct {
	After OrderMark            `json:"after"` // as the server last reported it
	Load  []Stored             `json:"load,omitempty"`
	Drop  []metadata.SegmentID `json:"drop,omitempty"`
}

// OrderMark counts the orders that one run of a historical has carried out.
type OrderMark struct {
	Run    string `json:"run"`
	Orders int64  `json:"orders"`
}

// Stored is all that it takes to fetch a segment.
type Stored struct {
	ID        metadata.SegmentID `json:"id"`
	Key       string             `json:"key"`
	SizeBytes int64              `json:"sizeBytes"`
}

// StoredOf says where a segment is.
func StoredOf(s *metadata.Segment) Stored {
	return Stored{ID: s.ID, Key: s.Key, SizeBytes: s.SizeBytes}
}

// State is how far a historical has come with a segment.
type State uint8

// The states of a segment.
const (
	Absent  State = iota // not assigned, though a query may have left a copy
	Loading              // assigned, and still to be fetched
	Warm                 // assigned, and on the server's disk
)

// Holding is a segment on one historical.
type Holding struct {
	ID        metadata.SegmentID `json:"id"`
	SizeBytes int64              `json:"sizeBytes"`
	State     State              `json:"state"`
}

// Cursor is a point in one run of a historical. The zero value is before every run.
type Cursor struct {
	OrderMark
	Changes int64 `json:"changes"`
}

// Report is a historical's inventory, or the changes to it in their order.
type Report struct {
	Cursor   Cursor    `json:"cursor"`
	Whole    bool      `json:"whole,omitempty"` // it replaces all earlier reports
	Holdings []Holding `json:"holdings,omitempty"`
}

const (
	assignCall    = rpc.Unary[Order, rpc.None]("historical.assign")
	inventoryCall = rpc.Unary[Cursor, Report]("historical.inventory")
)

// ServeKeeper offers a keeper to other processes.
func ServeKeeper(server *rpc.Server, k Keeper) {
	assignCall.Handle(server, rpc.NoReply(k.Assign))
	inventoryCall.Handle(server, k.Inventory)
}

// RemoteKeeper is a Keeper in another process.
type RemoteKeeper struct{ Conn rpc.Conn }

// Assign implements Keeper.
func (k RemoteKeeper) Assign(ctx context.Context, order Order) error {
	return assignCall.Do(ctx, k.Conn, order)
}

// Inventory implements Keeper.
func (k RemoteKeeper) Inventory(ctx context.Context, after Cursor) (Report, error) {
	return inventoryCall.Call(ctx, k.Conn, after)
}
