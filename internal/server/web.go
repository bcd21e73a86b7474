package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	// drainTimeout is how long Close lets requests finish before it cuts them off, and callTimeout how much
	// longer it lets the calls of other servers run.
	drainTimeout      = 20 * time.Second
	callTimeout       = 5 * time.Second
	readHeaderTimeout = 30 * time.Second
	idleTimeout       = 10 * time.Minute
	bodyTimeout       = 2 * time.Minute
	writeTimeout      = 5 * time.Minute
	maxHeaderBytes    = 64 << 10
	// memoryPerRequest is how much of the process's memory allows one more request under way.
	memoryPerRequest = 512 << 10
)

// web is the process's one port, for clients and for other servers.
type web struct {
	listener net.Listener
	tls      *tls.Config
	log      *slog.Logger
	http     http.Server
	crowd    api.Crowd
	// clients is held for reading by each client's request, and for writing from when the server begins to stop.
	clients sync.RWMutex
}

func (s *Server) listen() (*web, error) {
	listener, err := net.Listen("tcp", s.config.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", s.config.Listen, err)
	}
	if s.address, err = s.config.advertised(listener.Addr().(*net.TCPAddr)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &web{listener: listener, tls: s.serverTLS, log: s.config.Log, crowd: api.Crowd{Limit: int(s.config.MemoryBytes / memoryPerRequest)}}, nil
}

// advertised returns the address at which others reach a server that is bound to an address.
func (c *Config) advertised(bound *net.TCPAddr) (address string, err error) {
	host := c.Advertise
	switch _, _, unsplit := net.SplitHostPort(host); {
	case strings.Contains(host, "/"):
		return "", errs.Invalid("--advertise takes a host or host:port, not [%s]", host)
	case unsplit == nil:
		return host, nil
	case host == "" && bound.IP.IsUnspecified():
		host, err = os.Hostname()
	case host == "":
		host = bound.IP.String()
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(bound.Port)), err
}

func (w *web) serve(clients, servers http.Handler) {
	w.http.ReadHeaderTimeout, w.http.IdleTimeout, w.http.TLSConfig = readHeaderTimeout, idleTimeout, w.tls
	w.http.ErrorLog = slog.NewLogLogger(w.log.Handler(), slog.LevelWarn)
	w.http.MaxHeaderBytes, w.http.ConnState = maxHeaderBytes, w.crowd.Track
	w.http.Handler = http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, rpc.PathPrefix):
			w.serveClient(clients, reply, r)
		case r.ProtoMajor == 1: // as no server calls
			w.serveClient(servers, reply, r)
		default:
			servers.ServeHTTP(reply, r)
		}
	})
	rpc.Configure(&w.http)
	go func() {
		var err error
		if w.tls != nil {
			err = w.http.ServeTLS(w.listener, "", "")
		} else {
			err = w.http.Serve(w.listener)
		}
		if !errors.Is(err, http.ErrServerClosed) {
			w.log.Error("cannot take requests any more", "error", err)
		}
	}()
}

func (w *web) serveClient(handler http.Handler, reply http.ResponseWriter, r *http.Request) {
	err := w.crowd.Enter()
	if err == nil {
		defer w.crowd.Leave()
		if w.clients.TryRLock() {
			defer w.clients.RUnlock()
			api.Patience{Body: bodyTimeout, Write: writeTimeout}.Serve(handler, reply, r)
			return
		}
		err = errs.New(errs.Unavailable, "the server is stopping")
	}
	// The rest of the body is not worth a wait.
	_ = http.NewResponseController(reply).SetReadDeadline(time.Now().Add(time.Second))
	reply.Header().Set("Connection", "close")
	api.WriteError(reply, err)
}

// drain refuses further requests of clients, and waits for those under way.
func (w *web) drain() error {
	drained := make(chan struct{})
	go func() {
		w.clients.Lock()
		close(drained)
	}()
	select {
	case <-drained:
		return nil
	case <-time.After(drainTimeout):
		w.log.Warn("cutting off requests that did not finish in time")
		return w.http.Close()
	}
}

func (w *web) stop() error {
	defer w.listener.Close() // in case it was never served
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	if w.http.Shutdown(ctx) != nil {
		return w.http.Close()
	}
	return nil
}
