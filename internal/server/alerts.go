package server

import (
	"context"

	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/rpc"
)

// newWatcher returns the coordinator's watcher of alerts, and offers this process's broker to those of others.
func (s *Server) newWatcher() *alert.Watcher {
	s.watcher = &alert.Watcher{Catalog: s.catalog, Log: s.config.Log}
	own := alert.Broker(s.askOwnBroker)
	if s.has(discovery.Broker) {
		own.Serve(s.calls)
	}
	brokers := follow(s, discovery.Broker, own, func(_ discovery.Server, conn rpc.Conn) alert.Broker { return alert.Remote(conn) })
	s.watcher.Broker = func(ctx context.Context, q alert.Question) (alert.Answer, error) {
		cell := s.catalog.Snapshot().CellOf(q.Owner.Tenant)
		if s.has(discovery.Broker) && cell == s.config.Cell {
			return own(ctx, q)
		}
		return alert.AnyOf(ctx, brokers, cell, q)
	}
	return s.watcher
}

func (s *Server) askOwnBroker(ctx context.Context, q alert.Question) (alert.Answer, error) {
	if err := s.awaitBroker(ctx); err != nil {
		return alert.Answer{}, err
	}
	return s.broker.AnswerAlert(ctx, q)
}
