package coordinator

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

// fillPercent of a cache is for assigned segments. The rest is for the cold ones that queries fetch.
const fillPercent = 90

// situation is all that placement depends on.
type situation struct {
	settings Settings
	tables   []governedTable
	servers  []inventory.Inventory    // with the orders that are on their way counted as done
	busy     map[string]serving.Order // by id, the servers that can take no order now
	round    uint64                   // varies the sampling
}

type governedTable struct {
	segments []*metadata.Segment // in order of time
	policy   Policy
	cell     metadata.Cell
}

// layout is a situation in the form that planning works on, and changes as it goes.
type layout struct {
	items []item // by table, then time
	nodes []*node
	tiers []*tier
}

// item is a segment.
type item struct {
	*metadata.Segment
	chunk    chrono.Interval // a copy, for the sake of the processor's cache
	table    int32
	wanted   []int // replicas, by tier
	needed   bool  // the rule wants it warm, whether or not that is possible
	replicas []replica
}

type replica struct {
	*node
	warm    bool
	leaving bool // it is not one of those wanted, and goes once they are warm
}

type tier struct {
	index  int
	name   string
	active []*node // not being decommissioned
	racks  int     // among those
	// bytes and weight are the sums of the active nodes'.
	bytes, weight float64
}

// node is a historical.
type node struct {
	id              string
	tier            *tier
	rack            int // within the tier; one with no rack has one to itself
	decommissioning bool
	busy            bool
	weight          float64 // its share of the tier
	roomBytes       int64
	bytes           int64 // of what will stay
	loading         int
	items           []int32 // in order
	order           serving.Order
}

func newLayout(s *situation) *layout {
	l := &layout{}
	l.addNodes(s)
	index := l.addItems(s)
	held := make([][]heldItem, len(l.nodes))
	counts, total := make([]int32, len(l.items)), 0
	for n, server := range s.servers {
		held[n] = make([]heldItem, 0, len(server.Holdings))
		for id, holding := range server.Holdings {
			l.nodes[n].roomBytes -= holding.SizeBytes
			if i, found := index[id]; found {
				held[n], total = append(held[n], heldItem{i, holding.State == serving.Warm}), total+1
				counts[i]++
				l.nodes[n].grow(holding.SizeBytes)
			} else {
				l.nodes[n].order.Drop = append(l.nodes[n].order.Drop, id)
			}
		}
	}
	replicas := make([]replica, total)
	for i, count := range counts {
		l.items[i].replicas, replicas = replicas[:0:count], replicas[count:]
	}
	for n, node := range l.nodes {
		slices.Sort(node.order.Drop)
		node.items = make([]int32, 0, len(held[n]))
		for _, h := range held[n] {
			if l.items[h.item].replicas = append(l.items[h.item].replicas, replica{node: node, warm: h.warm}); !h.warm {
				node.loading++
			}
		}
	}
	for i := range l.items {
		for _, r := range l.items[i].replicas {
			r.items = append(r.items, int32(i))
		}
	}
	return l
}

type heldItem struct {
	item int32
	warm bool
}

func (l *layout) addNodes(s *situation) {
	tiers, racks := map[string]*tier{}, map[[2]string]int{}
	unlimited := slices.ContainsFunc(s.servers, func(server inventory.Inventory) bool { return server.CacheBytes == 0 })
	for _, server := range s.servers {
		t := tiers[server.TierName()]
		if t == nil {
			t = &tier{index: len(l.tiers), name: server.TierName()}
			tiers[t.name], l.tiers = t, append(l.tiers, t)
		}
		n := &node{
			id: server.ID, tier: t, weight: 1, roomBytes: 1 << 62,
			decommissioning: slices.Contains(s.settings.DecommissioningNodes, server.Address),
		}
		_, n.busy = s.busy[server.ID]
		if server.CacheBytes > 0 {
			n.roomBytes = server.CacheBytes - server.CacheBytes/100*(100-fillPercent)
		}
		if !unlimited {
			n.weight = float64(server.CacheBytes)
		}
		if l.nodes = append(l.nodes, n); n.decommissioning {
			continue
		}
		rack := [2]string{t.name, cmp.Or(server.Rack, "/"+server.ID)}
		if racks[rack] == 0 {
			t.racks++
			racks[rack] = t.racks
		}
		n.rack, t.active, t.weight = racks[rack], append(t.active, n), t.weight+n.weight
	}
}

// addItems leaves out what the rules drop. A file that tables share is one item, with the most replicas that any wants.
func (l *layout) addItems(s *situation) map[metadata.SegmentID]int32 {
	count := 0
	for _, table := range s.tables {
		count += len(table.segments)
	}
	index := make(map[metadata.SegmentID]int32, count)
	l.items = make([]item, 0, count)
	for t, table := range s.tables {
		demands := make([]item, len(table.policy))
		for i, verdict := range table.policy {
			demands[i] = l.demand(verdict)
		}
		for _, segment := range table.segments {
			rule := table.policy.index(segment.Chunk)
			if table.policy[rule].Drop {
				continue
			}
			if i, shared := index[segment.ID]; shared {
				l.items[i].raise(demands[rule])
				continue
			}
			it := demands[rule]
			it.Segment, it.chunk, it.table = segment, segment.Chunk, int32(t)
			index[segment.ID], l.items = int32(len(l.items)), append(l.items, it)
		}
	}
	return index
}

func (l *layout) demand(verdict Verdict) item {
	it := item{wanted: make([]int, len(l.tiers)), needed: verdict.KeepsWarm()}
	for i, t := range l.tiers {
		it.wanted[i] = verdict.ReplicasAmong(t.name, len(t.active))
	}
	return it
}

func (it *item) raise(demand item) {
	it.wanted, it.needed = slices.Clone(it.wanted), it.needed || demand.needed
	for t, replicas := range demand.wanted {
		it.wanted[t] = max(it.wanted[t], replicas)
	}
}

func (n *node) grow(bytes int64) {
	if n.bytes += bytes; !n.decommissioning {
		n.tier.bytes += float64(bytes)
	}
}

// fill is 1 if the node, with some more bytes, would hold just its share of the tier's.
func (n *node) fill(moreBytes int64) float64 {
	return float64(n.bytes+moreBytes) / n.weight * n.tier.weight / max(n.tier.bytes, 1)
}

// crowding says how much of the same table and nearly the same time a node holds, besides an item. A query
// tends to read such segments together, so they are better apart. One of the same or an adjacent chunk counts 1.
func (l *layout) crowding(n *node, i int32) (crowding float64) {
	const neighbours = 3 // on each side
	it := &l.items[i]
	length := float64(max(it.chunk.End-it.chunk.Start, 1))
	at, _ := slices.BinarySearch(n.items, i)
	for _, near := range n.items[max(at-neighbours, 0):min(at+neighbours, len(n.items))] {
		if other := &l.items[near]; near != i && other.table == it.table {
			gap := max(other.chunk.Start-it.chunk.End, it.chunk.Start-other.chunk.End, 0)
			crowding += length / (length + float64(gap))
		}
	}
	return crowding
}
