// Package group sorts rows into groups by their keys, and keeps aggregates for each.
//
// Each key is first reduced to a small id by a Dictionary, once for each code where the key is coded. While the
// ids have few enough combinations, a group's number is computed from them and aggregates are plain arrays;
// beyond that the ids are packed into words and hashed. A table moves between the two as it learns more.
package group

import (
	"slices"

	"github.com/ogham-db/ogham/internal/query/aggregate"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Table is the groups that one worker has seen. One goroutine changes it at a time.
type Table struct {
	keys   []*Key
	calls  []*aggregate.Call
	states []aggregate.Accumulator
	index  index

	// ExpectedRows is a guess, which may be changed at any time, at how many rows the table will get in all.
	ExpectedRows int
	// SparseBytes caps the memory spent on groups that may never get a row.
	SparseBytes int
	rows        int
	slotBytes   float64 // what a group costs before it has a row
	scalar      bool
	staysHashed bool
	batchIDs    []aggregate.Groups // for each key
	sizes       []int              // of the dictionaries, when last looked at
}

// Measure is a batch's input to one aggregate.
type Measure struct {
	Args []*vector.Vector
	// Skipped is the rows to leave out; it may be nil.
	Skipped vector.Mask
}

// NewKeys returns keys with dictionaries of their own.
func NewKeys(of []types.Type) []*Key {
	keys := make([]*Key, len(of))
	for i, t := range of {
		keys[i] = NewKey(NewDictionary(t))
	}
	return keys
}

// NewTable returns an empty table, or, without keys, one of a single group.
func NewTable(keys []*Key, calls []*aggregate.Call) *Table {
	const defaultSparseBytes, presenceBytes = 64 << 20, 1
	t := &Table{keys: keys, calls: calls, SparseBytes: defaultSparseBytes, slotBytes: presenceBytes, scalar: true, sizes: make([]int, len(keys))}
	t.batchIDs = make([]aggregate.Groups, len(keys))
	for _, call := range calls {
		t.slotBytes += 8 * float64(len(call.State))
		t.scalar = t.scalar && call.Scalar
	}
	t.reset(nil)
	if len(keys) == 0 {
		t.index = &directIndex{lanes: 1}
		t.placeIDs(nil, 1, nil)
	}
	return t
}

func (t *Table) reset(x index) {
	t.index, t.states = x, make([]aggregate.Accumulator, len(t.calls))
	for i, call := range t.calls {
		t.states[i] = call.New()
	}
}

// SizeBytes estimates the memory held, dictionaries aside.
func (t *Table) SizeBytes() int {
	if t.index == nil {
		return 0
	}
	size := t.index.sizeBytes()
	for _, state := range t.states {
		size += state.SizeBytes()
	}
	return size
}

// Add takes in at most vector.BatchRows rows, with one Measure for each call.
func (t *Table) Add(a *vector.Arena, keys vector.Batch, measures []Measure) error {
	groups, err := t.place(a, keys)
	if err != nil {
		return err
	}
	for i, measure := range measures {
		if err := t.update(a, i, groups, measure); err != nil {
			return err
		}
	}
	return nil
}

// update gives one aggregate the rows that it is to see.
func (t *Table) update(a *vector.Arena, call int, groups aggregate.Groups, m Measure) error {
	groups, args := without(a, m.Skipped, groups, m.Args)
	if taker, ok := t.states[call].(aggregate.CodeTaker); groups.Len == 0 || ok && taker.TakeCodes(a, groups, args[0]) {
		return nil
	}
	if !t.calls[call].KeepsNulls && len(args) > 0 {
		if nulls := args[0].NullMask(a); nulls != nil {
			groups, args = without(a, nulls, groups, args)
			// Spare the aggregate another look for nulls.
			args[0] = a.Copy(args[0])
			if args[0].Nulls = nil; args[0].Domain != nil && args[0].Domain.Distinct() {
				args[0].Low = max(args[0].Low, 1)
			}
		}
	}
	if groups.Len == 0 {
		return nil
	}
	return t.states[call].Update(a, groups, args)
}

// without leaves out some rows, unless they are nil.
func without(a *vector.Arena, rows vector.Mask, groups aggregate.Groups, args []*vector.Vector) (aggregate.Groups, []*vector.Vector) {
	if rows == nil {
		return groups, args
	}
	kept := a.CopyMask(rows, groups.Len)
	kept.Invert(groups.Len)
	selected := vector.Select(kept)
	return groups.Filter(a, &selected), vector.Batch{Columns: args}.Filter(a, &selected).Columns
}

// settle readies the aggregates to be read.
func (t *Table) settle() {
	for _, state := range t.states {
		if taker, ok := state.(aggregate.CodeTaker); ok {
			taker.Settle()
		}
	}
}

// Merge takes in at most vector.BatchRows groups, as Export gives them.
func (t *Table) Merge(a *vector.Arena, exported vector.Batch) error {
	groups, err := t.place(a, vector.Batch{Len: exported.Len, Columns: exported.Columns[:len(t.keys)]})
	if err != nil {
		return err
	}
	return t.mergeStates(a, groups.Each(a), exported.Columns[len(t.keys):])
}

func (t *Table) mergeStates(a *vector.Arena, groups []uint32, columns []*vector.Vector) error {
	for i, call := range t.calls {
		if err := t.states[i].Merge(a, groups, columns[:len(call.State)]); err != nil {
			return err
		}
		columns = columns[len(call.State):]
	}
	return nil
}

func (t *Table) place(a *vector.Arena, keys vector.Batch) (aggregate.Groups, error) {
	ids := t.batchIDs
	for i, key := range t.keys {
		ids[i] = key.encode(a, keys.Columns[i])
		t.sizes[i] = key.dictionary.Size()
	}
	t.rows += keys.Len
	if better := t.betterIndex(); better != nil {
		if err := t.reindex(better); err != nil {
			return aggregate.Groups{}, err
		}
	}
	return t.placeIDs(a, keys.Len, ids), nil
}

func (t *Table) placeIDs(a *vector.Arena, rows int, ids []aggregate.Groups) aggregate.Groups {
	groups := t.index.place(a, rows, ids, t.sizes)
	t.growStates()
	return groups
}

func (t *Table) growStates() {
	for _, state := range t.states {
		state.Grow(t.index.slots())
	}
}

func (t *Table) reindex(x index) error {
	t.settle()
	old := *t
	t.reset(x)
	return old.eachChunk(0, old.slots(), nil, func(a *vector.Arena, groups []uint32) error {
		ids := make([]aggregate.Groups, len(t.keys))
		for key, codes := range old.index.keysOf(a, groups) {
			ids[key] = aggregate.Groups{Len: len(groups), IDs: codes}
		}
		return t.mergeStates(a, t.placeIDs(a, len(groups), ids).Each(a), old.exportStates(a, groups, nil))
	})
}

// Absorb takes in all groups of another table with the same calls, which must not be used again.
func (t *Table) Absorb(other *Table) error {
	mine, _ := t.index.(*directIndex)
	theirs, _ := other.index.(*directIndex)
	if mine == nil || theirs == nil || !mine.sameAs(theirs) || !slices.Equal(t.keys, other.keys) {
		return other.Export(t.Merge)
	}
	mine.count = max(mine.count, theirs.count)
	mine.present = mine.present.Grown(mine.count)
	mine.present.Or(theirs.present)
	if t.growStates(); len(t.calls) == 0 {
		return nil
	}
	other.settle()
	return other.eachChunk(0, other.slots(), nil, func(a *vector.Arena, groups []uint32) error {
		return t.mergeStates(a, groups, other.exportStates(a, groups, nil))
	})
}
