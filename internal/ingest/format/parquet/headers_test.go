package parquet

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ogham-db/ogham/internal/memory"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func countRows(file []byte, bufferBytes int) (rows int, err error) {
	group := must(Open(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), nil, Text, bufferBytes)).Group(0)
	defer group.Close()
	for ; ; rows++ {
		if _, err := group.Record(); err != nil {
			return rows, err
		}
	}
}

func TestWhatAPageDeclaresIsRefusedBeforeItIsAllocated(t *testing.T) {
	memory.SetStepLimit(0)
	type row struct{ N *int64 }
	rows := make([]row, 1000)
	for i := range rows {
		rows[i].N = new(int64(i))
	}
	var written bytes.Buffer
	must(0, parquet.Write(&written, rows, parquet.PageBufferSize(1000), parquet.Compression(&parquet.Lz4Raw)))
	sound := written.Bytes()
	pages := must(parquet.OpenFile(bytes.NewReader(sound), int64(len(sound)))).OffsetIndexes()[0].PageLocations
	for _, bufferBytes := range []int{16, 1 << 20} { // the first splits every header
		if count, err := countRows(sound, bufferBytes); count != len(rows) || err != io.EOF { //nolint:errorlint // never wrapped
			t.Fatalf("a sound file gave %d rows: %v", count, err)
		}
		for name, inflate := range map[string]func(*format.PageHeader){
			"stored size":   func(h *format.PageHeader) { h.CompressedPageSize = math.MaxInt32 },
			"expanded size": func(h *format.PageHeader) { h.UncompressedPageSize = math.MaxInt32 },
			"count":         func(h *format.PageHeader) { h.DataPageHeaderV2.V.NumValues = math.MaxInt32 },
		} {
			var header format.PageHeader
			file, protocol := bytes.Clone(sound), new(thrift.CompactProtocol)
			must(0, thrift.NewDecoder(protocol.NewReader(bytes.NewReader(file[pages[1].Offset:]))).Decode(&header))
			inflate(&header)
			copy(file[pages[1].Offset:], must(thrift.Marshal(protocol, &header)))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			count, err := countRows(file, bufferBytes)
			runtime.ReadMemStats(&after)
			allocated := after.TotalAlloc - before.TotalAlloc
			if count != int(pages[1].FirstRowIndex) || !strings.Contains(fmt.Sprint(err), "not enough memory") || allocated > uint64(memory.StepLimit()) {
				t.Errorf("a huge %s gave %d rows, took %d bytes, and said: %v", name, count, allocated, err)
			}
		}
	}
}
