package group

import (
	"slices"

	"github.com/ogham-db/ogham/internal/vector"
)

// pieceSlots is how many slots make one piece of a table's results.
const pieceSlots = 32 * vector.BatchRows

func (t *Table) slots() int {
	if t.index == nil {
		return 0
	}
	return t.index.slots()
}

// Groups returns how many groups there are; with lanes, some count several times.
func (t *Table) Groups() int {
	if t.index == nil {
		return 0
	}
	return t.index.groups()
}

// eachChunk visits the groups in use among the slots in [from, to), a batch at a time.
// It resets the arena, which may be nil, for each.
func (t *Table) eachChunk(from, to int, a *vector.Arena, visit func(a *vector.Arena, groups []uint32) error) error {
	lists := vector.NewArena()
	defer lists.Release()
	if a == nil {
		a = vector.NewArena()
		defer a.Release()
	}
	for ; from < to; from += pieceSlots {
		lists.Reset()
		for groups := range slices.Chunk(t.index.used(lists, from, min(from+pieceSlots, to)), vector.BatchRows) {
			a.Reset()
			if err := visit(a, groups); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Table) exportStates(a *vector.Arena, groups []uint32, columns []*vector.Vector) []*vector.Vector {
	for _, state := range t.states {
		columns = append(columns, state.Export(a, groups)...)
	}
	return columns
}

// Results reads a table while it takes no rows. It is safe for concurrent use.
type Results struct {
	table   *Table
	domains []vector.Domain
	groups  int
}

func (t *Table) results() *Results {
	t.settle()
	r := &Results{table: t, groups: t.Groups()}
	for _, key := range t.keys {
		r.domains = append(r.domains, key.dictionary.snapshot().domain())
	}
	return r
}

// Finish gives the results so far. They last until the table takes more.
func (t *Table) Finish() (*Results, error) {
	if direct, ok := t.index.(*directIndex); ok && direct.lanes > 1 {
		t.sizes[0] = t.keys[0].dictionary.Size() // an absorbed table may have seen more
		if err := t.reindex(&directIndex{radixes: direct.radixes, lanes: 1}); err != nil {
			return nil, err
		}
	}
	return t.results(), nil
}

// Export gives every group's keys followed by the state of each call. The same keys may come more than once.
// The table must not be used again.
func (t *Table) Export(emit func(*vector.Arena, vector.Batch) error) error {
	r := t.results()
	return t.eachChunk(0, t.slots(), nil, func(a *vector.Arena, groups []uint32) error {
		return emit(a, vector.Batch{Len: len(groups), Columns: t.exportStates(a, groups, r.keys(a, groups))})
	})
}

// Pieces returns into how many pieces the groups are cut.
func (r *Results) Pieces() int { return (r.table.slots() + pieceSlots - 1) / pieceSlots }

// Read gives the keys of one piece's groups, followed by the result of each call. It resets the arena for each batch.
func (r *Results) Read(a *vector.Arena, piece int, emit func(*vector.Arena, vector.Batch) error) error {
	t, from := r.table, piece*pieceSlots
	return t.eachChunk(from, min(from+pieceSlots, t.slots()), a, func(a *vector.Arena, groups []uint32) error {
		columns := r.keys(a, groups)
		for _, state := range t.states {
			result, err := state.Finish(a, groups)
			if err != nil {
				return err
			}
			columns = append(columns, result)
		}
		return emit(a, vector.Batch{Len: len(groups), Columns: columns})
	})
}

func (r *Results) keys(a *vector.Arena, groups []uint32) []*vector.Vector {
	columns := a.Vectors(len(r.domains) + len(r.table.states))[:0]
	for key, ids := range r.table.index.keysOf(a, groups) {
		v := a.Coded(r.domains[key], ids)
		v.Expected = r.groups
		columns = append(columns, v)
	}
	return columns
}
