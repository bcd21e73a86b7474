package pipeline

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// provenance knows where the rows of a batch came from.
type provenance interface {
	arrival(row int) int64
	// report turns problems, which are in order of row, into rejects, along with any faults of its own.
	report(problems []problem, reject func(Reject) error) error
}

// problem is why a row is rejected, whole or in part.
type problem struct {
	row    int
	reason string
	stored bool
}

// column is the leaves of one top-level field. They hold no null unless Explicit, and are flat but for text
// that is the only leaf, which stays coded if nothing looks at it.
type column struct {
	name     string
	leaves   []segment.Leaf
	computed bool // by a transform, and so, as in Druid, stored only if the schema lists it
}

// shaper makes a table's rows of a batch of input rows. It belongs to one goroutine.
type shaper struct {
	*Pipeline
	emit     func(*segment.Batch) error
	reject   func(Reject) error
	counters Counters
	sampler  *Sampler // takes the batches in place of emit and reject, unless nil

	// tabulate, unless nil, takes each batch as it was read, in place of all shaping.
	tabulate func(provenance) error

	streamed    bool
	timeColumns []string
	foundTime   format.TimeColumn
	inputFilter *formula // of the table being read

	keying
	ruling

	// These last for one batch.
	arena    *vector.Arena
	rows     int
	columns  []column
	byName   map[string]int
	times    []int64
	dropped  vector.Mask // rows that are thrown away or rejected
	problems []problem
	stored   []segment.Leaf
}

func (p *Pipeline) newShaper(emit func(*segment.Batch) error, reject func(Reject) error) *shaper {
	return &shaper{Pipeline: p, emit: emit, reject: reject, timeColumns: p.Schema.Timestamp.Columns, arena: new(vector.Arena), byName: map[string]int{}}
}

// shape takes a batch through the schema, in Druid's order, and emits what is left of it.
func (s *shaper) shape(rows int, leaves []segment.Leaf, from provenance) error {
	defer s.arena.Reset()
	s.load(rows, leaves)
	if s.tabulate != nil {
		return s.tabulate(from)
	}
	if part, ok := from.(partRows); ok {
		for _, fault := range part.Faults {
			s.refuse(fault.Row, fault.Reason)
		}
	}
	if rows > 0 {
		s.applyFilter(s.inputFilter)
		s.applyRules()
		leaves = s.shownInput(leaves)
	}
	if rows > 0 && s.Definition.Keyed() {
		s.shapeEvents(from)
	} else if rows > 0 {
		s.readTimes(from)
		s.applyTransforms()
		s.checkTimes(from)
		s.applyFilter(s.filter)
		s.storeDimensions()
		s.storeMetrics()
	}
	if s.sampler != nil {
		return s.sampler.take(s, leaves, s.reporter(from))
	}
	s.countRules()
	if err := s.account(s.reporter(from)); err != nil || s.emit == nil || s.dropped.Count() == rows {
		return err
	}
	s.truncateTimes()
	batch := segment.Batch{Times: s.times, Leaves: s.stored}
	if s.dropped.Any() {
		batch = withoutRows(s.arena, batch, s.dropped)
	}
	if s.Definition.Keyed() {
		s.noteEvents(&batch, from)
	}
	return s.emit(&batch)
}

func (s *shaper) load(rows int, leaves []segment.Leaf) {
	s.rows, s.times, s.dropped = rows, nil, s.arena.Mask(rows)
	s.columns, s.problems, s.stored = s.columns[:0], s.problems[:0], s.stored[:0]
	clear(s.byName)
	for len(leaves) > 0 {
		name, count := leaves[0].Path[0], 1
		for count < len(leaves) && leaves[count].Path[0] == name {
			count++
		}
		s.byName[name] = len(s.columns)
		s.columns, leaves = append(s.columns, column{name: name, leaves: leaves[:count:count]}), leaves[count:]
	}
}

// leavesOf returns a field's leaves, all flat.
func (s *shaper) leavesOf(name string) []segment.Leaf {
	leaves := s.leavesAsGiven(name)
	if len(leaves) == 1 && !leaves[0].Values.IsFlat() {
		leaves[0].Values = leaves[0].Values.Flatten(s.arena)
	}
	return leaves
}

func (s *shaper) leavesAsGiven(name string) []segment.Leaf {
	if name == types.TimeColumn && s.times != nil {
		times := s.arena.Blank(types.Long, s.rows)
		times.Longs = s.times
		return []segment.Leaf{{Path: []string{name}, Values: times}}
	}
	if at, ok := s.byName[name]; ok {
		return s.columns[at].leaves
	}
	return nil
}

// refuse rejects a row, unless it is out already.
func (s *shaper) refuse(row int, reason string) {
	if !s.dropped.Has(row) {
		s.dropped.Set(row)
		s.problems = append(s.problems, problem{row, reason, false})
	}
}

// misfit notes that a row is stored without one of its fields.
func (s *shaper) misfit(row int, reason string) {
	if !s.dropped.Has(row) {
		s.problems = append(s.problems, problem{row, reason, true})
	}
}

// account counts the batch's rows, and reports one problem for each row that has any.
func (s *shaper) account(from provenance) error {
	problems := slices.DeleteFunc(s.problems, func(p problem) bool { return p.stored && s.dropped.Has(p.row) })
	slices.SortStableFunc(problems, func(a, b problem) int { return cmp.Compare(a.row, b.row) })
	problems = slices.CompactFunc(problems, func(a, b problem) bool { return a.row == b.row })
	dropped := s.dropped.Count()
	s.counters.Processed += int64(s.rows - dropped)
	s.counters.ThrownAway += int64(dropped)
	for _, p := range problems {
		if p.stored {
			s.counters.Processed--
		} else {
			s.counters.ThrownAway--
		}
	}
	return from.report(problems, func(reject Reject) error {
		if reject.Stored {
			s.counters.ProcessedWithError++
		} else {
			s.counters.Unparseable++
		}
		if s.reject == nil {
			return nil
		}
		return s.reject(reject)
	})
}

func (s *shaper) storeDimensions() {
	for _, dimension := range s.Schema.Dimensions {
		if dimension.Type == types.String {
			s.storeDimension(dimension, s.leavesAsGiven(dimension.Name))
		} else {
			s.storeDimension(dimension, s.leavesOf(dimension.Name))
		}
	}
	for _, c := range s.columns {
		switch {
		case c.computed || !s.discovers(c.name) || s.isOnlyTime(c):
		case s.Schema.Discovery == spec.DiscoverStrings && !holdsObjects(c.leaves):
			s.storeDimension(spec.Dimension{Name: c.name, Type: types.String, MultiValues: spec.SortedArray}, c.leaves)
		default:
			s.storeDimension(spec.Dimension{Name: c.name}, c.leaves)
		}
	}
}

func (s *shaper) storeDimension(dimension spec.Dimension, leaves []segment.Leaf) {
	if dimension.Type != types.Null && dimension.Type != types.JSON {
		leaves = s.convert(dimension, leaves)
	}
	if len(leaves) == 0 {
		leaves = []segment.Leaf{emptyLeaf(s.arena, dimension.Name, dimension.Type)}
	}
	s.store(leaves)
}

func (s *shaper) store(leaves []segment.Leaf) {
	s.stored = append(s.stored, leaves...)
}
