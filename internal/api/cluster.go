package api

import (
	"bytes"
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
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
	"github.com/ogham-db/ogham/metadata"
)

// The values of Route.On that are no role.
const (
	Here   discovery.Role = "here" // every server answers itself
	InCell discovery.Role = "cell" // every server of the tenant's cell does, and the others pass it to a broker there
)

const (
	leaderPause = 50 * time.Millisecond

	originHeader = "Ogham-Origin"
)

// Cluster is the other servers, as a router sees them.
type Cluster interface {
	// Admit reports whether a request comes from one of them.
	Admit(http.ResponseWriter, *http.Request) bool
	// Cells returns this server's cell, and a tenant's.
	Cells(metadata.Tenant) (own, tenants metadata.Cell)
	// Locate returns the way to the server that answers, or nil if this one does.
	Locate(context.Context, Destination) (http.RoundTripper, error)
}

// Destination says which servers may answer a request.
type Destination struct {
	Role    discovery.Role
	Cell    metadata.Cell // ignored for a master
	AnyCell bool          // a server of another cell will do
	// Where several could, requests with the same affinity get the same one, unless that is empty.
	Affinity string
}

func roleByPath(pattern string) discovery.Role {
	switch _, path, _ := strings.Cut(pattern, " "); {
	case strings.HasPrefix(path, "/druid/indexer/"):
		return discovery.Overlord
	case strings.HasPrefix(path, "/druid/coordinator/"):
		return discovery.Coordinator
	case strings.HasPrefix(path, "/druid/v2"):
		return discovery.Broker
	case strings.HasPrefix(path, "/api/v1/tables/"), path == "/api/v1/events", strings.HasPrefix(path, "/v1/"):
		return InCell
	}
	return Here
}

// origin is what goes with a request that is passed on, in place of its credentials.
type origin struct {
	Owner   *access.Owner // nil if it has yet to sign in
	Client  netip.Addr
	Settled bool // it comes from PassTo, and goes no further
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
	r.settled = from.Settled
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

// cells returns this server's cell and the request's, which are the same if there is no passing it on.
func (r *Request) cells() (own, tenants metadata.Cell) {
	if r.router.Cluster == nil {
		return own, own
	}
	if own, tenants = r.router.Cluster.Cells(r.Principal.Tenant); r.settled {
		return own, own
	}
	return own, tenants
}

// Cell returns the cell to which the request belongs now.
func (r *Request) Cell() metadata.Cell {
	_, tenants := r.cells()
	return tenants
}

// Serves reports whether this server is of a cell.
func (r *Request) Serves(cell metadata.Cell) bool {
	own, _ := r.cells()
	return own == cell
}

// PassTo has a server of another cell answer in place of a Sticky route's handler, which has read the body.
func (r *Request) PassTo(cell metadata.Cell, w http.ResponseWriter, body []byte) error {
	r.Body, r.ContentLength, r.settled = io.NopCloser(bytes.NewReader(body)), int64(len(body)), true
	_, err := r.router.send(w, r, false, func() Destination { return Destination{Role: r.route.On, Cell: cell, Affinity: r.affinity()} })
	return err
}

func (r *Request) affinity() string {
	if !r.route.Sticky {
		return ""
	}
	return string(r.Principal.Tenant) + "/" + r.Principal.Name
}

// passOn has another server answer, unless this one should. The router passes a request on at most once. Any broker
// gives the right answer for any tenant, so one that arrives just as its tenant moves is answered where it is.
func (rt *Router) passOn(route Route, w http.ResponseWriter, r *Request, passedOn bool) (elsewhere bool, err error) {
	if rt.Cluster == nil || route.On == Here {
		return false, nil
	}
	return rt.send(w, r, passedOn, func() Destination {
		return Destination{Role: route.On, Cell: r.Cell(), AnyCell: passedOn || route.Sticky, Affinity: r.affinity()}
	})
}

// send asks for the destination at each attempt, so that a request which waits for a dead cell follows a move.
func (rt *Router) send(w http.ResponseWriter, r *Request, passedOn bool, to func() Destination) (elsewhere bool, err error) {
	for deadline := time.Now().Add(peers.ElectionPatience); ; {
		server, err := rt.Cluster.Locate(r.Context(), to())
		switch {
		case err == nil && server == nil:
			return false, nil
		case err == nil && passedOn:
			err = errs.New(errs.Unavailable, "this server does not answer for the %s; try again", r.route.On)
		case err == nil:
			if err = rt.relay(*r.route, server, w, r); !errors.Is(err, rpc.ErrNotSent) {
				return true, err
			}
		}
		if time.Now().After(deadline) {
			return true, err
		}
		if !wait.For(r.Context(), leaderPause) {
			return true, r.Context().Err()
		}
	}
}

func (rt *Router) relay(route Route, server http.RoundTripper, w http.ResponseWriter, r *Request) (failure error) {
	from := origin{Client: access.ClientOf(r.Context()), Settled: r.settled}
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
