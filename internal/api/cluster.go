package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
)

// Here is the Route.On of an endpoint that every server answers itself.
const Here discovery.Role = "here"

const (
	// A request waits this long for a server that can answer it, which covers the change of a leader.
	leaderPatience = 12 * time.Second
	leaderPause    = 50 * time.Millisecond

	principalHeader = "Ogham-Principal"
)

// Cluster is the other servers, as a router sees them.
type Cluster interface {
	// Admit reports whether a request comes from one of them.
	Admit(http.ResponseWriter, *http.Request) bool
	// Locate returns the way to the server that answers for a role, or nil if this one does.
	// Where several could, requests with the same affinity get the same one, unless that is empty.
	Locate(ctx context.Context, role discovery.Role, affinity string) (http.RoundTripper, error)
}

func roleByPath(pattern string) discovery.Role {
	switch _, path, _ := strings.Cut(pattern, " "); {
	case strings.HasPrefix(path, "/druid/indexer/"):
		return discovery.Overlord
	case strings.HasPrefix(path, "/druid/coordinator/"):
		return discovery.Coordinator
	case strings.HasPrefix(path, "/druid/v2"):
		return discovery.Broker
	}
	return Here
}

// admit takes another server's word for who made a request that it passed on.
func (rt *Router) admit(w http.ResponseWriter, r *http.Request, needed access.Level) (principal access.Principal, passedOn bool, err error) {
	if rt.Cluster == nil || !rt.Cluster.Admit(w, r) {
		principal, err = rt.guard.admit(r, needed)
		return principal, false, err
	}
	if json.Unmarshal([]byte(r.Header.Get(principalHeader)), &principal) != nil || principal.Access < needed {
		err = errs.New(errs.Forbidden, "[%s] may not use this endpoint", principal.Name)
	}
	return principal, true, err
}

// passOn has another server answer, unless this one should. A request is passed on at most once.
func (rt *Router) passOn(route Route, w http.ResponseWriter, r *Request, passedOn bool) (elsewhere bool, err error) {
	role, affinity := route.On, ""
	if rt.Cluster == nil || role == Here {
		return false, nil
	}
	if route.Sticky {
		affinity = string(r.Principal.Tenant) + "/" + r.Principal.Name
	}
	for deadline := time.Now().Add(leaderPatience); ; {
		server, err := rt.Cluster.Locate(r.Context(), role, affinity)
		switch {
		case err == nil && server == nil:
			return false, nil
		case err == nil && passedOn:
			err = errs.New(errs.Unavailable, "this server does not answer for the %s; try again", role)
		case err == nil:
			if err = rt.relay(route, server, w, r); !errors.Is(err, rpc.ErrNotSent) {
				return true, err
			}
		}
		if time.Now().After(deadline) {
			return true, err
		}
		select {
		case <-time.After(leaderPause):
		case <-r.Context().Done():
			return true, r.Context().Err()
		}
	}
}

func (rt *Router) relay(route Route, server http.RoundTripper, w http.ResponseWriter, r *Request) (failure error) {
	principal, err := json.Marshal(r.Principal)
	if err != nil {
		return err
	}
	request := *r.Request
	request.Body = io.NopCloser(r.Body) // kept for the next server, if this one cannot be reached
	(&httputil.ReverseProxy{
		Transport: server,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.Header.Del("Authorization")
			p.Out.Header.Set(principalHeader, string(principal))
		},
		ModifyResponse: func(reply *http.Response) error {
			if route.Refuse != nil && reply.StatusCode == http.StatusServiceUnavailable {
				return errs.New(errs.Unavailable, "the %s is not available; try again", route.On)
			}
			for name := range w.Header() {
				reply.Header.Del(name)
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		ErrorLog:     slog.NewLogLogger(rt.log.Handler(), slog.LevelWarn),
	}).ServeHTTP(w, &request)
	return failure
}
