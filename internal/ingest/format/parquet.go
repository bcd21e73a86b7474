package format

import (
	"bufio"
	"io"

	"github.com/ogham-db/ogham/internal/ingest/format/parquet"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() { declare("parquet", kind{check: checkUnions, magic: "PAR1\x15", open: openParquet}) }

// parquetFile has a part for each row group.
type parquetFile struct {
	io.Closer
	format    *Format
	file      *parquet.File
	sizeBytes int64
	group     int
	row       int64
	mayMatch  func(Bounds) bool // nil reads every row group
}

func openParquet(f *Format, content source.Content, whole io.Reader) (partedFile, error) {
	bytes, closer, err := content.Random(whole)
	if err != nil {
		return nil, err
	}
	wants, binary := f.options.Wants, parquet.Base64
	if len(f.pickers) > 0 {
		wants = nil // they may pick from any field
	}
	if f.spec.BinaryAsString {
		binary = parquet.Text
	} else if f.guessed {
		binary = parquet.ByFirstPage
	}
	bufferBytes := 64 << 10
	if content.InRanges {
		bufferBytes = 1 << 20
	}
	file, err := parquet.Open(bytes, wants, binary, bufferBytes)
	if err != nil {
		closer.Close()
		return nil, err
	}
	return &parquetFile{Closer: closer, format: f, file: file, sizeBytes: bytes.Size()}, nil
}

// DescribeParquet returns a file's columns and its number of rows, or nothing if it is not Parquet.
func DescribeParquet(content source.Content) (columns types.Schema, rows int64, err error) {
	buffered := bufio.NewReader(content)
	f, err := (&Format{spec: spec.Format{Type: "auto"}}).recognise(buffered)
	if err != nil || f.spec.Type != "parquet" {
		return nil, 0, err
	}
	opened, err := openParquet(f, content, buffered)
	if err != nil {
		return nil, 0, err
	}
	defer opened.Close()
	file := opened.(*parquetFile).file
	for group := range file.Groups() {
		rows += file.Rows(group)
	}
	return file.Schema(), rows, nil
}

// Bounds returns values between which all of a field's lie in some rows, nulls aside, or nils if they are not known.
type Bounds func(types.Field) (low, high any)

// ReadOnlyIf has a splitter that has not started leave out the row groups of Parquet that fail a test.
func (s *Splitter) ReadOnlyIf(mayMatch func(Bounds) bool) {
	if s.parts == nil || len(s.format.pickers) > 0 {
		return
	}
	if file, is := s.parts.file.(*parquetFile); is {
		file.mayMatch = mayMatch
	}
}

func (p *parquetFile) next() (part, error) {
	bounds := func(field types.Field) (low, high any) { return p.file.Bounds(p.group, field) }
	for p.group < p.file.Groups() && (p.file.Rows(p.group) == 0 || p.mayMatch != nil && !p.mayMatch(bounds)) {
		p.group, p.row = p.group+1, p.row+p.file.Rows(p.group)
	}
	if p.group == p.file.Groups() {
		return part{}, io.EOF
	}
	index, first := p.group, p.row
	p.group, p.row = index+1, first+p.file.Rows(index)
	return part{sizeBytes: p.sizeBytes / int64(p.file.Groups()), read: func(a *vector.Arena, visit func(Rows) error) error {
		group := p.file.Group(index)
		defer group.Close()
		if len(p.format.pickers) > 0 {
			names := p.file.Names()
			return p.format.readRecords(a, first, visit, func() ([]string, []any, error) {
				values, err := group.Record()
				return names, values, err
			})
		}
		for rows := (Rows{First: first}); ; rows.First += int64(rows.Count) {
			var err error
			if rows.Count, rows.Leaves, err = group.Batch(a, rows.Leaves[:0]); err != nil || rows.Count == 0 {
				return err
			}
			if err := visit(rows); err != nil {
				return err
			}
			a.Reset()
		}
	}}, nil
}
