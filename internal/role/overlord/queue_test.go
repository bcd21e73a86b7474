package overlord

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/metadata"
)

func TestTenantsTakeTurnsAtSlots(t *testing.T) {
	catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog"), metadata.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer catalog.Close()
	if err := catalog.Edit(t.Context(), func(e metadata.Edit) error { return e.AddTenant("a") }); err != nil {
		t.Fatal(err)
	}
	q, workers := newQueue(), []peers.Peer[work.Worker]{{Server: discovery.Server{ID: "w"}, Client: work.RemoteWorker{Slots: 2}}}
	submit := func(tenant metadata.Tenant, count int) {
		for i := range count {
			q.add(metadata.Task{Tenant: tenant, ID: fmt.Sprint(tenant, i), Table: fmt.Sprint(i)}, nil)
		}
	}
	wantStarted := func(want string) {
		t.Helper()
		var started []string
		q.dispatch(t.Context(), catalog.Snapshot(), workers, func(_ context.Context, j *job) { started = append(started, j.task.ID) })
		if fmt.Sprint(started) != want {
			t.Errorf("%v started, want %s", started, want)
		}
	}
	submit("a", maxUnfinishedTasks*3/4+1)
	wantStarted("[a0]")
	if q.checkRoom(catalog.Snapshot(), "a") == nil || q.checkRoom(catalog.Snapshot(), "b") != nil {
		t.Error("one tenant can fill the queue")
	}
	submit("b", 5)
	submit("c", 1)
	wantStarted("[b0]")
	q.remove("a", "a0")
	wantStarted("[c0]")
	q.remove("b", "b0")
	wantStarted("[a1]")
}
