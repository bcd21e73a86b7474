package streaming

import (
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/ingest/keyed"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// A push is one record in its table's log: the events are the value, the arrival time is the timestamp,
// and the rest is in these headers. Logs outlive releases, so their meaning must not change.
const (
	requestHeader     = "request"     // unique to the attempt, so that the consumer can answer it
	keyHeader         = "key"         // the client's idempotency key
	unusedHeader      = "unused"      // an offset before which the key is known not to be in use
	revisedHeader     = "revised"     // the table's lastRevision when the push came, which the readers may not know of yet
	opHeader          = "op"          // what the events do to a keyed table, unless they say otherwise
	digestHeader      = "digest"      // of the events as they were sent, if rules have rewritten them
	fingerprintHeader = "fingerprint" // the push's, if it has one
)

// envelope is what a record says about the push that it holds. It is zero in other streams.
type envelope struct {
	request, key          string
	arrivalMillis, digest int64
	unusedBefore          *stream.Offset
	revised               metadata.Sequence
	fingerprint           uint64
}

func envelopeOf(streamName string, record *stream.Record) (e envelope) {
	if streamName != metadata.PushStream {
		return e
	}
	var sent []byte
	for _, header := range record.Headers {
		switch string(header.Key) {
		case requestHeader:
			e.request = string(header.Value)
		case keyHeader:
			e.key, e.arrivalMillis, e.digest = string(header.Value), record.TimestampMillis, int64(xxhash.Sum64(record.Value))
		case digestHeader:
			sent = header.Value
		case fingerprintHeader:
			e.fingerprint, _ = strconv.ParseUint(string(header.Value), 10, 64) // it was written as one
		case revisedHeader:
			if sequence, err := strconv.ParseInt(string(header.Value), 10, 64); err == nil {
				e.revised = metadata.Sequence(sequence)
			}
		case unusedHeader:
			if offset, err := strconv.ParseInt(string(header.Value), 10, 64); err == nil {
				e.unusedBefore = new(stream.Offset(offset))
			}
		}
	}
	if digest, err := strconv.ParseInt(string(sent), 10, 64); err == nil {
		e.digest = digest
	}
	return e
}

func opOf(record *stream.Record) (op keyed.Op) {
	for _, header := range record.Headers {
		if string(header.Key) == opHeader {
			op, _ = keyed.ParseOp(string(header.Value)) // it was checked before it was logged
		}
	}
	return op
}

// repeats reports whether a push comes while an earlier one's key is still in use.
func (e envelope) repeats(earlier metadata.Receipt) bool {
	return time.Duration(e.arrivalMillis-earlier.ArrivalMillis)*time.Millisecond < metadata.IdempotencyWindow
}
