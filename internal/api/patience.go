package api

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// Patience is how long a server waits for a client.
type Patience struct {
	Body  time.Duration // for the whole of a request's body
	Write time.Duration // for the client to take one piece of a reply
}

// maxUploadPause replaces Patience.Body for a body that is Streamed, which may come from a slow program.
const maxUploadPause = 30 * time.Minute

// Serve runs a handler, whose reads and writes fail once the client has kept it waiting too long.
func (p Patience) Serve(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	reply := &impatientWriter{ResponseWriter: w, connection: http.NewResponseController(w), patience: p.Write}
	if r.ContentLength != 0 {
		// The server lifts this at the body's end. It also bounds its own reading of a body that the handler left.
		_ = reply.connection.SetReadDeadline(time.Now().Add(p.Body)) // if the connection is gone, reading says so
	}
	defer reply.end()
	handler.ServeHTTP(reply, r)
}

// impatientWriter uses a timer, since a deadline would undo an earlier one that the handler had set.
type impatientWriter struct {
	http.ResponseWriter
	connection *http.ResponseController
	patience   time.Duration
	timer      *time.Timer

	mutex sync.Mutex
	ended bool
}

func (w *impatientWriter) Write(p []byte) (int, error) {
	if w.timer == nil {
		w.timer = time.AfterFunc(w.patience, w.giveUp)
	} else {
		w.timer.Reset(w.patience)
	}
	defer w.timer.Stop()
	return w.ResponseWriter.Write(p)
}

func (w *impatientWriter) giveUp() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !w.ended {
		_ = w.connection.SetWriteDeadline(time.Unix(1, 0)) // as above
	}
}

// end bounds the sending of what the server still has buffered.
func (w *impatientWriter) end() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.ended = true
	_ = w.connection.SetWriteDeadline(time.Now().Add(w.patience)) // as above
}

// Unwrap serves http.ResponseController.
func (w *impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// pausingBody gives its client maxUploadPause for each read.
type pausingBody struct {
	io.ReadCloser
	connection *http.ResponseController

	mutex sync.Mutex
	ended bool
}

func (b *pausingBody) Read(p []byte) (int, error) {
	b.mutex.Lock()
	if !b.ended {
		_ = b.connection.SetReadDeadline(time.Now().Add(maxUploadPause)) // as above
	}
	b.mutex.Unlock()
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.end()
	}
	return n, err
}

// end stops the deadlines: one after the body's end would cancel the request, and none may follow the handler's.
func (b *pausingBody) end() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.ended = true
}
