// Package api is the plumbing that every HTTP endpoint shares: routing, principals, body limits and Druid's
// error shape. The handlers live in its subpackages.
//
// No handler runs without a principal, an access level and a limit on its body, because a Route declares them.
package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
)

// Limits on a request's body.
const (
	DefaultBodyBytes = 16 << 20
	Streamed         = -1 // the handler reads the body piece by piece, and holds no more than a piece
)

// Request is an HTTP request and who made it.
type Request struct {
	*http.Request
	Principal access.Principal
}

// Handler answers a request. An error that it returns is sent in Druid's shape or, if the reply has
// already begun, breaks the connection so that no client takes a part for the whole.
type Handler func(http.ResponseWriter, *Request) error

// Route declares an endpoint.
type Route struct {
	// Pattern is a method and a path as http.ServeMux takes them. It also matches with a trailing slash.
	Pattern      string
	Access       access.Level
	Handle       Handler
	MaxBodyBytes int64 // zero means DefaultBodyBytes
	// On is the role that answers, to which other servers pass the request. By default the path decides:
	// /druid/indexer is the leading overlord's, /druid/coordinator the leading coordinator's, /druid/v2 any
	// broker's, and all else is answered Here.
	On discovery.Role
	// Sticky passes all of a principal's requests to one server, for an endpoint that keeps state between them.
	Sticky bool
	// Lasting marks an endpoint that answers for as long as its client stays.
	Lasting bool
	// Refuse, if set, sends failures in place of Druid's shape, and of another server's 503.
	Refuse func(http.ResponseWriter, error)
	// Explain, if set, gives the body of every failure, which keeps its usual status.
	Explain func(*http.Request, error) (contentType string, body []byte)
}

// Router sends requests to their routes.
type Router struct {
	mux      *http.ServeMux
	guard    guard
	log      *slog.Logger
	patterns []string
	// Cluster, if set before the first request, lets the router pass requests to other servers and take theirs.
	Cluster Cluster

	lasting    context.Context
	endLasting context.CancelFunc
}

// NewRouter returns a router with no routes. With an admin token, every request must carry it;
// without one, only requests addressed to this machine are served.
func NewRouter(adminToken string, log *slog.Logger) *Router {
	router := &Router{mux: http.NewServeMux(), guard: newGuard(adminToken), log: log}
	router.lasting, router.endLasting = context.WithCancel(context.Background())
	router.Add(Route{Pattern: "/", Access: access.Read, Handle: router.refuseUnknown})
	return router
}

// Add registers routes.
func (rt *Router) Add(routes ...Route) {
	for _, route := range routes {
		if route.Access == 0 {
			panic("api: no access level for " + route.Pattern)
		}
		if route.MaxBodyBytes == 0 {
			route.MaxBodyBytes = DefaultBodyBytes
		}
		route.On = cmp.Or(route.On, roleByPath(route.Pattern))
		route.Handle = measured(route)
		rt.patterns = append(rt.patterns, route.Pattern)
		rt.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { rt.serve(route, w, r) })
	}
}

// Patterns lists the routes, in order.
func (rt *Router) Patterns() []string { return slices.Sorted(slices.Values(rt.patterns)) }

func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := r.URL.EscapedPath(); len(path) > 1 && strings.HasSuffix(path, "/") {
		r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	rt.mux.ServeHTTP(w, r)
}

func (rt *Router) serve(route Route, w http.ResponseWriter, r *http.Request) {
	principal, passedOn, err := rt.admit(w, r, route.Access)
	if err != nil {
		route.writeError(w, r, err)
		return
	}
	if route.Lasting {
		var release func()
		r, release = rt.untilEnded(r)
		defer release()
	}
	reply, request := &watchedWriter{ResponseWriter: w}, &Request{Request: r, Principal: principal}
	elsewhere, err := rt.passOn(route, reply, request, passedOn)
	if !elsewhere {
		if route.MaxBodyBytes != Streamed {
			r.Body = http.MaxBytesReader(w, r.Body, route.MaxBodyBytes)
		}
		err = call(route.Handle, reply, request)
	}
	if err == nil {
		return
	}
	if failureOf(err).status == http.StatusInternalServerError && errs.KindOf(err) != errs.Canceled {
		rt.log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	if reply.begun {
		panic(http.ErrAbortHandler)
	}
	if route.Refuse != nil {
		route.Refuse(w, err)
		return
	}
	route.writeError(w, r, err)
}

// call turns a handler's panic into an error, so that a bug fails one request and says so.
func call(handle Handler, w http.ResponseWriter, r *Request) (err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // a panic value, never wrapped
			panic(cause)
		} else if cause != nil {
			slog.Error("panic in a handler", "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return handle(w, r)
}

func (rt *Router) refuseUnknown(w http.ResponseWriter, r *Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := rt.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	switch {
	case len(allowed) > 0:
		methods := strings.Join(allowed, ", ")
		w.Header().Set("Allow", methods)
		return refuse(wrongMethod, "[%s] is offered with %s, not %s", r.URL.Path, methods, r.Method)
	case strings.HasPrefix(r.URL.Path, "/druid"):
		return errs.New(errs.Unsupported, "the endpoint [%s %s] is not supported", r.Method, r.URL.Path)
	}
	return errs.New(errs.NotFound, "there is no endpoint [%s %s]", r.Method, r.URL.Path)
}

// watchedWriter notes whether a reply has begun.
type watchedWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *watchedWriter) WriteHeader(status int) {
	w.begun = true
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.ResponseWriter.Write(p)
}

// Unwrap serves http.ResponseController.
func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
