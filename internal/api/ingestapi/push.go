package ingestapi

import (
	"cmp"
	"context"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/ingest/spec"
)

const (
	maxKeyBytes = 255
	// maxPushTime is how long a push waits to hear that it was stored.
	maxPushTime = time.Minute
	// tableHeader replaces the default table of an endpoint that has none in its path.
	tableHeader = "Ogham-Table"
)

func (a *API) push(w http.ResponseWriter, r *api.Request) error {
	push, err := pushOf(r, r.PathValue("table"))
	if err != nil {
		return err
	}
	var release func()
	if push.Events, release, err = a.receive(w, r, func(body []byte) (int64, error) { return int64(len(body)), nil }); err != nil {
		return err
	}
	defer release()
	pushed, err := a.Push(r.Context(), push)
	if err != nil {
		return err
	}
	return api.WriteJSON(w, http.StatusOK, pushed)
}

// pushOf returns all of a request's push to a table but the events, if it may be made.
func pushOf(r *api.Request, table string) (work.Push, error) {
	push := work.Push{Tenant: r.Principal.Tenant, Table: table, IdempotencyKey: r.Header.Get("Idempotency-Key"), Op: r.URL.Query().Get("op")}
	push.SkipLost = r.URL.Query().Get("skipLost") == "true"
	if len(push.IdempotencyKey) > maxKeyBytes || !utf8.ValidString(push.IdempotencyKey) {
		return push, errs.Invalid("the Idempotency-Key must be text of at most %d bytes", maxKeyBytes)
	}
	return push, cmp.Or(spec.CheckName("table name", table), r.Principal.CheckWrite(table))
}

// Push passes events to a middle manager. After an error of the kind errs.Overloaded, they were not stored.
func (a *API) Push(ctx context.Context, push work.Push) (pushed work.Pushed, err error) {
	fair.From(ctx).Leave()
	limited, cancel := context.WithTimeout(ctx, maxPushTime)
	defer cancel()
	intakes, err := a.intakesFor(push.Tenant, push.Table)
	for _, intake := range intakes {
		// A failed push may have been stored, so only one with a key can be tried elsewhere.
		if pushed, err = intake.Client.Push(limited, push); errs.KindOf(err) != errs.Unavailable || push.IdempotencyKey == "" {
			break
		}
	}
	if err == nil && !pushed.Duplicate {
		a.quotas.For(push.Tenant).Spend(pushed.Accepted+pushed.Rejected+pushed.Dropped, int64(len(push.Events)))
	}
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = errs.New(errs.Unavailable, "the events for [%s] were not confirmed within %v, but may yet be stored; send them again with the same Idempotency-Key",
			push.Table, maxPushTime)
	}
	return pushed, err
}
