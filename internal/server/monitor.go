package server

import (
	"github.com/ogham-db/ogham/internal/api/ingestapi"
	"github.com/ogham-db/ogham/internal/cluster/monitor"
)

type monitoring struct {
	monitor *monitor.Recorder // nil if it is off
}

// newMonitor comes before the roles, which record in it.
func (s *Server) newMonitor() error {
	if s.config.MonitorInterval > 0 {
		s.monitor = &monitor.Recorder{Server: s.address, Interval: s.config.MonitorInterval, Log: s.config.Log}
	}
	return nil
}

// startMonitor comes after them, since it pushes through them.
func (s *Server) startMonitor() error {
	if s.monitor != nil {
		s.monitor.Push, s.monitor.Sample = ingestapi.New(s.catalog, s.intakes, 0).Push, s.middleManager.RecordLag
		s.run(s.monitor)
	}
	return nil
}
