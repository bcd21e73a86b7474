package ingestapi

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/quota"
	"github.com/ogham-db/ogham/metadata"
)

// busyIntake refuses as many pushes to each table as refusals says, and counts those that it stores.
type busyIntake struct {
	work.Intake
	mu               sync.Mutex
	refusals, stored map[string]int
	failure          error // of every push
}

func (b *busyIntake) Push(_ context.Context, push work.Push) (work.Pushed, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.refusals[push.Table]--; b.refusals[push.Table] >= 0 {
		return work.Pushed{}, errs.New(errs.Overloaded, "busy")
	}
	if b.failure != nil {
		return work.Pushed{}, b.failure
	}
	b.stored[push.Table]++
	return work.Pushed{Accepted: 1}, nil
}

func serve(t *testing.T) (*API, *busyIntake, func(path, body string) *httptest.ResponseRecorder) {
	intake, register := &busyIntake{refusals: map[string]int{}, stored: map[string]int{}}, discovery.NewMemory()
	if err := register.Announce(t.Context(), discovery.Server{ID: "m", Role: discovery.MiddleManager}); err != nil {
		t.Fatal(err)
	}
	catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog"), metadata.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { catalog.Close() })
	a := New(catalog, peers.Follow(t.Context(), register, discovery.MiddleManager, func(discovery.Server) work.Intake { return intake }), 0)
	a.uploading.patience, a.storing.patience = 0, 0
	router := api.NewRouter("", slog.Default())
	router.Add(a.Routes()...)
	return a, intake, func(path, body string) *httptest.ResponseRecorder {
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+path, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", jsonType)
		router.ServeHTTP(reply, request)
		return reply
	}
}

func TestEveryDoorRefusesOverload(t *testing.T) {
	for _, door := range []struct{ path, table, body string }{
		{"/api/v1/tables/t/events", "t", `{}`},
		{"/api/v1/events", "t", `{"eventType":"t"}`},
		{"/v1/logs", "otel_logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`},
		{"/v1/traces", "otel_spans", `{"resourceSpans":[{"scopeSpans":[{"spans":[{}]}]}]}`},
		{"/v1/metrics", "otel_metrics", `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"gauge":{"dataPoints":[{}]}}]}]}]}`},
	} {
		a, intake, post := serve(t)
		large := door.body + strings.Repeat(" ", 2*smallBodyBytes)
		want := func(when, body string, status, stored int) {
			reply := post(door.path, body)
			if reply.Code != status || (reply.Header().Get("Retry-After") != "") != (status == 429) || intake.stored[door.table] != stored {
				t.Errorf("%s, %s: %d %v %s, and %d stored", door.path, when, reply.Code, reply.Header(), reply.Body, intake.stored[door.table])
			}
		}
		intake.refusals[door.table] = 1
		want("the middle manager is busy", door.body, 429, 0)

		release, _ := a.storing.take(t.Context(), a.storing.sizeBytes)
		want("the buffer is full", door.body, 429, 0)
		release()

		release, _ = a.uploading.take(t.Context(), a.uploading.sizeBytes)
		want("large among slow uploads", large, 429, 0)
		want("small among slow uploads", door.body, 200, 1)
		release()

		want("all is well", large, 200, 2)
		if !a.storing.free.TryAcquire(a.storing.sizeBytes) || !a.uploading.free.TryAcquire(a.uploading.sizeBytes) {
			t.Errorf("%s kept a share of a buffer", door.path)
		}
	}
}

func TestOneTenantCannotFillTheBuffer(t *testing.T) {
	a, _, post := serve(t)
	if err := a.catalog.Edit(t.Context(), func(e metadata.Edit) error { return e.AddTenant("loud") }); err != nil {
		t.Fatal(err)
	}
	loud := a.Within(quota.New(quota.Config{Catalog: a.catalog, Budget: memory.NewBudget(1)})).quotas.For("loud")
	var takenBytes int64
	for err := error(nil); err == nil; takenBytes += 1 << 20 {
		_, err = a.storing.takeFor(t.Context(), loud, 1<<20)
	}
	if reply := post("/api/v1/tables/t/events", `{}`); reply.Code != 200 || takenBytes < a.storing.sizeBytes/2 {
		t.Errorf("after one tenant took %d bytes, another got %d %s", takenBytes, reply.Code, reply.Body)
	}
}

func TestAPartlyStoredPushIsFinished(t *testing.T) {
	_, intake, post := serve(t)
	intake.refusals["b"] = 1
	if reply := post("/api/v1/events", `{"eventType":"a"} {"eventType":"b"}`); reply.Code != 200 || intake.stored["a"] != 1 || intake.stored["b"] != 1 {
		t.Errorf("%d %s, and stored %v", reply.Code, reply.Body, intake.stored)
	}
}

func TestExportersAreToldToRetryTheServersFailures(t *testing.T) {
	_, intake, post := serve(t)
	for failure, want := range map[error]int{syscall.ENOSPC: 503, context.Canceled: 503, errs.Invalid("no"): 400} {
		intake.failure = failure
		if reply := post("/v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`); reply.Code != want {
			t.Errorf("%v gave %d", failure, reply.Code)
		}
	}
}
