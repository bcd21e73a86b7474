package serving

import (
	"context"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// A query reads a table's live rows in three steps:
//
//  1. ReadGroups gives the table's groups of partitions, each with an open cut, from the snapshot alone.
//  2. One of a group's Holders is asked for the open cut. Its answer has the fixed cut, and what planning needs.
//  3. Every scan, retry and hedge names the fixed cut, on any holder, and gets exactly the same rows or an error.
//
// After ErrStale, take a new snapshot. After any other error, try the next holder; if none is left, wait until
// the snapshot is replaced or the servers change, or fail. Never leave a group out.

// ErrNotHeld says that a server cannot serve exactly the rows of a cut just now, though another holder may.
var ErrNotHeld = rpc.Sentinel("notHeld", errs.New(errs.Unavailable, "the middle manager does not hold those live rows"))

// LiveHolder serves the rows that streams have delivered and that are not yet published.
type LiveHolder interface {
	// ReadLive returns the rows of a cut. It fixes an open one so that it covers every push acknowledged before
	// the call. A holder that is behind waits briefly. Errors include ErrStale and ErrNotHeld.
	ReadLive(ctx context.Context, cut Cut) (Live, error)
}

// Cut names the rows between two offsets in some partitions of a stream. It travels as JSON.
// Fixed cuts that are equal have equal rows, so one can be part of a cache key.
type Cut struct {
	Table  metadata.TableID `json:"table"`
	Stream string           `json:"stream"`
	// Sequence is that of the snapshot whose offsets From has. It is no part of the cut's identity.
	Sequence metadata.Sequence `json:"sequence"`
	From     metadata.Offsets  `json:"from"`
	To       metadata.Offsets  `json:"to,omitempty"` // nil while the cut is open
	// AtLeast is how far an open cut must come in some partitions. A fixed one has none.
	AtLeast metadata.Offsets `json:"atLeast,omitempty"`
	// Recipe identifies the specs and lookups that made the rows, on which replicas differ just after a change.
	Recipe string `json:"recipe,omitempty"`

	// For a keyed table, the rows depend also on its Changed in that snapshot, and on the cuts of its other streams.
	Changed metadata.Sequence `json:"changed,omitempty"`
	With    []Cut             `json:"with,omitempty"`
}

// Live is fixed sets of rows in memory, none of them empty. They need no release.
// A table exists for users if it has segments or live rows, and its schema is widened by theirs.
//
// Holders agree on a cut's rows, but may divide them among readers differently.
type Live struct {
	Cut     Cut // fixed
	Rows    []segment.Reader
	Rejects []segment.Reader // as in metadata.Table.Rejects
	// Hidden is nil, or has beside each of Rows those of its rows that later ones replace or delete.
	Hidden []*rowset.Set
	// Replaced has the published rows that the cut replaces or deletes. With the snapshot of the cut's Sequence,
	// a fixed cut decides them. Segments that a query's snapshot lacks are ignored.
	Replaced map[metadata.SegmentID]*rowset.Set
	// Ingestion is how the newest of the rows were made, or nil.
	Ingestion *metadata.Ingestion
}

// LivePart is what planning needs to know of one reader of live rows. It travels as JSON.
type LivePart struct {
	Schema types.Schema    `json:"schema"`
	Forms  LiveForms       `json:"forms"`
	Rows   int64           `json:"rows"`
	Times  chrono.Interval `json:"times"`
	// Partial says that some rows are hidden, so that Times may be wider than those that Rows counts.
	Partial bool `json:"partial,omitempty"`
}

// DescribeLive summarises readers of live rows for a broker in another process.
func DescribeLive(readers []segment.Reader, hidden []*rowset.Set) []LivePart {
	parts := make([]LivePart, len(readers))
	for i, reader := range readers {
		parts[i] = LivePart{Schema: reader.Schema(), Forms: LiveForms{reader: reader}, Rows: int64(reader.Rows()), Times: reader.Times()}
	}
	for i, rows := range hidden {
		parts[i].Rows, parts[i].Partial = parts[i].Rows-rows.Count(), rows != nil
	}
	return parts
}

// LiveGroup is partitions whose live rows are held together.
type LiveGroup struct {
	Cut     Cut           // open
	Servers []string      // the ids of the middle managers assigned, best first
	Cell    metadata.Cell // the tenant's, which those servers are of unless it is moving
}

// LiveGroups returns the groups that between them have all the live rows of one of a snapshot's tables.
func LiveGroups(snapshot *metadata.Snapshot, table *metadata.Table) []LiveGroup {
	var groups []LiveGroup
	cell := snapshot.CellOf(table.Tenant)
	for _, name := range slices.Sorted(maps.Keys(table.Streams)) {
		cut := Cut{Table: table.ID, Stream: name, Sequence: snapshot.Sequence, From: table.Streams[name]}
		if table.Keyed() {
			cut.Changed = table.Changed
		}
		assignment := snapshot.Assignment(table.ID, name)
		if assignment == nil { // nobody reads a stream that is not assigned, but a push log is read on demand
			if name == metadata.PushStream {
				groups = append(groups, LiveGroup{Cut: cut, Cell: cell})
			}
			continue
		}
		for number, servers := range assignment.Groups {
			if cut.From = assignment.Select(table.Streams[name], number); len(cut.From) > 0 {
				groups = append(groups, LiveGroup{Cut: cut, Servers: servers, Cell: cell})
			}
		}
	}
	return groups
}

// Holders returns those of the running middle managers that can serve a group, best first. There may be none.
// Any middle manager of the cell can read a push log when asked, so pushes need no overlord.
func Holders[Client any](group LiveGroup, running []peers.Peer[Client]) []peers.Peer[Client] {
	var holders []peers.Peer[Client]
	for _, id := range group.Servers {
		if at := slices.IndexFunc(running, func(p peers.Peer[Client]) bool { return p.ID == id }); at >= 0 {
			holders = append(holders, running[at])
		}
	}
	if len(holders) > 0 || group.Cut.Stream != metadata.PushStream {
		return holders
	}
	if own := slices.DeleteFunc(slices.Clone(running), func(p peers.Peer[Client]) bool { return p.Cell != group.Cell }); len(own) > 0 {
		holders = append(holders, peers.Choose(own, string(group.Cut.Table)))
	}
	return holders
}
