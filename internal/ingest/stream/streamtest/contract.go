// Package streamtest holds the tests that every stream.Log must pass.
package streamtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
)

// Subject is a new, empty log that has a partition 0 and no partition 99.
type Subject struct {
	stream.Log
	stream.Appender
	// Expire deletes the records of partition 0 below an offset, which is the end of that partition.
	Expire func(below stream.Offset) error
}

// Run checks the contract, on a new subject for each test.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	for name, test := range map[string]func(*testing.T, Subject){
		"RecordsComeBackUnchanged": testRecordsComeBackUnchanged,
		"FetchWaits":               testFetchWaits,
		"ConcurrentAppends":        testConcurrentAppends,
		"OffsetsOutOfBounds":       testOffsetsOutOfBounds,
		"CloseEndsWaiting":         testCloseEndsWaiting,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSubject(t))
		})
	}
}

// Append adds one record for each value to partition 0, in one call, and returns the next offset.
func Append(t testing.TB, appender stream.Appender, values ...string) stream.Offset {
	t.Helper()
	records := make([]stream.Record, len(values))
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	next, err := appender.Append(t.Context(), stream.First, records...)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

// Read returns copies of the records of partition 0, from one offset until the log says that it has reached another.
func Read(t testing.TB, log stream.Log, from, to stream.Offset) []stream.Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var records []stream.Record
	for batch := new(stream.Batch); from < to; from = batch.Next {
		if err := log.Fetch(ctx, stream.First, stream.At(from), batch); err != nil || batch.Next <= from || batch.Latest < batch.Next {
			t.Fatalf("a fetch from %d reached %d of %d: %v", from, batch.Next, batch.Latest, err)
		}
		for _, record := range batch.Records {
			record.Key, record.Value, record.Headers = bytes.Clone(record.Key), bytes.Clone(record.Value), slices.Clone(record.Headers)
			for i, header := range record.Headers {
				record.Headers[i] = stream.Header{Key: bytes.Clone(header.Key), Value: bytes.Clone(header.Value)}
			}
			records = append(records, record)
		}
	}
	return records
}

// Values is Read, for the values alone.
func Values(t testing.TB, log stream.Log, from, to stream.Offset) []string {
	t.Helper()
	var values []string
	for _, record := range Read(t, log, from, to) {
		values = append(values, string(record.Value))
	}
	return values
}

// WantBounds checks what partition 0 holds.
func WantBounds(t testing.TB, log stream.Log, earliest, latest stream.Offset) {
	t.Helper()
	if got, err := log.Bounds(t.Context(), stream.First); err != nil || got != (stream.Bounds{Earliest: earliest, Latest: latest}) {
		t.Fatalf("the bounds are %+v, want %d to %d: %v", got, earliest, latest, err)
	}
}

func testRecordsComeBackUnchanged(t *testing.T, log Subject) {
	if partitions, err := log.Partitions(t.Context()); err != nil || len(partitions) == 0 || partitions[0] != stream.First {
		t.Fatalf("the partitions are %v: %v", partitions, err)
	}
	WantBounds(t, log, 0, 0)
	headers := []stream.Header{{Key: []byte("h"), Value: []byte("1")}, {Key: []byte("h")}, {Key: []byte("e"), Value: []byte{}}}
	want := []stream.Record{
		{Key: []byte("key"), Value: []byte("value"), Headers: headers},
		{},
		{Key: []byte{}, Value: []byte{}},
		{Value: bytes.Repeat([]byte("large\x00"), 100_000), Headers: headers[:1]},
	}
	now := time.Now().UnixMilli()
	for i := range want {
		want[i].Offset, want[i].TimestampMillis = stream.Offset(i), now-int64(i)
	}
	if next, err := log.Append(t.Context(), stream.First, want...); err != nil || next != 4 {
		t.Fatalf("appended up to %d: %v", next, err)
	}
	WantBounds(t, log, 0, 4)
	for from := range stream.Offset(4) {
		if got := Read(t, log, from, 4); !reflect.DeepEqual(got, want[from:]) {
			t.Errorf("from %d: got %.200s", from, fmt.Sprint(got))
		}
	}
	if got := Read(t, log, 4, Append(t, log, "unstamped")); got[0].TimestampMillis < now {
		t.Errorf("a record with no time was given %d", got[0].TimestampMillis)
	}
	if _, err := log.Append(t.Context(), stream.First); errs.KindOf(err) != errs.BadRequest {
		t.Errorf("an empty append gave %v", err)
	}
}

func fetchInBackground(ctx context.Context, log stream.Log, batch *stream.Batch) <-chan error {
	done := make(chan error, 1)
	go func() { done <- log.Fetch(ctx, stream.First, stream.At(0), batch) }()
	return done
}

func testFetchWaits(t *testing.T, log Subject) {
	var batch stream.Batch
	woken := fetchInBackground(t.Context(), log, &batch)
	briefly, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := log.Fetch(briefly, stream.First, stream.At(0), new(stream.Batch)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a fetch from an empty log gave %v", err)
	}
	Append(t, log, "news")
	if err := <-woken; err != nil || len(batch.Records) != 1 || batch.Next != 1 || batch.Latest != 1 {
		t.Errorf("a waiting fetch gave %+v: %v", batch, err)
	}
}

func testConcurrentAppends(t *testing.T, log Subject) {
	const writers, appends = 8, 10
	want := make([]string, 2*writers*appends)
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := range appends {
				a, b := fmt.Sprint("a", writer, i), fmt.Sprint("b", writer, i)
				next := Append(t, log, a, b)
				want[next-2], want[next-1] = a, b
			}
		})
	}
	got := Values(t, log, 0, stream.Offset(len(want)))
	group.Wait()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func testOffsetsOutOfBounds(t *testing.T, log Subject) {
	if err := log.Expire(Append(t, log, "a", "b", "c")); err != nil {
		t.Fatal(err)
	}
	WantBounds(t, log, 3, 3)
	if got := Values(t, log, 3, Append(t, log, "d")); !slices.Equal(got, []string{"d"}) {
		t.Errorf("after the expired records came %q", got)
	}
	var batch stream.Batch
	err := log.Fetch(t.Context(), stream.First, stream.At(1), &batch)
	if expired, ok := errors.AsType[*stream.ExpiredError](err); !ok || expired.Requested != 1 || expired.Earliest != 3 {
		t.Errorf("an expired offset gave %v", err)
	}
	if err := log.Fetch(t.Context(), stream.First, stream.At(5), &batch); errs.KindOf(err) != errs.Conflict {
		t.Errorf("an offset past the end gave %v", err)
	}
	if err := log.Fetch(t.Context(), "99", stream.At(0), &batch); errs.KindOf(err) != errs.NotFound {
		t.Errorf("an unknown partition gave %v", err)
	}
}

func testCloseEndsWaiting(t *testing.T, log Subject) {
	done := fetchInBackground(t.Context(), log, new(stream.Batch))
	WantBounds(t, log, 0, 0)
	if err := log.Close(); err != nil {
		t.Fatal(err)
	}
	if err := <-done; errs.KindOf(err) != errs.Unavailable {
		t.Errorf("a waiting fetch gave %v", err)
	}
	if _, err := log.Append(t.Context(), stream.First, stream.Record{}); errs.KindOf(err) != errs.Unavailable {
		t.Errorf("a late append gave %v", err)
	}
}
