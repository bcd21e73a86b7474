package manageapi

import (
	"maps"
	"net/http"
	"slices"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
)

func (a *API) datasourceLoadStatus(w http.ResponseWriter, r *api.Request) error {
	interval, err := intervalOr(r.URL.Query().Get("interval"))
	if err != nil {
		return err
	}
	// A table that a stream feeds counts as loaded: its rows can be queried before any is published.
	table := a.Catalog.Snapshot().Table(r.Principal.Tenant, r.PathValue("table"))
	if table == nil || len(table.Streams) == 0 && !slices.ContainsFunc(table.Segments, func(s *metadata.Segment) bool { return s.Shows(interval) }) {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return api.WriteJSON(w, http.StatusOK, a.loadStatus(r, []*metadata.Table{table}, interval))
}

// loadStatus gives for each table the percentage of the segments that should be warm which are. On request it
// gives the number that are not, or for each tier the number of replicas that its servers could hold and lack.
func (a *API) loadStatus(r *api.Request, tables []*metadata.Table, interval chrono.Interval) any {
	servers, byTier, byTable := map[string]int{}, map[string]map[string]int{}, object{}
	snapshot, nowMillis := a.Catalog.Snapshot(), a.Catalog.Now().UnixMilli()
	leaving, cell := coordinator.SettingsOf(snapshot).DecommissioningNodes, snapshot.CellOf(r.Principal.Tenant)
	a.Inventory.Each(func(server *inventory.Inventory) {
		if server.Cell == cell && !slices.Contains(leaving, server.Address) {
			servers[server.TierName()]++
			byTier[server.TierName()] = map[string]int{}
		}
	})
	for _, t := range tables {
		policy, wanted, missing := coordinator.PolicyOf(snapshot, t, nowMillis), 0, 0
		for _, s := range t.Segments {
			verdict := policy.For(s)
			if !s.Shows(interval) || !verdict.KeepsWarm() {
				continue
			}
			warm := a.warmByTier(s)
			if wanted++; len(warm) == 0 {
				missing++
			}
			for tier, count := range servers {
				byTier[tier][t.Name] += max(verdict.ReplicasAmong(tier, count)-warm[tier], 0)
			}
		}
		if byTable[t.Name] = 100 - 100*float64(missing)/float64(max(wanted, 1)); r.Has("simple") {
			byTable[t.Name] = missing
		}
	}
	if r.Has("full") {
		return byTier
	}
	return byTable
}

func (a *API) warmByTier(s *metadata.Segment) map[string]int {
	replicas := map[string]int{}
	for _, server := range a.Inventory.Warm(s.ID) {
		replicas[server.TierName()]++
	}
	return replicas
}

// tierTotals is a table's segments in one tier.
type tierTotals struct {
	Size           int64 `json:"size"`
	ReplicatedSize int64 `json:"replicatedSize"`
	SegmentCount   int   `json:"segmentCount"`
}

func (a *API) tiersOf(t *metadata.Table) map[string]tierTotals {
	tiers := map[string]tierTotals{}
	for _, s := range t.Segments {
		for tier, replicas := range a.warmByTier(s) {
			sum := tiers[tier]
			tiers[tier] = tierTotals{sum.Size + s.SizeBytes, sum.ReplicatedSize + int64(replicas)*s.SizeBytes, sum.SegmentCount + 1}
		}
	}
	return tiers
}

func (a *API) tierNames(_ *api.Request, t *metadata.Table) (any, error) {
	return append([]string{}, slices.Sorted(maps.Keys(a.tiersOf(t)))...), nil
}
