package server

import "github.com/ogham-db/ogham/internal/table"

func (s *Server) wireCreateTable() error {
	table.Creator{Catalog: s.catalog, Flush: s.flush}.Offer(&s.commands)
	return nil
}
