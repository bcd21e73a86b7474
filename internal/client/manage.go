package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
)

// As returns a client that sends its token as a user's password, unless user is empty, and that asks to act in a
// tenant, unless that is empty.
func (c *Client) As(user, tenant string) *Client {
	other := *c
	other.user, other.tenant = user, tenant
	return &other
}

// Manage calls /api/v1/collection, or with a name one of its members, and decodes the reply into result.
func (c *Client) Manage(ctx context.Context, method, collection, name string, body, result any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	reply, err := c.send(ctx, method, c.base.JoinPath("api/v1", collection, pathStep(name)), http.Header{}, bytes.NewReader(text))
	if err != nil {
		return err
	}
	return c.decode(ctx, reply, result)
}
