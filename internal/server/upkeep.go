package server

import (
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/manageapi"
	"github.com/ogham-db/ogham/internal/cluster/purge"
	"github.com/ogham-db/ogham/internal/cluster/verify"
	"github.com/ogham-db/ogham/internal/join"
)

// wirePurge follows the roles whose caches a purge empties.
func (s *Server) wirePurge() error {
	forgetter := purge.Forgetter{Catalog: s.catalog, Processes: s.processes(), KeepOnly: s.segments.KeepOnly, TrimPushLog: s.middleManager.TrimPushLog}
	forgetter.Serve(s.calls)
	s.statements.Forget = forgetter.Everywhere
	return nil
}

// wireVerify lets other processes check this one, and returns the route that checks all.
func (s *Server) wireVerify() api.Route {
	own := verify.Own{Catalog: s.catalog, PushLogs: s.pushLogs, Copies: s.segments.VerifyCopies}
	own.Serve(s.calls)
	shared := verify.Storage{Catalog: s.catalog, Store: s.store, ScratchDir: s.spillDir, CheckState: join.VerifyFile}
	return manageapi.VerifyRoute(verify.Installation{Shared: shared, Own: own, Processes: s.processes()})
}
