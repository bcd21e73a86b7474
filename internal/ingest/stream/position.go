package stream

import (
	"encoding/json"
	"hash/crc32"
	"math"
	"strconv"
	"strings"
)

// Partition names one of a log's independent sequences of records, as Druid does: "3" in a Kafka topic,
// "clicks:3" among several topics, and a shard's id in Kinesis.
type Partition string

// First is the first partition of a log that numbers them.
const First Partition = "0"

// Number spreads partitions evenly over groups: those of one topic get consecutive numbers.
// Assignments are stored in terms of it, so it must not change.
func (p Partition) Number() int {
	topic, number := p.Locate("")
	return int(number%math.MaxInt16) + int(uint16(crc32.ChecksumIEEE([]byte(topic))))
}

// Locate returns the topic or stream that the partition is in, given the log's own name, and its number there.
func (p Partition) Locate(log string) (topic string, number int64) {
	prefix := strings.TrimRight(string(p), "0123456789")
	number, _ = strconv.ParseInt(string(p[len(prefix):]), 10, 64)
	if topic, named := strings.CutSuffix(prefix, ":"); named {
		return topic, number
	}
	return log, number
}

// Offset orders the records of a partition.
type Offset int64

// Position is a place from which a partition can be read.
//
// A log whose own addresses do not fit an Offset keeps the address in Token, and numbers records by counting on
// from the position that it was given. Readers that start from one position therefore agree on every offset.
type Position struct {
	Offset Offset `json:"offset"`
	Token  string `json:"token"`
	// Landmark is the last record that was read on the way here, if the log keeps track of that.
	Landmark Landmark `json:"landmark,omitzero"`
}

// Landmark identifies a record. If its offset comes to hold another, the log is no longer the one that was read.
type Landmark struct {
	Offset Offset `json:"offset"`
	Sum    uint32 `json:"sum"` // zero if there is no landmark
}

// SamePlace compares positions without their landmarks, which a reader may or may not have.
func (p Position) SamePlace(other Position) bool {
	return p.Offset == other.Offset && p.Token == other.Token
}

// Ended is the token after the last record of a partition that will never have more.
const Ended = "EOS"

// At returns the position of an offset, in a log that needs no tokens.
func At(offset Offset) Position { return Position{Offset: offset} }

func (p Position) String() string {
	if p.Token != "" {
		return p.Token
	}
	return strconv.FormatInt(int64(p.Offset), 10)
}

type positionObject Position

// MarshalJSON writes a position that is only an offset as a number.
func (p Position) MarshalJSON() ([]byte, error) {
	if p == At(p.Offset) {
		return json.Marshal(p.Offset)
	}
	return json.Marshal(positionObject(p))
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Position) UnmarshalJSON(data []byte) error {
	if *p = (Position{}); data[0] == '{' {
		return json.Unmarshal(data, (*positionObject)(p))
	}
	return json.Unmarshal(data, &p.Offset)
}
