package server

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/standing"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/test/livecheck"
)

func TestWindowsSlideWithoutSnapshots(t *testing.T) {
	h := start(t, Config{})
	pushAround := func(table string) {
		var lines strings.Builder
		for i := range int64(60) {
			fmt.Fprintf(&lines, `{"timestamp":%d,"k":"k%d","v":%d}`+"\n", time.Now().UnixMilli()+(i-45)*211, i%4, i)
		}
		h.ok("POST /api/v1/tables/"+table+"/events", lines.String())
	}
	pushAround("t")
	pushAround("u")
	var followers []*livecheck.Follower
	for _, query := range []string{
		"SELECT count(*), uniqueCount(k), latest(v) FROM t SINCE 3 seconds ago",
		"SELECT sum(v) FROM t TIMESERIES 2 seconds SINCE 6 seconds ago",
		"SELECT count(*), percentile(v, 50) FROM t FACET k LIMIT 2 TIMESERIES 1 second SINCE 4 seconds ago",
		"SELECT max(v) FROM t, u FACET k SINCE 3 seconds ago COMPARE WITH 4 seconds ago",
		"SELECT count(*) FROM t TIMESERIES 20 seconds SINCE 30 minutes ago",
		"SELECT count(*) FROM t TIMESERIES AUTO SINCE 1 day ago",
		"SELECT timestamp FROM t SINCE 5 seconds ago LIMIT 3",
	} {
		followers = append(followers, h.stand(query, "dialect", "nrql"))
	}
	const ago = "CURRENT_TIMESTAMP - INTERVAL '3' SECOND"
	followers = append(followers,
		h.stand("SELECT v FROM t WHERE __time BETWEEN "+ago+" AND CURRENT_TIMESTAMP UNION ALL SELECT v FROM u WHERE v < 3"),
		h.stand("SELECT k, COUNT(*) FROM t WHERE __time >= TIMESTAMP '2020-01-01' AND __time < "+ago+" GROUP BY 1"),
		h.stand("SELECT CURRENT_TIMESTAMP, COUNT(*) FROM t"),
		h.stand("SELECT COUNT(*) FROM t WHERE __time > "+ago, "sqlCurrentTimestamp", "2024-01-01"))
	for range 3 {
		pushAround("t")
		pushAround("u")
		time.Sleep(800 * time.Millisecond)
		awaitFresh(followers...)
	}
	for i, f := range followers {
		if f.Count("snapshot") != 1 || f.Count("update") == 0 {
			t.Errorf("query %d had %d snapshots and %d updates", i, f.Count("snapshot"), f.Count("update"))
		}
	}
}

func TestStandingQueryFollowsKafka(t *testing.T) {
	h := start(t, Config{})
	topic := h.startKafka()
	h.ok("POST "+supervisorPath, supervisor(topic.address, "", ""))
	topic.produce("0", events("1:a"))
	h.awaitValues("a")
	rows, counts := h.stand("SELECT k FROM t WHERE k IN ('a', 'b', 'B')"), h.stand("SELECT k, COUNT(*) FROM t GROUP BY 1")
	await := func(values string) {
		h.awaitValues(values)
		awaitFresh(rows, counts)
	}
	topic.produce("1", events("1:b 2:c"))
	topic.produce("0", events("2:a"))
	await("a a b c")
	h.want(rows.Count("snapshot")+counts.Count("snapshot"), 2)
	h.push(events("3:a"))
	await("a a a b c")
	h.ok("POST "+supervisorPath, supervisor(topic.address, `,"transformSpec":{"transforms":[{"type":"expression","name":"k","expression":"upper(k)"}]}`, ""))
	h.handOff()
	topic.produce("1", events("1:b"))
	await("B a a a b c")
	h.handOff()
	h.ok("POST "+supervisorPath+"/t/resetOffsets", `{"type":"kafka","partitions":{"type":"end","stream":"events","partitionOffsetMap":{"1":2}}}`)
	await("B B a a a b c")
}

func TestStandingQueryFollowsAKeyedTable(t *testing.T) {
	h := start(t, Config{})
	h.rows(`CREATE TABLE t (k VARCHAR PRIMARY KEY, n BIGINT)`)
	rows, sum := h.stand("SELECT k FROM t WHERE n = 1"), h.stand("SELECT SUM(n) FROM t")
	for _, event := range []string{`{"k":"a","n":1}`, `{"k":"a","n":2}`, `{"k":"a","__op":"delete"}`} {
		h.push(event)
		awaitFresh(rows, sum)
	}
}

// openStream skips HTTP, whose buffers and heartbeats would make a test slow. Each row prints as so many bytes,
// and is then counted.
func (h harness) openStream(query, lastID string, rowBytes int) (_ *standing.Stream, printed *atomic.Int64) {
	printed = new(atomic.Int64)
	caller := access.Principal{Tenant: metadata.DefaultTenant, Name: "test", Access: access.Admin}
	request, _ := h.broker.Standing(broker.Request{Caller: caller, SQL: query}, "")
	request.Print = func(_ types.Schema, _ *vector.Arena, rows vector.Batch) []byte {
		printed.Add(int64(rows.Len))
		return []byte(strings.Repeat(strings.Repeat("1", rowBytes)+"\n", rows.Len))
	}
	stream, err := h.standing.Open([]*standing.Request{request}, lastID)
	h.want(err, nil)
	h.Cleanup(stream.Close)
	return stream, printed
}

func TestHeartbeatsCarryThePosition(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a"))
	const query = "SELECT k FROM t WHERE k = 'rare'"
	stream, _ := h.openStream(query, "", 1)
	ids := map[standing.EventKind]string{}
	h.eventually(func() any {
		events, err := stream.Next(h.Context(), time.Millisecond)
		h.want(err, nil)
		if events[0].ID != "" {
			ids[events[0].Kind] = events[0].ID
		}
		if events[0].Kind == standing.SnapshotEvent {
			h.push(`{"k":"b"}`)
		}
		return len(ids) == 2 && ids[standing.HeartbeatEvent] != ids[standing.SnapshotEvent]
	}, "true")
	stream.Close()
	h.handOff()
	h.push(events("1:rare"))
	stream, _ = h.openStream(query, ids[standing.HeartbeatEvent], 1)
	h.eventually(func() any {
		events, err := stream.Next(h.Context(), time.Minute)
		h.want(err, nil)
		return string(events[len(events)-1].Kind) + string(events[len(events)-1].Change)
	}, `update"keys":[1],"rows":[1]`)
}

func TestSlowReaderIsCutOff(t *testing.T) {
	h := start(t, Config{})
	h.push(events("1:a"))
	slow, printed := h.openStream("SELECT k FROM t", "", 12<<20)
	quick := h.stand("SELECT k FROM t")
	// Each row is an event. Three fill the stream, the fourth is refused, and the fifth is printed only after that.
	for rows := range int64(5) {
		h.eventually(func() any { return printed.Load() > rows }, "true")
		h.push(events("1:b"))
		quick.AwaitFresh()
	}
	h.want(h.budget.UsedBytes() > 32<<20, true)
	h.eventually(func() any {
		_, err := slow.Next(h.Context(), time.Millisecond)
		return err
	}, "the events were not read as fast as they came")
	slow.Close()
	h.eventually(func() any { return h.budget.UsedBytes() < 4<<20 }, "true")
}
