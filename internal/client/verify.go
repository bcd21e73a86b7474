package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/ogham-db/ogham/internal/cluster/verify"
)

// Verify has the server check its whole installation, and passes on each update up to the last.
func (c *Client) Verify(ctx context.Context, receive func(verify.Update) error) error {
	reply, err := c.post(ctx, c.base.JoinPath("api/v1/verify"), http.Header{}, nil)
	if err != nil {
		return err
	}
	defer reply.Close()
	for lines := json.NewDecoder(reply); ; {
		var update verify.Update
		if err := lines.Decode(&update); err != nil {
			return c.unreachable(ctx, "the check did not finish (its log may say why) on", err)
		}
		if err := receive(update); err != nil || update.Done {
			return err
		}
	}
}
