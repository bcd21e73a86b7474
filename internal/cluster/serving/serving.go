// Package serving is what brokers and coordinators ask of the servers that hold rows.
//
// A query's rows are the segments of one catalog snapshot, plus the live rows that follow that snapshot's
// stream offsets. Both sides start from the same commit, so a hand-off leaves no gap and counts nothing twice.
package serving

import (
	"context"

	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// ErrStale says that a server no longer holds what a snapshot needs, because it has been published since.
// The broker takes a new snapshot and asks again.
var ErrStale = rpc.Sentinel("stale", errs.New(errs.Unavailable, "the query's snapshot is out of date"))

// ErrMissing says that a file is not in deep storage. Unless a newer snapshot does without it, rows are lost.
var ErrMissing = rpc.Sentinel("missing", errs.New(errs.Corrupt, "it is missing from deep storage"))

// Historical serves published segments. Any historical can serve any segment.
type Historical interface {
	// Lend opens segments. Their readers stay valid until the loan is released, whatever is removed meanwhile.
	Lend(ctx context.Context, segments []*metadata.Segment) (Loan, error)
}

// Loan is open segments.
type Loan struct {
	// Readers are in the order asked for. Each holds its whole file: apply Segment.Visible where Segment.Partial.
	Readers []segment.Reader
	// Deleted has, beside each reader, the rows that do not count either.
	Deleted []*rowset.Set
	// Release must be called exactly once, when nothing that was read from them is in use any more.
	Release func()
}
