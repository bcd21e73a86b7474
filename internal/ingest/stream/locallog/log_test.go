package locallog

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/ogham-db/ogham/internal/durable/durabletest"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/internal/ingest/stream/streamtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, options Options) *Log {
	t.Helper()
	log, err := Open(dir, options)
	check(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func TestContract(t *testing.T) {
	streamtest.Run(t, func(t *testing.T) streamtest.Subject {
		log := open(t, t.TempDir(), Options{FileBytes: 1000})
		return streamtest.Subject{Log: log, Appender: log, Expire: func(below stream.Offset) error {
			return log.Trim(t.Context(), Partition, below)
		}}
	})
}

func TestAnyOffsetCanBeReadAfterARestart(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	log := open(t, dir, Options{FileBytes: 3 * readBytes})
	var want []string
	for range 60 {
		values := make([]string, 1+random.IntN(3))
		for i := range values {
			values[i] = fmt.Sprint(len(want)+i, strings.Repeat("x", 1<<random.IntN(21)))
		}
		streamtest.Append(t, log, values...)
		want = append(want, values...)
	}
	check(t, log.Close())
	log = open(t, dir, Options{})
	for _, from := range random.Perm(len(want)) {
		got := streamtest.Values(t, log, stream.Offset(from), stream.Offset(from+1))
		if !slices.Equal(got, want[from:from+len(got)]) {
			t.Fatalf("wrong records from offset %d", from)
		}
	}
}

func TestOffsetsKeepRisingAfterEverythingIsTrimmed(t *testing.T) {
	dir := t.TempDir()
	for start := stream.Offset(0); start < 9; start += 3 {
		log := open(t, dir, Options{FileBytes: 1})
		streamtest.WantBounds(t, log, start, start)
		streamtest.Append(t, log, "a")
		streamtest.Append(t, log, "b", "c")
		check(t, log.Trim(t.Context(), Partition, start+2))
		streamtest.WantBounds(t, log, start+1, start+3)
		check(t, log.Trim(t.Context(), Partition, start+3))
		check(t, log.Close())
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Fatalf("left %v", entries)
		}
	}
}

func TestAppendsShareAnFsyncAndAreHiddenUntilThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var syncs atomic.Int32
		var hold atomic.Bool
		release := make(chan struct{})
		log := open(t, t.TempDir(), Options{FS: durabletest.FS(func(op durabletest.Op, _ string) error {
			if op == durabletest.Sync && hold.Load() {
				syncs.Add(1)
				<-release
			}
			return nil
		})})
		hold.Store(true)
		var group sync.WaitGroup
		var acknowledged atomic.Int32
		for range 20 {
			group.Go(func() {
				streamtest.Append(t, log, "x")
				acknowledged.Add(1)
			})
		}
		synctest.Wait()
		streamtest.WantBounds(t, log, 0, 0)
		if acknowledged.Load() > 0 {
			t.Error("an append returned before its fsync")
		}
		close(release)
		group.Wait()
		streamtest.WantBounds(t, log, 0, 20)
		if syncs.Load() > 2 {
			t.Errorf("20 appends took %d fsyncs", syncs.Load())
		}
	})
}

func TestLargestRecord(t *testing.T) {
	log := open(t, t.TempDir(), Options{})
	value := bytes.Repeat([]byte("0123456789abcdef"), MaxAppendBytes/16)
	if _, err := log.Append(t.Context(), Partition, stream.Record{Value: value}); errs.KindOf(err) != errs.ResourceLimit {
		t.Errorf("an append above the limit gave %v", err)
	}
	_, err := log.Append(t.Context(), Partition, stream.Record{Value: value[:64<<20]})
	check(t, err)
	var batch stream.Batch
	check(t, log.Fetch(t.Context(), Partition, stream.At(0), &batch))
	if !bytes.Equal(batch.Records[0].Value, value[:64<<20]) {
		t.Error("the value came back changed")
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{200, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			log, record := open(b, b.TempDir(), Options{}), stream.Record{Value: make([]byte, size)}
			b.SetBytes(int64(size))
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					_, err := log.Append(b.Context(), Partition, record)
					check(b, err)
				}
			})
		})
	}
}
