// Package server wires any mix of roles into a process. Alone, it runs all five on SQLite, a local folder and
// direct calls; in a cluster, on PostgreSQL, ZooKeeper, shared deep storage and rpc.
package server

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/pushlog"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/internal/server/port"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata"
)

// Server is a running Ogham.
type Server struct {
	config     Config
	address    string
	spillDir   string
	budget     *memory.Budget
	catalog    *metadata.Catalog
	store      *deepstore.Store
	pushLogs   pushlog.Logs
	identity   string // of the cluster
	routeTable *api.Router
	roles
	membership
	credentials

	stops     []func() error // run last to first
	closeOnce sync.Once
	closeErr  error
}

// Start returns once the server answers requests. Ending ctx abandons the start; after that, only Close stops it.
func Start(ctx context.Context, config Config) (*Server, error) {
	if err := config.resolve(); err != nil {
		return nil, err
	}
	s := &Server{config: config}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// URL returns where the server is reached, as http://host:port or https://host:port.
func (s *Server) URL() string { return s.self("").Scheme() + "://" + s.address }

// Close stops taking requests, finishes those under way, publishes live rows and releases the folder.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		for _, stop := range slices.Backward(s.stops) {
			s.closeErr = errors.Join(s.closeErr, stop())
		}
	})
	return s.closeErr
}

func (s *Server) onClose(stop func() error) { s.stops = append(s.stops, stop) }

func (s *Server) start(ctx context.Context) error {
	if err := s.openStorage(ctx); err != nil {
		return err
	}
	if err := s.loadCredentials(); err != nil {
		return err
	}
	web, err := port.Open(port.Config{Listen: s.config.Listen, Advertise: s.config.Advertise, TLS: s.serverTLS, MemoryBytes: s.config.MemoryBytes, Log: s.config.Log})
	if err != nil {
		return err
	}
	s.address = web.Address
	s.onClose(web.Stop) // after the roles, which take calls until they stop
	if s.config.clustered() {
		logs, err := pushlog.InKafka(s.catalog, s.self(discovery.MiddleManager).ID, s.config.Kafka, s.config.KafkaProperties)
		if err != nil {
			return err
		}
		s.pushLogs, s.kafkaKeyFile = logs, logs.KeyFile
	}
	s.protectSecrets()
	s.budget = shareMemory(s.config.MemoryBytes)
	if err := s.startRoles(ctx); err != nil {
		return err
	}
	s.sampleMetrics()
	s.routeTable = s.router()
	web.Serve(s.routeTable, s.calls)
	s.onClose(web.Drain)
	s.onClose(func() error { s.routeTable.EndLasting(); return nil })
	s.onClose(s.beginLeaving)
	return nil
}

func (s *Server) openStorage(ctx context.Context) error {
	c := &s.config
	opened, err := storage.Open(ctx, storage.Config{DataDir: c.DataDir, CatalogURL: c.CatalogURL, DeepStorage: c.DeepStorage, Log: c.Log, FS: c.FS, Catalog: c.Catalog})
	if err == nil {
		s.use(opened)
		s.onClose(opened.Close)
	}
	return err
}

func (s *Server) use(opened *storage.Storage) {
	s.catalog, s.store, s.spillDir, s.identity, s.pushLogs = opened.Catalog, opened.Store, opened.SpillDir, opened.Identity, opened.PushLogs
}

// run starts a role, which stops before those that were started earlier.
func (s *Server) run(role interface{ Run(context.Context) error }) {
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- role.Run(ctx) }()
	s.onClose(func() error {
		stop()
		return <-stopped
	})
}
