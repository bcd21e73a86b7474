package client

import (
	"context"
	"io"
	"net/http"
)

// Backup returns an archive of all the server's data, which the caller must close.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.post(ctx, c.base.JoinPath("api/v1/backup"), http.Header{}, nil)
}
