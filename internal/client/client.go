// Package client calls an Ogham server over HTTP: SQL, pushed events and uploaded files.
//
// A reply that was cut short is always an error, never a shorter result.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

const (
	maxErrorBytes = 1 << 20
	maxPushWait   = 2 * time.Minute
)

// Client is safe for concurrent use.
type Client struct {
	base         *url.URL
	token        string
	user, tenant string
	http         http.Client
}

// New returns a client of the server at an address such as http://127.0.0.1:8888 or localhost:8888.
// A token that is not empty is sent with every request.
func New(address, token string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errs.Invalid("the server's address must look like http://127.0.0.1:8888")
	}
	// Following a redirect would turn a POST into a GET, and report that one's outcome.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, token: strings.TrimSpace(token), http: http.Client{CheckRedirect: stay}}, nil
}

// Address returns the server's address, fit for showing.
func (c *Client) Address() string { return c.base.Redacted() }

// ErrNobodyListens says that no server runs at the address.
var ErrNobodyListens = errors.New("connection refused")

// Refusal is an error that the server reported.
type Refusal struct {
	Status   int
	Message  string
	Position errs.Position // in the query, if known
	// Foreign says that the body was not an error of the usual shape. It is then in Reply.
	Foreign bool
	Reply   string

	retryAfter time.Duration
}

func (r *Refusal) Error() string { return r.Message }

// Push sends events as JSON lines. Repeating it with the same key, unless that is empty, stores nothing twice.
// While the server is too busy to take them, it waits as that asks, and sends them again.
func (c *Client) Push(ctx context.Context, table, key string, events []byte) (pushed work.Pushed, err error) {
	header := http.Header{"Content-Type": {"application/x-ndjson"}}
	if key != "" {
		header.Set("Idempotency-Key", key)
	}
	for began := time.Now(); ; {
		err = c.call(ctx, c.tableURL(table, "events"), header, bytes.NewReader(events), &pushed)
		refusal, _ := errors.AsType[*Refusal](err)
		if refusal == nil || refusal.Status != http.StatusTooManyRequests || refusal.retryAfter <= 0 || time.Since(began)+refusal.retryAfter > maxPushWait {
			return pushed, err
		}
		if !wait.For(ctx, refusal.retryAfter) {
			return pushed, ctx.Err()
		}
	}
}

func (c *Client) tableURL(table, action string) *url.URL {
	return c.base.JoinPath("api/v1/tables", pathStep(table), action)
}

// pathStep escapes dots too, so that no name can be taken for a step up the path.
func pathStep(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

// call posts a body, and decodes the JSON reply into result.
func (c *Client) call(ctx context.Context, to *url.URL, header http.Header, body io.Reader, result any) error {
	reply, err := c.post(ctx, to, header, body)
	if err != nil {
		return err
	}
	return c.decode(ctx, reply, result)
}

func (c *Client) decode(ctx context.Context, reply io.ReadCloser, result any) error {
	defer reply.Close()
	if err := json.NewDecoder(reply).Decode(result); err != nil {
		return c.unreachable(ctx, "cannot read the reply of", err)
	}
	return nil
}

// post returns the body of a successful reply.
func (c *Client) post(ctx context.Context, to *url.URL, header http.Header, body io.Reader) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodPost, to, header, body)
}

func (c *Client) send(ctx context.Context, method string, to *url.URL, header http.Header, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if c.tenant != "" {
		request.Header.Set(api.TenantHeader, c.tenant)
	}
	if c.user != "" {
		request.SetBasicAuth(c.user, c.token)
	} else if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(ctx, "no answer from", errors.Unwrap(err))
	}
	if reply.StatusCode/100 != 2 {
		defer reply.Body.Close()
		return nil, c.refusal(reply)
	}
	return reply.Body, nil
}

func (c *Client) unreachable(ctx context.Context, what string, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(cause, syscall.ECONNREFUSED) {
		cause = ErrNobodyListens
	}
	return errs.New(errs.Unavailable, "%s the server at %s: %w", what, c.Address(), cause)
}

func (c *Client) refusal(reply *http.Response) error {
	refusal := &Refusal{Status: reply.StatusCode, Message: fmt.Sprintf("%s answered %s; is it an Ogham server?", c.Address(), reply.Status)}
	if seconds, err := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16); err == nil {
		refusal.retryAfter = time.Duration(max(seconds, 1)) * time.Second
	}
	var body api.ErrorBody
	text, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBytes)) // the status says enough
	if json.Unmarshal(text, &body) != nil || body.ErrorMessage == "" {
		refusal.Foreign, refusal.Reply = true, string(text)
	} else {
		refusal.Message = body.ErrorMessage
		refusal.Position.Line, _ = strconv.Atoi(body.Context["line"]) // zero means unknown
		refusal.Position.Column, _ = strconv.Atoi(body.Context["column"])
	}
	return refusal
}
