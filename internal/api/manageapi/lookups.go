package manageapi

import (
	"maps"
	"net/http"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/lookup"
	"github.com/ogham-db/ogham/metadata"
)

const defaultLookupTier = "__default"

func (a *API) lookupRoutes() []api.Route {
	const (
		config     = coordinatorPath + "/lookups/config"
		status     = coordinatorPath + "/lookups/status"
		introspect = "/druid/v1/lookups/introspect/{name}"
	)
	accepted := func(pattern string, change func(*api.Request) error) api.Route {
		return api.Route{Pattern: pattern, Access: access.Admin, MaxBodyBytes: maxSpecBytes, Handle: func(w http.ResponseWriter, r *api.Request) error {
			if err := change(r); err != nil {
				return unsupportedSpec(err)
			}
			w.WriteHeader(http.StatusAccepted)
			return nil
		}}
	}
	return []api.Route{
		accepted("POST "+config, a.putLookups),
		accepted("POST "+config+"/{tier}/{name}", a.putLookup),
		accepted("DELETE "+config+"/{tier}/{name}", a.deleteLookup),
		accepted("DELETE "+config+"/{tier}", a.deleteLookupTier),
		read("GET "+config, func(r *api.Request) (any, error) { return sortedKeys(a.lookupsByTier(r, lookupStatus)), nil }),
		read("GET "+config+"/all", func(r *api.Request) (any, error) { return a.lookupsByTier(r, describeLookup), nil }),
		read("GET "+config+"/{tier}", func(r *api.Request) (any, error) {
			tier, err := a.lookupsInTier(r, describeLookup)
			if r.Has("detailed") {
				return tier, err
			}
			return sortedKeys(tier), err
		}),
		read("GET "+config+"/{tier}/{name}", a.onLookup(describeLookup)),
		read("GET "+status, func(r *api.Request) (any, error) { return a.lookupsByTier(r, lookupStatus), nil }),
		read("GET "+status+"/{tier}", func(r *api.Request) (any, error) { return a.lookupsInTier(r, lookupStatus) }),
		read("GET "+status+"/{tier}/{name}", a.onLookup(lookupStatus)),
		read("GET "+coordinatorPath+"/lookups/nodeStatus", func(r *api.Request) (any, error) {
			nodes := object{}
			for tier, current := range a.lookupsByTier(r, describeLookup) {
				nodes[tier] = object{a.Address: lookupsOfNode(current)}
			}
			return nodes, nil
		}),
		read("GET "+coordinatorPath+"/lookups/nodeStatus/{tier}", func(r *api.Request) (any, error) {
			current, err := a.lookupsInTier(r, describeLookup)
			return object{a.Address: lookupsOfNode(current)}, err
		}),
		read("GET /druid/listen/v1/lookups", func(r *api.Request) (any, error) {
			current := object{}
			for _, tier := range a.lookupsByTier(r, describeLookup) {
				maps.Copy(current, tier)
			}
			return lookupsOfNode(current), nil
		}),
		read("GET /druid/listen/v1/lookups/{name}", a.onLookup(describeLookup)),
		read("GET "+introspect, a.onLookup(func(l *metadata.Lookup) any { return l.Entries })),
		read("GET "+introspect+"/keys", a.onLookup(func(l *metadata.Lookup) any { return sortedKeys(l.Entries) })),
		read("GET "+introspect+"/values", a.onLookup(func(l *metadata.Lookup) any {
			return mapped(sortedKeys(l.Entries), func(key string) string { return l.Entries[key] })
		})),
	}
}

func sortedKeys[T any](m map[string]T) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}

func describeLookup(l *metadata.Lookup) any {
	if l.Factory != nil {
		return object{"version": l.Version, "lookupExtractorFactory": metadata.PublicJSON(l.Factory)}
	}
	return object{"version": l.Version, "lookupExtractorFactory": object{"type": "map", "map": l.Entries, "isOneToOne": l.Injective}}
}

// lookupStatus always says loaded, since a lookup is committed with its entries. The rest is ours.
func lookupStatus(l *metadata.Lookup) any {
	status := object{"loaded": true}
	if l.Factory != nil {
		status["entries"], status["sizeBytes"], status["lastChanged"] = len(l.Entries), l.SizeBytes(), chrono.FormatISO(l.LoadedMillis)
	}
	if l.Problem != "" {
		status["error"] = l.Problem
	}
	return status
}

// lookupsOfNode is Druid's account of what one server holds, which here is all of them.
func lookupsOfNode(current object) object {
	return object{"current": current, "toLoad": object{}, "toDrop": []string{}}
}

func (a *API) putLookups(r *api.Request) error {
	var tiers map[string]map[string]lookup.Definition
	if err := r.ReadJSON(&tiers); err != nil {
		return err
	}
	return a.storeLookups(r, tiers)
}

func (a *API) putLookup(r *api.Request) error {
	var given lookup.Definition
	if err := r.ReadJSON(&given); err != nil {
		return err
	}
	return a.storeLookups(r, map[string]map[string]lookup.Definition{r.PathValue("tier"): {r.PathValue("name"): given}})
}

func (a *API) storeLookups(r *api.Request, tiers map[string]map[string]lookup.Definition) error {
	var lookups []*metadata.Lookup
	var sizeBytes int64
	for tier, named := range tiers {
		for name, given := range named {
			if err := r.Principal.CheckReach(given.Reach()); err != nil {
				return err
			}
			resolved, err := given.Resolve(r.Context(), tier, name)
			if err != nil {
				return err
			}
			if sizeBytes += resolved.SizeBytes(); sizeBytes > metadata.MaxAllLookupsBytes {
				return errs.New(errs.ResourceLimit, "the lookups take more than %d MB", metadata.MaxAllLookupsBytes>>20)
			}
			lookups = append(lookups, resolved)
		}
	}
	return a.Catalog.PutLookups(r.Context(), r.Principal.Tenant, lookups...)
}

func (a *API) deleteLookupTier(r *api.Request) error {
	tier, err := a.lookupsInTier(r, lookupStatus)
	for name := range tier {
		if err := a.Catalog.DeleteLookup(r.Context(), r.Principal.Tenant, name); err != nil {
			return err
		}
	}
	return err
}

func (a *API) deleteLookup(r *api.Request) error {
	found, err := a.lookup(r)
	if err != nil {
		return err
	}
	return a.Catalog.DeleteLookup(r.Context(), r.Principal.Tenant, found.Name)
}

func (a *API) lookup(r *api.Request) (*metadata.Lookup, error) {
	found, tier := a.Catalog.Snapshot().Lookup(r.Principal.Tenant, r.PathValue("name")), r.PathValue("tier")
	if found == nil || tier != "" && tier != found.Tier {
		return nil, errs.New(errs.NotFound, "there is no lookup [%s]", r.PathValue("name"))
	}
	return found, nil
}

func (a *API) onLookup(describe func(*metadata.Lookup) any) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		found, err := a.lookup(r)
		if err != nil {
			return nil, err
		}
		return describe(found), nil
	}
}

func (a *API) lookupsByTier(r *api.Request, describe func(*metadata.Lookup) any) map[string]object {
	tiers := map[string]object{defaultLookupTier: {}}
	for _, found := range a.Catalog.Snapshot().Lookups(r.Principal.Tenant) {
		if tiers[found.Tier] == nil {
			tiers[found.Tier] = object{}
		}
		tiers[found.Tier][found.Name] = describe(found)
	}
	return tiers
}

func (a *API) lookupsInTier(r *api.Request, describe func(*metadata.Lookup) any) (object, error) {
	if tier := a.lookupsByTier(r, describe)[r.PathValue("tier")]; tier != nil {
		return tier, nil
	}
	return nil, errs.New(errs.NotFound, "there is no lookup tier [%s]", r.PathValue("tier"))
}
