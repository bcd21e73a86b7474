package client

import (
	"bytes"
	"context"
	"net/http"
)

// SendTraces posts an OTLP export request in JSON.
func (c *Client) SendTraces(ctx context.Context, request []byte) error {
	return c.call(ctx, c.base.JoinPath("v1/traces"), http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(request), new(any))
}
