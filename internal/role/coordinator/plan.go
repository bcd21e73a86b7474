package coordinator

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/serving"
)

const (
	// maxLoadsPerRound keeps a round short when a large cluster starts empty.
	maxLoadsPerRound = 50_000
	// choices is how many servers are compared for a new replica. A few do nearly as well as all.
	choices = 6
	// crowdingWeight is how much fuller a server may be, in shares, and still be preferred to one with a neighbour in time.
	crowdingWeight = 0.1
)

// planner works out one round's orders. It keeps nothing between rounds: a move is a load on the new server and,
// in the round that finds it warm, a drop of the replica that is then one too many.
type planner struct {
	*layout
	settings Settings
	round    uint64
	// These count down what the throttles still allow.
	loads, moves, replications int
}

// shortfall is a segment that lacks replicas in a tier.
type shortfall struct {
	item     int32
	tier     *tier
	replicas int
	moving   bool // it has enough, but some are in the wrong place
}

// plan is a pure function from a situation to the orders for its servers, by id.
func plan(s *situation) map[string]serving.Order {
	p := &planner{layout: newLayout(s), round: s.round, loads: maxLoadsPerRound}
	p.settings = s.settings.scaled(len(p.items))
	p.moves, p.replications = p.settings.MaxSegmentsToMove, p.settings.ReplicationThrottleLimit

	var shortfalls []shortfall
	for i := len(p.items) - 1; i >= 0; i-- { // the newest first
		shortfalls = p.review(shortfalls, int32(i))
	}
	for i, short := range shortfalls { // first replicas come before all others
		if len(p.items[short.item].replicas) == 0 && p.replicate(short) {
			shortfalls[i].replicas--
		}
	}
	for _, short := range shortfalls {
		allowed := &p.replications
		if short.moving {
			allowed = &p.moves
		}
		for ; short.replicas > 0 && *allowed > 0 && p.replicate(short); short.replicas-- {
			*allowed--
		}
	}
	for _, t := range p.tiers {
		p.balance(t)
	}

	orders := map[string]serving.Order{}
	for i, n := range p.nodes {
		if n.order.After = s.servers[i].Cursor.OrderMark; len(n.order.Load)+len(n.order.Drop) > 0 {
			orders[n.id] = n.order
		}
	}
	return orders
}

// review picks the replicas of a segment that stay, drops the others if that is safe, and notes what is missing.
func (p *planner) review(shortfalls []shortfall, i int32) []shortfall {
	it := &p.items[i]
	warmKept := 0
	for _, t := range p.tiers {
		wanted := it.wanted[t.index]
		held, kept := p.keep(it, t, wanted)
		if kept < wanted {
			shortfalls = append(shortfalls, shortfall{i, t, wanted - kept, held >= wanted})
		}
	}
	leaving, loading := false, 0
	for _, r := range it.replicas {
		switch {
		case r.leaving:
			leaving = true
		case r.warm:
			warmKept++
		default:
			loading++
		}
	}
	if !leaving {
		if warmKept > 0 {
			p.replications -= loading
		}
		return shortfalls
	}
	p.moves -= loading
	for _, r := range it.replicas {
		if r.leaving && (!r.warm || !it.needed || warmKept > 0 && it.warmIn(r.tier) >= it.wanted[r.tier.index]) {
			r.order.Drop = append(r.order.Drop, it.ID)
		}
	}
	return shortfalls
}

func (it *item) warmIn(t *tier) (count int) {
	for _, r := range it.replicas {
		if r.tier == t && r.warm && !r.leaving {
			count++
		}
	}
	return count
}

// keep marks as leaving all but the best of an item's replicas in a tier: those on the emptiest servers, in different racks.
func (p *planner) keep(it *item, t *tier, wanted int) (held, kept int) {
	for _, r := range it.replicas {
		if r.tier == t {
			held++
		}
	}
	if held > wanted || it.sharesRack(t) {
		slices.SortStableFunc(it.replicas, func(a, b replica) int { return cmp.Compare(a.fill(0), b.fill(0)) })
	}
	spareSeats := wanted - min(wanted, t.racks) // for replicas that must share a rack
	for at := range it.replicas {
		r := &it.replicas[at]
		if r.tier != t {
			continue
		}
		shared := t.racks < len(t.active) && inRack(it.replicas[:at], r.node)
		if r.leaving = r.decommissioning || kept == wanted || shared && spareSeats == 0; r.leaving {
			r.grow(-it.SizeBytes)
			continue
		}
		if kept++; shared {
			spareSeats--
		}
	}
	return held, kept
}

func (it *item) sharesRack(t *tier) bool {
	for at, r := range it.replicas {
		if t.racks < len(t.active) && r.tier == t && inRack(it.replicas[:at], r.node) {
			return true
		}
	}
	return false
}

// inRack reports whether a replica that stays is in a node's rack.
func inRack(replicas []replica, n *node) bool {
	return slices.ContainsFunc(replicas, func(r replica) bool { return !r.leaving && r.tier == n.tier && r.rack == n.rack })
}

// replicate adds a replica on the best of a few servers, and reports whether any could take it.
func (p *planner) replicate(short shortfall) bool {
	if p.loads == 0 {
		return false
	}
	it, nodes := &p.items[short.item], short.tier.active
	needsNewRack := it.racksIn(short.tier) < short.tier.racks
	var (
		best     *node
		bestCost float64
	)
	first := int(inventory.Affinity(p.round, uint64(short.item)<<8+uint64(len(it.replicas))) >> 33)
	for at, compared := 0, 0; at < len(nodes) && compared < choices; at++ {
		n := nodes[(first+at)%len(nodes)]
		if !p.accepts(n, it) || needsNewRack && inRack(it.replicas, n) {
			continue
		}
		if cost := n.fill(it.SizeBytes) + crowdingWeight*p.crowding(n, short.item); best == nil || cost < bestCost {
			best, bestCost = n, cost
		}
		compared++
	}
	if best == nil {
		p.loads = max(p.loads-len(nodes)/100, 0) // a long search for room is work too
		return false
	}
	p.load(best, short.item)
	return true
}

func (it *item) racksIn(t *tier) (racks int) {
	for at, r := range it.replicas {
		if r.tier == t && !r.leaving && !inRack(it.replicas[:at], r.node) {
			racks++
		}
	}
	return racks
}

func (p *planner) accepts(n *node, it *item) bool {
	return p.hasQueueRoom(n) && n.roomBytes >= it.SizeBytes && !slices.ContainsFunc(it.replicas, func(r replica) bool { return r.node == n })
}

func (p *planner) hasQueueRoom(n *node) bool {
	limit := p.settings.MaxSegmentsInNodeLoadingQueue
	return !n.busy && (limit == 0 || n.loading < limit)
}

func (p *planner) load(n *node, i int32) {
	it := &p.items[i]
	at, _ := slices.BinarySearch(n.items, i)
	n.items, it.replicas = slices.Insert(n.items, at, i), append(it.replicas, replica{node: n})
	n.order.Load, n.roomBytes, n.loading = append(n.order.Load, serving.StoredOf(it.Segment)), n.roomBytes-it.SizeBytes, n.loading+1
	n.grow(it.SizeBytes)
	p.loads--
}
