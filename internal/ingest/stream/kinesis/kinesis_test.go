package kinesis

import (
	"crypto/md5" //nolint:gosec // the format's checksum
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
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
	body := field(field(nil, 1, []byte("even")), 1, []byte("odd"))
	for i, value := range values {
		body = field(body, 3, field([]byte{8, byte(i % 2)}, 3, []byte(value)))
	}
	checksum := md5.Sum(body) //nolint:gosec // as above
	return aggregatePrefix + string(body) + string(checksum[:])
}

func TestAggregates(t *testing.T) {
	whole := aggregate("a", "", "c")
	var got []string
	for _, message := range messagesOf([]byte("outer"), []byte(whole)) {
		got = append(got, fmt.Sprintf("%s=%s", message.Key, message.Value))
	}
	if fmt.Sprint(got) != "[even=a odd= even=c]" {
		t.Errorf("got %s", got)
	}
	for size := range whole {
		if got := messagesOf(nil, []byte(whole[:size])); len(got) != 1 || string(got[0].Value) != whole[:size] {
			t.Errorf("%d bytes of an aggregate gave %v", size, got)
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
	if shards, err := log.Partitions(t.Context()); len(shards) != 3 || !slices.Equal(log.Parents(child), []stream.Partition{parent}) {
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

// No emulator lets records expire, so this server gives, for each type of iterator, its one record or none.
func TestExpiredRecordsAreNeverSkipped(t *testing.T) {
	kinesistest.UseMadeUpCredentials(t)
	for _, c := range []struct{ at, oldest, want string }{
		{"5", "", "7"},
		{"7", "3", "7"}, // a user's number need not be a record's
		{"7", "7", "any records after 5 and before 7 in s of Kinesis stream k were deleted before they were read"},
		{"", "", "any records after 5 and before the shard's end in s of Kinesis stream k were deleted before they were read"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ ShardIteratorType, ShardIterator string }
			_ = json.NewDecoder(r.Body).Decode(&request)
			sequence := map[string]string{"AT_SEQUENCE_NUMBER": c.at, "TRIM_HORIZON": c.oldest, "AFTER_SEQUENCE_NUMBER": "7"}[request.ShardIterator]
			switch {
			case path.Ext(r.Header.Get("X-Amz-Target")) == ".GetShardIterator":
				fmt.Fprintf(w, `{"ShardIterator": %q}`, request.ShardIteratorType)
			case sequence == "":
				fmt.Fprint(w, `{"Records": [], "NextShardIterator": "end", "MillisBehindLatest": 0}`)
			default:
				fmt.Fprintf(w, `{"Records": [{"SequenceNumber": %q, "Data": ""}], "NextShardIterator": "end"}`, sequence)
			}
		}))
		log, err := Open(Config{Stream: "k", Endpoint: server.URL})
		var batch stream.Batch
		if err == nil {
			err = log.Fetch(t.Context(), "s", stream.Position{Token: "5"}, &batch)
		}
		if batch.Token != c.want && fmt.Sprint(err) != c.want {
			t.Errorf("%+v: got %q, %v", c, batch.Token, err)
		}
		server.Close()
	}
}
