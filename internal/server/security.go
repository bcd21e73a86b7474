package server

import (
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/securityapi"
	"github.com/ogham-db/ogham/internal/identity"
)

// secure gives a router the server's users and audit trail, and the routes that manage them.
func (s *Server) secure(router *api.Router) {
	config := identity.Config{AdminToken: s.adminToken, Open: s.beginsOpen, Catalog: s.catalog}
	if s.config.OIDC.URL != "" {
		config.Issuer = &identity.Issuer{OIDC: s.config.OIDC}
	}
	s.gate = identity.NewGate(config)
	auditor := identity.Auditor{Catalog: s.catalog, Log: s.config.Log}
	router.Gate, router.Audit, s.commands.Audit = s.gate, auditor.Record, auditor.RecordCommand
	router.Add((&securityapi.API{Catalog: s.catalog, Gate: s.gate, Overlord: s.overlord}).Routes()...)
}
