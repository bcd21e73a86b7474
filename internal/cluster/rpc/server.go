package rpc

import (
	"context"
	"crypto/hmac"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/bug"
	"github.com/ogham-db/ogham/internal/errs"
)

type handler func(ctx context.Context, in *Frames, out *frameWriter) error

// Server answers the calls of other processes. It is an http.Handler for PathPrefix.
type Server struct {
	cluster            Cluster
	address            string
	ownProof, expected string
	handlers           sync.Map
}

// NewServer returns a server with no calls, for a process that advertises an address.
func NewServer(cluster Cluster, address string) *Server {
	return &Server{cluster: cluster, address: address, ownProof: cluster.proof(byServer, address), expected: cluster.proof(byCaller, address)}
}

// Configure lets an HTTP server take what a Client sends.
func Configure(web *http.Server) {
	web.Protocols = new(http.Protocols)
	web.Protocols.SetHTTP1(true)
	web.Protocols.SetHTTP2(true)
	web.Protocols.SetUnencryptedHTTP2(true)
	web.HTTP2 = &http.HTTP2Config{
		SendPingTimeout: 10 * time.Second, PingTimeout: 20 * time.Second, MaxReadFrameSize: wireFrameBytes,
		// Room for every stream's buffer, so that uploads which wait their turn do not hold up other calls.
		MaxConcurrentStreams: 256, MaxReceiveBufferPerStream: 1 << 20, MaxReceiveBufferPerConnection: 256 << 20,
	}
}

func (s *Server) handle(name string, answer handler) {
	if _, taken := s.handlers.LoadOrStore(name, answer); taken {
		panic("rpc: two handlers for " + name)
	}
}

// Admit reports whether a request comes from a member of the cluster. If so it marks the reply as a member's too.
func (s *Server) Admit(w http.ResponseWriter, r *http.Request) bool {
	if s.cluster.Secret == "" || !hmac.Equal([]byte(r.Header.Get(proofHeader)), []byte(s.expected)) {
		return false
	}
	w.Header().Set(proofHeader, s.ownProof)
	return true
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.Admit(w, r) {
		http.Error(w, "this path is for the servers of the cluster", http.StatusForbidden)
		return
	}
	out := &frameWriter{to: w, flush: http.NewResponseController(w).Flush}
	err := s.answer(r, out)
	_ = out.end(err, s.cluster.seen()) // if the caller has gone, there is nobody to tell
}

func (s *Server) answer(r *http.Request, out *frameWriter) (err error) {
	name, ctx := strings.TrimPrefix(r.URL.Path, PathPrefix), r.Context()
	if version := r.Header.Get(versionHeader); version != protocolVersion {
		return errs.New(errs.Unavailable, "the server %s speaks protocol version %s, not %s", s.address, protocolVersion, version)
	}
	answer, known := s.handlers.Load(name)
	if !known {
		return errs.New(errs.Unavailable, "the server %s does not offer [%s]", s.address, name)
	}
	if timeout, err := time.ParseDuration(r.Header.Get(timeoutHeader)); err == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if seen, err := strconv.ParseInt(r.Header.Get(seenHeader), 10, 64); err == nil {
		s.cluster.catchUp(ctx, seen)
	}
	return bug.Contain("the call "+name, func() error {
		return answer.(handler)(ctx, &Frames{ctx: ctx, from: "the caller", body: r.Body}, out)
	})
}
