package coordinator

import (
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/serving"
)

// dispatcher copes with a network that delays, loses and repeats. A server has one order outstanding at most,
// which is sent again until the server reports having carried out an order, and meanwhile counts as done.
type dispatcher struct {
	outstanding map[string]serving.Order // by server id
	rounds      uint64
}

// round returns the orders to send. It changes the situation's servers.
func (d *dispatcher) round(s *situation) map[string]serving.Order {
	s.servers = slices.DeleteFunc(s.servers, func(server inventory.Inventory) bool { return !server.Reported() })
	waiting := map[string]serving.Order{}
	for _, server := range s.servers {
		if order, found := d.outstanding[server.ID]; found && order.After == server.Cursor.OrderMark {
			waiting[server.ID] = order
			for _, id := range order.Drop {
				delete(server.Holdings, id)
			}
			for _, stored := range order.Load {
				server.Holdings[stored.ID] = serving.Holding{ID: stored.ID, SizeBytes: stored.SizeBytes, State: serving.Loading}
			}
		}
	}
	d.rounds++
	s.round, s.busy = d.rounds, waiting
	d.outstanding = planCells(s)
	for id, order := range waiting {
		d.outstanding[id] = order
	}
	return d.outstanding
}
