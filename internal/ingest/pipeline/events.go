package pipeline

import (
	"fmt"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// keying is the part of a shaper that makes events of a keyed table's rows.
type keying struct {
	// log takes the events of each batch. Without one only upserts are allowed, and rows are numbered from order.
	log   *keyed.Log
	order int64

	// These last for one batch.
	ops                          []keyed.Op
	deletes, tombstones, untimed vector.Mask
	cleared                      map[int][]string // by row, the fields that a patch sets to null
}

// shapeEvents is the steps of shape for a keyed table. A delete needs only its key, and a patch need have no time.
func (s *shaper) shapeEvents(from provenance) {
	s.readOperations(from)
	s.takeNulls()
	s.readTimes(from)
	s.transformEvents()
	s.checkTimes(from)
	spared := s.arena.CopyMask(s.deletes, s.rows)
	spared.AndNot(s.dropped)
	s.dropped.Or(spared) // which keeps them from the filter
	s.applyFilter(s.filter)
	s.dropped.AndNot(spared)
	s.refuseFractions()
	s.storeDimensions()
	s.storeMetrics()
	s.checkKeys()
}

func (s *shaper) readOperations(from provenance) {
	s.ops = append(s.ops[:0], make([]keyed.Op, s.rows)...)
	s.deletes, s.tombstones, s.untimed = s.arena.Mask(s.rows), s.arena.Mask(s.rows), s.arena.Mask(s.rows)
	if reader, isRecords := from.(*recordReader); isRecords {
		for row, span := range reader.parser.Spans() {
			record := &reader.records[span.Tag]
			if s.ops[row] = record.Op; s.streamed && record.isTombstone() {
				s.ops[row] = keyed.Delete
				s.tombstones.Set(row)
			}
		}
	}
	s.readOperationField()
	for row, op := range s.ops {
		if op != keyed.Upsert && s.log == nil {
			s.refuse(row, "only pushes and streams can patch or delete by "+spec.OperationField+"; use UPDATE or DELETE")
		} else if op == keyed.Delete {
			s.deletes.Set(row)
		}
	}
}

// readOperationField takes the field from the input or, so that a spec can translate another's, from a transform.
func (s *shaper) readOperationField() {
	var given []segment.Leaf
	if at := slices.IndexFunc(s.transforms, func(f *formula) bool { return f.name == spec.OperationField }); at >= 0 {
		given = s.evaluate(s.transforms[at], s.leavesOf, func(row int, err error) {
			s.refuse(row, fmt.Sprintf("transform [%s]: %v", spec.OperationField, err))
		})
	} else {
		given = slices.DeleteFunc(slices.Clone(s.leavesOf(spec.OperationField)), isWrittenNull)
	}
	for _, leaf := range s.whole(given) {
		for i, row := range rowsOf(s.arena, leaf) {
			if s.tombstones.Has(int(row)) {
				continue
			}
			name, isText := leaf.Values.Value(i).(string)
			if !isText {
				name = excerpt(valueAt(leaf.Values, i))
			}
			var err error
			if s.ops[row], err = keyed.ParseOp(name); err != nil {
				s.refuse(int(row), fmt.Sprintf("[%s]: %v", spec.OperationField, err))
			}
		}
	}
}

func isWrittenNull(leaf segment.Leaf) bool { return leaf.Explicit && !isNested(leaf) }

// takeNulls notes the top-level nulls that patches spell out, and removes all such from the columns.
func (s *shaper) takeNulls() {
	s.cleared = nil
	for i := range s.columns {
		c := &s.columns[i]
		at := slices.IndexFunc(c.leaves, isWrittenNull)
		if at < 0 {
			continue
		}
		for _, row := range rowsOf(s.arena, c.leaves[at]) {
			if s.ops[row] == keyed.Patch {
				if s.cleared == nil {
					s.cleared = map[int][]string{}
				}
				s.cleared[int(row)] = append(s.cleared[int(row)], c.name)
			}
		}
		c.leaves = slices.Concat(c.leaves[:at], c.leaves[at+1:])
	}
}

// excusesTime reports whether a row that has no time can do without, and if so notes that it has none.
func (s *shaper) excusesTime(row int) bool {
	d := s.Definition
	if !d.Keyed() || s.ops[row] == keyed.Upsert || slices.Contains(d.Key, types.TimeColumn) || s.ops[row] == keyed.Patch && d.Version == types.TimeColumn {
		return false
	}
	s.untimed.Set(row)
	return true
}

// transformEvents lets a tombstone keep its key where a transform, for want of the message's value, gives none.
func (s *shaper) transformEvents() {
	given := map[string][]segment.Leaf{}
	if s.tombstones.Any() {
		for _, name := range s.Definition.Key {
			given[name] = onlyRows(s.arena, s.leavesOf(name), s.tombstones)
		}
	}
	s.applyTransforms()
	for name, leaves := range given {
		at, known := s.byName[name]
		if !known {
			continue
		}
		lacking := s.arena.FullMask(s.rows)
		for _, leaf := range s.leavesOf(name) {
			for _, row := range rowsOf(s.arena, leaf) {
				lacking.Clear(int(row))
			}
		}
		s.columns[at].leaves = slices.Concat(s.columns[at].leaves, onlyRows(s.arena, leaves, lacking))
	}
}

// refuseFractions keeps 1.5 from becoming the key 1.
func (s *shaper) refuseFractions() {
	for _, name := range s.Definition.Key {
		if s.Definition.TypeOf(name) != types.Long {
			continue
		}
		for _, leaf := range s.leavesOf(name) {
			if leaf.Values.Type != types.String && leaf.Values.Type.Layout() != types.Doubles {
				continue
			}
			for i, row := range rowsOf(s.arena, leaf) {
				if number, ok := types.ToDouble(leaf.Values.Value(i)); ok && number != math.Trunc(number) {
					s.refuse(int(row), fmt.Sprintf("the key [%s] is %v, not a whole number", name, number))
				}
			}
		}
	}
}

// checkKeys rejects the rows that lack part of the key, or a version that they need.
func (s *shaper) checkKeys() {
	d, batch := s.Definition, segment.Batch{Times: s.times, Leaves: s.stored}
	keyBytes := s.arena.Codes(s.rows)
	clear(keyBytes)
	for _, name := range d.Key {
		values := s.storedColumn(batch, name)
		for row := range values.Nulls.All() {
			s.refuse(row, fmt.Sprintf("the row has no key: [%s] is missing, null or not a %s", name, d.TypeOf(name).SQL()))
		}
		for row, text := range values.Strings {
			if !values.IsNull(row) {
				if keyBytes[row] += uint32(len(text)); keyBytes[row] > keyed.MaxKeyBytes {
					s.refuse(row, fmt.Sprintf("the row's key is longer than %d bytes", keyed.MaxKeyBytes))
				}
			}
		}
	}
	if d.Version == "" {
		return
	}
	unfit := s.arena.Mask(s.rows) // a delete may lack a version, but not have a bad one
	for _, leaf := range s.leavesOf(d.Version) {
		for _, row := range rowsOf(s.arena, leaf) {
			unfit.Set(int(row))
		}
	}
	for row := range s.storedColumn(batch, d.Version).Nulls.All() {
		if !s.deletes.Has(row) || unfit.Has(row) {
			s.refuse(row, fmt.Sprintf("the row has no version: [%s] is missing, null or not a %s", d.Version, d.TypeOf(d.Version).SQL()))
		}
	}
}

// storedColumn returns one of a batch's declared columns of scalars, flat.
func (s *shaper) storedColumn(batch segment.Batch, name string) *vector.Vector {
	if name == types.TimeColumn {
		return &vector.Vector{Type: types.Timestamp, Len: len(batch.Times), Longs: batch.Times}
	}
	leaf := batch.Leaves[slices.IndexFunc(batch.Leaves, func(leaf segment.Leaf) bool { return leaf.Path[0] == name })]
	leaf.Values = leaf.Values.Flatten(s.arena)
	return spread(s.arena, leaf, len(batch.Times))
}

// noteEvents logs the events of a batch that is about to be emitted or, without a log, numbers its rows.
func (s *shaper) noteEvents(batch *segment.Batch, from provenance) {
	if s.log == nil {
		order := s.arena.Flat(types.Long, len(batch.Times))
		for i := range order.Longs {
			order.Longs[i] = s.order + int64(i)
		}
		s.order += int64(order.Len)
		batch.Leaves = append(batch.Leaves, segment.Leaf{Path: []string{segment.OrderColumn}, Values: order})
		return
	}
	d := s.Definition
	keys := s.arena.Vectors(len(d.Key))
	for i, name := range d.Key {
		keys[i] = s.storedColumn(*batch, name)
	}
	var versions *vector.Vector
	if d.Version != "" && slices.ContainsFunc(batch.Leaves, func(leaf segment.Leaf) bool { return leaf.Path[0] == d.Version }) || d.Version == types.TimeColumn {
		versions = s.storedColumn(*batch, d.Version)
	}
	s.log.Reset()
	var key []byte
	for row := range s.rows {
		if s.dropped.Has(row) {
			continue
		}
		at := len(s.log.Events)
		event := keyed.Event{ArrivalMillis: from.arrival(row), Version: keyed.VersionAt(versions, at), Op: s.ops[row], Untimed: s.untimed.Has(row)}
		if event.Untimed && d.Version == types.TimeColumn {
			event.Version = keyed.NoVersion
		}
		key = keyed.AppendKey(key[:0], keys, at)
		s.log.Append(event, key, s.cleared[row])
	}
}

// isTombstone reports whether a record is Kafka's way to delete a key.
func (r *Record) isTombstone() bool { return r.Data == nil && r.Key != nil }

// Events returns those of the batch that is being emitted, one for each row, or nil if the table has no key.
func (p *Parser) Events() *keyed.Log { return p.reader.shaper.log }

// AsBatch makes a parser treat a keyed table's rows as a batch job that has read so many does. It comes before
// the first record.
func (p *Parser) AsBatch(rows int64) { p.reader.shaper.log, p.reader.shaper.order = nil, rows }
