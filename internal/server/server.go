// Package server runs all five roles in one process, on SQLite, a local folder and direct calls.
//
// The data folder holds catalog.db, segments/ (deep storage), logs/ (pushed events not yet published)
// and spill/ (scratch files, emptied at each start).
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
	"github.com/ogham-db/ogham/internal/durable"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// drainTimeout is how long Close lets requests finish before it cuts them off.
	drainTimeout      = 20 * time.Second
	readHeaderTimeout = 30 * time.Second
	idleTimeout       = 10 * time.Minute
)

// Server is a running Ogham.
type Server struct {
	config   Config
	address  string
	spillDir string
	budget   *memory.Budget
	catalog  *metadata.Catalog
	store    *deepstore.Store
	roles
	membership

	stops     []func() error // run last to first
	closeOnce sync.Once
	closeErr  error
}

// Start returns once the server answers requests. Ending ctx abandons the start; after that, only Close stops it.
func Start(ctx context.Context, config Config) (*Server, error) {
	if err := config.resolve(); err != nil {
		return nil, err
	}
	s := &Server{config: config, spillDir: filepath.Join(config.DataDir, "spill")}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// URL returns where the server listens, as http://host:port.
func (s *Server) URL() string { return "http://" + s.address }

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
	listener, err := net.Listen("tcp", s.config.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w", s.config.Listen, err)
	}
	s.address = cmp.Or(s.config.Advertise, listener.Addr().String())
	s.budget = shareMemory(s.config.MemoryBytes)
	if err := s.startRoles(ctx); err != nil {
		listener.Close()
		return err
	}
	s.serve(listener)
	return nil
}

func (s *Server) openStorage(ctx context.Context) error {
	lock, err := durable.LockDir(s.config.DataDir)
	if err != nil {
		return err
	}
	s.onClose(lock.Close)
	if s.catalog, err = metadata.OpenSQLite(ctx, filepath.Join(s.config.DataDir, "catalog.db"), metadata.Options{}); err != nil {
		return err
	}
	s.onClose(s.catalog.Close)
	if s.store, err = deepstore.Open(ctx, filepath.Join(s.config.DataDir, "segments")); err != nil {
		return err
	}
	s.onClose(s.store.Close)
	if err := os.RemoveAll(s.spillDir); err != nil {
		return err
	}
	return os.Mkdir(s.spillDir, durable.DirMode)
}

func (s *Server) serve(listener net.Listener) {
	web := &http.Server{
		Handler:           s.router(),
		ReadHeaderTimeout: readHeaderTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	rpc.Configure(web)
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.config.Log.Error("cannot take requests any more", "error", err)
		}
	}()
	s.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if web.Shutdown(ctx) != nil {
			s.config.Log.Warn("cutting off requests that did not finish in time")
			return web.Close()
		}
		return nil
	})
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
