// Package port is a process's one port, which serves clients and other servers alike. When the process stops, clients
// are turned away first, since their requests may need calls between servers to finish.
package port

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
	"syscall"
	"time"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	// drainTimeout is how long Drain lets requests finish before it cuts them off, and callTimeout how much
	// longer Stop lets the calls of other servers run.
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

// Port is a bound address and its HTTP server.
type Port struct {
	Address string // at which others reach it

	listener net.Listener
	tls      *tls.Config
	log      *slog.Logger
	http     http.Server
	crowd    api.Crowd
	// clients is held for reading by each client's request, and for writing from when the server begins to stop.
	clients sync.RWMutex
}

// Config says how to listen.
type Config struct {
	Listen      string
	Advertise   string      // a host or host:port; default what is listened on
	TLS         *tls.Config // optional
	MemoryBytes int64       // of the process
	Log         *slog.Logger
}

// Open binds the port, which must be stopped. It answers nothing until it is served.
func Open(config Config) (*Port, error) {
	listener, err := net.Listen("tcp", config.Listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: %w; stop the program that has it, or choose another with --listen", config.Listen, syscall.EADDRINUSE)
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", config.Listen, err)
	}
	address, err := advertised(config.Advertise, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &Port{Address: address, listener: listener, tls: config.TLS, log: config.Log, crowd: api.Crowd{Limit: int(config.MemoryBytes / memoryPerRequest)}}, nil
}

// advertised returns the address at which others reach a server that is bound to an address.
func advertised(host string, bound *net.TCPAddr) (address string, err error) {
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

// Serve begins to take requests.
func (p *Port) Serve(clients, servers http.Handler) {
	p.http.ReadHeaderTimeout, p.http.IdleTimeout, p.http.TLSConfig = readHeaderTimeout, idleTimeout, p.tls
	p.http.ErrorLog = slog.NewLogLogger(p.log.Handler(), slog.LevelWarn)
	p.http.MaxHeaderBytes, p.http.ConnState = maxHeaderBytes, p.crowd.Track
	p.http.Handler = http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, rpc.PathPrefix):
			p.serveClient(clients, reply, r)
		case r.ProtoMajor == 1: // as no server calls
			p.serveClient(servers, reply, r)
		default:
			servers.ServeHTTP(reply, r)
		}
	})
	rpc.Configure(&p.http)
	go func() {
		var err error
		if p.tls != nil {
			err = p.http.ServeTLS(p.listener, "", "")
		} else {
			err = p.http.Serve(p.listener)
		}
		if !errors.Is(err, http.ErrServerClosed) {
			p.log.Error("cannot take requests any more", "error", err)
		}
	}()
}

func (p *Port) serveClient(handler http.Handler, reply http.ResponseWriter, r *http.Request) {
	err := p.crowd.Enter()
	if err == nil {
		defer p.crowd.Leave()
		if p.clients.TryRLock() {
			defer p.clients.RUnlock()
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

// Drain refuses further requests of clients, and waits for those under way.
func (p *Port) Drain() error {
	drained := make(chan struct{})
	go func() {
		p.clients.Lock()
		close(drained)
	}()
	select {
	case <-drained:
		return nil
	case <-time.After(drainTimeout):
		p.log.Warn("cutting off requests that did not finish in time")
		return p.http.Close()
	}
}

// Stop closes the port.
func (p *Port) Stop() error {
	defer p.listener.Close() // in case it was never served
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	if p.http.Shutdown(ctx) != nil {
		return p.http.Close()
	}
	return nil
}
