package server

import (
	"github.com/ogham-db/ogham/internal/api/ddl"
	"github.com/ogham-db/ogham/internal/table"
)

func (s *Server) wireCreateTable() error {
	table.Creator{Catalog: s.catalog, Flush: s.flush}.Offer(&s.commands)
	ddl.Commands{Catalog: s.catalog, Broker: s.broker, Flush: s.flush}.Offer(&s.commands)
	s.describer().Offer(&s.commands)
	return nil
}
