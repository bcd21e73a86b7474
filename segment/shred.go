package segment

import (
	"slices"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Shred splits boxed values, such as parsed JSON, into leaves at and below a path, one for each path and type.
// Rows says which rows the values belong to, as in a Leaf. Nulls inside objects come as explicit leaves.
func Shred(path []string, rows []uint32, values []any) []Leaf {
	var leaves []Leaf
	for _, shred := range shredVector(path, rows, fromBoxed(nil, types.JSON, values), false) {
		leaves = append(leaves, shred.Leaf)
	}
	return leaves
}

// shred is a leaf, and the kind of part that stores it.
type shred struct {
	Leaf
	kind    kind
	builder *vector.Builder
}

type shredder struct {
	path     []string
	shreds   []*shred
	children map[string]*shredder
	all      *[]*shred
}

func shredVector(path []string, rows []uint32, values *vector.Vector, explicit bool) []*shred {
	var all []*shred
	top := shredder{path: path, all: &all}
	for i := range values.Len {
		if value := values.Value(i); value != nil || explicit {
			top.add(uint32(rowAt(rows, i)), value)
		}
	}
	for _, s := range all {
		s.Values = s.builder.Vector()
	}
	slices.SortStableFunc(all, func(a, b *shred) int { return slices.Compare(a.Path, b.Path) }) // maps have no order
	return all
}

func (s *shredder) add(row uint32, value any) {
	if object, _ := value.(map[string]any); len(object) > 0 {
		for key, inner := range object {
			s.child(key).add(row, inner)
		}
		return
	}
	k := kindOf(value)
	at := slices.IndexFunc(s.shreds, func(other *shred) bool { return other.kind == k })
	if at < 0 {
		added := &shred{Leaf: Leaf{Path: s.path, Explicit: value == nil}, kind: k, builder: vector.NewBuilder(k.readType())}
		at, s.shreds, *s.all = len(s.shreds), append(s.shreds, added), append(*s.all, added)
	}
	s.shreds[at].Rows = append(s.shreds[at].Rows, row)
	s.shreds[at].builder.AppendValue(value)
}

func (s *shredder) child(key string) *shredder {
	if s.children == nil {
		s.children = map[string]*shredder{}
	}
	child := s.children[key]
	if child == nil {
		child = &shredder{path: append(slices.Clip(s.path), key), all: s.all}
		s.children[key] = child
	}
	return child
}

// kindOf says how to store a value that is not an object with keys.
func kindOf(value any) kind {
	list, isList := value.([]any)
	if !isList {
		if t := types.Of(value); t != types.JSON {
			return kind{roleValues, t}
		}
		return kind{roleBoxed, types.JSON}
	}
	if slices.ContainsFunc(list, isCompound) {
		return kind{roleBoxed, types.JSON}
	}
	t := types.Of(value)
	if slices.ContainsFunc(list, func(item any) bool { return item != nil && types.Of(item) != t.Element() }) {
		return kind{roleBoxed, t}
	}
	return kind{roleValues, t}
}

// isCompound reports whether an element makes its array JSON, where each value keeps its own type and depth.
func isCompound(element any) bool {
	switch element.(type) {
	case []any, map[string]any, types.Sketch:
		return true
	}
	return false
}
