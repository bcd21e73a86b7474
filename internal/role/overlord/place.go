package overlord

import (
	"cmp"
	"slices"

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
}

// placement starts the task of one claim.
type placement struct {
	claim   int
	worker  string
	helpers []string // other workers with room, idlest first
}

// place chooses workers for the claims, oldest first, that can start. A table's tasks run one at a time and in
// the order submitted: each uses all cores anyway, and so overwrites wait for each other rather than fail.
func place(claims []claim, workers []slots) (placements []placement) {
	free := map[string]int{}
	for _, w := range workers {
		free[w.worker] = w.capacity
	}
	for _, c := range claims {
		free[c.worker]--
	}
	taken := map[claim]bool{}
	for i, c := range claims {
		table := claim{tenant: c.tenant, table: c.table}
		first := !taken[table]
		if taken[table] = true; !first || c.worker != "" {
			continue
		}
		var roomy []string
		for _, w := range workers {
			if w.cell == c.cell && free[w.worker] > 0 {
				roomy = append(roomy, w.worker)
			}
		}
		if len(roomy) == 0 {
			continue
		}
		slices.SortStableFunc(roomy, func(a, b string) int { return cmp.Compare(free[b], free[a]) })
		if len(roomy) > 1 {
			roomy = slices.DeleteFunc(roomy, func(worker string) bool { return worker == c.avoid })
		}
		free[roomy[0]]--
		placements = append(placements, placement{i, roomy[0], roomy[1:]})
	}
	return placements
}
