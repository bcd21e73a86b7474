package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// encodeBatch makes a batch that spans first to last and has records at the given offsets.
func encodeBatch(attributes protocol.Attributes, first, last int64, offsets ...int64) []byte {
	var records []byte
	for _, offset := range offsets {
		record := kmsg.Record{TimestampDelta64: offset, OffsetDelta: int32(offset - first), Key: make([]byte, 4), Value: bytes.Repeat([]byte("v"), 200),
			Headers: []kmsg.Header{{Key: "name", Value: []byte("value")}}}
		body := record.AppendTo(nil)[1:]
		records = append(binary.AppendVarint(records, int64(len(body))), body...)
	}
	if codec := attributes.Compression().Codec(); codec != nil {
		var compressed bytes.Buffer
		writer := codec.NewWriter(&compressed)
		_, _ = writer.Write(records)
		_ = writer.Close()
		records = compressed.Bytes()
	}
	batch := kmsg.RecordBatch{FirstOffset: first, Magic: messageFormat, Attributes: int16(attributes),
		FirstTimestamp: 1000, MaxTimestamp: 2000, LastOffsetDelta: int32(last - first), NumRecords: int32(len(offsets)), Records: records}
	return seal(batch.AppendTo(nil))
}

func seal(batch []byte) []byte {
	be.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthCountsFrom))
	be.PutUint32(batch[checksumAt:], crc32.Checksum(batch[attributesAt:], castagnoli))
	return batch
}

func changed(batch []byte, at int) []byte {
	batch = slices.Clone(batch)
	batch[at]--
	return batch
}

func TestDecodeBatches(t *testing.T) {
	const marker = protocol.Control | protocol.Transactional
	whole, later := encodeBatch(0, 0, 2, 0, 1, 2), encodeBatch(0, 3, 4, 3, 4)
	for name, test := range map[string]struct {
		batches [][]byte
		from    stream.Offset
		want    string // the offsets, then the next
		kind    errs.Kind
	}{
		"from the middle":        {batches: [][]byte{whole, later}, from: 2, want: "[2 3 4] 5"},
		"last batch cut short":   {batches: [][]byte{whole, later[:70]}, want: "[0 1 2] 3"},
		"last header cut short":  {batches: [][]byte{whole, later[:5]}, want: "[0 1 2] 3"},
		"compacted":              {batches: [][]byte{encodeBatch(0, 5, 9, 6, 7)}, want: "[6 7] 10"},
		"only compacted remain":  {batches: [][]byte{encodeBatch(0, 5, 9, 6)}, from: 7, want: "[] 10"},
		"empty batches":          {batches: [][]byte{encodeBatch(0, 0, 1), encodeBatch(marker, 2, 2), later}, want: "[3 4] 5"},
		"snappy framed for Java": {batches: [][]byte{encodeBatch(protocol.Snappy, 0, 1, 0, 1)}, want: "[0 1] 2"},
		"aborted, then not": {want: "[22] 23", batches: [][]byte{
			encodeBatch(protocol.Transactional, 20, 20, 20), encodeBatch(marker, 21, 21, 21), encodeBatch(protocol.Transactional, 22, 22, 22)}},
		"bad checksum":   {batches: [][]byte{whole, changed(later, 100)}, want: "[0 1 2] 3", kind: errs.Corrupt},
		"wrong count":    {batches: [][]byte{seal(changed(whole, batchHeaderBytes-1))}, want: "[] 0", kind: errs.Corrupt},
		"falling offset": {batches: [][]byte{encodeBatch(0, 0, 2, 1, 0)}, want: "[] 0", kind: errs.Corrupt},
		"old format":     {batches: [][]byte{changed(whole, magicAt)}, want: "[] 0", kind: errs.Unsupported},
		"unknown codec":  {batches: [][]byte{encodeBatch(7, 0, 0, 0)}, want: "[] 0", kind: errs.Unsupported},
	} {
		var out stream.Batch
		out.Reset(test.from)
		err := decodeBatches(slices.Concat(test.batches...), []fetch.ResponseTransaction{{FirstOffset: 20}}, &out)
		var offsets []stream.Offset
		for _, record := range out.Records {
			offsets = append(offsets, record.Offset)
		}
		if got := fmt.Sprint(offsets, out.Next); got != test.want || errs.KindOf(err) != test.kind || (err == nil) != (test.kind == errs.Internal) {
			t.Errorf("%s: got %s, want %s: %v", name, got, test.want, err)
		}
	}
}

func TestDecodeTimestamps(t *testing.T) {
	for attributes, want := range map[protocol.Attributes]int64{0: 1007, logAppendTime: 2000} {
		var out stream.Batch
		check(t, decodeBatches(encodeBatch(attributes, 0, 7, 7), nil, &out))
		if got := out.Records[0].TimestampMillis; got != want {
			t.Errorf("with attributes %d: got %d, want %d", attributes, got, want)
		}
	}
}

func FuzzDecodeBatches(f *testing.F) {
	for _, attributes := range []protocol.Attributes{0, protocol.Gzip, protocol.Snappy, protocol.Lz4, protocol.Zstd, protocol.Control} {
		f.Add(encodeBatch(attributes, 0, 3, 0, 2))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		inputs := [][]byte{data}
		if len(data) >= batchHeaderBytes {
			inputs = append(inputs, seal(slices.Clone(data))) // or the checksum would stop nearly everything
		}
		for _, input := range inputs {
			var out stream.Batch
			out.Reset(1)
			if err := decodeBatches(input, []fetch.ResponseTransaction{{}}, &out); err != nil && errs.KindOf(err) == errs.Internal {
				t.Fatalf("an error with no kind: %v", err)
			}
			previous := stream.Offset(0)
			for _, record := range out.Records {
				if record.Offset <= previous || record.Offset >= out.Next {
					t.Fatalf("offset %d follows %d in a batch that ends at %d", record.Offset, previous, out.Next)
				}
				previous = record.Offset
			}
		}
	})
}

func BenchmarkDecodeBatches(b *testing.B) {
	offsets := make([]int64, 4000)
	for i := range offsets {
		offsets[i] = int64(i)
	}
	for _, attributes := range []protocol.Attributes{0, protocol.Gzip, protocol.Snappy, protocol.Lz4, protocol.Zstd} {
		b.Run(attributes.Compression().String(), func(b *testing.B) {
			data := encodeBatch(attributes, 0, 3999, offsets...)
			var out stream.Batch
			b.ReportAllocs()
			for b.Loop() {
				out.Reset(0)
				check(b, decodeBatches(data, nil, &out))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(offsets)), "ns/record")
		})
	}
}
