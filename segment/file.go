package segment

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/mapped"
	"github.com/ogham-db/ogham/internal/types"
)

// File is a sealed segment, read in place.
type File struct {
	view
	name      string
	footer    *footer
	sizeBytes int64
	mapping   atomic.Pointer[mapping] // nil once closed
	unsound   atomic.Bool

	projections atomic.Pointer[[]Projection] // nil until asked for
}

// mapping is a file's bytes. They stay valid for as long as it is reachable.
type mapping struct {
	data     []byte
	isMapped bool
	within   *mapping // of the file that a projection is in
}

// Open maps a file into memory and reads its footer. Each column is checked when first opened.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open segment: %w", err)
	}
	defer file.Close()
	m, err := mapFile(file)
	if err != nil {
		return nil, fmt.Errorf("map segment %s: %w", path, err)
	}
	return open("segment "+path, m)
}

// OpenBytes reads a segment from memory, which must not change afterwards.
func OpenBytes(data []byte) (*File, error) {
	return open("the segment", &mapping{data: slices.Clip(data)})
}

func mapFile(file *os.File) (*mapping, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	m := &mapping{isMapped: true}
	m.data, err = mapped.Bytes(file, int(info.Size()), m)
	return m, err
}

func open(name string, m *mapping) (*File, error) {
	footer, err := readFooter(name, m.data)
	if err != nil {
		return nil, err
	}
	f := &File{name: name, footer: footer, sizeBytes: int64(len(m.data))}
	f.mapping.Store(m)
	f.tree, f.rows, f.load = new(tree), footer.rows, f.loadPart
	for _, p := range footer.parts {
		n := f.tree.reach(p.path)
		if n.find(p.kind) != nil {
			return nil, damaged(name, "its footer lists %s twice", describePath(p.path))
		}
		n.parts = append(n.parts, p)
	}
	times := f.tree.deepest([]string{types.TimeColumn})
	if f.rows > 0 && (len(times.path) != 1 || len(times.parts) != 1 || len(times.children) > 0 || times.parts[0].kind != kind{roleValues, types.Timestamp}) {
		return nil, damaged(name, "it has no times")
	}
	return f, nil
}

// Schema implements Reader.
func (f *File) Schema() types.Schema { return slices.Clip(f.footer.schema) }

// Times implements Reader.
func (f *File) Times() chrono.Interval { return f.footer.times }

// SizeBytes returns the length of the file.
func (f *File) SizeBytes() int64 { return f.sizeBytes }

// Column implements Reader. It fails once the file is closed.
func (f *File) Column(path ...string) (Column, error) {
	if f.mapping.Load() == nil {
		return nil, f.closed()
	}
	return f.view.Column(path...)
}

// Damaged reports whether a part of the file has been found to fail its checksum.
func (f *File) Damaged() bool { return f.unsound.Load() }

func (f *File) closed() error { return errs.New(errs.Unavailable, "%s has been closed", f.name) }

// Close lets go of the file. Columns, domains and values that were taken from it stay usable,
// and its bytes are unmapped when the last of those is collected.
func (f *File) Close() error {
	f.mapping.Store(nil)
	f.projections.Store(nil)
	f.columns.Clear()
	f.loaded.Clear()
	return nil
}

// ColumnSize says how many bytes a file spends on what one path has of one type.
type ColumnSize struct {
	Path []string   `json:"path"`
	Type types.Type `json:"type"`
	// Holds is "values", "json", "null marks", "whole-number marks" or "paths beyond the limit".
	Holds           string `json:"holds"`
	ValueBytes      int64  `json:"valueBytes"`
	DictionaryBytes int64  `json:"dictionaryBytes"`
	IndexBytes      int64  `json:"indexBytes"`
}

// TotalBytes returns the sum of the sizes.
func (s ColumnSize) TotalBytes() int64 { return s.ValueBytes + s.DictionaryBytes + s.IndexBytes }

// ColumnSizes says where the file's bytes go, from its footer alone.
func (f *File) ColumnSizes() []ColumnSize {
	holds := [...]string{roleValues: "values", roleBoxed: "json", roleNulls: "null marks", roleWholes: "whole-number marks", roleSpill: "paths beyond the limit"}
	sizes := make([]ColumnSize, len(f.footer.parts))
	for i, p := range f.footer.parts {
		sizes[i] = ColumnSize{Path: slices.Clone(p.path), Type: p.typ, Holds: holds[p.role]}
		for _, s := range p.sections {
			switch s.kind {
			case sectionCodes, sectionNumbers, sectionLinear, sectionLengths:
				sizes[i].ValueBytes += int64(s.sizeBytes)
			case sectionDictionary, sectionLongs:
				sizes[i].DictionaryBytes += int64(s.sizeBytes)
			default:
				sizes[i].IndexBytes += int64(s.sizeBytes)
			}
		}
	}
	return sizes
}

// Verify checks every column and every checksum now, rather than when each is first needed.
func (f *File) Verify() error {
	for _, p := range f.footer.parts {
		s, err := f.open(p)
		if err == nil && !s.numbers.HasTrueBounds() {
			err = s.damaged()
		}
		if err == nil && s.bitmaps != nil {
			_, err = s.bitmaps()
		}
		if err == nil {
			err = f.verifyFilter(p)
		}
		if err != nil {
			return err
		}
	}
	_, err := f.Projections()
	return err
}
