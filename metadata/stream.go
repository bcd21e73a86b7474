package metadata

import (
	"context"
	"maps"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Offsets says where reading resumes in each partition of a stream.
type Offsets map[stream.Partition]stream.Offset

// PushStream is the name, in Table.Streams, of the log behind HTTP push.
const PushStream = "push"

// IdempotencyWindow is how long after its arrival a push's id is remembered.
const IdempotencyWindow = 24 * time.Hour

// Advance moves a stream's offsets, provided that they are still at From. A new stream is at no offsets.
type Advance struct {
	Stream   string
	From, To Offsets
	Receipts map[string]Receipt // by id, for the pushes between the two
}

// Receipt records a push that carried an idempotency id.
type Receipt struct {
	ArrivalMillis      int64
	Digest             int64 // of the body, to tell a retry from other rows under the same id
	Accepted, Rejected int64
}

func (w *writing) advanceStream(table *Table, advance *Advance) error {
	if !maps.Equal(table.Streams[advance.Stream], advance.From) {
		return errs.New(errs.Conflict, "the offsets of [%s] in [%s] have moved", advance.Stream, table.Name)
	}
	w.exec(`INSERT INTO streams VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, table_id, name) DO UPDATE SET offsets = excluded.offsets, changed = excluded.changed`,
		table.Tenant, table.ID, advance.Stream, asJSON(&advance.To), w.sequence)
	for id, r := range advance.Receipts {
		w.exec(`INSERT INTO receipts VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (tenant, table_id, id) DO UPDATE
			SET arrival_millis = excluded.arrival_millis, digest = excluded.digest, accepted = excluded.accepted, rejected = excluded.rejected`,
			table.Tenant, table.ID, id, r.ArrivalMillis, r.Digest, r.Accepted, r.Rejected)
	}
	return nil
}

// Receipt returns the committed receipt with an id, if any. It may be older than IdempotencyWindow.
func (c *Catalog) Receipt(ctx context.Context, table *Table, id string) (r Receipt, found bool, err error) {
	s := c.read(ctx)
	found = s.row(`SELECT arrival_millis, digest, accepted, rejected FROM receipts WHERE tenant = $1 AND table_id = $2 AND id = $3`,
		[]any{table.Tenant, table.ID, id}, &r.ArrivalMillis, &r.Digest, &r.Accepted, &r.Rejected)
	return r, found, s.err
}
