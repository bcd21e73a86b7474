package cluster

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/cluster/local"
	"github.com/ogham-db/ogham/test/livecheck"
)

const (
	// A blow begins about this often, unless so many are under way. Some outlast a ZooKeeper session.
	blowPause                 = time.Second
	maxBlows                  = 6
	shortestBlow, longestBlow = 500 * time.Millisecond, 10 * time.Second

	fireQueryTimeout, fireQueryPause = 10 * time.Second, 250 * time.Millisecond
	// maxShown is how many findings are printed at once.
	maxShown = 8
)

// fire is a cluster on a network of its own, with every kind of traffic. Any request may fail while blows fall.
// None may be answered wrongly, and all must work again between rounds.
type fire struct {
	*traffic
	*network
	random    *rand.Rand
	catalog   witness
	followers []*livecheck.Follower
	struck    map[string]int // by kind
	stale     int
}

func TestAClusterUnderFire(t *testing.T) {
	n := startNetwork(t)
	build(t, nil)
	f := startFire(t, n, "", fireQueryTimeout)
	wanted, err := strconv.Atoi(os.Getenv("OGHAM_TEST_FIRE"))
	f.check(err)
	defer func() {
		f.review()
		f.searchLogs()
		f.Logf("faults:\n%soperations:\n%s%7d answers lacked a commit, from a broker cut off from the catalog", list(f.struck), list(f.tallies()), f.stale)
	}()
	f.lagReplicas()
	for wanted > 0 {
		round := f.drawRound()
		round = round[:min(len(round), wanted)]
		wanted -= len(round)
		f.strike(round, func() bool { f.review(); return true })
		f.awaitCalm()
	}
	f.stopWriting()
	f.awaitCommits()
	f.writers.Wait()
	for broker := range f.brokers {
		for _, table := range f.tables {
			f.await(func() error { return f.ask(broker, table, false) })
		}
	}
	for _, follower := range f.followers {
		follower.AwaitFresh()
	}
	f.catalog.checkDeposedLeaders()
	f.catalog.awaitCompaction()
	f.Logf("%d compactions", f.catalog.count(`SELECT COUNT(*) FROM compactions`))
}

// TestEachOutage reports what clients get done while one service is away, and how soon all is well again.
func TestEachOutage(t *testing.T) {
	const watched = 15 * time.Second // so that a query which waited from the start is told why it fails
	n := startNetwork(t)
	build(t, nil)
	f := startFire(t, n, "", patience)
	for _, service := range services {
		for _, verbs := range [][2]string{{"crash", "start"}, {"pause", "resume"}} {
			struck := false // unless -test.run passes it over
			t.Run(verbs[0]+" "+service, func(t *testing.T) {
				err := f.takeAway(service, verbs[0], verbs[1]).strike(func() {
					time.Sleep(outage) // for all to notice
					f.review()
					before := f.tallies()
					time.Sleep(watched)
					during := f.tallies()
					for kind, count := range before {
						during[kind] -= count
					}
					maps.DeleteFunc(during, func(_ string, count int) bool { return count == 0 })
					failures := f.review()
					t.Logf("in %v:\n%sthe first failures: %q", watched, list(during), failures[:min(len(failures), maxShown)])
				})
				if err != nil {
					t.Fatal(err)
				}
				struck = true
			})
			if struck {
				f.awaitCalm()
			}
		}
	}
}

// startFire starts a cluster and its traffic. Unless bug is empty, its servers have that planted bug.
func startFire(t *testing.T, n *network, bug string, queryTimeout time.Duration) *fire {
	const token = "a token for the test's own network"
	c := startPrepared(t, token, func(p *local.Process) {
		h, err := n.host(p.Name)
		if err == nil {
			err = setClock(p, 0)
		}
		if err != nil {
			t.Fatal(err)
		}
		p.Address = h.address + ":8888"
		p.Command = h.inside(slices.Concat([]string{"env", "CLOCK_FILE=" + clockFile(p), "PLANTED_BUG=" + bug}, p.Command)...)
		p.Flags = append(p.Flags, "--listen", p.Address)
	}, "--publish-age", "6s", "--no-monitoring", "--admin-token", token)
	t.Cleanup(func() {
		for _, p := range c.Processes {
			if t.Failed() {
				p.Abort()
			}
			p.Kill()
		}
	})
	f := &fire{traffic: c.newTraffic(queryTimeout, fireQueryPause), network: n, random: c.seeded(), catalog: c.watchCatalog(), struck: map[string]int{}}
	f.checkClockMoves()
	f.startAppends()
	f.startChanges()
	for _, table := range []string{streamed, keyed} {
		f.readers.Go(func() { f.catalog.followCommits(f.ledger, table) })
	}
	f.startCompacting()
	for i, broker := range f.brokers {
		follow := func(query string, check func([][]client.Value) error) {
			connect := func() *client.Client { return f.clients[i] }
			f.followers = append(f.followers, livecheck.Follow(t, connect, client.StandingQuery{Query: query}, check))
		}
		for _, table := range f.tables {
			follow(totalsQuery(table), func(rows [][]client.Value) error {
				f.tally("events of standing queries")
				f.judge(f.pose(reader{broker, true}, table), totalsIn(table, rows))
				return nil
			})
			follow("SELECT lane, k, n FROM "+table+" WHERE MOD(k, 97) = 0", nil)
		}
	}
	return f
}

// strike deals blows for as long as more says, and returns when all are mended.
func (f *fire) strike(blows []blow, more func() bool) {
	var striking errgroup.Group
	var mu sync.Mutex
	striking.SetLimit(maxBlows)
	for _, b := range blows {
		// Most are short, so that the cluster gets work done between them.
		share := f.random.Float64()
		length := shortestBlow + time.Duration(share*share*float64(longestBlow-shortestBlow))
		striking.Go(func() error {
			return b.strike(func() {
				f.Logf("%s %s: %s, for %v", clock(), b.kind, b.target, length.Round(time.Millisecond))
				time.Sleep(length)
				mu.Lock()
				defer mu.Unlock()
				f.struck[b.kind]++
			})
		})
		if time.Sleep(time.Duration(f.random.Int64N(int64(2 * blowPause)))); !more() {
			break
		}
	}
	f.check(striking.Wait())
}

// awaitCalm waits until every lane takes new steps, and every reader shows them.
func (f *fire) awaitCalm() {
	began, before := time.Now(), f.snapshot()
	for _, broker := range f.brokers {
		f.awaitMembers(broker, len(f.Processes))
	}
	f.awaitCommits()
	f.await(func() error {
		for _, follower := range f.followers {
			if err := follower.Failure(); err != nil {
				f.Fatalf("a standing query has ended for good: %v", err)
			}
		}
		for which, p := range before {
			for _, broker := range f.brokers {
				for _, standing := range []bool{false, true} {
					if shown := f.shownTo(reader{broker, standing}, which); shown < p.sent() {
						return fmt.Errorf("STUCK: %s (standing: %t) shows step %d of %v, not %d", broker.Name, standing, shown, which, p.sent())
					}
				}
			}
		}
		return nil
	})
	f.review()
	f.Logf("%s all is well, %v after the last fault ended", clock(), time.Since(began).Round(100*time.Millisecond))
}

// review reports the wrong answers since it was last called, and the failures that no fault excuses.
// It returns the other failures.
func (f *fire) review() (excused []error) {
	found := f.takeFindings()
	f.stale += found.stale
	for _, failures := range found.failures {
		for _, err := range failures {
			if isOwnFault(err) {
				found.wrong = append(found.wrong, "BAD REFUSAL "+err.Error())
			} else {
				excused = append(excused, err)
			}
		}
	}
	if n := len(found.wrong); n > 0 {
		f.Errorf("%d WRONG ANSWERS:\n%s", n, strings.Join(found.wrong[:min(n, maxShown)], "\n"))
	}
	return excused
}

// isOwnFault reports whether a query was refused in a way that tells its sender not to try again.
func isOwnFault(err error) bool {
	refusal, refused := errors.AsType[*client.Refusal](err)
	return refused && refusal.Status < http.StatusBadGateway && refusal.Status != http.StatusTooManyRequests
}

var crashLine = regexp.MustCompile(`(?m)^.*(panic[: ]|fatal error).*$`)

func (f *fire) searchLogs() {
	for _, p := range f.Processes {
		log, err := os.ReadFile(p.LogPath())
		if line := crashLine.Find(log); err != nil || line != nil {
			f.Errorf("%s: %v %.500s", p.LogPath(), err, line)
		}
	}
}

func list(counts map[string]int) string {
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%7d %s\n", counts[kind], kind)
	}
	return text.String()
}
