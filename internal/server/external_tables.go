package server

import "github.com/ogham-db/ogham/internal/connector"

func (s *Server) wireExternalTables() error {
	connector.Definer{Catalog: s.catalog, ScratchDir: s.spillDir}.Offer(&s.commands)
	return nil
}
