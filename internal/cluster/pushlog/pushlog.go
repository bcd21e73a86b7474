// Package pushlog says where the events that are pushed to a table wait until they are published: in a Kafka topic
// for a cluster, and otherwise in a log in the data folder. Each table has one log, of one partition.
package pushlog

import (
	"context"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/metadata"
)

// Log is the log behind one table's pushes.
type Log interface {
	stream.Log
	stream.Appender
}

// Remote is a log that others can delete or replace while it is in use. Partitions makes it anew if it is gone.
type Remote interface {
	Log
	// Check gives errs.NotFound if the log is gone, and errs.Conflict if it is not the one in which a position was reached.
	Check(ctx context.Context, reached stream.Position) (stream.Bounds, error)
}

// Logs is those of all tables.
type Logs interface {
	Open(*metadata.Table) (Log, error)
	// Verify checks that a table's log has all that is not published yet. It returns what it read on this server's disk.
	Verify(context.Context, *metadata.Table) (locallog.Verified, error)
}

func publishedTo(table *metadata.Table) (offset stream.Offset, begun bool) {
	at, begun := table.Streams[metadata.PushStream][stream.First]
	return at.Offset, begun
}

// checkStart looks at the catalog after the log was read, since a trim follows its commit.
func checkStart(ctx context.Context, catalog *metadata.Catalog, table *metadata.Table, log stream.Bounds) error {
	_, begun := publishedTo(table)
	if published, _ := publishedTo(catalog.Current(ctx).TableByID(table.ID)); begun && log.Earliest > published {
		return errs.New(errs.Corrupt, "the push log has lost the offsets from %d to %d, which were not published", published, log.Earliest)
	}
	return nil
}
