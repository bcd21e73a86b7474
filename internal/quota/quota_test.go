package quota

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
)

// cluster is servers on one catalog and a fake clock. The first leads.
type cluster struct {
	*testing.T
	catalog *metadata.Catalog
	servers []*Service
}

func simulate(t *testing.T, servers int, limits string, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		catalog, err := metadata.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog"), metadata.Options{})
		c := &cluster{T: t, catalog: catalog}
		c.must(err)
		defer catalog.Close()
		for _, name := range []metadata.Tenant{"a", "b"} {
			c.must(catalog.Edit(t.Context(), func(e metadata.Edit) error { return e.AddTenant(name) }))
		}
		c.must(c.set("a", limits))
		for i := range servers {
			c.servers = append(c.servers, New(Config{
				Self: fmt.Sprint(i), MaxQueries: 8, Catalog: catalog, Budget: memory.NewBudget(1 << 30), Log: slog.Default(),
				Leads: func() bool { return i == 0 },
				Tell:  func(ctx context.Context, r Report) (Standings, error) { return c.servers[0].Settle(ctx, r) },
			}))
		}
		test(c)
	})
}

func (c *cluster) must(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) want(got any, want string) {
	if c.Helper(); fmt.Sprint(got) != want {
		c.Errorf("got %v, want %s", got, want)
	}
}

func (c *cluster) set(tenant metadata.Tenant, limits string) error {
	var changes map[Limit]*int64
	c.must(json.Unmarshal([]byte(limits), &changes))
	return Change(c.Context(), c.catalog, tenant, changes)
}

func (c *cluster) exchange() {
	for _, s := range c.servers {
		s.exchange(c.Context())
		s.mu.Lock()
		s.admitWaiting()
		s.mu.Unlock()
	}
	synctest.Wait()
}

// turn is a query that has been let in.
type turn struct {
	name string
	end  func()
}

// ask starts queries, which go to started when their turns come. Those that still wait end with the test.
func (c *cluster) ask(server int, tenant metadata.Tenant, count int, q Query, started chan<- turn) {
	for range count {
		go func() {
			if _, end, err := c.servers[server].For(tenant).Admit(c.Context(), q); err == nil {
				started <- turn{fmt.Sprint(tenant, ":", q.Priority), end}
			}
		}()
		synctest.Wait()
	}
}

func (c *cluster) wantRefused(tenant metadata.Tenant, q Query, limit Limit) {
	c.Helper()
	if _, _, err := c.servers[0].For(tenant).Admit(c.Context(), q); errs.KindOf(err) != errs.Overloaded || !strings.Contains(err.Error(), string(limit)) {
		c.Errorf("got %v, want a refusal for %s", err, limit)
	}
}

func TestLimitsAreInheritedAndChecked(t *testing.T) {
	simulate(t, 0, `{"weight": 3, "concurrentQueries": -1, "storedBytes": 1}`, func(c *cluster) {
		c.must(c.set(Defaults, `{"storedBytes": 5, "waitingQueries": -1}`))
		c.must(c.set("a", `{"storedBytes": null}`))
		s := c.catalog.Snapshot()
		c.want([]Limits{Effective(s, "a"), Effective(s, "b"), Effective(s, metadata.DefaultTenant)},
			"[map[storedBytes:5 weight:3] map[concurrentQueries:32 storedBytes:5 weight:1] map[weight:1]]")
		for _, bad := range []string{`{"weight": 0}`, `{"weight": -1}`, `{"storedbytes": 1}`, `{"lane:": 1}`, `{"storedBytes": -2}`} {
			c.want(errs.KindOf(c.set("a", bad)) == errs.BadRequest, "true")
		}
	})
}

func TestTurnsGoByTenantAndThenByPriority(t *testing.T) {
	simulate(t, 1, `{"waitingQueries": 4, "lane:slow": 1}`, func(c *cluster) {
		started := make(chan turn, 100)
		c.ask(0, "a", 1, Query{Lane: "slow"}, started)
		c.wantRefused("a", Query{Lane: "slow"}, "lane:slow")
		c.ask(0, "a", 8, Query{}, started)
		c.ask(0, "a", 1, Query{Priority: 9}, started)
		c.wantRefused("a", Query{}, WaitingQueries)
		c.want(len(started), "6") // of 8 turns
		(<-started).end()
		synctest.Wait()
		var running []turn
		for len(started) > 0 {
			running = append(running, <-started)
		}
		c.want(running[len(running)-1].name, "a:9")

		c.ask(0, "b", 5, Query{Priority: -9}, started)
		c.want(len(started), "1")
		<-started
		for _, ended := range running[:2] {
			ended.end()
			synctest.Wait()
			c.want((<-started).name, "b:-9")
		}
	})
}

func TestRatesHoldForAWholeCluster(t *testing.T) {
	for _, busy := range [][]int{{0}, {2}, {0, 1, 2}} {
		simulate(t, 3, `{"ingestEventsPerSecond": 1000}`, func(c *cluster) {
			const seconds, batch, step = 100, 70, 10 * time.Millisecond
			accepted := 0
			for elapsed := time.Duration(0); elapsed < seconds*time.Second; elapsed += step {
				for _, server := range busy {
					if tenant := c.servers[server].For("a"); tenant.AdmitIngest() == nil {
						tenant.Spend(batch, 0)
						accepted += batch
					}
				}
				if time.Sleep(step); elapsed%exchangeInterval == 0 {
					c.exchange()
				}
			}
			if accepted < 1000*(seconds-1) || accepted > 1000*(seconds+2*len(busy)) {
				c.Errorf("servers %v took %d events in %d s", busy, accepted, seconds)
			}
		})
	}
}

func TestOpenQueriesCountAcrossACluster(t *testing.T) {
	simulate(t, 2, `{"concurrentQueries": 4, "standingQueries": 3}`, func(c *cluster) {
		first, second := make(chan turn, 100), make(chan turn, 100)
		c.ask(1, "a", 20, Query{}, first)
		c.must(c.servers[1].For("a").AddStanding(2))
		c.exchange()
		c.exchange()
		c.want([]bool{c.servers[0].For("a").AddStanding(2) == nil, c.servers[0].For("a").AddStanding(1) == nil}, "[false true]")
		c.ask(0, "a", 16, Query{}, second)
		c.exchange()
		for range 4 {
			(<-first).end()
		}
		c.exchange()
		c.exchange()
		c.want([]int{len(first), len(second)}, "[2 2]")
	})
}

func TestAStreamIsSlowedUntilALimitIsLifted(t *testing.T) {
	simulate(t, 1, `{"ingestBytesPerSecond": 100}`, func(c *cluster) {
		tenant, began := c.servers[0].For("a"), time.Now()
		tenant.Spend(1, 599)
		c.want(errs.WaitOf(tenant.AdmitIngest()).Round(time.Second), "5s")
		c.must(tenant.AwaitIngest(c.Context()))
		c.want(time.Since(began).Round(time.Second), "5s")

		tenant.Spend(1, 1<<40)
		time.AfterFunc(5*time.Second, func() { c.want(c.set("a", `{"ingestBytesPerSecond": -1}`), "<nil>") })
		c.must(tenant.AwaitIngest(c.Context()))
		c.want(time.Since(began).Round(time.Second), "10s")
	})
}

func TestUsageAddsUpAcrossServersAndTime(t *testing.T) {
	simulate(t, 2, `{}`, func(c *cluster) {
		rows := func(tenant metadata.Tenant) (rows []string) {
			events := UsageSchema().Index(ingestedEvents)
			c.must(c.servers[0].EachUsage(c.Context(), tenant, func(row ...any) { rows = append(rows, fmt.Sprint(row[2], "/", row[1], "s:", row[events])) }))
			return rows
		}
		for range 2 {
			for _, s := range c.servers {
				s.For("a").Ingested(5, 50)
				c.must(s.flush(c.Context()))
			}
			time.Sleep(time.Minute)
		}
		c.servers[0].For("b").Ingested(1, 1)
		c.want(rows(""), "[a/60s:10 a/60s:10 b/60s:1]")
		for _, want := range []struct {
			after time.Duration
			rows  string
		}{{time.Hour, "[a/60s:10 a/60s:10]"}, {4 * time.Hour, "[a/3600s:20]"}, {200 * time.Hour, "[a/86400s:20]"}, {10000 * time.Hour, "[]"}} {
			time.Sleep(want.after)
			c.must(c.catalog.CondenseUsage(c.Context()))
			c.want(rows("a"), want.rows)
		}
	})
}

func TestLoweringARateShutsNobodyOutForLong(t *testing.T) {
	for spent, want := range map[int64]string{1_000_000: "1s", 4_000_000: "3s"} {
		for server := range 2 { // the leader, and one that has yet to tell it
			simulate(t, 2, `{"ingestBytesPerSecond": 1000000}`, func(c *cluster) {
				tenant, began := c.servers[server].For("a"), time.Now()
				tenant.Spend(1, spent)
				c.must(c.set("a", `{"ingestBytesPerSecond": 100}`))
				c.exchange()
				c.must(tenant.AwaitIngest(c.Context()))
				c.want(time.Since(began).Round(time.Second), want)
			})
		}
	}
}
