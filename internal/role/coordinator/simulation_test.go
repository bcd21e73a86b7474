package coordinator

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

// simulation is a cluster whose orders and reports are late, lost and repeated, and whose loads take time.
type simulation struct {
	testing.TB
	random   *rand.Rand
	settings Settings
	tables   []governedTable
	servers  []*simulated
	orders   dispatcher
	network  []message
	now      int

	loads        int // that servers have begun
	longestRound time.Duration
	replicas     map[metadata.SegmentID]int // warm ones
	wentCold     int                        // times that an order took a segment's last warm replica
}

type simulated struct {
	ledger  *inventory.Ledger
	truth   map[metadata.SegmentID]serving.Holding
	loading []metadata.SegmentID
	seen    inventory.Inventory // by the coordinator
}

type message struct {
	due   int
	to    *simulated
	order serving.Order
}

func newSimulation(t testing.TB, tables, segmentsEach int, rules string) *simulation {
	s := &simulation{TB: t, random: rand.New(rand.NewPCG(1, 2)), settings: must(readSettings()), replicas: map[metadata.SegmentID]int{}}
	for table := range tables {
		segments := make([]*metadata.Segment, segmentsEach)
		for i := range segments {
			start := int64(i/4) * chrono.Day
			segments[i] = &metadata.Segment{File: metadata.File{
				ID: metadata.SegmentID(fmt.Sprintf("%013d%013d", table, i)), SizeBytes: 100<<20 + s.random.Int64N(400<<20),
				Chunk: chrono.Interval{Start: start, End: start + chrono.Day},
			}}
		}
		s.tables = append(s.tables, governedTable{segments: segments})
	}
	s.setRules(rules)
	return s
}

func (s *simulation) setRules(rules string) {
	for i := range s.tables {
		s.tables[i].policy = NewPolicy(must(ParseRules([]byte(rules))), 0)
	}
}

// add starts servers, which take turns among some racks.
func (s *simulation) add(count, racks int, like discovery.Server) {
	for i := range count {
		like.ID = fmt.Sprintf("h%04d", len(s.servers))
		if like.Address = like.ID; racks > 0 {
			like.Rack = fmt.Sprint("rack", i%racks)
		}
		s.servers = append(s.servers, &simulated{
			ledger: inventory.NewLedger(), truth: map[metadata.SegmentID]serving.Holding{},
			seen: inventory.Inventory{Server: like, Holdings: map[metadata.SegmentID]serving.Holding{}},
		})
	}
}

func (s *simulation) kill(n int) {
	for id, holding := range s.servers[n].truth {
		if holding.State == serving.Warm {
			s.replicas[id]--
		}
	}
	dead := s.servers[n]
	s.servers = slices.Delete(s.servers, n, n+1)
	s.network = slices.DeleteFunc(s.network, func(m message) bool { return m.to == dead })
}

func (s *simulation) chance(percent int) bool { return s.random.IntN(100) < percent }

// step reports whether the cluster is at rest.
func (s *simulation) step() bool {
	s.now++
	atRest := true
	for _, server := range s.servers {
		atRest = s.work(server) && atRest
	}
	began := time.Now()
	situation := &situation{settings: s.settings, tables: s.tables}
	for _, server := range s.servers {
		seen := server.seen
		seen.Holdings = maps.Clone(seen.Holdings)
		situation.servers = append(situation.servers, seen)
	}
	orders := s.orders.round(situation)
	s.longestRound = max(s.longestRound, time.Since(began))

	for _, server := range s.servers {
		for order, found := orders[server.seen.ID]; found && !s.chance(10); found = s.chance(20) {
			s.network = append(s.network, message{s.now + s.random.IntN(2)*s.random.IntN(4), server, order})
		}
	}
	s.random.Shuffle(len(s.network), func(i, j int) { s.network[i], s.network[j] = s.network[j], s.network[i] })
	s.network = slices.DeleteFunc(s.network, func(m message) bool {
		if m.due <= s.now {
			s.deliver(m.to, m.order)
		}
		return m.due <= s.now
	})
	return atRest && len(orders) == 0
}

// work finishes a server's loads and has it report, unless either is held up. It says whether there was no news.
func (s *simulation) work(server *simulated) bool {
	if !s.chance(20) {
		for _, id := range server.loading {
			if holding := server.truth[id]; holding.State == serving.Loading {
				holding.State = serving.Warm
				server.truth[id] = holding
				server.ledger.Set(holding)
				s.replicas[id]++
			}
		}
		server.loading = nil
	}
	report := server.ledger.Since(server.seen.Cursor)
	quiet := report.Cursor == server.seen.Cursor && len(server.loading) == 0
	if s.chance(20) {
		return quiet
	}
	if server.seen.Cursor = report.Cursor; report.Whole {
		clear(server.seen.Holdings)
	}
	for _, holding := range report.Holdings {
		if server.seen.Holdings[holding.ID] = holding; holding.State == serving.Absent {
			delete(server.seen.Holdings, holding.ID)
		}
	}
	return quiet
}

func (s *simulation) deliver(server *simulated, order serving.Order) {
	if !server.ledger.Apply(order, func(serving.Stored) serving.State { return serving.Loading }) {
		return
	}
	for _, id := range order.Drop {
		if server.truth[id].State == serving.Warm {
			if s.replicas[id]--; s.replicas[id] == 0 {
				s.wentCold++
			}
		}
		delete(server.truth, id)
	}
	for _, stored := range order.Load {
		if _, held := server.truth[stored.ID]; held {
			s.Fatalf("%s was told to load %s, which it has", server.seen.ID, stored.ID)
		}
		server.truth[stored.ID] = serving.Holding{ID: stored.ID, SizeBytes: stored.SizeBytes, State: serving.Loading}
		server.loading, s.loads = append(server.loading, stored.ID), s.loads+1
	}
}

// settle runs until nothing happens any more, and returns how many loads that took.
func (s *simulation) settle() int {
	s.Helper()
	before := s.loads
	for rounds := 0; !s.step(); rounds++ {
		if rounds == 500 {
			s.Fatal("the cluster does not come to rest")
		}
	}
	return s.loads - before
}

// check verifies that each segment has so many replicas in a tier, in so many racks, and that the tier is even.
func (s *simulation) check(tier string, replicas, racks int) {
	s.Helper()
	var shares []float64
	held := map[metadata.SegmentID][]string{}
	for _, server := range s.servers {
		if server.seen.TierName() != tier || slices.Contains(s.settings.DecommissioningNodes, server.seen.ID) {
			continue
		}
		var bytes int64
		for id, holding := range server.truth {
			bytes, held[id] = bytes+holding.SizeBytes, append(held[id], server.seen.Rack)
		}
		shares = append(shares, float64(bytes)/float64(max(server.seen.CacheBytes, 1)))
	}
	for _, table := range s.tables {
		for _, segment := range table.segments {
			in := held[segment.ID]
			if slices.Sort(in); len(in) != replicas || len(slices.Compact(in)) != racks {
				s.Fatalf("%s is in the racks %q of %s; want %d replicas in %d racks", segment.ID, held[segment.ID], tier, replicas, racks)
			}
		}
	}
	if least, most := slices.Min(shares), slices.Max(shares); most > least*1.12 {
		s.Errorf("the servers of %s hold from %g to %g", tier, least, most)
	}
}

const twoReplicas = `[{"type": "loadForever"}]`

// deal gives each segment two replicas, sparing the many rounds that the throttles would take.
func (s *simulation) deal() {
	orders, next := make([]serving.Order, len(s.servers)), 0
	for _, table := range s.tables {
		for _, segment := range table.segments {
			for range 2 {
				orders[next].Load, next = append(orders[next].Load, serving.StoredOf(segment)), (next+1)%len(orders)
			}
		}
	}
	for i, server := range s.servers {
		orders[i].After = server.ledger.Since(serving.Cursor{}).Cursor.OrderMark
		s.deliver(server, orders[i])
		for !s.work(server) {
			continue
		}
	}
}

// grow lets a cluster come to rest, adds a server and loses one.
func (s *simulation) grow(segments int) (share, moved int) {
	servers := len(s.servers)
	s.settle()
	s.check(discovery.DefaultTier, 2, 2)

	s.add(1, 1, discovery.Server{CacheBytes: 4 << 40})
	share, moved = 2*segments/(servers+1), s.settle()
	if s.check(discovery.DefaultTier, 2, 2); moved > share*12/10 {
		s.Errorf("a new server's share is %d segments, and %d moved", share, moved)
	}

	s.kill(3)
	if loads := s.settle(); loads > share*15/10 {
		s.Errorf("a server with %d segments died, and %d were loaded", share, loads)
	}
	if s.check(discovery.DefaultTier, 2, 2); s.wentCold > 0 {
		s.Errorf("%d segments lost their last replica to an order", s.wentCold)
	}
	return share, moved
}

func TestAClusterGrows(t *testing.T) {
	s := newSimulation(t, 5, 2000, twoReplicas)
	s.add(40, 5, discovery.Server{CacheBytes: 4 << 40})
	s.grow(10_000)
}

func BenchmarkAThousandServers(b *testing.B) {
	for b.Loop() {
		s := newSimulation(b, 100, 10_000, twoReplicas)
		s.add(1000, 5, discovery.Server{CacheBytes: 4 << 40})
		s.deal()
		share, moved := s.grow(1_000_000)
		b.ReportMetric(float64(s.now), "rounds")
		b.ReportMetric(s.longestRound.Seconds(), "s/longest-round")
		b.ReportMetric(float64(moved)/float64(share), "moved/share")
	}
}

func TestTiersRacksAndRules(t *testing.T) {
	s := newSimulation(t, 2, 400, `[{"type": "loadForever", "tieredReplicants": {"hot": 3, "_default_tier": 1}}]`)
	s.add(4, 1, discovery.Server{Tier: "hot", CacheBytes: 1 << 40})
	s.add(2, 0, discovery.Server{CacheBytes: 1 << 40})
	s.add(1, 0, discovery.Server{CacheBytes: 2 << 40})
	s.settle()
	s.check("hot", 3, 1)
	s.check(discovery.DefaultTier, 1, 1)

	s.add(4, 0, discovery.Server{Tier: "hot", Rack: "other", CacheBytes: 1 << 40})
	s.settle()
	s.check("hot", 3, 2)

	s.settings.DecommissioningNodes = []string{"h0000", "h0007"}
	s.settle()
	if s.check("hot", 3, 2); len(s.servers[0].truth)+len(s.servers[7].truth) > 0 {
		t.Error("decommissioned servers keep segments")
	}

	s.setRules(`[{"type": "loadForever", "tieredReplicants": {"misspelt": 1}}]`)
	s.settle()
	s.setRules(`[{"type": "broadcastForever"}]`)
	s.settle()
	s.setRules(`[{"type": "loadForever", "tieredReplicants": {"_default_tier": 2}}]`)
	s.settle()
	s.check("hot", 0, 0)
	if s.wentCold > 0 {
		t.Errorf("%d segments lost their last replica", s.wentCold)
	}

	s.setRules(`[{"type": "loadForever", "useDefaultTierForNull": false}]`)
	s.settle()
	s.check(discovery.DefaultTier, 0, 0)
}

func TestNeighboursInTimeAreKeptApart(t *testing.T) {
	s := newSimulation(t, 1, 2000, `[{"type": "loadForever", "tieredReplicants": {"_default_tier": 1}}]`)
	s.add(4, 0, discovery.Server{})
	s.step()
	s.settle()
	for _, server := range s.servers {
		for week := range slices.Chunk(s.tables[0].segments, 28) {
			if held := slices.DeleteFunc(slices.Clone(week), func(s *metadata.Segment) bool { return server.truth[s.ID].ID == "" }); len(held) > 14 {
				t.Fatalf("%s has %d of a week's 28 segments", server.seen.ID, len(held))
			}
		}
	}
}

func TestCachesAreNotOverfilled(t *testing.T) {
	s := newSimulation(t, 1, 400, twoReplicas)
	s.add(3, 0, discovery.Server{CacheBytes: 10 << 30})
	s.settle()
	for _, server := range s.servers {
		var bytes int64
		for _, holding := range server.truth {
			bytes += holding.SizeBytes
		}
		if bytes < 8<<30 || bytes > 9<<30+100 {
			t.Errorf("%s holds %d MiB of 10 GiB", server.seen.ID, bytes>>20)
		}
	}
	if newest := s.tables[0].segments[399]; s.replicas[newest.ID] == 0 {
		t.Error("the newest segment is cold")
	}
}

func TestThrottles(t *testing.T) {
	s := newSimulation(t, 1, 400, twoReplicas)
	s.settings = Settings{MaxSegmentsToMove: 7, ReplicationThrottleLimit: 20, MaxSegmentsInNodeLoadingQueue: 50}
	run := func(mostEach, mostInAll int) {
		for !s.step() {
			all := 0
			for _, server := range s.servers {
				if all += len(server.loading); len(server.loading) > mostEach || all > mostInAll {
					t.Fatalf("%s is loading %d segments, and at least %d are being loaded", server.seen.ID, len(server.loading), all)
				}
			}
		}
	}
	s.add(3, 0, discovery.Server{})
	run(50, 150)
	s.add(1, 0, discovery.Server{})
	run(7, 7)
	s.check(discovery.DefaultTier, 2, 1)
}
