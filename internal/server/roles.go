package server

import (
	"context"
)

// roles is the parts of the process, and how they reach each other. Each role is wired in a file of its own.
// Every process builds every role's clients; it runs and announces only the roles that it was given.
type roles struct {
	historicalRole
	middleManagerRole
	coordinatorRole
	overlordRole
	brokerRole
	statementRunner
	monitoring
	ruling
	limiting
}

func (s *Server) startRoles(ctx context.Context) error {
	if err := s.join(ctx); err != nil {
		return err
	}
	// A role may use those before it, and stops before them.
	for _, wire := range []func() error{
		s.wireQuotas, s.newMonitor, s.newRuleBook,
		s.wireHistorical, s.wireMiddleManager, s.wireCoordinator, s.wireOverlord, s.wireBroker,
		s.wirePurge, s.wireCommands, s.wireStatements, s.startPipelines, s.startMonitor, s.startEntityTracker,
	} {
		if err := wire(); err != nil {
			return err
		}
	}
	if s.config.clustered() {
		return nil
	}
	select {
	case <-s.overlord.Ready():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
