package overlord

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const dataSchema = `"dataSchema":{"dataSource":"t","timestampSpec":{}}`

// worker hands the test each order, and ends it with what the test sends back.
type worker struct {
	work.Worker
	*fixture
	id string
}

type run struct {
	work.Order
	worker string
	end    chan error
}

func (worker) Capacity() int                                               { return 1 }
func (worker) CheckTask(context.Context, metadata.Tenant, []byte) error    { return nil }
func (worker) CheckSupervisor(context.Context, *metadata.Supervisor) error { return nil }

func (w worker) Publish(context.Context, serving.Cut) error {
	if w.storageAway.Load() {
		return errs.New(errs.Unavailable, "no storage")
	}
	w.published.Add(1)
	return nil
}

func (w worker) RunTask(ctx context.Context, order work.Order) error {
	end := make(chan error)
	w.runs <- run{order, w.id, end}
	select {
	case err := <-end:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type fixture struct {
	*testing.T
	*Overlord
	catalog     *metadata.Catalog
	leave       map[string]context.CancelFunc
	runs        chan run
	published   atomic.Int32
	storageAway atomic.Bool
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	retryPause = 0
	f, register := &fixture{T: t, leave: map[string]context.CancelFunc{}, runs: make(chan run, 1)}, discovery.NewMemory()
	var err error
	f.catalog, err = metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"), metadata.Options{})
	f.check(err)
	for _, id := range []string{"a", "b"} {
		var alive context.Context
		alive, f.leave[id] = context.WithCancel(t.Context())
		f.check(register.Announce(alive, discovery.Server{ID: id, Role: discovery.MiddleManager}))
	}
	f.Overlord = New(Config{
		Seat:    leader.Seat{Self: discovery.Server{ID: "o", Role: discovery.Overlord}, Discovery: register, Catalog: f.catalog, Log: slog.New(slog.DiscardHandler)},
		Workers: peers.Follow(t.Context(), register, discovery.MiddleManager, func(s discovery.Server) work.Worker { return worker{fixture: f, id: s.ID} }),
	})
	var running sync.WaitGroup
	running.Go(func() { _ = f.Overlord.Run(t.Context()) })
	t.Cleanup(func() { running.Wait(); f.catalog.Close() })
	<-f.Ready()
	return f
}

func (f *fixture) eventually(get func() any, want string) {
	f.Helper()
	for deadline := time.Now().Add(20 * time.Second); fmt.Sprint(get()) != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("got %v, want %s", get(), want)
		}
	}
}

func TestACallWaitsForATermThatIsAboutToBegin(t *testing.T) {
	f := newFixture(t)
	begun := f.term.Swap(nil)
	time.AfterFunc(50*time.Millisecond, func() { f.term.Store(begun) })
	_, err := f.DropTable(t.Context(), metadata.DefaultTenant, "absent")
	f.check(err)
}

func TestATaskIsRetriedAFewTimes(t *testing.T) {
	f := newFixture(t)
	id, err := f.SubmitTask(t.Context(), metadata.DefaultTenant, []byte(`{"type":"index",`+dataSchema+`,
		"ioConfig":{"inputSource":{"type":"inline","data":"{}"},"inputFormat":{"type":"json"}}}`))
	f.check(err)
	first := <-f.runs
	f.leave[first.worker]()
	for retries := 1; retries <= maxRetries; retries++ {
		next := <-f.runs
		if next.worker == first.worker || next.Task.Retries != retries {
			t.Fatalf("retry %d is %+v on %s", retries, next.Task, next.worker)
		}
		next.end <- errs.New(errs.Unavailable, "no storage")
	}
	f.eventually(func() any {
		task, _ := f.catalog.Task(t.Context(), metadata.DefaultTenant, id)
		return []any{task.State, task.Failure}
	}, "[FAILED no storage]")
}

func TestStreamsFollowSpecsAndServers(t *testing.T) {
	f := newFixture(t)
	submit := func(taskCount int) {
		_, err := f.SubmitSupervisor(t.Context(), metadata.DefaultTenant, fmt.Appendf(nil, `{"type":"kafka",`+dataSchema+`,
			"ioConfig":{"topic":"e","taskCount":%d,"inputFormat":{"type":"json"},"consumerProperties":{"bootstrap.servers":"unused:1"}}}`, taskCount))
		f.check(err)
	}
	readers := func() any {
		for _, assignment := range f.catalog.Snapshot().Assignments() {
			return assignment.Groups
		}
		return "none"
	}
	submit(1)
	f.eventually(readers, "[[a]]")
	_, err := f.catalog.Commit(t.Context(), metadata.Commit{
		Table:   f.catalog.Snapshot().Table(metadata.DefaultTenant, "t").ID,
		Advance: &metadata.Advance{Stream: "kafka/t/e", To: metadata.Offsets{"0": {}, "1": {}}},
	})
	f.check(err)
	submit(5)
	f.eventually(func() any { return []any{readers(), f.published.Load()} }, "[[[a] [b]] 1]")
	f.leave["a"]()
	f.eventually(readers, "[[b] [b]]")

	f.storageAway.Store(true)
	f.check(f.SuspendSupervisor(t.Context(), metadata.DefaultTenant, "t", true))
	f.eventually(readers, "[[b] [b]]")
	f.storageAway.Store(false)
	f.eventually(func() any { return []any{readers(), f.published.Load()} }, "[none 3]")
}
