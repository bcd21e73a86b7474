package metadata

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

// advance returns the snapshot as of the write latest, which must be the last that s can see.
// It shares with from all that has not changed.
func (c *Catalog) advance(s *statements, from *Snapshot, latest Sequence) *Snapshot {
	// Numbers would be used twice, and a snapshot would mix two histories.
	if s.err == nil && from.Sequence > latest {
		c.wentBack = errs.New(errs.Unavailable, "the catalog has gone back from write %d to %d, as after a restore or a failover to a standby that lagged: "+
			"restart this server, then run ogham verify", from.Sequence, latest)
	}
	if s.fail(c.wentBack); s.err != nil || from.Sequence == latest {
		return from
	}
	var purged Sequence
	s.row(`SELECT purged_sequence FROM catalog`, nil, &purged)
	if from.Sequence < purged { // rows that told of removals are gone
		from = emptySnapshot()
	}
	next := *from
	next.Sequence, next.replaced = latest, make(chan struct{})
	f := follower{statements: s, after: from.Sequence, next: &next, edited: map[TableID]bool{}, interned: c.interned}
	f.readTables()
	f.readSegments()
	f.readStreams()
	f.readAlterations()
	next.documents = readDocuments(s, from.Sequence, from.documents)
	return &next
}

// follower applies the rows changed after a write to a copy of that write's snapshot.
type follower struct {
	*statements
	after  Sequence
	next   *Snapshot
	edited map[TableID]bool
	interned
}

// maxKnownSchemas keeps the schemas of segments that have gone from piling up.
const maxKnownSchemas = 1024

// interned holds the values that segments share, once they have been read.
type interned struct {
	schemas    map[internedID]types.Schema
	ingestions map[internedID]*Ingestion
}

// edit returns the next snapshot's own copy of a table.
func (f *follower) edit(id TableID, changed Sequence) *Table {
	if len(f.edited) == 0 {
		f.next.tables = maps.Clone(f.next.tables)
	}
	if !f.edited[id] {
		f.edited[id] = true
		table := Table{ID: id}
		if old := f.next.tables[id]; old != nil {
			table = *old
		}
		f.next.tables[id] = &table
	}
	table := f.next.tables[id]
	table.Changed = max(table.Changed, changed)
	return table
}

func (f *follower) readTables() {
	var row Table
	f.each(`SELECT tenant, id, name, changed, definition FROM tables WHERE changed > $1`, []any{f.after}, func() {
		if len(f.edited) == 0 {
			f.next.tableIDs = maps.Clone(f.next.tableIDs)
		}
		table := f.edit(row.ID, row.Changed)
		table.Tenant, table.Name, table.Definition = row.Tenant, row.Name, row.Definition
		table.Schema = table.widestSchema()
		f.next.tableIDs[name{row.Tenant, row.Name}] = row.ID
	}, &row.Tenant, &row.ID, &row.Name, &row.Changed, asJSON(&row.Definition))
}

func (f *follower) readStreams() {
	var (
		id      TableID
		stream  string
		offsets Offsets
		changed Sequence
	)
	f.each(`SELECT table_id, name, offsets, changed FROM streams WHERE changed > $1`, []any{f.after}, func() {
		table := f.edit(id, changed)
		streams := map[string]Offsets{}
		maps.Copy(streams, table.Streams)
		streams[stream] = offsets
		table.Streams = streams
	}, &id, &stream, asJSON(&offsets), &changed)
}

// segmentChanges is what happened to one table's segments.
type segmentChanges struct {
	added   []*Segment
	removed map[SegmentID]bool
}

func (f *follower) readSegments() {
	if len(f.schemas) > maxKnownSchemas {
		clear(f.schemas)
	}
	changes := map[TableID]*segmentChanges{}
	f.eachSpan(`CASE WHEN state = $2 THEN summary ELSE '{}' END`, `changed > $1`, []any{f.after, used}, func(row span) {
		f.edit(row.table, row.changed)
		if changes[row.table] == nil {
			changes[row.table] = &segmentChanges{removed: map[SegmentID]bool{}}
		}
		if change := changes[row.table]; row.state == used {
			change.added = append(change.added, new(row.Segment))
		} else {
			change.removed[row.ID] = true
		}
	})

	for id, change := range changes {
		table := f.next.tables[id]
		for _, added := range change.added {
			added.Summary.Schema = readInterned(f.statements, f.schemas, table.Tenant, added.schema)
			added.Ingestion = readInterned(f.statements, f.ingestions, table.Tenant, added.ingestion)
		}
		table.Segments = change.apply(table.Segments, false)
		table.Rejects, table.Tombstones = separateTombstones(change.apply(slices.Concat(table.Rejects, table.Tombstones), true))
		table.Schema = table.widestSchema()
	}
}

func readInterned[T any](s *statements, known map[internedID]T, tenant Tenant, id internedID) T {
	value, found := known[id]
	if found {
		return value
	}
	if s.row(`SELECT body FROM interned WHERE tenant = $1 AND id = $2`, []any{tenant, id}, asJSON(&value)) {
		known[id] = value
	} else {
		s.fail(errs.New(errs.Corrupt, "the catalog lacks the schema or ingestion [%s]", id))
	}
	return value
}

func (c *segmentChanges) apply(segments []*Segment, rejects bool) []*Segment {
	segments = slices.DeleteFunc(slices.Clone(segments), func(s *Segment) bool { return c.removed[s.ID] })
	for _, added := range c.added {
		if added.rejects == rejects {
			segments = append(segments, added)
		}
	}
	slices.SortFunc(segments, func(a, b *Segment) int { return cmp.Or(a.Chunk.Compare(b.Chunk), compareAge(a, b)) })
	return slices.Clip(segments)
}

func compareAge(a, b *Segment) int {
	return cmp.Or(cmp.Compare(a.Added, b.Added), a.Chunk.Compare(b.Chunk), cmp.Compare(a.Number, b.Number))
}

// widestSchema puts columns in the order in which they first arrived.
func (t *Table) widestSchema() types.Schema {
	oldest := map[internedID]*Segment{}
	for _, s := range t.Segments {
		if first := oldest[s.schema]; first == nil || compareAge(s, first) < 0 {
			oldest[s.schema] = s
		}
	}
	var schema types.Schema
	for _, s := range slices.SortedFunc(maps.Values(oldest), compareAge) {
		schema = schema.Widen(s.Summary.Schema)
	}
	return t.Definition.Schema().Widen(t.withKept(schema))
}
