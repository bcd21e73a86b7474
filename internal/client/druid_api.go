package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// Request is a call of Druid's API, which a Druid router answers as Ogham does.
type Request struct {
	Method string
	// Path may end in a query string. Each {} in it stands for the next of Names.
	Path  string
	Names []string
	Body  any // sent as JSON, unless nil
}

// Open returns the body of a request's reply.
func (c *Client) Open(ctx context.Context, r Request) (io.ReadCloser, error) {
	path, query, _ := strings.Cut(r.Path, "?")
	for _, name := range r.Names {
		path = strings.Replace(path, "{}", pathStep(name), 1)
	}
	to := c.base.JoinPath(path)
	to.RawQuery = query
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = json.Marshal(r.Body); err != nil {
			return nil, err
		}
	}
	return c.send(ctx, r.Method, to, http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}, bytes.NewReader(body))
}

// Do decodes a request's reply into result, unless that is nil.
func (c *Client) Do(ctx context.Context, r Request, result any) error {
	reply, err := c.Open(ctx, r)
	if err != nil {
		return err
	}
	if result == nil {
		return reply.Close()
	}
	return c.decode(ctx, reply, result)
}
