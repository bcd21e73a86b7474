package api

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

// A client has writeTimeout to take each piece of writeBytes, and farewellTimeout for the rest once its stream must end.
const (
	writeBytes                    = 256 << 10
	writeTimeout, farewellTimeout = 30 * time.Second, time.Second
)

// Events is a reply of server-sent events. It begins with the first that is sent, and must be closed.
type Events struct {
	w          http.ResponseWriter
	connection *http.ResponseController
	stream     context.Context
	pending    []byte
	unwatch    func() bool // nil until the reply has begun
}

// NewEvents returns a reply that does not wait for its client once a context has ended.
func NewEvents(stream context.Context, w http.ResponseWriter) *Events {
	return &Events{w: w, connection: http.NewResponseController(w), stream: stream}
}

// Begun reports whether it is too late for a reply of another kind.
func (e *Events) Begun() bool { return e.unwatch != nil }

// Close drops what has not been flushed.
func (e *Events) Close() {
	if e.Begun() {
		e.unwatch()
	}
}

// Add queues an event, whose id may be empty, and sends the queue if it is long. The data must be one line.
func (e *Events) Add(kind, id string, appendData func([]byte) []byte) error {
	if e.pending = append(append(e.pending, "event: "...), kind...); id != "" {
		e.pending = append(append(e.pending, "\nid: "...), id...)
	}
	if e.pending = append(appendData(append(e.pending, "\ndata: "...)), "\n\n"...); len(e.pending) < writeBytes {
		return nil
	}
	return e.Flush()
}

// Flush sends what is queued.
func (e *Events) Flush() error {
	if !e.Begun() {
		header := e.w.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-store")
		header.Set("X-Accel-Buffering", "no") // or nginx holds events back
		// A write blocks for as long as the client does not read, so whatever ends the stream must end that too.
		e.unwatch = context.AfterFunc(e.stream, e.setDeadline)
	}
	text := e.pending
	e.pending = nil
	for piece := range slices.Chunk(text, writeBytes) {
		if err := e.write(piece); err != nil {
			return errs.New(errs.Canceled, "cannot send the events: %w", err)
		}
	}
	return nil
}

func (e *Events) write(text []byte) error {
	e.setDeadline()
	if _, err := e.w.Write(text); err != nil {
		return err
	}
	if err := e.connection.Flush(); err != nil {
		return err
	}
	return e.connection.SetWriteDeadline(time.Time{})
}

func (e *Events) setDeadline() {
	// If the connection is gone, writing says so.
	if _ = e.connection.SetWriteDeadline(time.Now().Add(writeTimeout)); e.stream.Err() != nil {
		_ = e.connection.SetWriteDeadline(time.Now().Add(farewellTimeout))
	}
}
