package server

import (
	"github.com/ogham-db/ogham/internal/api/ingestapi"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/rule"
)

type ruling struct {
	rules         *rule.Book
	entityTracker *rule.Tracker
}

// newRuleBook comes before the roles, so that it saves all that they count.
func (s *Server) newRuleBook() error {
	s.rules = rule.NewBook(s.catalog)
	s.run(s.rules)
	return nil
}

func (s *Server) startEntityTracker() error {
	if s.has(discovery.Coordinator) {
		coordinators := s.connections(discovery.Coordinator)
		s.entityTracker = &rule.Tracker{
			Book: s.rules, Queries: s.broker, Push: ingestapi.New(s.catalog, s.intakes, 0).Push, Leads: func() bool { return leads(coordinators) },
		}
		s.run(s.entityTracker)
	}
	return nil
}
