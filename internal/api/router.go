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
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/metadata"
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

	route   *Route
	router  *Router
	settled bool // no other server is to answer
	gate    *identity.Gate
	audited bool
	detail  string
}

// Audit puts the request in the audit trail, with a detail that holds no secret. Those that need access.Admin or
// more go there anyway, unless their method is GET.
func (r *Request) Audit(detail string) { r.audited, r.detail = true, detail }

// Handler answers a request. An error that it returns is sent in Druid's shape or, if the reply has
// already begun, breaks the connection so that no client takes a part for the whole.
type Handler func(http.ResponseWriter, *Request) error

// Route declares an endpoint.
type Route struct {
	// Pattern is a method and a path as http.ServeMux takes them. It also matches with a trailing slash.
	Pattern string
	// Access is also checked against a {table} or {dataSource} in the pattern.
	Access access.Level
	// FiltersRows lets in those who may see only some rows of that table. The handler must show no others.
	FiltersRows bool
	// SignsIn lets in a request without credentials, whose handler must call Request.SignIn before all else.
	SignsIn      bool
	Handle       Handler
	MaxBodyBytes int64 // zero means DefaultBodyBytes
	// On is the role that answers, to which other servers pass the request. By default the path decides:
	// /druid/indexer is the leading overlord's, /druid/coordinator the leading coordinator's, /druid/v2 any
	// broker's in the tenant's cell; events and /api/v1/tables are answered InCell, and all else Here.
	On discovery.Role
	// Sticky passes all of a principal's requests to one server, for an endpoint that keeps state between them.
	// That may be of any cell: see Request.PassTo.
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
	mux    *http.ServeMux
	log    *slog.Logger
	routes []Route
	// Gate and Audit may be replaced before the first request.
	Gate  *identity.Gate
	Audit func(ctx context.Context, who access.Principal, action, detail string, failure error)
	// Cluster, if set before the first request, lets the router pass requests to other servers and take theirs.
	Cluster Cluster

	lasting    context.Context
	endLasting context.CancelFunc
}

// NewRouter returns a router with no routes. With an admin token, every request must carry it;
// without one, only requests addressed to this machine are served.
func NewRouter(adminToken string, log *slog.Logger) *Router {
	router := &Router{mux: http.NewServeMux(), log: log, Gate: identity.NewGate(identity.Config{AdminToken: adminToken, Open: adminToken == ""})}
	router.lasting, router.endLasting = context.WithCancel(context.Background())
	router.Add(Route{Pattern: "/", Access: access.SignedIn, Handle: router.refuseUnknown})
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
		rt.routes = append(rt.routes, route)
		rt.mux.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) { rt.serve(route, w, r) })
	}
}

// Routes lists the routes, by pattern.
func (rt *Router) Routes() []Route {
	return slices.SortedFunc(slices.Values(rt.routes), func(a, b Route) int { return cmp.Compare(a.Pattern, b.Pattern) })
}

// Patterns lists their patterns.
func (rt *Router) Patterns() (patterns []string) {
	for _, route := range rt.Routes() {
		patterns = append(patterns, route.Pattern)
	}
	return patterns
}

func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := r.URL.EscapedPath(); len(path) > 1 && strings.HasSuffix(path, "/") {
		r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	rt.mux.ServeHTTP(w, r)
}

func (rt *Router) serve(route Route, w http.ResponseWriter, r *http.Request) {
	request := &Request{Request: r, route: &route, router: rt, gate: rt.Gate}
	passedOn, err := rt.admit(w, request)
	if err != nil {
		route.writeError(w, r, err)
		return
	}
	if route.Lasting {
		var release func()
		request.Request, release = rt.untilEnded(request.Request)
		defer release()
	}
	if route.MaxBodyBytes == Streamed {
		body := &pausingBody{ReadCloser: r.Body, connection: http.NewResponseController(w)}
		defer body.end()
		request.Body = body
	}
	reply := &watchedWriter{ResponseWriter: w}
	elsewhere, err := rt.passOn(route, reply, request, passedOn)
	if !elsewhere {
		if route.MaxBodyBytes != Streamed {
			request.Body = http.MaxBytesReader(w, r.Body, route.MaxBodyBytes)
		}
		request.audited = route.Access >= access.Admin && r.Method != http.MethodGet && r.Method != http.MethodHead
		if err = call(route.Handle, reply, request); request.audited && rt.Audit != nil {
			rt.audit(request, err)
		}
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

func (rt *Router) audit(r *Request, failure error) {
	who := r.Principal
	if r.route.Access > access.Admin {
		who.Tenant = metadata.ClusterTrail
	}
	rt.Audit(r.Context(), who, r.Method+" "+r.URL.Path, r.detail, failure)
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
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a mapped file may be cut short, or its disk fail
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
