package server

import (
	"context"
	"errors"
	"log/slog"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/rule"
	"github.com/ogham-db/ogham/internal/server/storage"
	"github.com/ogham-db/ogham/metadata"
)

// PublishPushes serves a storage.Migration. It runs the roles for only as long as they take to empty the push logs.
func PublishPushes(ctx context.Context, opened *storage.Storage, log *slog.Logger) (err error) {
	memoryBytes, err := defaultMemoryBytes()
	if err != nil {
		return err
	}
	s := &Server{config: Config{DataDir: opened.DataDir, Roles: discovery.Roles, Log: log}, address: "127.0.0.1:0", budget: shareMemory(memoryBytes)}
	s.use(opened)
	s.rules = rule.NewBook(s.catalog)
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.join(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.wireHistorical(), s.wireMiddleManager()); err != nil {
		return err
	}
	for table := range s.catalog.Snapshot().AllTables() {
		if from, pushed := table.Streams[metadata.PushStream]; pushed {
			if err := s.middleManager.Publish(ctx, serving.Cut{Table: table.ID, Stream: metadata.PushStream, From: from}); err != nil {
				return err
			}
		}
	}
	return nil
}
