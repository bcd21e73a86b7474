package compaction

import (
	"context"
	"errors"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

// maxFoldRounds bounds how often a purge looks again, after others have rewritten what it was about to.
const maxFoldRounds = 10

// Fold writes again each of a table's segments that has hidden rows.
// Rows that are deleted meanwhile are left for the next purge.
func (co *Compactor) Fold(ctx context.Context, id metadata.TableID) (rewritten int, err error) {
	for range maxFoldRounds {
		var overtaken error
		for _, s := range co.site.Catalog.Snapshot().TableByID(id).Segments {
			if !s.Partial() {
				continue
			}
			switch err := co.fold(ctx, id, s.ID); {
			case err == nil:
				rewritten++
			case errors.Is(err, metadata.ErrRowsChanged): // a compaction may have carried its deleted rows over
				overtaken = err
			default:
				return rewritten, err
			}
		}
		if err = overtaken; err == nil {
			break
		}
	}
	return rewritten, err
}

// fold writes a segment again without its hidden rows.
func (co *Compactor) fold(ctx context.Context, table metadata.TableID, id metadata.SegmentID) error {
	c := &rewriting{Compactor: co, table: co.site.Catalog.Snapshot().TableByID(table)}
	at := slices.IndexFunc(c.table.Segments, func(s *metadata.Segment) bool { return s.ID == id })
	if at < 0 {
		return metadata.RowsChanged(c.table)
	}
	c.rewrite = spec.Rewrite{MaxRowsPerSegment: c.table.Segments[at].Made().MaxRowsPerSegment}
	return c.run(ctx, metadata.Compaction{Inputs: c.table.Segments[at : at+1]}, nil)
}
