package peers

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
)

func TestALeaderIsAwaitedForAsLongAsAnElectionTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		register, server := discovery.NewMemory(), discovery.Server{ID: "a", Role: discovery.Overlord}
		set := Follow(t.Context(), register, server.Role, func(s discovery.Server) string { return s.ID })
		check := func(err error) {
			if err != nil {
				t.Error(err)
			}
		}
		if _, err := set.AwaitLeader(t.Context()); errs.KindOf(err) != errs.Unavailable {
			t.Errorf("with no election, it gave %v", err)
		}

		time.AfterFunc(time.Second, func() { check(register.Announce(t.Context(), server)) }) // a change that brings no leader
		time.AfterFunc(ElectionPatience-time.Second, func() {
			_, err := register.Campaign(t.Context(), server)
			check(err)
		})
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := set.AwaitLeader(impatient); errs.KindOf(err) != errs.Unavailable {
			t.Errorf("a caller that gave up got %v", err)
		}
		if leader, err := set.AwaitLeader(t.Context()); err != nil || leader.Client != server.ID {
			t.Errorf("an election gave %v, %v", leader, err)
		}
	})
}
