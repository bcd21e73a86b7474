package metadata

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/types"
)

// Limits on a table's PathHistory. Past the first it takes only paths that are common in a segment, as ids are not.
const (
	maxRarePaths     = types.MaxColumns
	maxRecordedPaths = 2 * maxRarePaths
	commonPathShare  = 100 // one row in so many
	maxPathTurns     = 16
)

// pathHistories are named by their tables' ids.
var pathHistories = NewKind[PathHistory]("paths", 0)

// PathHistory is every path and form that a table's segments have had. A segment's Summary.Paths has a bit for each entry.
type PathHistory struct {
	Entries []PathEntry `json:"entries"`

	index   sync.Once
	present map[string]types.Forms
}

// PathEntry is one form at one path.
type PathEntry struct {
	Path string     `json:"p"`
	Form types.Form `json:"f"`
	// FirstMillis is the time of the earliest such row in the segment that brought it.
	FirstMillis int64 `json:"t"`
	// Turns has the times of the writes at which it appeared and went, in turn: the first, and the latest few.
	Turns []int64 `json:"w,omitempty"`
}

// Present reports whether a segment of the table has it.
func (e PathEntry) Present() bool { return len(e.Turns)%2 == 1 }

// PathHistory returns that of a table, which may be empty. It changes with the table's rows, so Reads leaves it out.
func (s *Snapshot) PathHistory(table *Table) *PathHistory {
	return cmp.Or(pathHistories.shelf(s)[table.Tenant][string(table.ID)], new(PathHistory))
}

// Forms returns those that the table's segments have at a path. It knows nothing of segments without Summary.Paths.
func (h *PathHistory) Forms(path string) types.Forms {
	h.index.Do(func() {
		h.present = make(map[string]types.Forms, len(h.Entries))
		for _, e := range h.Entries {
			if e.Present() {
				h.present[e.Path] = h.present[e.Path].With(e.Form)
			}
		}
	})
	return h.present[path]
}

// pathNumbers gives numbers to the shapes that a write brings to a table.
type pathNumbers struct {
	entries []PathEntry
	byPath  map[string][]int
}

func (w *writing) pathNumbersOf(table *Table) *pathNumbers {
	if known := w.paths[table.ID]; known != nil {
		return known
	}
	entries := w.before.PathHistory(table).Entries
	n := &pathNumbers{entries: slices.Clip(entries), byPath: make(map[string][]int, len(entries))}
	for number, e := range entries {
		n.byPath[e.Path] = append(n.byPath[e.Path], number)
	}
	if w.paths == nil {
		w.paths = map[TableID]*pathNumbers{}
	}
	w.paths[table.ID] = n
	return n
}

// bits returns the Summary.Paths of a segment.
func (n *pathNumbers) bits(shapes []types.Shape, rows int) (bits []byte) {
	commonFirst := func(a, b types.Shape) int { return cmp.Compare(b.Count, a.Count) }
	for _, shape := range slices.SortedStableFunc(slices.Values(shapes), commonFirst) {
		numbers := n.byPath[shape.Path]
		at := slices.IndexFunc(numbers, func(number int) bool { return n.entries[number].Form == shape.Form })
		if at < 0 {
			isCommon := shape.Count > 1 && shape.Count*commonPathShare >= int64(rows)
			hasRoom := len(n.byPath) < maxRarePaths || isCommon && len(n.byPath) < maxRecordedPaths
			if numbers == nil && !hasRoom || shape.Path == types.OtherPaths {
				continue
			}
			at, numbers = len(numbers), append(numbers, len(n.entries))
			n.byPath[shape.Path], n.entries = numbers, append(n.entries, PathEntry{Path: shape.Path, Form: shape.Form, FirstMillis: shape.FirstMillis})
		}
		bits = append(bits, make([]byte, max(0, numbers[at]/8+1-len(bits)))...)
		bits[numbers[at]/8] |= 1 << (numbers[at] % 8)
	}
	return bits
}

func hasBit(bits []byte, number int) bool {
	return number/8 < len(bits) && bits[number/8]>>(number%8)&1 == 1
}

// renumbered gives the segments of one table the numbers that their paths have in another.
func (w *writing) renumbered(spans []span, from, to *Table) []span {
	entries, done := w.before.PathHistory(from).Entries, map[string][]byte{}
	for i := range spans {
		summary := &spans[i].Summary
		if _, known := done[string(summary.Paths)]; !known {
			var shapes []types.Shape
			for number, e := range entries {
				if hasBit(summary.Paths, number) {
					shapes = append(shapes, types.Shape{Path: e.Path, Form: e.Form, Tally: types.Tally{Count: commonPathShare, FirstMillis: e.FirstMillis}})
				}
			}
			done[string(summary.Paths)] = w.pathNumbersOf(to).bits(shapes, 0)
		}
		summary.Paths = done[string(summary.Paths)]
	}
	return spans
}

// notePaths records what appeared and went in the write that is making a snapshot, and shows that in the snapshot.
func (w *writing) notePaths(after *Snapshot) {
	noted := false
	for table := range maps.Values(after.tables) {
		if table.Changed == w.sequence && w.err == nil {
			noted = w.noteTurns(table) || noted
		}
	}
	if noted {
		after.documents = readDocuments(w.statements, w.before.Sequence, w.before.documents)
	}
}

func (w *writing) noteTurns(table *Table) (changed bool) {
	entries := w.before.PathHistory(table).Entries
	if numbers := w.paths[table.ID]; numbers != nil {
		entries, changed = numbers.entries, len(numbers.entries) > len(entries)
	}
	present := make([]byte, (len(entries)+7)/8)
	for _, s := range table.Segments {
		for i, bits := range s.Summary.Paths[:min(len(s.Summary.Paths), len(present))] {
			present[i] |= bits
		}
	}
	entries = slices.Clone(entries)
	for number := range entries {
		if e := &entries[number]; e.Present() != hasBit(present, number) {
			if e.Turns, changed = slices.Concat(e.Turns, []int64{w.atMillis}), true; len(e.Turns) > maxPathTurns {
				e.Turns = slices.Delete(e.Turns, 1, 3)
			}
		}
	}
	if changed {
		pathHistories.put(w, table.Tenant, string(table.ID), &PathHistory{Entries: entries})
	}
	return changed
}
