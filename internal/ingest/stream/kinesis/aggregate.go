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

	aggregateKeysField    protowire.Number = 1
	aggregateRecordsField protowire.Number = 3
	recordKeyField        protowire.Number = 1 // a place among the keys
	recordDataField       protowire.Number = 3
)

// addRecord gives a record's messages the next offset.
func addRecord(batch *stream.Batch, record types.Record) {
	batch.Token = aws.ToString(record.SequenceNumber)
	for _, message := range messagesOf([]byte(aws.ToString(record.PartitionKey)), record.Data) {
		message.Offset, message.Token = batch.Next, batch.Token
		message.TimestampMillis = max(aws.ToTime(record.ApproximateArrivalTimestamp).UnixMilli(), 0)
		batch.Records = append(batch.Records, message)
	}
	batch.Next++
}

// messagesOf returns the messages in an aggregate, each with its own key. Anything else, a damaged aggregate too,
// is one message.
func messagesOf(key, data []byte) []stream.Record {
	whole := []stream.Record{{Key: key, Value: data}}
	body, found := bytes.CutPrefix(data, []byte(aggregatePrefix))
	if !found || len(body) < md5.Size {
		return whole
	}
	body, checksum := body[:len(body)-md5.Size], body[len(body)-md5.Size:]
	records, ok := fieldsOf(body, aggregateRecordsField)
	if !ok || md5.Sum(body) != [md5.Size]byte(checksum) { //nolint:gosec // as above
		return whole
	}
	keys, _ := fieldsOf(body, aggregateKeysField)
	messages := make([]stream.Record, len(records))
	for i, record := range records {
		values, ok := fieldsOf(record, recordDataField)
		places, _ := fieldsOf(record, recordKeyField)
		if !ok || len(values) != 1 || len(places) != 1 {
			return whole
		}
		place, _ := protowire.ConsumeVarint(places[0])
		if place >= uint64(len(keys)) {
			return whole
		}
		messages[i] = stream.Record{Key: keys[place], Value: values[0]}
	}
	return messages
}

// fieldsOf returns each value of a field: the content of bytes, and the encoding of anything else.
func fieldsOf(message []byte, wanted protowire.Number) (values [][]byte, ok bool) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, false
		}
		if number == wanted {
			_, _, tagSize := protowire.ConsumeTag(message)
			value := message[tagSize:size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			values = append(values, value)
		}
		message = message[size:]
	}
	return values, true
}
