package segment

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/types"
)

// Limits on the paths inside objects that get parts of their own, as types.MaxColumns is on columns. What lies beyond them is kept as JSON at the nearest
// path that has one, and reads back the same, only more slowly.
const (
	MaxPaths     = 1 << 14
	MaxPathDepth = 32
)

// role says what a part's rows mean. The numbers are part of the file format.
type role uint8

const (
	roleValues role = iota // values of the part's type
	roleBoxed              // JSON values that have no plainer shape; the type is what the schema shows for them
	roleNulls              // marks the rows whose object has this key, with null
	roleWholes             // marks the rows of this path's doubles that arrived as longs
	roleSpill              // objects of this path's keys that were beyond the limits
)

// storage is how a part's values, or the elements of its lists, are held.
type storage uint8

const (
	storeMarks   storage = iota // code one
	storeNumbers                // numbers, or codes in a linear domain
	storeText                   // codes in a dictionary
	storeBoxed                  // codes in a dictionary of encoded values
)

// kind tells apart the parts at one path.
type kind struct {
	role role
	typ  types.Type
}

func (k kind) storage() storage {
	switch {
	case k.role == roleNulls || k.role == roleWholes:
		return storeMarks
	case k.role != roleValues:
		return storeBoxed
	}
	switch k.typ.Element().Layout() {
	case types.Longs, types.Doubles:
		return storeNumbers
	case types.Strings:
		return storeText
	}
	return storeBoxed
}

// hasLengths reports whether the part is held as the lengths of its lists, and their elements.
func (k kind) hasLengths() bool { return k.typ.IsList() && k.storage() != storeBoxed }

// readType returns the type of the vectors that the part is read as.
func (k kind) readType() types.Type {
	if k.role == roleValues {
		return k.typ
	}
	return types.JSON
}

// part is the unit of storage: what one path has of one kind. The parts of a path share no row, marks of wholes aside.
type part struct {
	kind
	path []string

	// A snapshot that ends before these rows has none of the part, and no long that a double cannot hold.
	// In a file both are zero.
	firstRow        int
	firstInexactRow atomic.Int64

	growing  *growingPart   // in a builder
	places   []*types.Place // likewise: those along the path, among its arrivals
	sections []section      // in a file
}

// node is a path. The root has the columns as its children.
type node struct {
	path     []string
	parts    []*part
	children []*node
	byName   map[string]*node
}

func (n *node) find(k kind) *part {
	for _, p := range n.parts {
		if p.kind == k {
			return p
		}
	}
	return nil
}

// visit calls f for the node and all below it, parents first.
func (n *node) visit(f func(*node)) {
	f(n)
	for _, child := range n.children {
		child.visit(f)
	}
}

// partsBefore returns the node's own parts that have a value in the first rows.
func (n *node) partsBefore(rows int) []*part {
	var parts []*part
	for _, p := range n.parts {
		if p.firstRow < rows {
			parts = append(parts, p)
		}
	}
	return parts
}

// tree is the paths of a builder or a file. It only grows. Its one writer locks it to change it, and
// reads it freely; others lock it to read.
type tree struct {
	sync.RWMutex
	root  node
	paths int
}

// deepest returns the node for as much of a path as there is one.
func (t *tree) deepest(path []string) *node {
	n := &t.root
	for _, name := range path {
		child := n.byName[name]
		if child == nil {
			break
		}
		n = child
	}
	return n
}

func (t *tree) addChild(parent *node, name string) *node {
	child := &node{path: append(parent.path[:len(parent.path):len(parent.path)], name)}
	if parent.byName == nil {
		parent.byName = map[string]*node{}
	}
	parent.children, parent.byName[name] = append(parent.children, child), child
	t.paths++
	return child
}

// reach returns the node for a path, adding what is missing whatever the limits.
func (t *tree) reach(path []string) *node {
	n := t.deepest(path)
	for _, name := range path[len(n.path):] {
		n = t.addChild(n, name)
	}
	return n
}

const neverInexact = math.MaxInt64

// commonType returns the one type in which parts with values of several types can be stored without loss,
// if there is one. Exact says whether a part's longs all fit a double.
func commonType(parts []*part, exact func(*part) bool) (common types.Type, ok bool) {
	isEmptyArray := func(t types.Type) bool { return t == types.ArrayOf(types.Null) }
	either := func(p *part, a, b types.Type) bool { return common == a && p.typ == b || common == b && p.typ == a }
	allExact, widened := true, false
	for _, p := range parts {
		switch {
		case p.role == roleNulls || p.role == roleWholes:
			continue
		case p.role != roleValues:
			return types.JSON, false
		case common == types.Null || common == p.typ:
		case either(p, types.Long, types.Double):
			widened = true
		case either(p, types.String, types.MultiString):
		case common.Kind() == types.KindArray && p.typ.Kind() == types.KindArray && (isEmptyArray(common) || isEmptyArray(p.typ)):
		default:
			return types.JSON, false
		}
		allExact = allExact && (p.typ != types.Long || exact(p))
		if common == types.Null || isEmptyArray(common) {
			common = p.typ
		} else if !isEmptyArray(p.typ) {
			common = types.Widen(common, p.typ)
		}
	}
	return common, allExact || !widened
}
