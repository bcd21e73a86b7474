package coordinator

import (
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/metadata"
)

// planCells plans each cell as a cluster of its own, so that the loss of servers in one uses up no other's throttles.
// A tenant that has moved keeps each warm replica in its old cell until the new one has its own.
func planCells(whole *situation) map[string]serving.Order {
	cells := map[metadata.Cell]*situation{}
	for _, server := range whole.servers {
		if cells[server.Cell] == nil {
			cells[server.Cell] = &situation{settings: whole.settings, busy: whole.busy, round: whole.round}
		}
		cells[server.Cell].servers = append(cells[server.Cell].servers, server)
	}
	for _, table := range whole.tables {
		if s := cells[table.cell]; s != nil {
			s.tables = append(s.tables, table)
		}
	}
	orders := map[string]serving.Order{}
	for _, s := range cells {
		maps.Copy(orders, plan(s))
	}
	if len(cells) > 1 {
		spareAwaited(whole, orders)
	}
	return orders
}

// spareAwaited takes back the drops of segments that their own cell has yet to load.
func spareAwaited(s *situation, orders map[string]serving.Order) {
	dropped := map[metadata.SegmentID]bool{}
	for _, order := range orders {
		for _, id := range order.Drop {
			dropped[id] = true
		}
	}
	if len(dropped) == 0 {
		return
	}
	awaited := map[metadata.SegmentID]metadata.Cell{}
	for _, table := range s.tables {
		for _, segment := range table.segments {
			if dropped[segment.ID] && table.policy.For(segment).KeepsWarm() {
				awaited[segment.ID] = table.cell
			}
		}
	}
	for _, server := range s.servers {
		for id, holding := range server.Holdings {
			if cell, found := awaited[id]; found && cell == server.Cell && holding.State == serving.Warm {
				delete(awaited, id)
			}
		}
	}
	for _, server := range s.servers {
		order := orders[server.ID]
		order.Drop = slices.DeleteFunc(order.Drop, func(id metadata.SegmentID) bool {
			_, found := awaited[id]
			return found && server.Holdings[id].State == serving.Warm
		})
		if orders[server.ID] = order; len(order.Load)+len(order.Drop) == 0 {
			delete(orders, server.ID)
		}
	}
}
