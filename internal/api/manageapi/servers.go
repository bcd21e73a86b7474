package manageapi

import (
	"cmp"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/cluster/inventory"
	"github.com/ogham-db/ogham/internal/cluster/serving"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

func (a *API) serverRoutes() []api.Route {
	return []api.Route{
		read("GET "+coordinatorPath+"/servers", func(r *api.Request) (any, error) {
			return mapped(a.shares(r), func(s share) any {
				if r.Has("simple") || r.Has("full") {
					return s.describe(r.Has("full"))
				}
				return s.Address
			}), nil
		}),
		read("GET "+coordinatorPath+"/servers/{server}", a.onShare(func(r *api.Request, s share) any { return s.describe(!r.Has("simple")) })),
		read("GET "+coordinatorPath+"/servers/{server}/segments", a.onShare(func(r *api.Request, s share) any { return s.warm.describe(r.Has("full")) })),
		read("GET "+coordinatorPath+"/tiers", a.tiers),
		read("GET "+coordinatorPath+"/loadqueue", a.loadQueues),
	}
}

// share is the segments of one tenant that are assigned to a historical.
type share struct {
	inventory.Inventory
	warm, loading heldSegments
}

type heldSegment struct {
	*metadata.Segment
	table *metadata.Table
}

type heldSegments []heldSegment

func (h heldSegments) describe(full bool) []any {
	return mapped(h, func(s heldSegment) any { return describeSegments(s.table, []*metadata.Segment{s.Segment}, full)[0] })
}

func (h heldSegments) totals() (sum totals) {
	for _, s := range h {
		sum = sum.plus(s.Segment)
	}
	return sum
}

func (a *API) shares(r *api.Request) []share {
	segments := map[metadata.SegmentID]heldSegments{}
	for _, table := range a.tables(r) {
		for _, s := range table.Segments {
			segments[s.ID] = append(segments[s.ID], heldSegment{s, table})
		}
	}
	return mapped(a.Inventory.All(), func(server inventory.Inventory) share {
		s := share{Inventory: server}
		for id, holding := range server.Holdings {
			if holding.State == serving.Warm {
				s.warm = append(s.warm, segments[id]...)
			} else {
				s.loading = append(s.loading, segments[id]...)
			}
		}
		return s
	})
}

func (a *API) onShare(answer func(*api.Request, share) any) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		for _, s := range a.shares(r) {
			if s.Address == r.PathValue("server") {
				return answer(r, s), nil
			}
		}
		return nil, errs.New(errs.NotFound, "there is no historical [%s]", r.PathValue("server"))
	}
}

// maxSize is the largest number for a server that reads deep storage in place, and so has no limit.
func maxSize(server inventory.Inventory) int64 { return cmp.Or(server.CacheBytes, math.MaxInt64) }

func (s share) describe(full bool) object {
	described := object{
		"host": s.Address, "tier": s.TierName(), "type": s.Role, "priority": s.Priority, "currSize": s.WarmBytes, "maxSize": maxSize(s.Inventory),
	}
	if full {
		segments := object{}
		for _, held := range s.warm {
			segments[held.DruidID(held.table.Name)] = describeSegment(held.table, held.Segment)
		}
		described["segments"] = segments
	}
	return described
}

func (a *API) tiers(r *api.Request) (any, error) {
	names, sizes := []string{}, map[string]map[string]int64{}
	a.Inventory.Each(func(server *inventory.Inventory) {
		tier := server.TierName()
		if sizes[tier] == nil {
			names, sizes[tier] = append(names, tier), map[string]int64{}
		}
		sizes[tier]["currSize"] += server.WarmBytes
		sizes[tier]["maxSize"] += min(maxSize(*server), math.MaxInt64-sizes[tier]["maxSize"])
	})
	if r.Has("simple") {
		return sizes, nil
	}
	slices.Sort(names)
	return names, nil
}

// loadQueues shows no drop, as those are never queued.
func (a *API) loadQueues(r *api.Request) (any, error) {
	queues := object{}
	for _, s := range a.shares(r) {
		queues[s.Address] = object{"segmentsToLoad": s.loading.describe(r.Has("full")), "segmentsToDrop": []any{}}
		if queued := s.loading.totals(); r.Has("simple") {
			queues[s.Address] = object{"segmentsToLoad": queued.Count, "segmentsToLoadSize": queued.Size, "segmentsToDrop": 0, "segmentsToDropSize": 0}
		}
	}
	return queues, nil
}
