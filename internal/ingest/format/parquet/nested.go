package parquet

import (
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
)

const maxDepth = 200

// shape is how a node's children make its value.
type shape uint8

const (
	scalarShape  shape = iota
	objectShape        // an object of them
	wrapperShape       // the value of the only one
	entryShape         // a key and a value
	mapShape           // an object of the entries that the only one lists
)

// node is a field of the file's schema.
type node struct {
	name               string
	path               []string // of a top-level field's leaf
	shape              shape
	repeated           bool
	definition, repeat int // its levels
	children           []*node
	first, end         int // the file's columns that lie under it
}

func (n *node) isFlat() bool { return n.shape == scalarShape && !n.repeated }

func logicalTypeOf(c *parquet.Column) format.LogicalTypeValue {
	if logical := c.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func (f *File) newNode(c *parquet.Column) (*node, error) {
	n := &node{
		name: c.Name(), path: []string{c.Name()}, repeated: c.Repeated(),
		definition: c.MaxDefinitionLevel(), repeat: c.MaxRepetitionLevel(), first: len(f.columns),
	}
	_, isVariant := logicalTypeOf(c).(*format.VariantType)
	switch name := strings.Join(c.Path(), "."); {
	case isVariant:
		return nil, errs.New(errs.Unsupported, "column [%s] is a Parquet VARIANT, which is not supported: write it as JSON", name)
	case c.Depth() > maxDepth || !c.Leaf() && len(c.Columns()) == 0:
		return nil, errs.Invalid("column [%s] is a group of nothing, or is nested more than %d deep", name, maxDepth)
	case c.Leaf():
		f.columns = append(f.columns, newColumn(c, name))
	}
	for _, inner := range c.Columns() {
		child, err := f.newNode(inner)
		if err != nil {
			return nil, err
		}
		n.shape, n.children = objectShape, append(n.children, child)
	}
	if n.end = len(f.columns); len(n.children) != 1 || !n.children[0].repeated {
		return n, nil
	}
	switch only := n.children[0]; logicalTypeOf(c).(type) {
	case *format.ListType:
		// The format's rules for old files say when the repeated group is itself the element.
		n.shape = wrapperShape
		if only.shape == objectShape && len(only.children) == 1 && !only.children[0].repeated && only.name != "array" && only.name != n.name+"_tuple" {
			only.shape = wrapperShape
		}
	case *format.MapType:
		if len(only.children) == 1 || len(only.children) == 2 {
			n.shape, only.shape = mapShape, entryShape
		}
	}
	return n, nil
}

// value reads a field whose parent is there.
func (g *Group) value(n *node) any {
	first := &g.cursors[n.first]
	if !first.defines(n.definition) {
		for i := n.first; i < n.end; i++ {
			g.cursors[i].skip()
		}
		if n.repeated {
			return []any{}
		}
		return nil
	}
	if !n.repeated {
		return g.present(n)
	}
	list := []any{g.present(n)}
	for first.continues(n.repeat) {
		list = append(list, g.present(n))
	}
	return list
}

// present reads one value of a field that is there.
func (g *Group) present(n *node) any {
	switch n.shape {
	case scalarShape:
		return g.cursors[n.first].box()
	case wrapperShape:
		return g.value(n.children[0])
	case entryShape:
		var entry [2]any
		for i, child := range n.children {
			entry[i] = g.value(child)
		}
		return entry
	}
	object := map[string]any{}
	if n.shape == objectShape {
		for _, child := range n.children {
			object[child.name] = g.value(child)
		}
		return object
	}
	for _, boxed := range g.value(n.children[0]).([]any) {
		entry := boxed.([2]any)
		key, isScalar := types.ToString(entry[0])
		if !isScalar {
			key = string(types.AppendJSON(nil, entry[0]))
		}
		object[key] = entry[1]
	}
	return object
}
