package exec

import (
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/vector"
)

// Limits are those that a query sets for itself, under the names of their context keys. Nil means none.
type Limits struct {
	// The first two bound the side of each join that is held. Other subqueries stream.
	SubqueryRows  *int64 `json:"maxSubqueryRows,omitempty"`
	SubqueryBytes *int64 `json:"maxSubqueryBytes,omitempty"`
	// GatherBytes bounds the rows that come from other servers.
	GatherBytes *int64 `json:"maxScatterGatherBytes,omitempty"`
	// SpillBytes bounds what one run writes to disk.
	SpillBytes *int64 `json:"maxOnDiskStorage,omitempty"`
}

// meter adds up an amount against a limit.
type meter struct{ total atomic.Int64 }

func (m *meter) add(amount int, limit *int64, key, what string) error {
	if limit != nil && m.total.Add(int64(amount)) > *limit {
		return errs.New(errs.ResourceLimit, "the query has more %s than the %d that its context key [%s] allows", what, *limit, key)
	}
	return nil
}

func sizeOf(a *vector.Arena, batch vector.Batch) (sizeBytes int) {
	for _, column := range batch.Flatten(a).Columns {
		sizeBytes += column.SizeBytes()
	}
	return sizeBytes
}

// heldSide returns what opens the sinks of a join's right side, within the limits.
func (r *execution) heldSide(push sink) func() sink {
	limits := r.query.Limits
	if limits.SubqueryRows == nil && limits.SubqueryBytes == nil {
		return func() sink { return push }
	}
	var rows, bytes meter
	return func() sink {
		return func(a *vector.Arena, batch vector.Batch, position uint64) error {
			if err := rows.add(batch.Len, limits.SubqueryRows, "maxSubqueryRows", "rows on the held side of a join"); err != nil {
				return err
			}
			if err := bytes.add(sizeOf(a, batch), limits.SubqueryBytes, "maxSubqueryBytes", "bytes on the held side of a join"); err != nil {
				return err
			}
			return push(a, batch, position)
		}
	}
}

// gathering returns a sink for rows from another server, within the limit.
func (r *execution) gathering(push sink) sink {
	limit := r.query.Limits.GatherBytes
	if limit == nil {
		return push
	}
	return func(a *vector.Arena, batch vector.Batch, position uint64) error {
		if err := r.gathered.add(sizeOf(a, batch), limit, "maxScatterGatherBytes", "bytes to gather from other servers"); err != nil {
			return err
		}
		return push(a, batch, position)
	}
}

func (r *execution) admitSpill(sizeBytes int) error {
	return r.spilledBytes.add(sizeBytes, r.query.Limits.SpillBytes, "maxOnDiskStorage", "bytes to spill to disk")
}
