package format

import (
	"io"

	"github.com/ogham-db/ogham/internal/ingest/format/parquet"
	"github.com/ogham-db/ogham/internal/ingest/source"
	"github.com/ogham-db/ogham/internal/vector"
)

// parquetFile has a part for each row group.
type parquetFile struct {
	io.Closer
	format    *Format
	file      *parquet.File
	sizeBytes int64
	group     int
	row       int64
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
	file, err := parquet.Open(bytes, wants, binary)
	if err != nil {
		closer.Close()
		return nil, err
	}
	return &parquetFile{Closer: closer, format: f, file: file, sizeBytes: bytes.Size()}, nil
}

func (p *parquetFile) next() (part, error) {
	for p.group < p.file.Groups() && p.file.Rows(p.group) == 0 {
		p.group++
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
