package kafka

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Where the fields of a record batch's header are, in message format 2. Numbers are big-endian.
const (
	lengthAt          = 8
	lengthCountsFrom  = 12
	leaderEpochAt     = 12
	magicAt           = 16
	checksumAt        = 17
	attributesAt      = 21 // the checksum covers everything from here on
	lastOffsetDeltaAt = 23
	baseTimestampAt   = 27
	maxTimestampAt    = 35
	producerAt        = 43
	producerEpochAt   = 51
	sequenceAt        = 53
	recordCountAt     = 57
	batchHeaderBytes  = 61
)

const (
	messageFormat = 2
	logAppendTime = protocol.Attributes(1 << 3)
	abortMarker   = 0

	// Once a fetch has decompressed this much, its other batches are left for the next.
	enoughDecompressedBytes = 8 << 20
)

var (
	be         = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// recordBatch is a whole batch whose checksum is right.
type recordBatch []byte

func (b recordBatch) int64At(at int) int64 { return int64(be.Uint64(b[at:])) }

func (b recordBatch) first() stream.Offset { return stream.Offset(b.int64At(0)) }

// next is not always after the last record: compaction removes records but keeps the batch's span.
func (b recordBatch) next() stream.Offset {
	return b.first() + stream.Offset(be.Uint32(b[lastOffsetDeltaAt:])) + 1
}

func (b recordBatch) attributes() protocol.Attributes {
	return protocol.Attributes(be.Uint16(b[attributesAt:]))
}

func (b recordBatch) malformed() error {
	return errs.New(errs.Corrupt, "the record batch at offset %d is malformed", b.first())
}

// decodeBatches adds to out the records at or after out.Next that a consumer should see, and advances out.Next.
// After an error, out holds the batches before the bad one.
func decodeBatches(data []byte, aborted []fetch.ResponseTransaction, out *stream.Batch) error {
	transactions := newTransactions(aborted)
	for len(out.Buffer) < enoughDecompressedBytes || len(out.Records) == 0 {
		batch, err := firstBatch(data)
		if batch == nil {
			return err
		}
		data = data[len(batch):]
		visible, err := transactions.admit(batch)
		if err == nil && visible && batch.next() > out.Next {
			good := len(out.Records)
			if err = batch.decodeRecords(out); err != nil {
				out.Records = out.Records[:good]
			}
		}
		if err != nil {
			return err
		}
		out.Next = max(out.Next, batch.next())
	}
	return nil
}

// firstBatch checks the batch that data begins with. It returns nil for one that the fetch's size limit cut short.
func firstBatch(data []byte) (recordBatch, error) {
	if len(data) <= magicAt {
		return nil, nil
	}
	batch := recordBatch(data)
	if data[magicAt] != messageFormat {
		return nil, errs.New(errs.Unsupported, "offset %d has message format %d; only format %d, which Kafka has written since 0.11, can be read",
			batch.first(), data[magicAt], messageFormat)
	}
	size := lengthCountsFrom + int64(int32(be.Uint32(data[lengthAt:])))
	if size > int64(len(data)) {
		return nil, nil
	}
	if size < batchHeaderBytes || batch.first() < 0 || batch.first() >= math.MaxInt64-math.MaxUint32 {
		return nil, batch.malformed()
	}
	if crc32.Checksum(data[attributesAt:size], castagnoli) != be.Uint32(data[checksumAt:]) {
		return nil, errs.New(errs.Corrupt, "the record batch at offset %d fails its checksum", batch.first())
	}
	return batch[:size], nil
}

func (b recordBatch) decodeRecords(out *stream.Batch) error {
	encoded, count := []byte(b[batchHeaderBytes:]), be.Uint32(b[recordCountAt:])
	if codec := b.attributes().Compression(); codec != 0 && len(encoded) > 0 {
		start := len(out.Buffer)
		buffer, err := decompress(codec, out.Buffer, encoded)
		if err != nil {
			return errs.New(errs.KindOf(err), "decompress the record batch at offset %d: %w", b.first(), err)
		}
		out.Buffer, encoded = buffer, buffer[start:]
	}
	first, next := b.first(), b.next()
	baseMillis, appendMillis := b.int64At(baseTimestampAt), b.int64At(maxTimestampAt)
	brokersTime := b.attributes()&logAppendTime != 0

	records := stream.NewDecoder(encoded)
	for previous := first - 1; count > 0; count-- {
		body := records.Field()
		if len(body) == 0 {
			return b.malformed()
		}
		record := stream.NewDecoder(body[1:]) // after an unused byte of attributes
		timestampMillis := baseMillis + record.Varint()
		if brokersTime {
			timestampMillis = appendMillis
		}
		offset := first + stream.Offset(record.Varint())
		if offset <= previous || offset >= next || !record.Record(out, offset, timestampMillis) || !record.Done() {
			return b.malformed()
		}
		previous = offset
	}
	if !records.Done() {
		return b.malformed()
	}
	return nil
}

// transactions follows, through one fetch, which producers are inside a transaction that they went on to abort.
type transactions struct {
	upcoming []fetch.ResponseTransaction // by first offset
	aborting map[int64]bool
}

func newTransactions(aborted []fetch.ResponseTransaction) transactions {
	slices.SortFunc(aborted, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return transactions{upcoming: aborted, aborting: map[int64]bool{}}
}

// admit must see every batch in order, and says whether its records are for consumers.
func (t *transactions) admit(batch recordBatch) (visible bool, err error) {
	for len(t.upcoming) > 0 && stream.Offset(t.upcoming[0].FirstOffset) < batch.next() {
		t.aborting[t.upcoming[0].ProducerID] = true
		t.upcoming = t.upcoming[1:]
	}
	producer, attributes := batch.int64At(producerAt), batch.attributes()
	if !attributes.Control() {
		return !attributes.Transactional() || !t.aborting[producer], nil
	}
	if !t.aborting[producer] {
		return false, nil
	}
	var markers stream.Batch // one, or none after compaction
	if err := batch.decodeRecords(&markers); err != nil {
		return false, err
	}
	for _, marker := range markers.Records {
		if len(marker.Key) < 4 { // a version and a type
			return false, batch.malformed()
		}
		if be.Uint16(marker.Key[2:]) == abortMarker {
			delete(t.aborting, producer)
		}
	}
	return false, nil
}
