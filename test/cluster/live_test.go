//go:build unix

package cluster

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/test/livecheck"
)

func TestStandingQueriesOutliveKilledServers(t *testing.T) {
	c := startCluster(t, "--publish-age", "2s")
	var brokers []*client.Client
	for _, broker := range c.Of(discovery.Broker) {
		connected, err := client.New(broker.URL(), "")
		c.check(err)
		brokers = append(brokers, connected)
	}
	trial := livecheck.Begin(t, 1, func() *client.Client { return brokers[rand.N(len(brokers))] })
	trial.During(func() { time.Sleep(3 * time.Second) }) // for a hand-off
	for _, role := range []discovery.Role{discovery.MiddleManager, discovery.Broker} {
		for _, victim := range c.Of(role) {
			t.Logf("killing %s, after %d further snapshots", victim.Name, trial.Snapshots())
			trial.During(func() {
				victim.Kill()
				c.start(victim)
				c.awaitMembers(c.front(), len(c.Processes))
			})
		}
	}
}
