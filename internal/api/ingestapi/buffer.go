package ingestapi

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/fair"
	"github.com/ogham-db/ogham/internal/quota"
)

const (
	// maxUploadTime stops a client that has gone quiet from holding its share of the buffer.
	maxUploadTime = 2 * time.Minute
	// smallBodyBytes is what any push may read without a share of the buffer.
	smallBodyBytes = 256 << 10
	// packedPieceBytes of gzip are unpacked in about one turn at a core.
	packedPieceBytes = 32 << 10
	// requestBytes is about what a request holds besides its body.
	requestBytes = 16 << 10
	// maxBufferWait is short enough that a refusal reaches an exporter, which gives up after ten seconds.
	maxBufferWait = 2 * time.Second
)

// buffer limits the memory of the pushes under way.
type buffer struct {
	free      *semaphore.Weighted
	sizeBytes int64
	patience  time.Duration
	halves    *sync.Map // of *quota.Tenant to buffer
}

func newBuffer(sizeBytes int64) buffer {
	sizeBytes = max(sizeBytes, 2*work.MaxPushBytes)
	return buffer{semaphore.NewWeighted(sizeBytes), sizeBytes, maxBufferWait, new(sync.Map)}
}

// take waits briefly for a share, and returns what gives it back. Who needs more than there is gets it all.
func (b buffer) take(ctx context.Context, sizeBytes int64) (release func(), err error) {
	if sizeBytes = min(sizeBytes, b.sizeBytes); !b.free.TryAcquire(sizeBytes) {
		briefly, cancel := context.WithTimeout(ctx, b.patience)
		defer cancel()
		if b.free.Acquire(briefly, sizeBytes) != nil {
			return nil, errs.New(errs.Overloaded, "too many events are on their way in, so these were not stored; send them again shortly")
		}
	}
	return func() { b.free.Release(sizeBytes) }, nil
}

// receive reads a push's body, and takes a share of the buffer for as much memory as need says that storing it takes.
// The request takes its tenant's turns at the cores, and holds one on return.
func (a *API) receive(w http.ResponseWriter, r *api.Request, need func(body []byte) (int64, error)) (body []byte, release func(), err error) {
	tenant := a.quotas.For(r.Principal.Tenant)
	ctx, end := tenant.Working(r.Context())
	defer func() {
		if release == nil {
			end()
		}
	}()
	turns := fair.From(ctx)
	sent := turns.Reader(r.Body)
	if err := tenant.AdmitIngest(); err != nil {
		_, _ = io.Copy(io.Discard, sent) // as below
		return nil, nil, err
	}
	plain, mostBytes, err := decompress(w, r, sent)
	if err != nil {
		return nil, nil, err
	}
	metered := &meteredBody{Reader: plain, mostBytes: mostBytes, buffer: a.uploading, tenant: tenant, turns: turns, request: r, controller: http.NewResponseController(w)}
	defer metered.close()
	if body, err = api.WholeBody(metered.readAll()); metered.refusal != nil {
		// A client that is still sending would see a broken connection, and not the refusal.
		_, _ = io.Copy(io.Discard, sent)
		return nil, nil, metered.refusal
	} else if err != nil {
		return nil, nil, err
	}
	turns.Pace()
	sizeBytes, err := need(body)
	turns.Leave()
	if err != nil {
		return nil, nil, err
	}
	giveBack, err := a.storing.takeFor(r.Context(), tenant, requestBytes+sizeBytes)
	if err != nil {
		return nil, nil, err
	}
	r.Request = r.WithContext(ctx)
	turns.Pace()
	return body, func() { end(); giveBack() }, nil
}

// decompress goes by the first bytes, since a .gz file is often sent without a header that says so.
// It also returns the most that the result can hold.
func decompress(w http.ResponseWriter, r *api.Request, sent io.Reader) (io.Reader, int64, error) {
	encoding := strings.ToLower(r.Header.Get("Content-Encoding"))
	body := bufio.NewReaderSize(sent, 16)
	magic, _ := body.Peek(2) // an error comes again with the next read
	switch {
	case string(magic) == "\x1f\x8b":
		plain, err := gzip.NewReader(bufio.NewReaderSize(body, packedPieceBytes))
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

// meteredBody takes a share of a buffer before it yields more than a small body. It takes the most that a
// body can need in one step, because readers that each held a part would only keep one another from finishing.
type meteredBody struct {
	io.Reader
	buffer     buffer
	tenant     *quota.Tenant
	turns      *fair.Job
	request    *api.Request
	controller *http.ResponseController
	mostBytes  int64
	release    func() // nil without a share
	refusal    error
}

// readAll makes room at once for a body whose size is known, which spares it copies and their garbage.
func (m *meteredBody) readAll() ([]byte, error) {
	var body bytes.Buffer
	isSized := m.mostBytes < work.MaxPushBytes
	if isSized {
		body.Grow(int(min(m.mostBytes, smallBodyBytes)) + 2*bytes.MinRead)
	}
	if _, err := body.ReadFrom(io.LimitReader(m, smallBodyBytes+1)); err != nil || body.Len() <= smallBodyBytes {
		return body.Bytes(), err
	}
	m.turns.Leave()
	if m.release, m.refusal = m.buffer.takeFor(m.request.Context(), m.tenant, m.mostBytes); m.refusal != nil {
		return nil, m.refusal
	}
	_ = m.controller.SetReadDeadline(time.Now().Add(maxUploadTime)) // without it, only the limit on time is lost
	if !isSized {
		return io.ReadAll(io.MultiReader(&body, m))
	}
	m.turns.Pace()
	body.Grow(max(int(m.mostBytes)-body.Len(), 0) + bytes.MinRead)
	_, err := body.ReadFrom(m)
	return body.Bytes(), err
}

func (m *meteredBody) close() {
	if m.release != nil {
		m.release()
	}
}
