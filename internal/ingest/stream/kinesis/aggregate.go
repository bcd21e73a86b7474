package kinesis

import (
	"bytes"
	"crypto/md5" //nolint:gosec // the format's checksum

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// The Kinesis Producer Library packs many messages into one record: this prefix, a protobuf message, and its MD5.
const (
	aggregatePrefix = "\xf3\x89\x9a\xc2"

	aggregateRecordsField protowire.Number = 3
	recordDataField       protowire.Number = 3
)

// addRecord gives a record's messages the next offset.
func addRecord(batch *stream.Batch, record types.Record) {
	batch.Token = aws.ToString(record.SequenceNumber)
	for _, value := range messagesOf(record.Data) {
		batch.Records = append(batch.Records, stream.Record{
			Offset: batch.Next, Token: batch.Token, TimestampMillis: max(aws.ToTime(record.ApproximateArrivalTimestamp).UnixMilli(), 0),
			Key: []byte(aws.ToString(record.PartitionKey)), Value: value,
		})
	}
	batch.Next++
}

// messagesOf returns the messages in an aggregate. Anything else, a damaged aggregate too, is one message.
func messagesOf(data []byte) [][]byte {
	whole := [][]byte{data}
	body, found := bytes.CutPrefix(data, []byte(aggregatePrefix))
	if !found || len(body) < md5.Size {
		return whole
	}
	body, checksum := body[:len(body)-md5.Size], body[len(body)-md5.Size:]
	records, ok := fieldsOf(body, aggregateRecordsField)
	if !ok || md5.Sum(body) != [md5.Size]byte(checksum) { //nolint:gosec // as above
		return whole
	}
	for i, record := range records {
		values, ok := fieldsOf(record, recordDataField)
		if !ok || len(values) != 1 {
			return whole
		}
		records[i] = values[0]
	}
	return records
}

func fieldsOf(message []byte, wanted protowire.Number) (values [][]byte, ok bool) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, false
		}
		if number == wanted && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values, true
}
