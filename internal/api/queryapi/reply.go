package queryapi

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/broker"
)

const (
	// sendBytes is how much is gathered for each write. A result that fails before that gets a proper error.
	sendBytes = 256 << 10
	// maxPooledBytes keeps one huge row from pinning its memory.
	maxPooledBytes = 4 << 20
	// lastPieceTimeout is how long a client has to take what is left once its query is over.
	lastPieceTimeout = 5 * time.Minute

	completeField = "X-Druid-Response-Complete"
)

var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

// reply sends a query's result: whole, with its length, if it is small, and otherwise in chunks as it comes.
type reply struct {
	w           http.ResponseWriter
	query       *broker.Query
	contentType string
	pending     *[]byte
	// stopWatching is set once the reply has begun.
	stopWatching func() bool
}

func newReply(w http.ResponseWriter, query *broker.Query, contentType string) *reply {
	return &reply{w: w, query: query, contentType: contentType, pending: spareBuffers.Get().(*[]byte)}
}

func (r *reply) Write(p []byte) (int, error) {
	*r.pending = append(*r.pending, p...)
	return len(p), r.sendIfFull()
}

func (r *reply) sendIfFull() error {
	if len(*r.pending) < sendBytes {
		return nil
	}
	if r.stopWatching == nil {
		r.w.Header().Set("Content-Type", r.contentType)
		r.w.Header().Set("Trailer", completeField)
		// A write blocks for as long as the client does not read, so whatever stops the query must stop it too.
		connection := http.NewResponseController(r.w)
		r.stopWatching = context.AfterFunc(r.query.Context(), func() { _ = connection.SetWriteDeadline(time.Unix(1, 0)) })
	}
	return r.send()
}

func (r *reply) send() error {
	return r.sendFrom(r.pending)
}

// sendFrom empties a buffer to the client.
func (r *reply) sendFrom(buffer *[]byte) error {
	_, err := r.w.Write(*buffer)
	*buffer = (*buffer)[:0]
	if err != nil {
		return errs.New(errs.Canceled, "cannot send the result: %w", err)
	}
	return nil
}

// end closes the query and, unless it failed, sends the rest. The router deals with a failure.
func (r *reply) end(failure error) error {
	defer recycle(r.pending)
	if r.stopWatching != nil && !r.stopWatching() && failure == nil {
		failure = context.Cause(r.query.Context())
	}
	r.query.Close() // so that a client that is slow to take the last piece holds nothing but that
	if failure != nil {
		return failure
	}
	header := r.w.Header()
	header.Set(completeField, "true")
	if r.stopWatching == nil {
		header.Set("Content-Type", r.contentType)
		header.Set("Content-Length", strconv.Itoa(len(*r.pending)))
	}
	_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(lastPieceTimeout)) // if the connection is gone, send says so
	return r.send()
}

func recycle(buffer *[]byte) {
	if *buffer = (*buffer)[:0]; cap(*buffer) <= maxPooledBytes {
		spareBuffers.Put(buffer)
	}
}
