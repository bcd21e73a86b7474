package server

import (
	"context"
	"path/filepath"
	"time"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/api/ingestapi"
	"github.com/ogham-db/ogham/internal/api/manageapi"
	"github.com/ogham-db/ogham/internal/api/queryapi"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/leader"
	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/cluster/work"
	"github.com/ogham-db/ogham/internal/ingest/stream/locallog"
	"github.com/ogham-db/ogham/internal/query/exec"
	"github.com/ogham-db/ogham/internal/role/broker"
	"github.com/ogham-db/ogham/internal/role/broker/systables"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/internal/role/historical"
	"github.com/ogham-db/ogham/internal/role/middlemanager"
	"github.com/ogham-db/ogham/internal/role/overlord"
	"github.com/ogham-db/ogham/metadata"
)

// roles is how the parts of the process reach each other.
type roles struct {
	historicals *peers.Set[serving.Historical]
	liveSources *peers.Set[serving.LiveSource]
	workers     *peers.Set[work.Worker]
	intakes     *peers.Set[work.Intake]
	overlord    *overlord.Overlord
	coordinator *coordinator.Coordinator
	broker      *broker.Broker
}

func (s *Server) startRoles(ctx context.Context) error {
	alive, leave := context.WithCancel(context.Background())
	s.onClose(func() error { leave(); return nil })
	register, log := discovery.NewMemory(), s.config.Log
	self := func(role discovery.Role) discovery.Server {
		return discovery.Server{ID: s.address, Role: role, Address: s.address}
	}
	seat := func(role discovery.Role) leader.Seat {
		return leader.Seat{Self: self(role), Discovery: register, Catalog: s.catalog, Log: log}
	}
	for _, role := range []discovery.Role{discovery.Historical, discovery.MiddleManager, discovery.Coordinator, discovery.Overlord, discovery.Broker} {
		if err := register.Announce(alive, self(role)); err != nil {
			return err
		}
	}

	segments := historical.New(historical.Config{CacheDir: s.spillDir, Store: s.store, Log: log})
	s.historicals = direct[serving.Historical](alive, register, discovery.Historical, segments)
	s.run(segments)

	manager := middlemanager.New(middlemanager.Config{
		Catalog: s.catalog, Store: s.store, Historicals: s.historicals, OpenPushLog: s.openPushLog,
		Budget: s.budget, SpillDir: s.spillDir, PublishBytes: s.config.PublishBytes, PublishAge: s.config.PublishAge, Log: log,
	})
	s.liveSources = direct[serving.LiveSource](alive, register, discovery.MiddleManager, manager)
	s.workers = direct[work.Worker](alive, register, discovery.MiddleManager, manager)
	s.intakes = direct[work.Intake](alive, register, discovery.MiddleManager, manager)
	s.run(manager)

	s.coordinator = coordinator.New(coordinator.Config{Seat: seat(discovery.Coordinator), Store: s.store, Historicals: s.historicals})
	s.run(s.coordinator)

	s.overlord = overlord.New(overlord.Config{Seat: seat(discovery.Overlord), Workers: s.workers})
	s.run(s.overlord)

	s.broker = broker.New(broker.Config{
		Timeout: s.config.QueryTimeout, MaxQueries: s.config.MaxQueries,
		Catalog: s.catalog, Historicals: s.historicals, LiveSources: s.liveSources, Engine: &exec.Engine{Budget: s.budget, SpillDir: s.spillDir},
		Cluster: systables.Cluster{Discovery: register, StreamStatus: s.overlord.StreamStatus, Started: time.Now(), MemoryBytes: s.config.MemoryBytes},
	})

	select {
	case <-s.overlord.Ready():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// direct follows a role whose only server is in this process.
func direct[Client any](ctx context.Context, register discovery.Discovery, role discovery.Role, client Client) *peers.Set[Client] {
	return peers.Follow(ctx, register, role, func(discovery.Server) Client { return client })
}

func (s *Server) openPushLog(table *metadata.Table) (middlemanager.PushLog, error) {
	return locallog.Open(filepath.Join(s.config.DataDir, "logs", filepath.FromSlash(table.Folder())), locallog.Options{})
}

func (s *Server) router() *api.Router {
	router := api.NewRouter(s.config.AdminToken, s.config.Log)
	manage := &manageapi.API{
		Address: s.address, MemoryBytes: s.config.MemoryBytes, Catalog: s.catalog,
		Overlord: s.overlord, Coordinator: s.coordinator, Workers: s.workers, Historicals: s.historicals,
	}
	router.Add(manage.Routes()...)
	router.Add(ingestapi.New(s.intakes, s.config.MemoryBytes/100*pushBufferPercent).Routes()...)
	router.Add(queryapi.New(s.broker).Routes()...)
	if s.config.Pprof {
		router.Add(profileRoutes()...)
	}
	return router
}
