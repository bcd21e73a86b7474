package ingestapi

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
)

const (
	maxKeyBytes = 255
	// maxUploadTime stops a client that has gone quiet from holding its share of the buffer.
	maxUploadTime = 2 * time.Minute
	// smallBodyBytes is what any push may read without a share of the buffer.
	smallBodyBytes = 256 << 10
)

func (a *API) push(w http.ResponseWriter, r *api.Request) error {
	push := work.Push{Tenant: r.Principal.Tenant, Table: r.PathValue("table"), IdempotencyKey: r.Header.Get("Idempotency-Key")}
	if len(push.IdempotencyKey) > maxKeyBytes || strings.ToValidUTF8(push.IdempotencyKey, "") != push.IdempotencyKey {
		return errs.Invalid("the Idempotency-Key must be text of at most %d bytes", maxKeyBytes)
	}
	body, mostBytes, err := decompress(w, r)
	if err != nil {
		return err
	}
	metered := &meteredBody{Reader: body, mostBytes: mostBytes, api: a, request: r, controller: http.NewResponseController(w)}
	defer func() { metered.keep(0) }()
	if push.Events, err = api.ReadAll(metered); err != nil {
		return err
	}
	metered.keep(int64(len(push.Events)))
	pushed, err := a.Push(r.Context(), push)
	if err != nil {
		return err
	}
	return api.WriteJSON(w, http.StatusOK, pushed)
}

// Push passes events to a middle manager.
func (a *API) Push(ctx context.Context, push work.Push) (pushed work.Pushed, err error) {
	intakes, err := a.intakesFor(push.Tenant, push.Table)
	for _, intake := range intakes {
		// A failed push may have been stored, so only one with a key can be tried elsewhere.
		if pushed, err = intake.Client.Push(ctx, push); errs.KindOf(err) != errs.Unavailable || push.IdempotencyKey == "" {
			break
		}
	}
	return pushed, err
}

// decompress goes by the first bytes, since a .gz file is often sent without a header that says so.
// It also returns the most that the result can hold.
func decompress(w http.ResponseWriter, r *api.Request) (io.Reader, int64, error) {
	encoding := strings.ToLower(r.Header.Get("Content-Encoding"))
	body := bufio.NewReaderSize(r.Body, 16)
	magic, _ := body.Peek(2) // an error comes again with the next read
	switch {
	case string(magic) == "\x1f\x8b":
		plain, err := gzip.NewReader(body)
		if err != nil {
			return nil, 0, errs.Invalid("the request's body is not valid gzip: %v", err)
		}
		return http.MaxBytesReader(w, plain, work.MaxPushBytes), work.MaxPushBytes, nil
	case encoding == "gzip":
		return nil, 0, errs.Invalid("the request's body is not gzip, as its Content-Encoding says")
	case encoding != "" && encoding != "identity":
		return nil, 0, errs.Invalid("the Content-Encoding [%s] is not supported: use gzip or none", encoding)
	case r.ContentLength > 0:
		return body, min(r.ContentLength, work.MaxPushBytes), nil
	}
	return body, work.MaxPushBytes, nil
}

// meteredBody takes a share of the buffer before it yields more than a small body. It takes the most that a
// body can need in one step, because readers that each held a part could wait for one another for ever.
type meteredBody struct {
	io.Reader
	api        *API
	request    *api.Request
	controller *http.ResponseController
	mostBytes  int64
	readBytes  int
	heldBytes  int64
}

func (m *meteredBody) Read(p []byte) (int, error) {
	if m.readBytes > smallBodyBytes && m.heldBytes == 0 {
		if err := m.api.buffer.Acquire(m.request.Context(), m.mostBytes); err != nil {
			return 0, err
		}
		m.heldBytes = m.mostBytes
		_ = m.controller.SetReadDeadline(time.Now().Add(maxUploadTime)) // without it, only the limit on time is lost
	}
	n, err := m.Reader.Read(p)
	m.readBytes += n
	return n, err
}

// keep gives back all of the share but sizeBytes.
func (m *meteredBody) keep(sizeBytes int64) {
	if m.heldBytes > sizeBytes {
		m.api.buffer.Release(m.heldBytes - sizeBytes)
		m.heldBytes = sizeBytes
	}
}
