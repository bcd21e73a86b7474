package format

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// maxFields is how many paths a parser remembers. Objects whose keys are ids would otherwise grow it for ever.
const maxFields = 1 << 14

// maxRecordValues is how many values a record may have in its arrays, or as cells. Each takes many times its text.
const maxRecordValues = 1 << 20

// table is a tree of the paths seen so far, each with the values that it has in the batch.
type table struct {
	root       *field
	fieldCount int
	// listed counts the values in the arrays of the batch, and listedBefore those of earlier records.
	listed, listedBefore int
	row                  uint32   // the one being read
	attempt              uint64   // counts records, good or bad, for all time
	scratch              []byte   // text that differs from the input's bytes
	lossy                []uint32 // see Parser.Lossy
	failure              error    // why reading cannot go on, though no record is to blame

	wants            func(name string) bool
	keepsNullColumns bool
	marksNulls       bool
}

func newTable(wants func(name string) bool) *table { return &table{root: new(field), wants: wants} }

// column is the values of one type at one path.
type column[T any] struct {
	rows   []uint32
	values []T
}

func (c *column[T]) put(row uint32, value T) {
	c.rows, c.values = append(c.rows, row), append(c.values, value)
}

// drop takes back a row's values.
func (c *column[T]) drop(row uint32) {
	n := len(c.rows)
	for n > 0 && c.rows[n-1] == row {
		n--
	}
	c.truncate(n)
}

func (c *column[T]) truncate(n int) { c.rows, c.values = c.rows[:n], c.values[:n] }

// field is one path.
type field struct {
	key      keyPattern
	next     *field // the sibling that came after it last time
	seenIn   uint64 // the last attempt that had it
	unwanted bool

	texts   column[string]
	longs   column[int64]
	doubles column[float64]

	first    *field // the child that came first last time
	path     []string
	children []*field
	byName   map[string]*field

	booleans column[int64]
	times    column[int64]
	floats   column[float64]
	nulls    column[struct{}] // written out; at the top level they only show that the column exists
	boxed    column[any]
	// The elements of lists, each under the row that holds it. No list here is empty.
	textLists   column[string]
	longLists   column[int64]
	doubleLists column[float64]
	declared    bool // the column exists even if it has no value
}

// child returns the field under parent with a name, which it does not keep.
func (t *table) child(parent *field, name string) *field {
	if f := parent.byName[name]; f != nil {
		return f
	}
	name = strings.Clone(name)
	f := &field{path: append(slices.Clip(parent.path), name), key: newKeyPattern(name)}
	f.unwanted = parent == t.root && t.wants != nil && !t.wants(name)
	if parent.byName == nil {
		parent.byName = map[string]*field{}
	}
	parent.byName[name], parent.children = f, append(parent.children, f)
	t.fieldCount++
	return f
}

// claim must come before a field gets its value for a row. Of two values the last wins.
func (t *table) claim(f *field) {
	if f.seenIn == t.attempt {
		t.repeat(f)
	}
	f.seenIn = t.attempt
}

func (t *table) repeat(f *field) {
	f.dropRow(t)
	t.noteLoss()
}

func (t *table) noteLoss() {
	if count := len(t.lossy); count == 0 || t.lossy[count-1] != t.row {
		t.lossy = append(t.lossy, t.row)
	}
}

// dropRow takes back all that the current record put at and under a field.
func (f *field) dropRow(t *table) {
	f.texts.drop(t.row)
	f.longs.drop(t.row)
	f.doubles.drop(t.row)
	f.booleans.drop(t.row)
	f.times.drop(t.row)
	f.floats.drop(t.row)
	f.nulls.drop(t.row)
	f.boxed.drop(t.row)
	f.dropLists(t.row)
	for _, child := range f.children {
		if child.seenIn == t.attempt {
			child.dropRow(t)
		}
	}
}

func (f *field) dropLists(row uint32) {
	f.textLists.drop(row)
	f.longLists.drop(row)
	f.doubleLists.drop(row)
}

// putValue stores a boxed value at a top-level field.
func (t *table) putValue(f *field, value any) {
	switch value := value.(type) {
	case nil:
	case string:
		f.texts.put(t.row, value)
	case int64:
		f.longs.put(t.row, value)
	case float64:
		f.doubles.put(t.row, value)
	case bool:
		f.booleans.put(t.row, types.FromBool(value))
	default:
		f.boxed.put(t.row, value)
	}
}

// putText stores a cell of text, which is a list if it holds the delimiter of lists. Empty text is null.
func (t *table) putText(f *field, text, listDelimiter string) {
	switch {
	case text == "":
	case !strings.Contains(text, listDelimiter):
		f.texts.put(t.row, text)
	default:
		var list []any
		for element := range strings.SplitSeq(strings.Clone(text), listDelimiter) {
			if list = append(list, element); element == "" {
				list[len(list)-1] = nil
			}
		}
		f.boxed.put(t.row, list)
	}
}

func (t *table) reset() {
	if t.fieldCount > maxFields {
		t.root, t.fieldCount = new(field), 0
	}
	t.root.clear()
	t.listed, t.listedBefore = 0, 0
	t.row, t.scratch, t.lossy = 0, t.scratch[:0], t.lossy[:0]
}

func (f *field) clear() {
	f.texts.truncate(0)
	f.longs.truncate(0)
	f.doubles.truncate(0)
	f.booleans.truncate(0)
	f.times.truncate(0)
	f.floats.truncate(0)
	f.nulls.truncate(0)
	clear(f.boxed.values)
	f.boxed.truncate(0)
	f.textLists.truncate(0)
	f.longLists.truncate(0)
	f.doubleLists.truncate(0)
	for _, child := range f.children {
		child.clear()
	}
}

func (f *field) appendLeaves(a *vector.Arena, t *table, dst []segment.Leaf) []segment.Leaf {
	before := len(dst)
	// add makes a leaf of the values that fill puts in a vector. The rows repeat if they are those of lists' elements.
	add := func(of types.Type, rows []uint32, fill func(*vector.Vector)) {
		if len(rows) == 0 {
			return
		}
		values := a.Blank(of.Element(), len(rows))
		fill(values)
		if of.IsList() {
			rows, values = listsOf(a, rows, values)
		}
		if len(rows) == int(t.row) {
			rows = nil
		}
		dst = append(dst, segment.Leaf{Path: f.path, Rows: rows, Values: values, Explicit: of == types.Null})
	}
	add(types.String, f.texts.rows, func(v *vector.Vector) { v.Strings = f.texts.values })
	add(types.Long, f.longs.rows, func(v *vector.Vector) { v.Longs = f.longs.values })
	add(types.Double, f.doubles.rows, func(v *vector.Vector) { v.Doubles = f.doubles.values })
	add(types.Boolean, f.booleans.rows, func(v *vector.Vector) { v.Longs = f.booleans.values })
	add(types.Timestamp, f.times.rows, func(v *vector.Vector) { v.Longs = f.times.values })
	add(types.Float, f.floats.rows, func(v *vector.Vector) { v.Doubles = f.floats.values })
	add(types.JSON, f.boxed.rows, func(v *vector.Vector) { v.Objects = f.boxed.values })
	if len(f.path) > 1 || t.marksNulls {
		add(types.Null, f.nulls.rows, func(v *vector.Vector) { v.Longs, v.Nulls = a.Longs(v.Len), a.FullMask(v.Len) })
	}
	add(types.ArrayOf(types.String), f.textLists.rows, func(v *vector.Vector) { v.Strings = f.textLists.values })
	add(types.ArrayOf(types.Long), f.longLists.rows, func(v *vector.Vector) { v.Longs = f.longLists.values })
	add(types.ArrayOf(types.Double), f.doubleLists.rows, func(v *vector.Vector) { v.Doubles = f.doubleLists.values })
	for _, child := range f.children {
		dst = child.appendLeaves(a, t, dst)
	}
	if (f.declared || len(f.nulls.rows) > 0) && len(dst) == before {
		dst = append(dst, segment.Leaf{Path: f.path, Rows: []uint32{}, Values: a.Flat(types.Null, 0)})
	}
	return dst
}

// listsOf gathers elements into a list for each row that owns some.
func listsOf(a *vector.Arena, owners []uint32, elements *vector.Vector) ([]uint32, *vector.Vector) {
	rows, offsets := a.Codes(len(owners))[:0], a.Codes(len(owners) + 1)[:0]
	for i, owner := range owners {
		if i == 0 || owner != owners[i-1] {
			rows, offsets = append(rows, owner), append(offsets, uint32(i))
		}
	}
	lists := a.Blank(types.ArrayOf(elements.Type), len(rows))
	lists.Offsets, lists.Elements = append(offsets, uint32(len(owners))), elements
	return rows, lists
}
