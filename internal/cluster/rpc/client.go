package rpc

import (
	"bytes"
	"context"
	"crypto/hmac"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

const (
	dialTimeout = 3 * time.Second
	// A quiet connection is pinged, and given up if no answer comes: that is how a paused server is noticed.
	pingAfter   = 2 * time.Second
	pingTimeout = 6 * time.Second
	idleTimeout = 5 * time.Minute
	// wireFrameBytes is the largest HTTP/2 frame. The default of 16 KiB costs a system call for each.
	wireFrameBytes = 256 << 10
)

// Client keeps connections to other servers. It is safe for concurrent use.
type Client struct {
	cluster   Cluster
	transport *http.Transport
}

// NewClient returns a client, which connects when it is first used.
func NewClient(cluster Cluster) *Client {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &Client{cluster, &http.Transport{
		Protocols:           &protocols,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout, MaxReadFrameSize: wireFrameBytes},
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     cluster.TLS.Clone(),
		TLSHandshakeTimeout: pingTimeout,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}}
}

// Close drops the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Conn is the way to one server. It holds nothing that needs closing.
type Conn struct {
	client             *Client
	address            string
	ownProof, expected string
}

// To returns the way to the server that advertises an address.
func (c *Client) To(address string) Conn {
	return Conn{c, address, c.cluster.proof(byCaller, address), c.cluster.proof(byServer, address)}
}

// Address returns the server's host:port.
func (c Conn) Address() string { return c.address }

func (c Conn) String() string { return "the server " + c.address }

// RoundTrip sends any request to the server as a member of the cluster, which Server.Admit recognises.
func (c Conn) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	request = request.Clone(ctx)
	request.URL.Scheme, request.URL.Host, request.Host = c.client.cluster.Scheme(), c.address, c.address
	request.Header.Set(versionHeader, protocolVersion)
	request.Header.Set(proofHeader, c.ownProof)
	request.Header.Set(seenHeader, strconv.FormatInt(c.client.cluster.seen(), 10))
	if deadline, ok := ctx.Deadline(); ok {
		request.Header.Set(timeoutHeader, time.Until(deadline).String())
	}
	response, err := c.client.transport.RoundTrip(request)
	if err != nil {
		return nil, lost(ctx, c.String(), err)
	}
	if !hmac.Equal([]byte(response.Header.Get(proofHeader)), []byte(c.expected)) {
		response.Body.Close()
		return nil, errs.New(errs.Unavailable, "%s is not of this cluster: its cluster secret or its advertised address differs", c)
	}
	response.Header.Del(proofHeader)
	return response, nil
}

func (c Conn) open(ctx context.Context, name string, request any, produce func(Send) error) (*Frames, error) {
	var head bytes.Buffer
	out := &frameWriter{to: &head}
	if err := out.encode(request); err != nil {
		return nil, err
	}
	call, cancel := context.WithCancel(ctx)
	frames := &Frames{ctx: ctx, from: c.String(), release: cancel}
	var body io.Reader = &head
	if produce == nil {
		_ = out.end(nil, 0) // a buffer takes anything
	} else {
		rest, pipe := io.Pipe()
		body, out.to = io.MultiReader(&head, rest), pipe
		var producing sync.WaitGroup
		producing.Go(func() { pipe.CloseWithError(out.end(produce(out.sendNow), 0)) })
		frames.release = func() {
			cancel()
			rest.Close()
			producing.Wait()
		}
	}
	response, err := c.post(call, name, body)
	if err != nil {
		frames.Close()
		return nil, err
	}
	abandon := frames.release
	frames.body, frames.release = response.Body, func() {
		abandon()
		response.Body.Close()
	}
	return frames, nil
}

func (c Conn) post(ctx context.Context, name string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, PathPrefix+name, body)
	if err != nil {
		return nil, err
	}
	return c.RoundTrip(request)
}
