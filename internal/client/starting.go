package client

import (
	"context"
	"errors"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/ogham-db/ogham/internal/wait"
)

const redialPause = 25 * time.Millisecond

// AwaitingStart returns a client that keeps trying a refused connection for a while, as its server may only just have
// been started. Nothing has been sent by then, so that is safe for any request.
func (c *Client) AwaitingStart(patience time.Duration) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		for deadline := time.Now().Add(patience); ; {
			connection, err := dial(ctx, network, address)
			if !errors.Is(err, syscall.ECONNREFUSED) || time.Now().After(deadline) || !wait.For(ctx, redialPause) {
				return connection, err
			}
		}
	}
	other := *c
	other.http.Transport = transport
	return &other
}
