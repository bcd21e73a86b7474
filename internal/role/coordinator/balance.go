package coordinator

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/inventory"
)

const (
	// tolerance is how far a server may be from its share before segments move.
	tolerance = 0.05
	// moveChoices is how many of a server's segments are compared for a move.
	moveChoices = 16
)

// balance moves segments from the fullest server of a tier to the emptiest. Each move narrows the gap between
// the two without reversing it, so moving comes to an end.
func (p *planner) balance(t *tier) {
	nodes := slices.Clone(t.active)
	byFill := func(a, b *node) int { return cmp.Compare(a.fill(0), b.fill(0)) }
	for p.moves > 0 && p.loads > 0 && len(nodes) > 1 {
		from, to := slices.MaxFunc(nodes, byFill), slices.MinFunc(nodes, byFill)
		excess, lack := from.fill(0)-1, 1-to.fill(0)
		if max(excess, lack) <= tolerance || t.bytes == 0 {
			return
		}
		if i, found := p.pickToMove(from, to); found {
			it := &p.items[i]
			it.replicas[it.replicaOn(from)].leaving = true
			from.grow(-it.SizeBytes)
			p.load(to, i)
			p.moves--
			continue
		}
		// The one that is further from its share may still do with another partner.
		spent := from
		if excess > lack || !p.hasQueueRoom(to) {
			spent = to
		}
		nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n == spent })
	}
}

// pickToMove prefers the segment that has the most neighbours in time where it is, and the fewest where it would go.
func (p *planner) pickToMove(from, to *node) (best int32, found bool) {
	const longestSearch = 16 * moveChoices
	var bestGain float64
	compared := 0
	first := int(inventory.Affinity(p.round, uint64(p.moves)) >> 33)
	stride := 1 + len(from.items)/longestSearch
	for at := 0; at < len(from.items) && compared < moveChoices; at += stride {
		i := from.items[(first+at)%len(from.items)]
		it := &p.items[i]
		if !p.accepts(to, it) || to.fill(it.SizeBytes) > from.fill(-it.SizeBytes) || !it.settled() || it.losesRack(from, to) {
			continue
		}
		if gain := p.crowding(from, i) - p.crowding(to, i); !found || gain > bestGain {
			best, bestGain, found = i, gain, true
		}
		compared++
	}
	return best, found
}

func (it *item) settled() bool {
	return !slices.ContainsFunc(it.replicas, func(r replica) bool { return r.leaving || !r.warm })
}

// losesRack reports whether a move would leave a segment in fewer racks.
func (it *item) losesRack(from, to *node) bool {
	at := it.replicaOn(from)
	return to.rack != from.rack && inRack(it.replicas, to) && !inRack(it.replicas[:at], from) && !inRack(it.replicas[at+1:], from)
}

func (it *item) replicaOn(n *node) int {
	return slices.IndexFunc(it.replicas, func(r replica) bool { return r.node == n })
}
