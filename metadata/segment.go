package metadata

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/segment"
)

// SegmentID identifies a segment's file among those of all tables.
type SegmentID string

// File is a sealed segment in deep storage.
type File struct {
	ID        SegmentID
	Key       string // in deep storage
	SizeBytes int64
	Chunk     chrono.Interval // the time chunk that it was cut for
	Summary   segment.Summary // of the whole file; segments with equal schemas share one
	Ingestion *Ingestion      // nil if it is not known; equal ones are shared
	Deleted   *Deletions      // nil if no row is
}

// Ingestion is how rows were made from their input. Clients work out a table's measures from it.
type Ingestion struct {
	Metrics          []json.RawMessage  `json:"metrics,omitempty"` // native aggregators
	TimeColumn       string             `json:"timeColumn,omitempty"`
	TimeFormat       string             `json:"timeFormat,omitempty"`
	QueryGranularity chrono.Granularity `json:"queryGranularity"`
	Rollup           bool               `json:"rollup,omitempty"`

	// The rest says how the rows were laid out, which compaction keeps.
	SortBy            []string          `json:"sortBy,omitempty"`
	BitmapIndexes     []string          `json:"bitmapIndexes,omitempty"`
	MaxRowsPerSegment int               `json:"maxRowsPerSegment,omitempty"`
	Partitioning      spec.Partitioning `json:"partitioning,omitzero"`
	Projections       []json.RawMessage `json:"projections,omitempty"`
	// Compaction is what the compaction that wrote the rows was asked to change. It is nil if none has.
	Compaction json.RawMessage `json:"compaction,omitempty"`
	// Tombstones marks a file of Table.Tombstones.
	Tombstones bool `json:"tombstones,omitempty"`
}

// Made returns the segment's ingestion, which is empty if it is not known.
func (f *File) Made() Ingestion {
	if f.Ingestion == nil {
		return Ingestion{QueryGranularity: chrono.None}
	}
	return *f.Ingestion
}

// Merges reports whether rows of the two can be merged by the same aggregators.
func (i Ingestion) Merges(other Ingestion) bool {
	return i.Rollup == other.Rollup && slices.EqualFunc(i.Metrics, other.Metrics, func(a, b json.RawMessage) bool { return string(a) == string(b) })
}

// NewFile names a file that is about to be written for a table. Each attempt needs a new one.
func NewFile(table *Table) File {
	id := NewID()
	return File{ID: SegmentID(id), Key: table.Folder() + id + ".segment"}
}

// Segment is a file, and the part of it that a table shows.
type Segment struct {
	File
	// Visible is the time ranges whose rows count, in order. It is the whole chunk until an overwrite hides some.
	Visible []chrono.Interval
	// Rows counts the visible rows that are not deleted.
	Rows int64

	Added       Sequence // the commit that brought the rows in
	AddedMillis int64
	SinceMillis int64 // when Visible and Deleted were set
	Number      int   // tells apart the segments that one commit added to one chunk

	since             Sequence // the commit that set Visible and Deleted
	rejects, streamed bool
	schema, ingestion internedID
}

// The states of a segment's row. Only disabled rows may ever be marked used again: the rows of a replaced one
// have a successor, and would count twice.
const (
	used     = "used"
	replaced = "replaced"
	disabled = "disabled"
)

// Partial reports whether some of the file's rows are hidden, so that a scan must apply Visible and Deleted.
func (s *Segment) Partial() bool { return s.Rows != int64(s.Summary.Rows) }

// Shows reports whether any visible range overlaps one of the intervals.
func (s *Segment) Shows(intervals ...chrono.Interval) bool {
	return overlap(s.Visible, intervals)
}

// Version returns what Druid calls the segment's version.
func (s *Segment) Version() string { return chrono.FormatISO(s.AddedMillis) }

// DruidID returns the id that Druid would give the segment in the named table.
func (s *Segment) DruidID(table string) string {
	id := table + "_" + chrono.FormatISO(s.Chunk.Start) + "_" + chrono.FormatISO(s.Chunk.End) + "_" + s.Version()
	if s.Number > 0 {
		id += "_" + strconv.Itoa(s.Number)
	}
	return id
}

func overlap(these, those []chrono.Interval) bool {
	return slices.ContainsFunc(these, func(one chrono.Interval) bool { return slices.ContainsFunc(those, one.Overlaps) })
}

// internedID is a hash of a value that many segments share.
type internedID string

func (w *writing) intern(tenant Tenant, value any) internedID {
	body, err := json.Marshal(value)
	w.fail(err)
	hash := sha256.Sum256(body)
	id := internedID(hex.EncodeToString(hash[:16]))
	w.exec(`INSERT INTO interned VALUES ($1, $2, $3) ON CONFLICT (tenant, id) DO NOTHING`, tenant, id, string(body))
	return id
}

func (w *writing) addFiles(table *Table, files []File, rejects, streamed bool) {
	numbers := map[chrono.Interval]int{}
	for _, file := range files {
		rows := int64(file.Summary.Rows) - file.DeletedRows()
		if rows == 0 && file.Deleted != nil {
			continue
		}
		w.addSegment(table, Segment{
			File: file, Visible: []chrono.Interval{file.Chunk}, Rows: rows,
			Added: w.sequence, AddedMillis: w.atMillis, Number: numbers[file.Chunk], rejects: rejects, streamed: streamed,
			schema: w.intern(table.Tenant, file.Summary.Schema), ingestion: w.intern(table.Tenant, file.Ingestion),
		})
		numbers[file.Chunk]++
	}
}

func (w *writing) addSegment(table *Table, s Segment) {
	s.Summary.Schema = nil
	w.exec(`INSERT INTO segments VALUES ($1, $2, $3, $4, $5, $4, NULL, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22)`,
		table.Tenant, table.ID, s.ID, w.sequence, used, types.FromBool(s.rejects), s.Added, s.AddedMillis, s.Number,
		s.Chunk.Start, s.Chunk.End, asJSON(&s.Visible), s.Rows, s.Key, s.SizeBytes, s.schema, asJSON(&s.Summary),
		s.ingestion, w.atMillis, types.FromBool(s.streamed), s.deletionsKey(), asJSON(&s.Deleted))
}

func (w *writing) removeSegment(table *Table, s *Segment, state string) {
	w.exec(`UPDATE segments SET state = $1, changed = $2, removed_millis = $3 WHERE tenant = $4 AND table_id = $5 AND id = $6 AND since = $7`,
		state, w.sequence, w.atMillis, table.Tenant, table.ID, s.ID, s.since)
}
