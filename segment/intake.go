package segment

import (
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// intake sorts one batch's leaves into the parts of a builder. Throughout, nil rows mean the first rows, all of them.
type intake struct {
	builder      *Builder
	arena        *vector.Arena
	first, count int      // the builder's row for the first of the batch, and how many follow
	subset       []uint32 // the rows of the batch that are taken, if not all
	places       []uint32 // for each row of the batch, one more than its place in the subset
	pending      []pendingValues
	spills       map[*node]map[uint32]any
}

// pendingValues is all that a batch has for one part.
type pendingValues struct {
	part   *part
	rows   []uint32
	values *vector.Vector
}

func (in *intake) start(b *Builder, a *vector.Arena, batch Batch, subset []uint32) {
	in.builder, in.arena, in.first, in.subset = b, a, b.Rows(), subset
	times := a.Blank(types.Timestamp, len(batch.Times))
	times.Longs = batch.Times
	if subset != nil {
		times, in.places = times.Take(a, subset), a.Codes(len(batch.Times))
		clear(in.places)
		for place, row := range subset {
			in.places[row] = uint32(place) + 1
		}
	}
	if in.count = times.Len; in.count > 0 {
		in.pending = append(in.pending, pendingValues{b.time, nil, times})
	}
}

func (in *intake) release() {
	clear(in.pending)
	*in = intake{pending: in.pending[:0]}
}

func (in *intake) addLeaf(leaf Leaf) {
	if len(leaf.Path) == 0 || leaf.Path[0] == types.TimeColumn {
		return
	}
	if leaf.Values == nil || leaf.Values.Len == 0 {
		in.hint(in.builder.mention(leaf.Path[0], in.first+min(in.count, 1)-1), leaf)
		return
	}
	rows, values := in.taken(leaf.Rows, leaf.Values)
	if values.Len == 0 {
		return
	}
	f := in.builder.mention(leaf.Path[0], in.first+rowAt(rows, 0))
	fixed := f.declared != types.Null && f.declared != types.JSON
	if f.spilled || len(leaf.Path) > 1 || fixed && f.declared != types.String || !isListedText(values) {
		values = values.Flatten(in.arena)
	}
	switch {
	case fixed && len(leaf.Path) > 1:
		return // no object fits the type
	case fixed && values.Type != f.declared && values.Type != types.Null:
		values = in.asDeclared(values, f.declared)
	}
	if values.Type == types.JSON {
		in.hint(f, leaf)
		for _, shred := range shredVector(leaf.Path, rows, values, leaf.Explicit) {
			in.addValues(shred.Leaf, shred.kind)
		}
	} else if !in.addValues(Leaf{leaf.Path, rows, values, leaf.Explicit}, kind{roleValues, values.Type}) {
		in.hint(f, leaf)
	}
}

func (in *intake) hint(f *field, leaf Leaf) {
	if len(leaf.Path) > 1 {
		in.builder.hint(f, types.JSON)
	} else if leaf.Values != nil {
		in.builder.hint(f, leaf.Values.Type)
	}
}

func (in *intake) asDeclared(values *vector.Vector, declared types.Type) *vector.Vector {
	isList := func(value any) bool { _, is := value.([]any); return is }
	switch {
	case declared != types.String:
	case values.Type == types.MultiString:
		return values
	case values.Type.IsList() || slices.ContainsFunc(values.Objects, isList):
		declared = types.MultiString
	}
	return convert(in.arena, values, declared)
}

// taken narrows a leaf to the subset, and numbers its rows within that.
func (in *intake) taken(rows []uint32, values *vector.Vector) ([]uint32, *vector.Vector) {
	a := in.arena
	switch {
	case in.subset == nil && values.Len == in.count:
		return nil, values
	case in.subset == nil:
		return rows, values
	case rows == nil:
		if from, to := int(in.subset[0]), int(in.subset[in.count-1])+1; to-from == in.count {
			return nil, values.Slice(a, from, to)
		}
		return nil, values.Take(a, in.subset)
	}
	places, picks := a.Codes(len(rows))[:0], a.Codes(len(rows))[:0]
	for i, row := range rows {
		if place := in.places[row]; place > 0 {
			places, picks = append(places, place-1), append(picks, uint32(i))
		}
	}
	return places, values.Take(a, picks)
}

// addValues takes a flat leaf, and reports whether it had any value.
func (in *intake) addValues(leaf Leaf, k kind) bool {
	a := in.arena
	if nulls := nullsOf(a, leaf.Values); leaf.Explicit && len(leaf.Path) > 1 && nulls.Any() {
		rows := pick(a, leaf.Rows, nulls.Rows(a))
		in.add(leaf.Path, kind{roleNulls, types.Null}, rows, a.Blank(types.Null, len(rows)))
	}
	rows, values := withoutNulls(a, leaf.Rows, leaf.Values)
	if values.Len > 0 {
		in.add(leaf.Path, k, rows, values)
	}
	return values.Len > 0
}

func (in *intake) add(path []string, k kind, rows []uint32, values *vector.Vector) {
	n := in.builder.nodeFor(path)
	if len(n.path) < len(path) {
		in.spill(n, path[len(n.path):], rows, values)
		return
	}
	p := in.builder.partAt(n, k, in.first+rowAt(rows, 0))
	if p.growing.pending > 0 {
		in.pending[p.growing.pending-1].merge(in.arena, rows, values)
		return
	}
	in.pending = append(in.pending, pendingValues{p, rows, values})
	p.growing.pending = len(in.pending)
}

// merge adds values from another leaf, such as one that was converted to the same declared type.
func (p *pendingValues) merge(a *vector.Arena, rows []uint32, values *vector.Vector) {
	sources := map[uint32]uint32{}
	for i := range p.values.Len {
		sources[uint32(rowAt(p.rows, i))] = uint32(i)
	}
	for i := range values.Len {
		sources[uint32(rowAt(rows, i))] = uint32(p.values.Len + i)
	}
	if p.rows = slices.Sorted(maps.Keys(sources)); p.part.storage() == storeMarks {
		p.values = a.Blank(types.Null, len(p.rows))
		return
	}
	both, order := vector.NewBuilder(values.Type), a.Codes(len(p.rows))
	both.Append(a, p.values)
	both.Append(a, values)
	for i, row := range p.rows {
		order[i] = sources[row]
	}
	p.values = both.Vector().Take(a, order)
}

// spill keeps values whose path goes on beyond a node in an object for each row.
func (in *intake) spill(n *node, beyond []string, rows []uint32, values *vector.Vector) {
	if in.spills == nil {
		in.spills = map[*node]map[uint32]any{}
	}
	if in.spills[n] == nil {
		in.spills[n] = map[uint32]any{}
	}
	objects := in.spills[n]
	for i := range values.Len {
		var value any
		if values.Type != types.Null {
			value = values.JSONValue(i)
		}
		if _, isObject := value.(map[string]any); isObject {
			value = map[string]any{} // shredding leaves only empty ones, and withValue may change it
		}
		row := uint32(rowAt(rows, i))
		objects[row] = withValue(objects[row], beyond, value)
	}
}

func (in *intake) finish() []pendingValues {
	for n, objects := range in.spills {
		rows, values := slices.Sorted(maps.Keys(objects)), in.arena.Objects(len(objects))
		for i, row := range rows {
			values[i] = objects[row]
		}
		in.add(n.path, kind{roleSpill, types.JSON}, rows, fromBoxed(in.arena, types.JSON, values))
	}
	return in.pending
}

// nullsOf returns the rows of a flat vector that count as null, or nil.
func nullsOf(a *vector.Arena, v *vector.Vector) vector.Mask {
	switch v.Type {
	case types.Null:
		return a.FullMask(v.Len)
	case types.MultiString:
		nulls := a.Mask(v.Len)
		for row := range v.Len {
			if v.Offsets[row] == v.Offsets[row+1] {
				nulls.Set(row)
			}
		}
		return nulls
	}
	return v.Nulls
}

// withoutNulls drops the nulls from a flat vector and from the list of its rows.
func withoutNulls(a *vector.Arena, rows []uint32, v *vector.Vector) ([]uint32, *vector.Vector) {
	nulls := nullsOf(a, v)
	if !nulls.Any() {
		return rows, v
	}
	present := a.CopyMask(nulls, v.Len)
	if present.Invert(v.Len); !present.Any() {
		return nil, a.Blank(v.Type, 0)
	}
	selected, bare := vector.Select(present), a.Copy(v)
	bare.Nulls = nil
	return pick(a, rows, selected.Rows(a)), bare.Filter(a, &selected)
}

// pick returns the rows of the values at the given places.
func pick(a *vector.Arena, rows, places []uint32) []uint32 {
	if rows == nil {
		return places
	}
	picked := a.Codes(len(places))
	kernel.Gather32(picked, rows, places)
	return picked
}
