package kinesis

import (
	"crypto/md5" //nolint:gosec // the format's checksum
	"errors"
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/kinesis/kinesistest"
)

func aggregate(values ...string) string {
	field := func(dst []byte, number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(dst, number, protowire.BytesType), value)
	}
	body := field(nil, 1, []byte("key"))
	for _, value := range values {
		body = field(body, 3, field([]byte{8, 0}, 3, []byte(value)))
	}
	checksum := md5.Sum(body) //nolint:gosec // as above
	return aggregatePrefix + string(body) + string(checksum[:])
}

func TestAggregates(t *testing.T) {
	whole := aggregate("a", "", "c")
	if got := fmt.Sprintf("%q", messagesOf([]byte(whole))); got != `["a" "" "c"]` {
		t.Errorf("got %s", got)
	}
	for size := range whole {
		if got := messagesOf([]byte(whole[:size])); len(got) != 1 || string(got[0]) != whole[:size] {
			t.Errorf("%d bytes of an aggregate gave %q", size, got)
		}
	}
}

func TestReadingThroughAReshard(t *testing.T) {
	emulated := kinesistest.New(t)
	open := func(name string) *Log {
		log, err := Open(Config{Stream: name, Endpoint: emulated.Endpoint})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { log.Close() })
		return log
	}
	// read goes on to the shard's end, or until it has enough. Each call has a log of its own, as after a restart.
	read := func(shard stream.Partition, from stream.Position, enough int) (got []string, _ stream.Position) {
		for log, batch := open(emulated.Name), new(stream.Batch); from.Token != stream.Ended && len(got) < enough; from = batch.After() {
			if err := log.Fetch(t.Context(), shard, from, batch); err != nil {
				t.Fatal(err)
			}
			for _, record := range batch.Records {
				got = append(got, fmt.Sprint(record.Offset, ":", string(record.Value)))
			}
		}
		return got, from
	}
	const parent, child = "shardId-000000000000", "shardId-000000000001"
	emulated.Put("a", aggregate("b", "c"))
	first, at := read(parent, stream.Position{Token: oldestToken}, 3)
	emulated.Put("d")
	emulated.Split()
	emulated.Put("e")
	rest, end := read(parent, at, 99)
	last, _ := read(child, stream.Position{Token: oldestToken}, 1)
	if got := fmt.Sprint(first, rest, end.Offset, last); got != "[0:a 1:b 1:c] [2:d] 4 [0:e]" {
		t.Errorf("got %s", got)
	}

	log := open(emulated.Name)
	if shards, err := log.Partitions(t.Context()); len(shards) != 3 || !slices.Contains(shards, child) {
		t.Errorf("the shards are %v: %v", shards, err)
	}
	for shard, token := range map[stream.Partition]string{parent: "1", "shardId-000000000099": at.Token} {
		err := log.Fetch(t.Context(), shard, stream.Position{Token: token}, new(stream.Batch))
		if expired, ok := errors.AsType[*stream.ExpiredError](err); !ok || expired.LastRead != token {
			t.Errorf("reading %s after %s gave %v", shard, token, err)
		}
	}
	if _, err := open("absent").Partitions(t.Context()); errs.KindOf(err) != errs.NotFound {
		t.Errorf("an absent stream gave %v", err)
	}
}
