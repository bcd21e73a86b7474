package manageapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

const defaultLookupTier = "__default"

func (a *API) lookupRoutes() []api.Route {
	const (
		config     = coordinatorPath + "/lookups/config"
		status     = coordinatorPath + "/lookups/status"
		introspect = "/druid/v1/lookups/introspect/{name}"
	)
	loaded := func(*metadata.Lookup) any { return object{"loaded": true} } // a commit is seen by the next query
	accepted := func(pattern string, change func(*api.Request) error) api.Route {
		return api.Route{Pattern: pattern, Access: api.Admin, MaxBodyBytes: maxSpecBytes, Handle: func(w http.ResponseWriter, r *api.Request) error {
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
		read("GET "+config, func(r *api.Request) (any, error) { return sortedKeys(a.lookupsByTier(r, loaded)), nil }),
		read("GET "+config+"/all", func(r *api.Request) (any, error) { return a.lookupsByTier(r, describeLookup), nil }),
		read("GET "+config+"/{tier}", func(r *api.Request) (any, error) {
			tier, err := a.lookupsInTier(r, describeLookup)
			if r.Has("detailed") {
				return tier, err
			}
			return sortedKeys(tier), err
		}),
		read("GET "+config+"/{tier}/{name}", a.onLookup(describeLookup)),
		read("GET "+status, func(r *api.Request) (any, error) { return a.lookupsByTier(r, loaded), nil }),
		read("GET "+status+"/{tier}", func(r *api.Request) (any, error) { return a.lookupsInTier(r, loaded) }),
		read("GET "+status+"/{tier}/{name}", a.onLookup(loaded)),
		read("GET "+coordinatorPath+"/lookups/nodeStatus", func(r *api.Request) (any, error) {
			nodes := object{}
			for tier, current := range a.lookupsByTier(r, describeLookup) {
				nodes[tier] = object{a.Address: object{"current": current, "toLoad": object{}, "toDrop": []string{}}}
			}
			return nodes, nil
		}),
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

// lookupJSON is a lookup as Druid's API spells it.
type lookupJSON struct {
	Version                json.RawMessage
	LookupExtractorFactory struct {
		Type                  string
		Map                   map[string]json.RawMessage
		Injective, IsOneToOne spec.Bool
	}
}

func (j lookupJSON) resolve(tier, name string) (*metadata.Lookup, error) {
	factory := j.LookupExtractorFactory
	switch {
	case factory.Type != "map":
		return nil, errs.New(errs.Unsupported, "the lookup [%s] has a lookupExtractorFactory of type [%s], which is not supported: use map", name, factory.Type)
	case factory.Map == nil:
		return nil, errs.Invalid("the lookup [%s] has no map", name)
	}
	lookup := &metadata.Lookup{Name: name, Tier: tier, Entries: map[string]string{}, Injective: bool(factory.Injective || factory.IsOneToOne)}
	lookup.Version, _ = scalarText(j.Version)
	for key, raw := range factory.Map {
		if strings.ContainsAny(string(raw[:1]), "{[") {
			return nil, errs.Invalid("the lookup [%s] maps [%s] to something other than text", name, key)
		}
		if value, present := scalarText(raw); present {
			lookup.Entries[key] = value
		}
	}
	return lookup, nil
}

// scalarText reads a string or, as Druid does, takes a number or boolean as it was written.
func scalarText(raw json.RawMessage) (text string, present bool) {
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return text, len(raw) > 0 && string(raw) != "null"
}

func describeLookup(l *metadata.Lookup) any {
	return object{"version": l.Version, "lookupExtractorFactory": object{"type": "map", "map": l.Entries, "isOneToOne": l.Injective}}
}

func (a *API) putLookups(r *api.Request) error {
	var tiers map[string]map[string]lookupJSON
	if err := r.ReadJSON(&tiers); err != nil {
		return err
	}
	var lookups []*metadata.Lookup
	for tier, named := range tiers {
		for name, given := range named {
			lookup, err := given.resolve(tier, name)
			if err != nil {
				return err
			}
			lookups = append(lookups, lookup)
		}
	}
	return a.Catalog.PutLookups(r.Context(), r.Principal.Tenant, lookups...)
}

func (a *API) putLookup(r *api.Request) error {
	var given lookupJSON
	if err := r.ReadJSON(&given); err != nil {
		return err
	}
	lookup, err := given.resolve(r.PathValue("tier"), r.PathValue("name"))
	if err != nil {
		return err
	}
	return a.Catalog.PutLookups(r.Context(), r.Principal.Tenant, lookup)
}

func (a *API) deleteLookup(r *api.Request) error {
	lookup, err := a.lookup(r)
	if err != nil {
		return err
	}
	return a.Catalog.DeleteLookup(r.Context(), r.Principal.Tenant, lookup.Name)
}

func (a *API) lookup(r *api.Request) (*metadata.Lookup, error) {
	lookup, tier := a.Catalog.Snapshot().Lookup(r.Principal.Tenant, r.PathValue("name")), r.PathValue("tier")
	if lookup == nil || tier != "" && tier != lookup.Tier {
		return nil, errs.New(errs.NotFound, "there is no lookup [%s]", r.PathValue("name"))
	}
	return lookup, nil
}

func (a *API) onLookup(describe func(*metadata.Lookup) any) func(*api.Request) (any, error) {
	return func(r *api.Request) (any, error) {
		lookup, err := a.lookup(r)
		if err != nil {
			return nil, err
		}
		return describe(lookup), nil
	}
}

func (a *API) lookupsByTier(r *api.Request, describe func(*metadata.Lookup) any) map[string]object {
	tiers := map[string]object{defaultLookupTier: {}}
	for _, lookup := range a.Catalog.Snapshot().Lookups(r.Principal.Tenant) {
		if tiers[lookup.Tier] == nil {
			tiers[lookup.Tier] = object{}
		}
		tiers[lookup.Tier][lookup.Name] = describe(lookup)
	}
	return tiers
}

func (a *API) lookupsInTier(r *api.Request, describe func(*metadata.Lookup) any) (object, error) {
	if tier := a.lookupsByTier(r, describe)[r.PathValue("tier")]; tier != nil {
		return tier, nil
	}
	return nil, errs.New(errs.NotFound, "there is no lookup tier [%s]", r.PathValue("tier"))
}
