package server

import (
	"context"
	"time"

	"github.com/ogham-db/ogham/internal/metrics"
)

// statusTimeout keeps a silent middle manager from failing a whole scrape.
const statusTimeout = 3 * time.Second

var (
	memoryLimit = metrics.Sample("work_memory_limit_bytes", "The memory that queries and ingestion may hold.")
	memoryUsed  = metrics.Sample("work_memory_used_bytes", "The memory that queries and ingestion hold.")
	commits     = metrics.Sample("catalog_sequence", "The last write to the catalog that this server has seen.")
	streamLag   = metrics.Sample("stream_lag_records", "Records that a supervisor has yet to read. The leading overlord reports it.", "tenant", "supervisor")
)

func (s *Server) sampleMetrics() {
	memoryLimit.From(s.alive, func(report metrics.Report) { report(float64(s.budget.LimitBytes())) })
	memoryUsed.From(s.alive, func(report metrics.Report) { report(float64(s.budget.UsedBytes())) })
	commits.From(s.alive, func(report metrics.Report) { report(float64(s.catalog.Seen())) })
	streamLag.From(s.alive, s.reportLag)
}

func (s *Server) reportLag(report metrics.Report) {
	if !s.overlord.Leads() {
		return
	}
	ctx, cancel := context.WithTimeout(s.alive, statusTimeout)
	defer cancel()
	for supervisor := range s.catalog.Snapshot().AllSupervisors() {
		status, records := s.overlord.StreamStatus(ctx, supervisor), int64(0)
		for _, progress := range status.Partitions {
			records += progress.Lag
		}
		if len(status.Readers) > 0 {
			report(float64(records), string(supervisor.Tenant), supervisor.ID)
		}
	}
}
