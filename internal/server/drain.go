package server

import (
	"context"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
)

const (
	// noticeTime is how long a server that has withdrawn goes on taking requests, for the others to hear of it.
	noticeTime = 500 * time.Millisecond
	// handOverTimeout bounds the publishing before a middle manager withdraws. Its successors can read it all again.
	handOverTimeout = 20 * time.Second
)

// beginLeaving is the first step of a stop, while the server still takes every request. In a cluster, others then
// pass it no more, and those who take over its streams find the live rows published.
func (s *Server) beginLeaving() error {
	if !s.config.clustered() {
		return nil
	}
	if s.has(discovery.MiddleManager) {
		ctx, cancel := context.WithTimeout(s.alive, handOverTimeout)
		defer cancel()
		if err := s.middleManager.PublishOwn(ctx); err != nil {
			s.config.Log.Warn("some live rows were not published before leaving", "error", err)
		}
	}
	if s.has(discovery.Broker) {
		s.withdraw[discovery.Broker]()
	}
	return nil
}
