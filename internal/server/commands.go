package server

import (
	"github.com/ogham-db/ogham/internal/api/ddl"
	"github.com/ogham-db/ogham/internal/connector"
	"github.com/ogham-db/ogham/internal/join"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/internal/table"
	"github.com/ogham-db/ogham/internal/table/schema"
)

// wireCommands offers the statements that define or describe things.
func (s *Server) wireCommands() error {
	table.Creator{Catalog: s.catalog, Flush: s.flush}.Offer(&s.commands)
	ddl.Commands{Catalog: s.catalog, Broker: s.broker, Flush: s.flush}.Offer(&s.commands)
	connector.Definer{Catalog: s.catalog, ScratchDir: s.spillDir}.Offer(&s.commands)
	join.Commands{Catalog: s.catalog, Store: s.store, Rules: s.rules, Log: s.config.Log}.Offer(&s.commands)
	s.describer().Offer(&s.commands)
	s.ruleCommands().Offer(&s.commands)
	return nil
}

func (s *Server) describer() schema.Describer {
	return schema.Describer{Catalog: s.catalog, Survey: s.broker.Survey}
}

func (s *Server) ruleCommands() rule.Commands { return rule.Commands{Book: s.rules, Queries: s.broker} }
