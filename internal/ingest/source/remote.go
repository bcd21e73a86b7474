package source

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/wait"
)

const (
	// maxAttempts may fail in a row, with no byte gained, before a read does.
	maxAttempts = 6
	// stallTimeout ends a request that has stopped sending. The object stores' clients would wait for ever.
	stallTimeout = 2 * time.Minute
)

// firstRetryPause doubles with each attempt.
var firstRetryPause = 250 * time.Millisecond

// resumingReader reads a remote object, and after a failure goes on where it was. Errors that have a kind, other
// than Unavailable, are final.
type resumingReader struct {
	ctx context.Context
	// openAt must fail if the object is no longer the one that it first opened.
	openAt func(ctx context.Context, offset int64) (io.ReadCloser, error)

	body    io.ReadCloser
	abandon context.CancelFunc
	offset  int64
}

func (r *resumingReader) Read(buffer []byte) (int, error) {
	for attempt := 1; ; attempt++ {
		n, err := r.attempt(buffer)
		if r.offset += int64(n); err == nil || err == io.EOF { //nolint:errorlint // a wrapped one is a failure
			return n, err
		}
		r.Close()
		failure, hasKind := errors.AsType[*errs.Error](err)
		switch {
		case n > 0:
			return n, nil
		case hasKind && failure.Kind != errs.Unavailable:
			return 0, failure
		case attempt == maxAttempts:
			return 0, errs.New(errs.Unavailable, "gave up after %d attempts, at byte %d: %v", attempt, r.offset, err)
		}
		if !wait.For(r.ctx, firstRetryPause<<(attempt-1)) {
			return 0, context.Cause(r.ctx)
		}
	}
}

func (r *resumingReader) attempt(buffer []byte) (n int, err error) {
	if r.body == nil {
		var ctx context.Context
		ctx, r.abandon = context.WithCancel(r.ctx)
		body, err := r.openAt(ctx, r.offset)
		if err != nil {
			r.abandon()
			return 0, errors.Join(err) // never a bare EOF
		}
		r.body = body
	}
	defer time.AfterFunc(stallTimeout, r.abandon).Stop()
	return r.body.Read(buffer)
}

func (r *resumingReader) Close() error {
	if r.body != nil {
		r.body.Close()
		r.abandon()
		r.body = nil
	}
	return nil
}

var errChanged = errs.New(errs.Conflict, "it changed while it was being read")
