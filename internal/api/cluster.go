package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/netip"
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

	originHeader = "Ogham-Origin"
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

// origin is what goes with a request that is passed on, in place of its credentials.
type origin struct {
	Owner  *access.Owner // nil if it has yet to sign in
	Client netip.Addr
}

// admit finds who made a request, and checks it against the route. It takes another server's word for who that is.
func (rt *Router) admit(w http.ResponseWriter, r *Request) (passedOn bool, err error) {
	var from origin
	if passedOn = rt.Cluster != nil && rt.Cluster.Admit(w, r.Request); !passedOn {
		remote, _ := netip.ParseAddrPort(r.RemoteAddr) // without one, the client is unknown
		from.Client = remote.Addr().Unmap()
	} else if json.Unmarshal([]byte(r.Header.Get(originHeader)), &from) != nil {
		return true, errs.New(errs.Forbidden, "another server passed this request on without saying whose it is")
	}
	r.Request, r.Principal = r.WithContext(access.WithClient(r.Context(), from.Client)), nobody
	if !passedOn {
		r.Principal, err = rt.identify(*r.route, r)
	} else if from.Owner != nil {
		r.Principal, err = rt.Gate.Rights(r.Context(), *from.Owner)
	}
	if err != nil || r.IsAnonymous() && r.route.SignsIn {
		return passedOn, err
	}
	return passedOn, r.authorize()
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
	from := origin{Client: access.ClientOf(r.Context())}
	if !r.IsAnonymous() {
		from.Owner = new(r.Principal.Owner())
	}
	described, err := json.Marshal(from)
	if err != nil {
		return err
	}
	request := *r.Request
	request.Body = io.NopCloser(r.Body) // kept for the next server, if this one cannot be reached
	(&httputil.ReverseProxy{
		Transport: server,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.Header.Del("Authorization")
			p.Out.Header.Set(originHeader, string(described))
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
