//go:build unix

package cluster

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
)

func TestRequestsReachTheRightServer(t *testing.T) {
	c := startCluster(t)
	c.await(func() error {
		return c.expect(c.front(), "POST /druid/indexer/v1/task", smallTask, http.StatusOK, "task")
	})
	c.awaitRows("SELECT COUNT(*) FROM loaded", "[[2]]")
	for _, step := range []struct {
		name string
		run  func(*cluster)
	}{{"cancelling", cancelOnAnotherBroker}, {"tiers", preferTheFastTier}, {"JDBC", passJDBCOn}} {
		t.Run(step.name, func(t *testing.T) { step.run(&cluster{T: t, Cluster: c.Cluster}) })
	}
}

func (c *cluster) awaitRows(query, rows string) {
	c.Helper()
	c.await(func() error { return c.expect(c.front(), "POST /druid/v2/sql", sqlRequest(query), http.StatusOK, rows) })
}

func sqlRequest(query string) string {
	return fmt.Sprintf(`{"query": %q, "resultFormat": "array", "context": {"sqlQueryId": "q", "useResultLevelCache": false}}`, query)
}

// cancelOnAnotherBroker keeps a query waiting by taking the historicals away.
func cancelOnAnotherBroker(c *cluster) {
	other := c.Of(discovery.Broker)[1]
	c.check(c.expect(other, "DELETE /druid/v2/sql/q", "", http.StatusNotFound, ""))
	for _, p := range c.Of(discovery.Historical) {
		c.check(p.Stop())
		defer c.start(p)
	}
	var query sync.WaitGroup
	defer query.Wait()
	query.Go(func() {
		if err := c.expect(c.front(), "POST /druid/v2/sql", sqlRequest("SELECT k FROM loaded"), http.StatusInternalServerError, "canceled"); err != nil {
			c.Error(err)
		}
	})
	c.await(func() error { return c.expect(other, "DELETE /druid/v2/sql/q", "", http.StatusAccepted, "") })
}

// preferTheFastTier tells who is asked first by whose death a query notices.
func preferTheFastTier(c *cluster) {
	slow, fast := c.Of(discovery.Historical)[0], c.Of(discovery.Historical)[1]
	fast.Flags = append(fast.Flags, "--tier", "hot", "--priority", "1")
	c.check(fast.Restart(c.Context()))
	const rules = `[{"type": "loadForever", "tieredReplicants": {"hot": 1, "_default_tier": 1}}]`
	c.check(c.expect(c.front(), "POST /druid/coordinator/v1/rules/loaded", rules, http.StatusOK, ""))
	for _, victim := range []*local.Process{slow, fast} {
		c.awaitRows("SELECT COUNT(*) FROM sys.server_segments WHERE segment_id NOT LIKE 'ogham%'", "[[4]]")
		victim.Kill()
		retries := map[*local.Process]string{slow: "retries=0", fast: "retries=1"}[victim]
		c.check(c.expect(c.front(), "POST /druid/v2/sql", sqlRequest("EXPLAIN ANALYZE SELECT k FROM loaded"), http.StatusOK, retries))
		c.start(victim)
	}
}

func passJDBCOn(c *cluster) {
	expect := func(request string, status int, text string) {
		c.Helper()
		body := fmt.Sprintf(`{"request": %q, "connectionId": "c"}`, request)
		c.check(c.expect(c.Of(discovery.Historical)[0], "POST /druid/v2/sql/avatica/", body, status, text))
	}
	c.awaitMembers(c.front(), len(c.Processes))
	expect("openConnection", http.StatusOK, "openConnection")
	for range 20 {
		expect("createStatement", http.StatusOK, "statementId")
	}
	for _, p := range c.Of(discovery.Broker) {
		c.check(p.Stop())
	}
	expect("createStatement", http.StatusInternalServerError, `"response":"error"`)
}
