package standing

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/types"
)

// maxUnreadBytes is how far a stream's reader may fall behind.
const maxUnreadBytes = 32 << 20

var errSlowReader = errs.New(errs.Overloaded, "the events were not read as fast as they came")

// EventKind is an event's name on the wire.
type EventKind string

// The kinds of event.
const (
	SnapshotEvent  EventKind = "snapshot"
	UpdateEvent    EventKind = "update"
	HeartbeatEvent EventKind = "heartbeat"
	EndEvent       EventKind = "end"
)

// Event is news of one query, or a heartbeat.
type Event struct {
	Kind  EventKind
	Query int    // its place in the stream's list
	ID    string // may be empty
	// Columns is set in a snapshot.
	Columns types.Schema
	// Change is the members of a JSON object that say what became of the rows. It is shared, and must not be changed.
	Change []byte
	Err    error // why the query has ended
}

// Stream is the events of some queries, for one reader. It must be closed.
type Stream struct {
	hub           *Hub
	subscriptions []*subscription
	ready         chan struct{}

	mu          sync.Mutex
	unread      []Event
	unreadBytes int64
	hold        *memory.Hold // for those, though a few may go without
	running     int          // the queries whose end has not been queued
	failure     error
}

func newStream(h *Hub, queries int) *Stream {
	return &Stream{
		hub: h, subscriptions: make([]*subscription, queries), ready: make(chan struct{}, 1),
		hold: h.config.Engine.Budget.Hold(), running: queries,
	}
}

// send never waits.
func (s *Stream) send(event Event) {
	const eventBytes, alwaysAllowedBytes = 128, 64 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return
	}
	behind := s.unreadBytes
	switch s.unreadBytes += int64(eventBytes + len(event.Change)); {
	case behind > maxUnreadBytes:
		s.failure = errSlowReader
	case !s.hold.TryResize(s.unreadBytes) && s.unreadBytes > alwaysAllowedBytes:
		s.failure = errs.New(errs.Overloaded, "the server has no memory to spare for events that wait to be read")
	default:
		if s.unread = append(s.unread, event); event.Kind == EndEvent {
			s.running--
		}
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Next waits for events, and gives a heartbeat after a silence. Once every query has ended it returns io.EOF.
// A reader that is too slow gets all events up to some point, and then an error.
func (s *Stream) Next(ctx context.Context, silence time.Duration) ([]Event, error) {
	const patience = time.Second
	for heartbeat, asked := time.After(silence), false; ; {
		if events, err := s.take(); len(events) > 0 || err != nil {
			return events, err
		}
		select {
		case <-s.ready:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-heartbeat:
			if asked || !s.askPosition() {
				return []Event{{Kind: HeartbeatEvent}}, nil
			}
			heartbeat, asked = time.After(patience), true
		}
	}
}

func (s *Stream) take() (events []Event, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.unread, s.unreadBytes = s.unread, nil, 0
	switch s.hold.Release(); {
	case len(events) > 0:
		return events, nil
	case s.running == 0:
		return nil, io.EOF
	}
	return nil, s.failure
}

// askPosition has a lone query send a heartbeat with an id, so that one which seldom matches can still resume.
func (s *Stream) askPosition() bool {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	v := s.subscriptions[0].view
	return len(s.subscriptions) == 1 && v != nil && v.askPosition()
}

// Close ends the stream's queries.
func (s *Stream) Close() {
	s.hub.mu.Lock()
	for _, subscription := range s.subscriptions {
		s.hub.end(subscription, nil)
	}
	s.hub.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unread, s.failure = nil, io.EOF
	s.hold.Release()
}
