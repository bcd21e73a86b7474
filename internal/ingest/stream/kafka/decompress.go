package kafka

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go/compress"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
)

// maxBatchBytes limits one decompressed batch. Brokers accept 1 MiB, compressed, by default.
const maxBatchBytes = 256 << 20

func batchLimit() int { return min(maxBatchBytes, memory.StepLimit()/2) }

var (
	errBatchTooLarge = errs.New(errs.ResourceLimit, "it is larger than the limit, which is %d MiB, or less with little --memory", maxBatchBytes>>20)

	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(uint64(batchLimit())))
	})
)

// decompress appends the contents of src to dst.
func decompress(codec compress.Compression, dst, src []byte) (result []byte, err error) {
	// Some decoders grow dst by just what they need, which would copy it again for every small batch.
	dst = slices.Grow(dst, max(len(dst)/4, 4*len(src)))
	switch codec {
	case compress.Gzip, compress.Lz4:
		result, err = appendStream(dst, codec.Codec().NewReader(bytes.NewReader(src)))
	case compress.Snappy:
		result, err = appendSnappy(dst, src)
	case compress.Zstd:
		result, err = appendZstd(dst, src)
	default:
		return nil, errs.New(errs.Unsupported, "compression type %d is unknown", codec)
	}
	if err != nil && !errors.Is(err, errBatchTooLarge) {
		err = errs.New(errs.Corrupt, "%s: %w", codec, err)
	}
	return result, err
}

func appendStream(dst []byte, reader io.ReadCloser) ([]byte, error) {
	defer reader.Close()
	buffer := bytes.NewBuffer(dst)
	n, err := buffer.ReadFrom(io.LimitReader(reader, int64(batchLimit())+1))
	if n > int64(batchLimit()) {
		return nil, errBatchTooLarge
	}
	return buffer.Bytes(), err
}

// appendSnappy reads both the framing that Java producers use and the bare block that others do.
func appendSnappy(dst, src []byte) ([]byte, error) {
	const maxRatio = 32 // no valid snappy data expands further
	for {
		room := dst[len(dst):]
		decoded, err := xerial.DecodeCapped(room, src)
		switch {
		case !errors.Is(err, xerial.ErrDstTooSmall), cap(room) > maxRatio*len(src):
			return append(dst, decoded...), err
		case cap(room) >= batchLimit():
			return nil, errBatchTooLarge
		}
		dst = slices.Grow(dst, 2*cap(room))
	}
}

func appendZstd(dst, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	dst, err = decoder.DecodeAll(src, dst)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errBatchTooLarge
	}
	return dst, err
}
