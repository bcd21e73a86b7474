package api

import (
	"container/list"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/errs"
)

// Crowd limits a server's clients: so many requests under way, and as many connections that wait for their next.
// The first are refused beyond that. Of the second the oldest is closed, so that idle ones never keep anyone out.
type Crowd struct {
	Limit int

	requests atomic.Int64
	mutex    sync.Mutex
	waiting  list.List // of net.Conn, oldest first
	places   map[net.Conn]*list.Element
}

// Enter counts a request, unless there are too many. Leave must follow if it returns no error.
func (c *Crowd) Enter() error {
	if c.requests.Add(1) > int64(c.Limit) {
		c.Leave()
		return errs.New(errs.Overloaded, "the server has reached its limit of %d requests under way; try again shortly, or raise --memory", c.Limit)
	}
	return nil
}

// Leave ends a request.
func (c *Crowd) Leave() { c.requests.Add(-1) }

// Track is an http.Server's ConnState. A connection counts as waiting until a request's headers are whole.
func (c *Crowd) Track(connection net.Conn, state http.ConnState) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.forget(connection); state != http.StateNew && state != http.StateIdle {
		return
	}
	if c.places == nil {
		c.places = map[net.Conn]*list.Element{}
	}
	if c.places[connection] = c.waiting.PushBack(connection); c.waiting.Len() > c.Limit {
		oldest := c.waiting.Front().Value.(net.Conn)
		c.forget(oldest)
		go oldest.Close() // with TLS, that can block
	}
}

func (c *Crowd) forget(connection net.Conn) {
	if place := c.places[connection]; place != nil {
		c.waiting.Remove(place)
		delete(c.places, connection)
	}
}
