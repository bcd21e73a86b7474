package historical

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	_ "gocloud.dev/blob/memblob"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/segment"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a historical over remote deep storage that holds the segments a to f, all of one size.
type fixture struct {
	*Historical
	t        *testing.T
	segments map[rune]*metadata.Segment
	shutDown func()
}

func newFixture(t *testing.T, roomFor int64) *fixture {
	f := &fixture{t: t, segments: map[rune]*metadata.Segment{}}
	store := must(deepstore.Open(t.Context(), "mem://"))
	builder := segment.NewBuilder(segment.BuilderOptions{})
	builder.AppendRows(segment.Batch{Times: []int64{1, 20, 300}}, []uint32{0, 1, 2})
	for _, name := range "abcdef" {
		s := &metadata.Segment{File: metadata.File{ID: metadata.SegmentID(name), Key: string(name)}}
		s.SizeBytes = must(store.Put(t.Context(), s.Key, func(w io.Writer) error {
			_, err := segment.Seal(w, []*segment.Builder{builder}, segment.SealOptions{})
			return err
		}))
		f.segments[name] = s
	}
	f.start(Config{
		CacheDir: t.TempDir(), CacheBytes: roomFor * f.segments['a'].SizeBytes, MaxOpenSegments: 3, Store: store, Log: slog.New(slog.DiscardHandler),
	})
	t.Cleanup(func() { f.shutDown() })
	return f
}

func (f *fixture) start(config Config) {
	f.Historical = must(New(config))
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = f.Run(ctx) })
	f.shutDown = func() {
		stop()
		running.Wait()
	}
}

func (f *fixture) restart() {
	f.shutDown()
	f.start(f.config)
}

func (f *fixture) lend(ctx context.Context, names string) (serving.Loan, error) {
	var segments []*metadata.Segment
	for _, name := range names {
		segments = append(segments, f.segments[name])
	}
	return f.Lend(ctx, segments)
}

func (f *fixture) read(names string) {
	loan := must(f.lend(f.t.Context(), names))
	defer loan.Release()
	for _, reader := range loan.Readers {
		a := vector.NewArena()
		if times := must(reader.Column(types.TimeColumn)).Read(a, 0, nil).Flatten(a).Longs[:3]; !slices.Equal(times, []int64{1, 20, 300}) {
			f.t.Errorf("read %v", times)
		}
	}
}

func (f *fixture) wantCached(names string) {
	f.t.Helper()
	got := ""
	for _, file := range must(os.ReadDir(f.config.CacheDir)) {
		got += file.Name()[:1]
	}
	if got != names {
		f.t.Errorf("the cache holds %q, want %q", got, names)
	}
}

// assign returns once the server reports that many segments, all warm.
func (f *fixture) assign(load, drop string, warm int) {
	report := f.ledger.Since(serving.Cursor{})
	order := serving.Order{After: report.Cursor.OrderMark}
	for _, name := range load {
		order.Load = append(order.Load, serving.StoredOf(f.segments[name]))
	}
	for _, name := range drop {
		order.Drop = append(order.Drop, f.segments[name].ID)
	}
	must(0, f.Assign(f.t.Context(), order))
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	for {
		report = f.ledger.Since(serving.Cursor{})
		if len(report.Holdings) == warm && !slices.ContainsFunc(report.Holdings, func(h serving.Holding) bool { return h.State != serving.Warm }) {
			return
		}
		must(f.Inventory(ctx, report.Cursor))
	}
}

func TestEvictionSparesWhatIsInUseAndThenWhatIsAssigned(t *testing.T) {
	f := newFixture(t, 3)
	f.assign("a", "", 1)
	held := must(f.lend(t.Context(), "b"))
	f.read("c")
	f.read("d")
	f.wantCached("abd")
	f.read("ef")
	f.wantCached("bef")
	f.assign("", "", 0)

	if _, err := f.lend(t.Context(), "abcd"); errs.KindOf(err) != errs.ResourceLimit {
		t.Errorf("a loan larger than the cache: %v", err)
	}
	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := f.lend(brief, "acd"); errs.KindOf(err) != errs.Timeout {
		t.Errorf("a loan that must wait: %v", err)
	}
	go held.Release()
	f.read("acd")
	f.wantCached("acd")
}

func TestOrdersAndRestarts(t *testing.T) {
	f := newFixture(t, 6)
	f.assign("abc", "", 3)
	held := must(f.lend(t.Context(), "b"))
	f.assign("d", "ab", 2)
	f.wantCached("bcd")
	held.Release()
	f.wantCached("cd")

	must(0, f.config.Store.Delete(t.Context(), "c"))
	f.restart()
	f.assign("", "", 2)
	f.read("cd")
	f.read("e")
	f.forgetCold(time.Now().Add(time.Hour))
	f.wantCached("cd")
}

func TestQueriesShareADownload(t *testing.T) {
	f := newFixture(t, 6)
	for range maxDownloads {
		f.downloads <- struct{}{}
	}
	first, second := must(f.reserve(t.Context(), []*metadata.Segment{f.segments['a']})), must(f.reserve(t.Context(), []*metadata.Segment{f.segments['a']}))
	if first[0].fetch == nil || first[0].fetch != second[0].fetch {
		t.Error("each query has its own download")
	}
	f.release(first)
	<-f.downloads
	must(second[0].open(t.Context()))
	f.release(second)
}

func TestManyQueriesOnASmallCache(t *testing.T) {
	f := newFixture(t, 4)
	var queries sync.WaitGroup
	for i := range 60 {
		queries.Go(func() { f.read("abcdefa"[i%6:][:2]) })
	}
	queries.Wait()
	if f.cachedBytes > f.config.CacheBytes || f.lentBytes != 0 || f.openCount > 3 {
		t.Errorf("%d bytes are cached, %d lent, and %d segments open", f.cachedBytes, f.lentBytes, f.openCount)
	}
}

func TestADamagedCopyIsFetchedAgain(t *testing.T) {
	f := newFixture(t, 6)
	f.read("a")
	path := f.copyPath(serving.StoredOf(f.segments['a']))
	sound := must(os.ReadFile(path))
	for at := 0; at < len(sound); at++ {
		damaged := slices.Clone(sound)
		damaged[at] ^= 0x55
		f.shutDown()
		must(0, os.Remove(path))
		must(0, os.WriteFile(path, damaged, 0o600))
		f.start(f.config)
		f.read("a")
	}
	f.restart()
	must(0, os.Remove(path))
	f.read("a")

	must(0, f.config.Store.Delete(t.Context(), "b"))
	if _, err := f.lend(t.Context(), "b"); errs.KindOf(err) != errs.Corrupt {
		t.Errorf("a segment that is nowhere: %v", err)
	}
}

func BenchmarkRestartWith100000Segments(b *testing.B) {
	config := Config{CacheDir: b.TempDir(), Store: must(deepstore.Open(b.Context(), "mem://"))}
	for range 100_000 {
		must(0, os.WriteFile(filepath.Join(config.CacheDir, fmt.Sprint(metadata.NewID(), ".100")), nil, 0o600))
	}
	for b.Loop() {
		if report := must(must(New(config)).Inventory(b.Context(), serving.Cursor{})); len(report.Holdings) != 100_000 {
			b.Fatal(len(report.Holdings))
		}
	}
}
