package server

import (
	"context"

	"github.com/ogham-db/ogham/internal/api/queryapi"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/statement"
	"github.com/ogham-db/ogham/internal/ingest/statement/export"
	"github.com/ogham-db/ogham/metadata"
)

// statementRunner is how a middle manager plans SQL: with its process's broker, which is wired after it.
type statementRunner struct {
	statements  *statement.Runner
	brokerWired chan struct{}
}

func (s *Server) newStatementRunner() *statement.Runner {
	s.brokerWired = make(chan struct{})
	s.statements = &statement.Runner{
		Planner: planner{s}, Catalog: s.catalog, Store: s.store, Flush: s.flush,
		Exports: export.Places{Folder: s.config.ExportDir, Buckets: s.config.ExportBuckets},
	}
	return s.statements
}

type planner struct{ server *Server }

func (p planner) PlanTask(ctx context.Context, tenant metadata.Tenant, spec statement.Spec, multiValued []string) (*statement.Planned, error) {
	if err := p.server.awaitBroker(ctx); err != nil {
		return nil, err
	}
	return p.server.broker.PlanTask(ctx, tenant, spec, multiValued)
}

// awaitBroker is for the roles that are wired, and so start, before it.
func (s *Server) awaitBroker(ctx context.Context) error {
	select {
	case <-s.brokerWired:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Server) flush(ctx context.Context, snapshot *metadata.Snapshot, table *metadata.Table) error {
	workers, _ := s.workers.All() // without any, only a table with no live rows can be flushed
	return work.Flush(ctx, workers, snapshot, table)
}

// wireStatements follows the wiring of all roles.
func (s *Server) wireStatements() error {
	close(s.brokerWired)
	if s.has(discovery.Overlord) {
		s.run(statement.Sweeper{Store: s.store, Log: s.config.Log})
	}
	return nil
}

func (s *Server) statementTasks() queryapi.Tasks {
	return queryapi.Tasks{
		Runner: s.statements,
		Schedulers: follow[work.Scheduler](s, discovery.Overlord, s.overlord, func(_ discovery.Server, conn rpc.Conn) work.Scheduler {
			return work.RemoteScheduler{Conn: conn}
		}),
	}
}
