package alert

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/ingest/external"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

const (
	webhook, alertmanager = "webhook", "alertmanager"

	maxReceivers  = 100 // for each tenant
	maxHeaders    = 20
	sendTimeout   = 10 * time.Second
	maxReplyBytes = 64 << 10
)

var (
	receivers = metadata.NewKind[Receiver]("receiver", maxReceivers)

	// client follows no redirect, since most would turn the request into a GET that seems to succeed.
	client = &http.Client{
		Transport: external.Client.Transport, Timeout: sendTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
)

// Receiver is where notices go. Its headers' values and all of its URL but the host may be secrets.
type Receiver struct {
	Name    string            `json:"name"`
	Type    string            `json:"type"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Owner   access.Owner      `json:"owner"`
}

// Host returns the part of the URL that may be shown, or "" if it is no HTTP URL.
func (r *Receiver) Host() string {
	address, err := url.Parse(r.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return ""
	}
	return address.Scheme + "://" + address.Host
}

func (r *Receiver) validate() error {
	if r.URL = strings.TrimSpace(r.URL); r.Host() == "" {
		return errs.Invalid("a receiver needs a url that starts with http:// or https://")
	}
	for name, value := range r.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return errs.Invalid("a header's name or value holds a character that HTTP does not allow, such as a line break")
		}
	}
	r.Type = cmp.Or(r.Type, webhook)
	return cmp.Or(spec.CheckName("receiver's name", r.Name), checkChoice("type", r.Type, webhook, alertmanager),
		checkRange("the number of headers", len(r.Headers), 0, maxHeaders))
}

// refusal is a reply other than success. Its body is not kept, since it may repeat the request's secrets.
type refusal struct{ status int }

func (r refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status))
}

// blamesNotice reports whether other notices may still get through.
func (r refusal) blamesNotice() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, r.status)
}

// send makes one request, if the receiver's owner still may. A webhook takes one notice at a time.
func (r *Receiver) send(ctx context.Context, snapshot *metadata.Snapshot, notices []Notice) error {
	who, err := identity.Rights(snapshot, r.Owner)
	if err = cmp.Or(err, who.CheckReadsNetwork()); err != nil {
		return err
	}
	address, body := r.URL, asJSON(notices[0])
	if r.Type == alertmanager {
		address, body = alertsEndpoint(r.URL), asJSON(postableAlerts(notices, time.Now()))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return external.WithoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if r.Type == webhook {
		request.Header.Set("Idempotency-Key", notices[0].ID)
	}
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	reply, err := client.Do(request)
	if err != nil {
		return external.WithoutURL(err)
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes) // only so that the connection can be used again
	if reply.StatusCode/100 != 2 {
		return refusal{reply.StatusCode}
	}
	return nil
}

// Receivers lists a tenant's, by name.
func Receivers(s *metadata.Snapshot, tenant metadata.Tenant) []*Receiver {
	return receivers.List(s, tenant)
}

// SaveReceiver stores a receiver as a principal's.
func SaveReceiver(ctx context.Context, catalog *metadata.Catalog, who access.Principal, r *Receiver) error {
	if err := cmp.Or(who.CheckReadsNetwork(), r.validate()); err != nil {
		return err
	}
	r.Owner = who.Owner()
	return catalog.Edit(ctx, func(e metadata.Edit) error { return receivers.Put(e, who.Tenant, r.Name, r) })
}

// DeleteReceiver removes a receiver that no alert names, with its outbox.
func DeleteReceiver(ctx context.Context, catalog *metadata.Catalog, tenant metadata.Tenant, name string) error {
	return catalog.Edit(ctx, func(e metadata.Edit) error {
		if receivers.Get(e.Before, tenant, name) == nil {
			return errNoReceiver(name)
		}
		for _, d := range definitions.List(e.Before, tenant) {
			if slices.Contains(d.Receivers, name) {
				return errs.New(errs.Conflict, "the receiver [%s] is in use by [%s]", name, d.Name)
			}
		}
		e.EmptyOutbox(tenant, name)
		return receivers.Put(e, tenant, name, nil)
	})
}

func errNoReceiver(name string) error {
	return errs.New(errs.NotFound, "there is no receiver [%s]", name)
}

// TryReceiver sends, once, the opening and the closing of an incident that never was.
func TryReceiver(ctx context.Context, snapshot *metadata.Snapshot, who access.Principal, name string) error {
	r := receivers.Get(snapshot, who.Tenant, name)
	if r == nil {
		return errNoReceiver(name)
	}
	if err := who.CheckReadsNetwork(); err != nil {
		return err
	}
	opened := Incident{ID: digest(rand.Text()), Alert: "test", Facets: Facets{}, Cause: "test", Summary: "this is a test", OpenedAt: timeOf(time.Now().UnixMilli())}
	closed := opened
	closed.ClosedAt, closed.ClosedBecause = opened.OpenedAt, recovered
	for _, i := range []Incident{opened, closed} {
		if err := r.send(ctx, snapshot, []Notice{noticeOf(i, "")}); err != nil {
			return errs.Invalid("cannot notify [%s] at %s: %w", name, r.Host(), err)
		}
	}
	return nil
}
