package pipeline

import (
	"context"

	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/types"
)

// readPart takes a block of a file that carries its own schema, or of a query's result, through the schema.
func (r *run) readPart(ctx context.Context, from *content, block *format.Block, s *shaper) error {
	s.useTimeColumn(from.splitter.TimeColumn())
	var failure error // which is not the input's
	sizeBytes, err := from.splitter.ReadPart(block, func(rows format.Rows) error {
		defer r.count(s)
		if failure = context.Cause(ctx); failure == nil {
			failure = s.shape(rows.Count, rows.Leaves, partRows{rows, from.name, r.ArrivalMillis})
		}
		return failure
	})
	if s.counters.ProcessedBytes += sizeBytes; failure != nil {
		return failure
	}
	return r.inputError(unreadable(from.name, err))
}

// partRows is the provenance of a part's rows. Its rejects show the row as JSON.
type partRows struct {
	format.Rows
	input         string
	arrivalMillis int64
}

func (r partRows) arrival(int) int64 { return r.arrivalMillis }

func (r partRows) report(problems []problem, reject func(Reject) error) error {
	for _, p := range problems {
		origin := Origin{Input: r.input, Row: r.First + int64(p.row) + 1}
		if err := reject(Reject{Origin: origin, Bytes: types.AppendJSON(nil, rowOf(r.Leaves, p.row)), Reason: p.reason, Stored: p.stored}); err != nil {
			return err
		}
	}
	return nil
}
