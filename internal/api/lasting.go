package api

import (
	"context"
	"net/http"

	"github.com/ogham-db/ogham/internal/errs"
)

// EndLasting ends the requests of lasting routes, and those that come later, so that a stop need not wait for them.
func (rt *Router) EndLasting() { rt.endLasting() }

// untilEnded returns a request whose context ends at EndLasting too.
func (rt *Router) untilEnded(r *http.Request) (_ *http.Request, release func()) {
	ctx, cancel := context.WithCancelCause(r.Context())
	stop := context.AfterFunc(rt.lasting, func() { cancel(errs.New(errs.Unavailable, "the server is stopping")) })
	return r.WithContext(ctx), func() {
		stop()
		cancel(nil)
	}
}
