//go:build unix

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/local"
	"github.com/ogham-db/ogham/internal/errs"
)

const operatorToken = "the-operators-token"

// TestCells has the second server of each role in the cell east. Rows are published only when a stream changes
// hands, so each move and kill meets rows that are not.
func TestCells(t *testing.T) {
	c := startCluster(t, "--admin-token", operatorToken)
	c.token = operatorToken
	east := map[discovery.Role]*local.Process{}
	for _, role := range discovery.CellRoles {
		east[role] = c.Of(role)[1]
		c.check(east[role].Stop())
		east[role].Flags = append(east[role].Flags, "--cell", "east")
		c.start(east[role])
	}
	c.awaitRows("SELECT cell, COUNT(*) FROM sys.servers GROUP BY 1 ORDER BY 1", `[[null,4],["default",3],["east",3]]`)
	c.check(c.expect(c.leader(discovery.Overlord), "GET /metrics", "", http.StatusOK, `ogham_wanted_replicas{cell="east",role="historical",tier="_default_tier"} 1`))
	master := &local.Process{Name: "a master", Role: discovery.Broker, Address: c.Of(discovery.Coordinator)[0].Address}
	stays, moves := c.addTenant("stays", c.front(), master), c.addTenant("moves", c.Of(discovery.Broker)...)
	c.check(c.expect(c.front(), "POST /api/v1/tenants/moves/cell", `{"cell": "west"}`, http.StatusBadRequest, "no broker or historical or middleManager"))
	moves.check(moves.expect(c.front(), "POST /druid/indexer/v1/task", smallTask, http.StatusOK, "task"))
	moves.awaitRows("SELECT COUNT(*) FROM loaded", "[[2]]")

	staying, moving := stays.startTraffic(), moves.startTraffic()
	phase := func(name string, excused []*local.Process, run func()) {
		t.Logf("%s %s", clock(), name)
		run()
		staying.checkUnharmed(nil)
		moving.checkUnharmed(excused)
	}
	phase("start", nil, func() {})
	phase("move with JDBC and a standing query open", nil, func() { moves.moveWithClientsOpen(func() { c.move("moves", "east") }) })
	phase("every door", nil, func() { moves.useEveryDoor(east) })
	phase("move back", nil, func() { moves.moveWithClientsOpen(func() { c.move("moves", "default") }) })
	phase("move again", nil, func() { c.move("moves", "east") })
	phase("kill the cell, and move its tenant", moving.brokers, func() {
		for _, p := range east {
			p.Kill()
		}
		c.awaitMembers(c.front(), len(c.Processes)-len(east))
		c.await(func() error {
			return c.expect(c.front(), "GET /api/v1/cells", "", http.StatusOK, `"name":"east","tenants":1,"roles":[{"role":"broker","running":0,"wanted":`)
		})
		staying.awaitIngestion()
		c.move("moves", "default")
		moves.awaitRows("SELECT COUNT(*) FROM loaded", "[[2]]")
	})
	phase("join the default cell", moving.brokers[1:], func() {
		for _, p := range east {
			p.Flags = p.Flags[:len(p.Flags)-2]
			c.start(p)
		}
		c.awaitRows("SELECT COUNT(*) FROM sys.servers WHERE cell = 'default'", "[[6]]")
	})
	phase("drain", moving.brokers[1:], func() {
		for _, role := range discovery.CellRoles {
			c.check(east[role].Stop())
		}
	})
	for _, load := range []*traffic{staying, moving} {
		load.stopWriting()
		load.writers.Wait()
		load.awaitIngestion()
		load.report(moving.brokers[1:])
	}
}

// addTenant returns the cluster as a new tenant's administrator sees it, through some brokers.
func (c *cluster) addTenant(name string, brokers ...*local.Process) *cluster {
	c.check(c.expect(c.front(), "POST /api/v1/tenants/"+name, "", http.StatusOK, ""))
	own := &cluster{T: c.T, Cluster: &local.Cluster{Processes: brokers}, name: c.name + "-" + name, token: c.token, tenant: name}
	c.check(own.expect(c.front(), "POST /api/v1/users/ann", `{"password": "a long password", "roles": ["admin"]}`, http.StatusOK, ""))
	_, reply, err := own.call(c.front(), "POST /api/v1/keys/all", `{"roles": ["admin", "external"]}`)
	var key struct{ Token string }
	c.check(errors.Join(err, json.Unmarshal([]byte(reply), &key)))
	own.token = key.Token
	return own
}

// move returns once no other cell does anything for the tenant.
func (c *cluster) move(tenant, cell string) {
	c.Helper()
	path := " /api/v1/tenants/" + tenant + "/cell"
	c.check(c.expect(c.front(), "POST"+path, fmt.Sprintf(`{"cell": %q}`, cell), http.StatusOK, cell))
	c.await(func() error {
		return c.expect(c.front(), "GET"+path, "", http.StatusOK, fmt.Sprintf(`{"cell":%q,"name":%q,"segmentsToMove":0,"streamsToMove":0}`, cell, tenant))
	})
}

// checkUnharmed wants new events in the answers, and no wrong answer. No request may have failed, but on excused brokers.
func (t *traffic) checkUnharmed(excused []*local.Process) {
	t.Helper()
	t.awaitIngestion()
	t.Logf("  %s had %d answers", t.tenant, t.report(excused).answers)
	for which, p := range t.snapshot() {
		if p.lastRefusal != nil && excused == nil && !errors.Is(p.lastRefusal, context.DeadlineExceeded) { // pushers are impatient
			t.Errorf("  A PUSH FAILED: %v", p.lastRefusal)
		}
		t.update(which, func(p *progress) { p.lastRefusal = nil })
	}
}

// moveWithClientsOpen begins a JDBC result and a standing query before a move, and goes on with both after it.
func (c *cluster) moveWithClientsOpen(move func()) {
	anonymous := &cluster{T: c.T}
	jdbc := func(fields string, status int, text string) string {
		c.Helper()
		got, reply, err := anonymous.call(c.front(), "POST /druid/v2/sql/avatica", `{"connectionId": "`+strings.Repeat("c", 32)+`", `+fields+`}`)
		if c.check(err); got != status || !strings.Contains(reply, text) {
			c.Fatalf("%s: want %d and %s, got %d: %.500s", fields, status, text, got, reply)
		}
		return reply
	}
	const (
		open  = `"request": "openConnection", "info": {"user": "moves/ann", "password": "a long password"}`
		query = `"request": "prepareAndExecute", "statementId": 1, "sql": "SELECT a.n FROM pushed a, pushed b, pushed c LIMIT 60000", "maxRowsTotal": -1`
		fetch = `"request": "fetch", "statementId": 1, "offset": %d, "fetchMaxRowCount": 1`
	)
	jdbc(open, http.StatusOK, "openConnection")
	var begun struct {
		Results []struct{ FirstFrame struct{ Rows []any } }
	}
	c.check(json.Unmarshal([]byte(jdbc(query, http.StatusOK, `"done":false`)), &begun))

	api, err := client.New(c.front().URL(), c.token)
	c.check(err)
	moved := false
	for _, err := range api.Live(c.Context(), "", client.StandingQuery{Query: "SELECT COUNT(*) FROM pushed"}) {
		if err == nil && !moved {
			move()
			moved = true
		} else if err != nil && (errs.KindOf(err) != errs.Unavailable || !strings.Contains(err.Error(), "moved")) {
			c.Fatalf("the standing query ended with %v", err)
		}
	}
	jdbc(fmt.Sprintf(fetch, len(begun.Results[0].FirstFrame.Rows)), http.StatusOK, `"rows":[[`)
	jdbc(query, http.StatusInternalServerError, `"errorCode":1`) // the driver connects again
	jdbc(open, http.StatusOK, "openConnection")
	jdbc(query, http.StatusOK, `"rows":[[`)
	jdbc(`"request": "closeConnection"`, http.StatusOK, "closeConnection")
}

// useEveryDoor sends requests to the default cell's broker, and wants the tenant's cell to have served them.
func (c *cluster) useEveryDoor(cell map[discovery.Role]*local.Process) {
	routes := []string{"POST /druid/v2/sql/avatica", "POST /druid/v2/sql", "POST /api/v1/tables/{table}/events", "POST /api/v1/live"}
	for route, body := range map[string]string{
		"POST /druid/v2":                    `{"queryType": "timeBoundary", "dataSource": "loaded"}`,
		"POST /api/v1/events":               `{"eventType": "typed"}`,
		"POST /v1/logs":                     `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "a"}}]}]}]}`,
		"POST /api/v1/progressive":          sqlRequest("SELECT COUNT(*) FROM loaded"),
		"GET /api/v1/tables/{table}/schema": "",
		"POST /api/v1/tables/{table}/load":  "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\n\r\ntimestamp,k\n2024-01-01,a\n\r\n--b--\r\n",
	} {
		table := map[bool]string{true: "uploaded", false: "loaded"}[strings.HasSuffix(route, "load")]
		c.check(c.expect(c.front(), strings.Replace(route, "{table}", table, 1), body, http.StatusOK, ""))
		routes = append(routes, route)
	}
	api, err := client.New(c.front().URL(), c.token)
	c.check(err)
	for _, err := range api.Live(c.Context(), "", client.StandingQuery{Query: "SELECT COUNT(*) FROM pushed"}) {
		c.check(err)
		break
	}
	operator := &cluster{T: c.T, token: operatorToken}
	for _, route := range routes {
		c.await(func() error {
			return operator.expect(cell[discovery.Broker], "GET /metrics", "", http.StatusOK, fmt.Sprintf("ogham_request_seconds_count{route=%q}", route))
		})
	}
	c.check(c.expect(c.front(), "POST /druid/indexer/v1/task", smallTask, http.StatusOK, "task"))
	c.awaitRows("SELECT status, location FROM sys.tasks ORDER BY created_time DESC LIMIT 1", fmt.Sprintf(`[["SUCCESS",%q]]`, cell[discovery.MiddleManager].Address))
}
