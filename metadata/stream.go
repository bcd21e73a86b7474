package metadata

import (
	"context"
	"maps"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Offsets says where reading resumes in each partition of a stream.
type Offsets map[stream.Partition]stream.Position

// PushStream is the name, in Table.Streams, of the log behind HTTP push.
const PushStream = "push"

// IdempotencyWindow is how long after its arrival a push's id is remembered.
const IdempotencyWindow = 24 * time.Hour

// Advance moves some partitions of a stream, provided that they are still at From. A partition that only To
// has must be new, and one that only From has is forgotten.
type Advance struct {
	Stream   string
	From, To Offsets
	// Reader, unless empty, is a server that must still be assigned those partitions.
	Reader   string
	Receipts map[string]Receipt // by id, for the pushes between the two
	// Resets says that To is in another log than From, so that offsets may come to mean other records.
	Resets bool
}

// Receipt records a push that carried an idempotency id.
type Receipt struct {
	ArrivalMillis      int64
	Digest             int64 // of the body, to tell a retry from other rows under the same id
	Accepted, Rejected int64
}

func (w *writing) advanceStream(table *Table, advance *Advance) error {
	offsets := Offsets{}
	maps.Copy(offsets, table.Streams[advance.Stream])
	moved := errs.New(errs.Conflict, "the offsets of [%s] in [%s] have moved", advance.Stream, table.Name)
	for partition, from := range advance.From {
		if at, known := offsets[partition]; !known || at != from {
			return moved
		}
		delete(offsets, partition)
	}
	for partition, to := range advance.To {
		if _, known := offsets[partition]; known {
			return moved
		}
		offsets[partition] = to
	}
	if !advance.permittedBy(w.before.Assignment(table.ID, advance.Stream)) {
		return errs.New(errs.Conflict, "the server [%s] no longer reads [%s] into [%s]", advance.Reader, advance.Stream, table.Name)
	}
	w.putOffsets(table, advance.Stream, offsets)
	if advance.Resets {
		w.noteLoaded(table)
	}
	for id, r := range advance.Receipts {
		w.exec(`INSERT INTO receipts VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (tenant, table_id, id) DO UPDATE
			SET arrival_millis = excluded.arrival_millis, digest = excluded.digest, accepted = excluded.accepted, rejected = excluded.rejected`,
			table.Tenant, table.ID, id, r.ArrivalMillis, r.Digest, r.Accepted, r.Rejected)
	}
	return nil
}

func (a *Advance) permittedBy(assignment *Assignment) bool {
	if a.Reader == "" {
		return true
	}
	if assignment == nil {
		return false
	}
	for partition := range a.From {
		if _, kept := a.To[partition]; kept && assignment.Rank(a.Reader, partition) < 0 {
			return false
		}
	}
	return assignment.Includes(a.Reader)
}

func (w *writing) putOffsets(table *Table, streamName string, offsets Offsets) {
	w.exec(`INSERT INTO streams VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, table_id, name) DO UPDATE SET offsets = excluded.offsets, changed = excluded.changed`,
		table.Tenant, table.ID, streamName, asJSON(&offsets), w.sequence)
}

// ResetOffsets moves the given partitions of a stream wherever they are or, given none, forgets them all.
func (c *Catalog) ResetOffsets(ctx context.Context, epoch Epoch, id TableID, streamName string, moved Offsets) error {
	return c.writeAsLeader(ctx, epoch, func(w *writing) error {
		table, err := w.table(id)
		if err != nil {
			return err
		}
		offsets := Offsets{}
		if len(moved) > 0 {
			maps.Copy(offsets, table.Streams[streamName])
			maps.Copy(offsets, moved)
		}
		w.putOffsets(table, streamName, offsets)
		w.noteLoaded(table)
		return nil
	})
}

// Receipt returns the committed receipt with an id, if any. It may be older than IdempotencyWindow.
func (c *Catalog) Receipt(ctx context.Context, table *Table, id string) (r Receipt, found bool, err error) {
	s := c.read(ctx)
	found = s.row(`SELECT arrival_millis, digest, accepted, rejected FROM receipts WHERE tenant = $1 AND table_id = $2 AND id = $3`,
		[]any{table.Tenant, table.ID, id}, &r.ArrivalMillis, &r.Digest, &r.Accepted, &r.Rejected)
	return r, found, s.err
}
