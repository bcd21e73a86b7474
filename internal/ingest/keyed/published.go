package keyed

import (
	"context"
	"io"
	"runtime"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// Published is a keyed table as of one commit.
type Published struct {
	Segments []Segment
	// Tombstones index files of keys that events deleted, each with the version below which it stays deleted.
	Tombstones []*Index
}

// Segment is published rows.
type Segment struct {
	Index   *Index
	Deleted *rowset.Set
	// Open gives the rows themselves, which only patches need.
	Open func(context.Context) (reader segment.Reader, release func(), err error)
}

// TombstoneDefinition describes a file of tombstones, whose keys are as AppendKey gives them.
var TombstoneDefinition = &spec.Definition{
	Columns: types.Schema{{Name: "key", Type: types.String}, {Name: "version", Type: types.Long}}, Key: []string{"key"}, Version: "version",
}

// Tombstones is keys that events have deleted.
type Tombstones struct {
	keys     []string
	versions []int64
}

// Len returns their number.
func (t Tombstones) Len() int { return len(t.keys) }

// Seal writes them as a segment.
func (t Tombstones) Seal(w io.Writer) (segment.Summary, error) {
	builder, times := segment.NewBuilder(segment.BuilderOptions{}), make([]int64, vector.BatchRows)
	for from := 0; from < t.Len(); from += vector.BatchRows {
		to := min(from+vector.BatchRows, t.Len())
		builder.Append(segment.Batch{Times: times[:to-from], Leaves: []segment.Leaf{
			{Path: TombstoneDefinition.Key, Values: &vector.Vector{Type: types.String, Len: to - from, Strings: t.keys[from:to]}},
			{Path: []string{TombstoneDefinition.Version}, Values: &vector.Vector{Type: types.Long, Len: to - from, Longs: t.versions[from:to]}},
		}})
	}
	summary, err := segment.Seal(w, []*segment.Builder{builder}, segment.SealOptions{})
	summary.Ranges, summary.Filters = nil, nil // nothing prunes by them, and the catalog need not hold deleted keys
	return summary, err
}

// groupKeys bounds the memory in which Settle matches small files together.
var groupKeys = 1 << 20

// Settle returns the rows to hide, in each of a batch job's files and in each published segment, so that no key is
// left twice. The greater version wins, then the job's row, and among those the one that was read last.
func Settle(files []*Index, published Published) (inFiles, inSegments [][]uint32) {
	inFiles, inSegments = make([][]uint32, len(files)), make([][]uint32, len(published.Segments))
	for first := 0; first < len(files); {
		group, places, next := groupOf(files, first)
		lose := func(row uint32) {
			at := places(row)
			inFiles[at.reader] = append(inFiles[at.reader], at.row)
		}
		for _, row := range group.losers {
			lose(row)
		}
		for at, earlier := range files[:first] {
			match(group, earlier, func(i, j int) {
				if group.beats(i, &earlier.keyList, j) {
					inFiles[at] = append(inFiles[at], earlier.rows[j])
				} else {
					lose(group.rows[i])
				}
			})
		}
		for at, s := range published.Segments {
			match(group, s.Index, func(i, j int) {
				switch row := s.Index.rows[j]; {
				case s.Deleted.Has(row):
				case group.version(i) >= s.Index.version(j):
					inSegments[at] = append(inSegments[at], row)
				default:
					lose(group.rows[i])
				}
			})
		}
		for _, row := range buried(group, published) {
			lose(row)
		}
		first = next
	}
	return inFiles, inSegments
}

// buried returns the rows that lose to a tombstone. One counts only while its key has no row.
func buried(group *Index, published Published) (rows []uint32) {
	var older keyList
	for _, tombstones := range published.Tombstones {
		match(group, tombstones, func(i, j int) {
			if group.version(i) < tombstones.version(j) {
				older.addFrom(&group.keyList, i, group.rows[i])
			}
		})
	}
	suspects := older.index()
	spared := make([]bool, len(suspects.rows))
	for _, s := range published.Segments {
		match(suspects, s.Index, func(i, j int) { spared[i] = spared[i] || !s.Deleted.Has(s.Index.rows[j]) })
	}
	for i, row := range suspects.rows {
		if !spared[i] {
			rows = append(rows, row)
		}
	}
	return rows
}

// groupOf indexes the files from one on together, and says where its rows are and which file comes next.
func groupOf(files []*Index, first int) (group *Index, places func(row uint32) place, next int) {
	defer runtime.KeepAlive(files)
	keys := len(files[first].rows)
	for next = first + 1; next < len(files) && keys+len(files[next].rows) <= groupKeys; next++ {
		keys += len(files[next].rows)
	}
	if next == first+1 {
		return files[first], func(row uint32) place { return placeAt(first, row) }, next
	}
	var (
		list   keyList
		listed []place
		losers []uint32
	)
	number := func(file int, row uint32) uint32 {
		listed = append(listed, placeAt(file, row))
		return uint32(len(listed) - 1)
	}
	for file := first; file < next; file++ {
		for i, row := range files[file].rows {
			list.addFrom(&files[file].keyList, i, number(file, row))
		}
		for _, row := range files[file].losers {
			losers = append(losers, number(file, row))
		}
	}
	group = list.index()
	group.losers = append(group.losers, losers...)
	return group, func(row uint32) place { return listed[row] }, next
}

// Redo is Settle for files that have won before, each against all that preceded it, so that only their order counts.
func Redo(files []*Index, segments []Segment) (inFiles, inSegments [][]uint32) {
	unranked := func(x *Index) *Index {
		plain := *x
		plain.versions, plain.arrivals = nil, nil
		return &plain
	}
	files, segments = slices.Clone(files), slices.Clone(segments)
	for i := range files {
		files[i] = unranked(files[i])
	}
	for i := range segments {
		segments[i].Index = unranked(segments[i].Index)
	}
	return Settle(files, Published{Segments: segments})
}
