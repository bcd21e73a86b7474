package segment

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// What a path, a part and a column cost before they have any value, roughly.
const (
	nodeBytes  = 200
	partBytes  = 700
	fieldBytes = 150
)

// BuilderOptions says what a builder knows beforehand.
type BuilderOptions struct {
	// Declared columns come first, in this order, and are kept even if all null. Their values are converted
	// to the declared type, except that JSON and Null take any, and String becomes MultiString if given lists.
	Declared types.Schema
	// BitmapIndexes names the columns in which sealing indexes every value.
	BitmapIndexes []string
}

// Builder takes rows in, and keeps them encoded, in the order that they came.
// One goroutine at a time may append; all other methods may be called from any, at any time.
type Builder struct {
	tree        tree
	fields      []*field // guarded, like fieldByName, by the tree's lock
	fieldByName map[string]*field
	time        *part
	indexed     []string
	arrivals    arrivals

	rows      atomic.Int64
	sizeBytes atomic.Int64
	latest    atomic.Pointer[snapshot]

	intake intake
}

// field is a top-level column.
type field struct {
	name     string
	declared types.Type
	hint     types.Type // of the leaves that mentioned it, for as long as none has a value
	firstRow int        // the first that mentioned it
	spilled  bool       // whether it is types.OverflowColumn, which has no node
}

// NewBuilder returns an empty builder.
func NewBuilder(options BuilderOptions) *Builder {
	b := &Builder{fieldByName: map[string]*field{}, indexed: slices.Clone(options.BitmapIndexes)}
	for _, declared := range slices.Concat(types.Schema{{Name: types.TimeColumn, Type: types.Timestamp}}, options.Declared) {
		if b.fieldByName[declared.Name] == nil && declared.Name != types.OverflowColumn && len(b.fields) < types.MaxColumns {
			b.addField(declared.Name, -1).declared = declared.Type
			b.tree.reach([]string{declared.Name})
		}
	}
	b.arrivals.Limit = maxCensusPaths
	b.time = b.partAt(b.tree.root.children[0], kind{roleValues, types.Timestamp}, 0)
	return b
}

// Rows returns the number of rows appended.
func (b *Builder) Rows() int { return int(b.rows.Load()) }

// SizeBytes returns the memory that the builder holds.
func (b *Builder) SizeBytes() int64 { return b.sizeBytes.Load() }

// Append adds all rows of a batch.
func (b *Builder) Append(batch Batch) { b.append(batch, nil) }

// AppendRows adds the given rows of a batch, which rise.
func (b *Builder) AppendRows(batch Batch, rows []uint32) {
	if len(rows) == len(batch.Times) {
		b.append(batch, nil)
	} else if len(rows) > 0 {
		b.append(batch, rows)
	}
}

func (b *Builder) append(batch Batch, subset []uint32) {
	batchScratch, s := newScratch(), newScratch()
	defer batchScratch.release()
	defer s.release()
	in := &b.intake
	in.start(b, &batchScratch.Arena, batch, subset)
	for _, leaf := range unfolded(in.arena, batch) {
		in.addLeaf(leaf)
	}
	pending := in.finish()
	growth := b.arrivals.note(in.arena, pending)
	for _, p := range pending {
		p.part.noteInexact(in.first, p.rows, p.values)
		growth += p.part.growing.append(s, in.first, p.rows, p.values)
		p.part.growing.pending = 0
		s.Reset()
	}
	b.sizeBytes.Add(int64(growth))
	b.rows.Add(int64(in.count))
	in.release()
}

func (p *part) noteInexact(first int, rows []uint32, values *vector.Vector) {
	if p.kind != (kind{roleValues, types.Long}) || p.firstInexactRow.Load() != neverInexact {
		return
	}
	const surelyExact = 1 << 53
	var beyond uint64
	for _, value := range values.Longs[:values.Len] {
		beyond |= uint64(value + surelyExact)
	}
	if beyond < 2*surelyExact {
		return
	}
	if at := slices.IndexFunc(values.Longs[:values.Len], func(long int64) bool { return !fitsDouble(long) }); at >= 0 {
		p.firstInexactRow.Store(int64(first + rowAt(rows, at)))
	}
}

func (b *Builder) addField(name string, firstRow int) *field {
	f := &field{name: strings.Clone(name), firstRow: firstRow, spilled: name == types.OverflowColumn}
	b.fields, b.fieldByName[f.name] = append(b.fields, f), f
	b.sizeBytes.Add(fieldBytes + int64(len(name)))
	return f
}

// mention records that a row names a column, and returns the column: the overflow, if there is no room for another.
func (b *Builder) mention(name string, row int) *field {
	f := b.fieldByName[name]
	if f == nil && len(b.fields) >= types.MaxColumns {
		name = types.OverflowColumn
		f = b.fieldByName[name]
	}
	if f != nil && f.firstRow <= row {
		return f
	}
	b.tree.Lock()
	defer b.tree.Unlock()
	if f == nil {
		if f = b.addField(name, row); !f.spilled {
			b.tree.reach([]string{f.name})
		}
	}
	f.firstRow = row
	b.latest.Store(nil)
	return f
}

func (b *Builder) hint(f *field, t types.Type) {
	if widened := types.Widen(f.hint, t); widened != f.hint {
		b.tree.Lock()
		defer b.tree.Unlock()
		f.hint = widened
	}
}

// nodeFor returns the node for as much of a path as the limits allow.
func (b *Builder) nodeFor(path []string) *node {
	n := b.tree.deepest(path)
	for n != &b.tree.root && len(n.path) < min(len(path), MaxPathDepth) && b.tree.paths-len(b.tree.root.children) < MaxPaths {
		b.tree.Lock()
		n = b.tree.addChild(n, strings.Clone(path[len(n.path)]))
		b.tree.Unlock()
		b.sizeBytes.Add(nodeBytes)
	}
	return n
}

// partAt returns the part that is about to get a value at the given row.
func (b *Builder) partAt(n *node, k kind, row int) *part {
	p := n.find(k)
	if p != nil && p.firstRow <= row {
		return p
	}
	b.tree.Lock()
	defer b.tree.Unlock()
	if p == nil {
		p = &part{kind: k, path: n.path, growing: newGrowingPart(k)}
		p.firstInexactRow.Store(neverInexact)
		n.parts = append(n.parts, p)
		b.sizeBytes.Add(partBytes)
	}
	p.firstRow = row
	return p
}
