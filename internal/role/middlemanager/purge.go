package middlemanager

import (
	"context"
	"errors"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// maxFoldRounds bounds how often a purge looks again, after others have rewritten what it was about to.
const maxFoldRounds = 10

// Fold implements statement.Load. Rows that are deleted meanwhile are left for the next purge.
func (l statementLoad) Fold(ctx context.Context) (rewritten int, err error) {
	catalog, id := l.manager.config.Catalog, l.job.rows.table.ID
	for range maxFoldRounds {
		var overtaken error
		for _, s := range catalog.Snapshot().TableByID(id).Segments {
			if !s.Partial() {
				continue
			}
			switch err := l.manager.fold(ctx, id, s.ID); {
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
func (m *MiddleManager) fold(ctx context.Context, table metadata.TableID, id metadata.SegmentID) error {
	c := &compaction{manager: m, table: m.config.Catalog.Snapshot().TableByID(table)}
	at := slices.IndexFunc(c.table.Segments, func(s *metadata.Segment) bool { return s.ID == id })
	if at < 0 {
		return metadata.RowsChanged(c.table)
	}
	c.rewrite = spec.Rewrite{MaxRowsPerSegment: c.table.Segments[at].Made().MaxRowsPerSegment}
	return c.run(ctx, metadata.Compaction{Inputs: c.table.Segments[at : at+1]}, nil)
}

// TrimPushLog deletes the published part of a table's push log, if this server has that open.
func (m *MiddleManager) TrimPushLog(ctx context.Context, id metadata.TableID) (err error) {
	m.mu.RLock()
	c := m.consumers[consumerKey{id, metadata.PushStream}]
	m.mu.RUnlock()
	if c == nil {
		return nil
	}
	c.mu.Lock()
	trimmer, trims := c.reading.(stream.Trimmer)
	c.mu.Unlock()
	if !trims {
		return nil
	}
	for partition, at := range m.config.Catalog.Snapshot().TableByID(id).Streams[metadata.PushStream] {
		err = errors.Join(err, trimmer.Trim(ctx, partition, at.Offset))
	}
	return err
}
