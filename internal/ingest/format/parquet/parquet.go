// Package parquet reads Parquet files into leaves, a row group at a time.
//
// A top-level column of scalars goes from its pages into a vector with no work for each row but the widening of
// its values, and text from a dictionary stays coded. Lists, maps and groups are put together as boxed values.
package parquet

import (
	"errors"
	"io"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// Binary says what becomes of bytes that the file does not mark as text.
type Binary uint8

// The ways to read bytes.
const (
	Base64 Binary = iota
	Text
	// ByFirstPage reads a column as text if its first page is that. Older writers mark nothing.
	ByFirstPage
)

// File is an open file. Several goroutines may read row groups of it at once.
type File struct {
	bytes   io.ReaderAt
	groups  []parquet.RowGroup
	fields  []*node // the top-level ones that are wanted
	columns []*column
}

// Open reads a file's footer. Wants, unless nil, picks the top-level fields to read. Each of their columns
// is read bufferBytes at a time.
func Open(r *io.SectionReader, wants func(name string) bool, binary Binary, bufferBytes int) (_ *File, err error) {
	defer recoverDamage(&err)
	file, err := parquet.OpenFile(r, r.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(bufferBytes),
		parquet.FileCompressionCodecs(boundedCodecs...))
	if err != nil {
		return nil, errs.Invalid("it is not a Parquet file, or was cut short: %v", err)
	}
	f, seen := &File{bytes: r, groups: file.RowGroups()}, map[string]bool{}
	for _, top := range file.Root().Columns() {
		if wants != nil && !wants(top.Name()) {
			continue
		}
		if seen[top.Name()] {
			return nil, errs.Invalid("there are two columns named [%s]", top.Name())
		}
		field, err := f.newNode(top)
		if err != nil {
			return nil, err
		}
		f.fields, seen[top.Name()] = append(f.fields, field), true
	}
	for _, c := range f.columns {
		if !c.isText && c.isPlainBinary {
			c.isText = binary != Base64
			c.isText = c.isText && (binary == Text || f.startsWithText(c))
		}
	}
	return f, nil
}

func (f *File) startsWithText(c *column) bool {
	if len(f.groups) == 0 {
		return true
	}
	first := &cursor{column: c, pages: f.pages(0, c)}
	defer first.close()
	if first.fill() && first.page.NumValues() > first.page.NumNulls() {
		first.take(nil, int(first.page.NumValues()-first.page.NumNulls()))
	}
	return first.err == nil
}

// recoverDamage turns a panic over the file's bytes into an error.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = errs.Invalid("the Parquet file is damaged: %v", cause)
	}
}

// Groups returns the number of row groups.
func (f *File) Groups() int { return len(f.groups) }

// Rows returns the number of rows in a group.
func (f *File) Rows(group int) int64 { return f.groups[group].NumRows() }

// Names lists the top-level fields that are read.
func (f *File) Names() (names []string) {
	for _, field := range f.fields {
		names = append(names, field.name)
	}
	return names
}

// Group reads one row group, for one goroutine. It must be closed.
type Group struct {
	file    *File
	cursors []cursor // as the file's columns
	left    int64
}

// Group starts on a row group.
func (f *File) Group(group int) *Group {
	g := &Group{file: f, cursors: make([]cursor, len(f.columns)), left: f.Rows(group)}
	for i, c := range f.columns {
		g.cursors[i] = cursor{column: c, pages: f.pages(group, c)}
	}
	return g
}

// Close releases the group's pages.
func (g *Group) Close() {
	for i := range g.cursors {
		g.cursors[i].close()
	}
}

func (g *Group) err() error {
	for i := range g.cursors {
		if c := &g.cursors[i]; c.err != nil {
			return errs.Invalid("column [%s] cannot be read: %v", c.name, c.err)
		}
	}
	return nil
}

// Batch appends the next rows to dst, as one leaf for each field, and returns how many they are: zero at the end.
// The leaves have no nulls, and last until the next call.
func (g *Group) Batch(a *vector.Arena, dst []segment.Leaf) (rows int, _ []segment.Leaf, err error) {
	defer recoverDamage(&err)
	if g.left <= 0 {
		return 0, dst, nil
	}
	// A batch ends where any page does, so that no column's values need joining.
	rows = int(min(g.left, vector.BatchRows))
	for _, field := range g.file.fields {
		if c := &g.cursors[field.first]; field.isFlat() && c.need() {
			rows = min(rows, c.entries-c.entry)
		}
	}
	if err := g.err(); err != nil {
		return 0, dst, err
	}
	for _, field := range g.file.fields {
		leaf := segment.Leaf{Path: field.path}
		if field.isFlat() {
			leaf.Rows, leaf.Values = g.cursors[field.first].flatRows(a, rows)
		} else {
			leaf.Rows, leaf.Values = g.boxedRows(a, field, rows)
		}
		dst = append(dst, leaf)
	}
	g.left -= int64(rows)
	return rows, dst, g.err()
}

func (g *Group) boxedRows(a *vector.Arena, field *node, count int) ([]uint32, *vector.Vector) {
	rows, objects := a.Codes(count)[:0], a.Objects(count)[:0]
	for row := range count {
		if value := g.value(field); value != nil {
			rows, objects = append(rows, uint32(row)), append(objects, value)
		}
	}
	values := a.Blank(types.JSON, len(rows))
	values.Objects = objects
	return rows, values
}

// Record returns the boxed fields of the next row, or io.EOF. A top-level time is a time.Time.
func (g *Group) Record() (values []any, err error) {
	defer recoverDamage(&err)
	if g.left <= 0 {
		return nil, io.EOF
	}
	g.left--
	values = make([]any, len(g.file.fields))
	for i, field := range g.file.fields {
		values[i] = g.value(field)
		if millis, ok := values[i].(int64); ok && field.isFlat() && g.cursors[field.first].of == types.Timestamp {
			values[i] = time.UnixMilli(millis)
		}
	}
	return values, g.err()
}

var errTooFewValues = errors.New("it has fewer values than its row group has rows")
