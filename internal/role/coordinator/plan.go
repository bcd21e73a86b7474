package coordinator

import (
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/peers"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

// order is what one historical must change.
type order struct {
	load []*metadata.Segment
	drop []metadata.SegmentID
}

// plan is a pure function from what the servers hold to what they should.
// It places each segment where peers.Choose does, so a broker finds it without asking.
func plan(snapshot *metadata.Snapshot, servers []peers.Peer[serving.Historical], held map[string][]metadata.SegmentID) (Placement, map[string]*order) {
	placement, segments := Placement{}, map[metadata.SegmentID]*metadata.Segment{}
	for table := range snapshot.AllTables() {
		for _, s := range slices.Concat(table.Segments, table.Rejects) {
			placement[s.ID], segments[s.ID] = peers.Choose(servers, string(s.ID)).ID, s
		}
	}
	orders := map[string]*order{}
	for _, server := range servers {
		orders[server.ID] = &order{}
		for _, id := range held[server.ID] {
			if placement[id] == server.ID {
				delete(segments, id)
			} else {
				orders[server.ID].drop = append(orders[server.ID].drop, id)
			}
		}
	}
	for id, missing := range segments {
		orders[placement[id]].load = append(orders[placement[id]].load, missing)
	}
	return placement, orders
}
