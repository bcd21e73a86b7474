package zookeeper

import (
	"crypto/rand"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/discovery/discoverytest"
)

func pair(t *testing.T) (one, other *Client) {
	config := Config{Address: os.Getenv("OGHAM_TEST_ZOOKEEPER"), Cluster: "test-" + rand.Text(), SessionTimeout: time.Minute, Log: slog.New(slog.DiscardHandler)}
	if config.Address == "" {
		t.Skip("OGHAM_TEST_ZOOKEEPER names no ZooKeeper")
	}
	open := func() *Client {
		client, err := Open(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return client
	}
	return open(), open()
}

func TestContract(t *testing.T) {
	discoverytest.Run(t, func(t *testing.T) (one, other discovery.Discovery) { return pair(t) })
}

// lead announces a server, and waits until it leads.
func lead(t *testing.T, client *Client, startedMillis int64) (deposed <-chan struct{}) {
	server := discovery.Server{ID: "a", Role: discovery.Overlord, StartedMillis: startedMillis}
	if err := client.Announce(t.Context(), server); err != nil {
		t.Fatal(err)
	}
	leading, err := client.Campaign(t.Context(), server)
	if err != nil {
		t.Fatal(err)
	}
	return leading.Done()
}

func TestARestartedServerReplacesItsPredecessor(t *testing.T) {
	one, other := pair(t)
	deposed := lead(t, one, 1)
	lead(t, other, 2)
	<-deposed
}

func TestANewSessionEndsTheTermAndRenewsTheMembership(t *testing.T) {
	one, other := pair(t)
	deposed := lead(t, one, 1)
	old := one.current()
	if err := one.connect(); err != nil {
		t.Fatal(err)
	}
	old.conn.Close()
	<-deposed
	other.await(t.Context(), func(s state) bool {
		nodes := s.roles[discovery.Overlord].nodes
		return len(nodes) == 1 && !old.roles[discovery.Overlord].has(nodes[0].name)
	})
	if view := other.current().roles[discovery.Overlord].view; len(view.Members) != 1 || view.Leader != nil {
		t.Errorf("the view is %+v", view)
	}
}
