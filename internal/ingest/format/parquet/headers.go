package parquet

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// bytesPerValue is what a value takes once decoded, however tightly it was encoded: a code, or an offset.
const bytesPerValue = 4

// pages opens a column of a row group.
func (f *File) pages(group int, c *column) parquet.Pages {
	return f.groups[group].ColumnChunks()[c.Index()].(*parquet.FileColumnChunk).PagesFrom(&headerGuard{file: f.bytes})
}

// headerGuard checks the headers of one column's pages as they pass, since the library allocates what they declare.
type headerGuard struct {
	file  io.ReaderAt
	begun bool
	next  int64 // where the first unchecked header is
}

// ReadAt stops short of a header that it refuses. The first read must be at the column's start.
func (g *headerGuard) ReadAt(p []byte, at int64) (int, error) {
	if !g.begun {
		g.begun, g.next = true, at
	}
	n, err := g.file.ReadAt(p, at)
	for end := at + int64(n); at <= g.next && g.next < end; {
		const restBytes = 4 << 10 // a read may be a request to a store
		rest := bufio.NewReaderSize(io.NewSectionReader(g.file, end, math.MaxInt64-end), restBytes)
		sizeBytes, refusal := checkHeader(io.MultiReader(bytes.NewReader(p[g.next-at:n]), rest))
		if refusal != nil {
			return int(g.next - at), refusal
		}
		g.next += sizeBytes
	}
	return n, err
}

// checkHeader returns the size of a page with its header.
func checkHeader(page io.Reader) (sizeBytes int64, err error) {
	var header format.PageHeader
	counted := &io.LimitedReader{R: page, N: math.MaxInt64}
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(counted)).Decode(&header); err != nil {
		return 0, fmt.Errorf("a page's header is damaged: %w", err)
	}
	if header.CompressedPageSize < 0 {
		return 0, parquet.ErrCorrupted
	}
	values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues)
	return math.MaxInt64 - counted.N + int64(header.CompressedPageSize),
		checkPage(max(int(header.CompressedPageSize), int(header.UncompressedPageSize), int(values)*bytesPerValue))
}
