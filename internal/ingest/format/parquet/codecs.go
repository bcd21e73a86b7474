package parquet

import (
	"bytes"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/ogham-db/ogham/internal/memory"
)

// boundedCodecs hold a page to one step of memory. The library's own expand it as far as it goes,
// whatever it declares. LZ4 needs none, since it expands 255 times at most.
var boundedCodecs = []compress.Codec{
	boundedCodec{&parquet.Snappy, decodeSnappy},
	boundedCodec{&parquet.Zstd, decodeZstd},
	boundedCodec{&parquet.Gzip, streaming(func() resettable { return new(gzip.Reader) })},
	boundedCodec{&parquet.Brotli, streaming(func() resettable { return brotli.NewReader(nil) })},
}

type boundedCodec struct {
	compress.Codec
	decode func(dst, src []byte) ([]byte, error)
}

// Decode gets a dst of the size that the page declares, which may be less than it has.
func (c boundedCodec) Decode(dst, src []byte) ([]byte, error) { return c.decode(dst, src) }

func checkPage(sizeBytes int) error {
	return memory.CheckStep(sizeBytes, "read a page of Parquet")
}

func decodeSnappy(dst, src []byte) ([]byte, error) {
	sizeBytes, err := snappy.DecodedLen(src)
	if err == nil {
		err = checkPage(sizeBytes)
	}
	if err != nil {
		return nil, err
	}
	return snappy.Decode(dst, src)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(uint64(memory.StepLimit())))
})

func decodeZstd(dst, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, dst[:0])
}

type resettable interface {
	io.Reader
	Reset(io.Reader) error
}

// streaming decodes with readers that it reuses.
func streaming(newReader func() resettable) func(dst, src []byte) ([]byte, error) {
	readers := sync.Pool{New: func() any { return newReader() }}
	return func(dst, src []byte) ([]byte, error) {
		reader := readers.Get().(resettable)
		defer readers.Put(reader)
		if err := reader.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		page := bytes.NewBuffer(dst[:0])
		// Hiding ReadFrom keeps the page in dst: it would move to a larger buffer just before the end.
		if _, err := io.Copy(struct{ io.Writer }{page}, io.LimitReader(reader, int64(memory.StepLimit())+1)); err != nil {
			return nil, err
		}
		return page.Bytes(), checkPage(page.Len())
	}
}
