package alert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/metadata"
)

var operator = access.Principal{Tenant: metadata.DefaultTenant, Name: "admin", Access: access.Operator, ReadsExternal: true}

// rig is a watcher on synctest's clock. Every query gives value, and every request is answered with status.
type rig struct {
	*testing.T
	*Watcher
	value, status atomic.Int64

	mu       sync.Mutex
	requests []string
}

func withRig(t *testing.T, receiver Receiver, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"), metadata.Options{})
		r := &rig{T: t, Watcher: &Watcher{Catalog: catalog, Log: slog.New(slog.DiscardHandler)}}
		r.check(err)
		network := client.Transport
		t.Cleanup(func() {
			client.Transport = network
			r.check(catalog.Close())
		})
		client.Transport, r.Broker, receiver.Name, receiver.URL = r, r.answer, "r", "http://receiver.test/base"
		r.status.Store(http.StatusOK)
		r.check(SaveReceiver(t.Context(), catalog, operator, &receiver))
		test(r)
	})
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) answer(ctx context.Context, q Question) (Answer, error) {
	if strings.Contains(q.SQL, "slow") {
		<-ctx.Done()
		return Answer{}, context.Cause(ctx)
	}
	return Answer{types.Schema{{Name: "v", Type: types.Long}}, [][]*string{{new(fmt.Sprint(r.value.Load()))}}}, nil
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request.URL.Path+" "+string(body))
	return &http.Response{StatusCode: int(r.status.Load()), Header: http.Header{"Location": {"/elsewhere"}}, Body: http.NoBody}, err
}

// lead begins a term, which lasts until the test ends even if another begins.
func (r *rig) lead() {
	epoch, err := r.Catalog.Lead(r.Context(), "coordinator")
	r.check(err)
	var leading sync.WaitGroup
	leading.Go(func() { r.Lead(r.Context(), epoch) })
	r.Cleanup(leading.Wait)
	synctest.Wait()
}

func (r *rig) save(settings string) *Definition {
	d := above5(settings)
	d.Owner = operator.Owner()
	r.check(Save(r.Context(), r.Catalog, operator, d))
	synctest.Wait()
	return Find(r.Catalog.Snapshot(), operator, d.Name)
}

// expect lets time pass, in which there must be so many requests, each with some text.
func (r *rig) expect(d time.Duration, least, most int, text string) {
	r.Helper()
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.requests); n < least || n > most || strings.Count(strings.Join(r.requests, ""), text) < n {
		r.Fatalf("got %d requests, want %d to %d with %s: %q", n, least, most, text, r.requests)
	}
	r.requests = nil
}

func TestADeposedLeaderSaysNothing(t *testing.T) {
	withRig(t, Receiver{}, func(r *rig) {
		r.lead()
		r.save(`"forSeconds": 180`)
		r.value.Store(9)
		r.expect(2*time.Minute, 0, 0, "")
		r.lead()
		r.expect(2*time.Minute, 1, 1, `"status":"firing"`)
		written := r.Catalog.Seen()
		if r.expect(time.Hour, 0, 0, ""); r.Catalog.Seen() != written {
			r.Error("the catalog was written although nothing changed")
		}
		r.value.Store(1)
		r.expect(time.Hour, 1, 1, `"status":"resolved"`)
	})
}

func TestDeliveriesBackOffAndKeepTheirOrder(t *testing.T) {
	withRig(t, Receiver{}, func(r *rig) {
		r.lead()
		r.status.Store(http.StatusFound)
		r.value.Store(9)
		r.save("")
		r.value.Store(1)
		r.expect(10*time.Minute, 16, 28, `"status":"firing"`)
		r.status.Store(http.StatusBadRequest)
		r.expect(time.Hour, 2*maxRefusals, 2*maxRefusals, `/base {"id"`)
		if got := r.Delivery(Receivers(r.Catalog.Snapshot(), operator.Tenant)[0]); got.Dropped != 2 {
			r.Errorf("got %+v", got)
		}
	})
}

func TestAlertmanagerHearsAgainAndAgain(t *testing.T) {
	withRig(t, Receiver{Type: alertmanager}, func(r *rig) {
		r.lead()
		r.value.Store(9)
		r.save("")
		r.expect(0, 1, 1, `"startsAt":"2000-01-01T00:00:00Z","endsAt":"2000-01-01T00:10:00Z"`)
		r.expect(10*time.Minute+30*time.Second, 10, 10, `/base/api/v2/alerts [{"labels":{"alertname":"x"`)
		r.value.Store(1)
		r.expect(30*time.Second, 1, 2, "alertname")
		r.expect(time.Hour, 5, 5, `"endsAt":"2000-01-01T00:11:00Z"`)
	})
}

func TestSlowAlertsDelayOnlyEachOther(t *testing.T) {
	withRig(t, Receiver{}, func(r *rig) {
		r.lead()
		var slow *Definition
		for i := range 2 * tenantLaneWidth {
			slow = r.save(fmt.Sprintf(`"name": "s%d", "query": "SELECT 'slow'", "receivers": [], "everySeconds": 1`, i))
		}
		r.expect(3*queryTimeout, 0, 0, "")
		r.value.Store(9)
		r.save("")
		r.expect(0, 1, 1, `"status":"firing"`)
		if e, _ := r.present.Load().workersOf(key{operator.Tenant, slow.Name}); !errors.Is(e.latest.Load().err, errTooSlow) {
			r.Errorf("got %+v", r.Status(r.Catalog.Snapshot(), slow))
		}
	})
}
