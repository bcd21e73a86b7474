package overlord

import (
	"cmp"
	"slices"

	"github.com/ogham-db/ogham/internal/memory"
	"github.com/ogham-db/ogham/metadata"
)

// slots is how many tasks a running worker takes at once.
type slots struct {
	worker   string
	capacity int
	cell     metadata.Cell
}

// claim is an unfinished task, as far as placing it goes.
type claim struct {
	tenant metadata.Tenant
	table  string
	cell   metadata.Cell // in which it must start
	worker string        // empty while it waits
	avoid  string        // the worker on which it last failed
	// leavesRoom keeps its tenant from taking all slots.
	leavesRoom bool
}

// placement starts the task of one claim.
type placement struct {
	claim   int
	worker  string
	helpers []string // other workers with room, idlest first
}

// place chooses workers for the claims, in their order, that can start. A table's tasks run one at a time and in
// the order submitted: each uses all cores anyway, and so overwrites wait for each other rather than fail.
func place(claims []claim, workers []slots) (placements []placement) {
	free := map[string]int{}
	for _, w := range workers {
		free[w.worker] = w.capacity
	}
	running := map[metadata.Tenant]int64{}
	for _, c := range claims {
		if free[c.worker]--; c.worker != "" {
			running[c.tenant]++
		}
	}
	taken := map[claim]bool{}
	for i, c := range claims {
		table := claim{tenant: c.tenant, table: c.table}
		first := !taken[table]
		if taken[table] = true; !first || c.worker != "" {
			continue
		}
		var roomy []string
		var room int64
		for _, w := range workers {
			if w.cell == c.cell && free[w.worker] > 0 {
				roomy, room = append(roomy, w.worker), room+int64(free[w.worker])
			}
		}
		if own := running[c.tenant]; room == 0 || c.leavesRoom && own > 0 && !memory.LeavesRoom(own+1, room-1) {
			continue
		}
		slices.SortStableFunc(roomy, func(a, b string) int { return cmp.Compare(free[b], free[a]) })
		if len(roomy) > 1 {
			roomy = slices.DeleteFunc(roomy, func(worker string) bool { return worker == c.avoid })
		}
		free[roomy[0]]--
		running[c.tenant]++
		placements = append(placements, placement{i, roomy[0], roomy[1:]})
	}
	return placements
}
