package alertapi

import (
	"cmp"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/api"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// family is either the alerts or the service levels.
type family struct {
	API
	noun       string
	objectives bool
}

// shownDefinition is a definition in a request or a reply.
type shownDefinition struct {
	alert.Definition
	Owner  string        `json:"owner"`
	Status *alert.Status `json:"status,omitempty"`
}

func (f family) has(d *alert.Definition) bool {
	return d != nil && (d.Objective != nil) == f.objectives
}

func (f family) show(snapshot *metadata.Snapshot, d *alert.Definition) shownDefinition {
	return shownDefinition{*d, d.Owner.Name, new(f.Status(snapshot, d))}
}

func (f family) list(r *api.Request) (any, error) {
	snapshot, all := f.Catalog.Snapshot(), []shownDefinition{}
	for _, d := range alert.Definitions(snapshot, r.Principal) {
		if f.has(d) {
			shown := f.show(snapshot, d)
			shown.Status.Facets = slices.DeleteFunc(shown.Status.Facets, func(s alert.FacetStatus) bool { return s.State == alert.OK })
			all = append(all, shown)
		}
	}
	return all, nil
}

func (f family) find(r *api.Request) (*alert.Definition, error) {
	d := alert.Find(f.Catalog.Current(r.Context()), r.Principal, r.PathValue("name"))
	if !f.has(d) {
		return nil, errs.New(errs.NotFound, "there is no %s [%s]", f.noun, r.PathValue("name"))
	}
	return d, nil
}

func (f family) get(r *api.Request) (any, error) {
	d, err := f.find(r)
	if err != nil {
		return nil, err
	}
	return f.show(f.Catalog.Snapshot(), d), nil
}

// read returns a valid definition that is the caller's.
func (f family) read(r *api.Request) (*alert.Definition, error) {
	given := shownDefinition{Definition: alert.NewDefinition()}
	if f.objectives {
		given.Objective = new(alert.Objective)
	}
	if err := readStrictly(r, &given); err != nil {
		return nil, err
	}
	d := new(given.Definition)
	if !f.has(d) || f.objectives && d.Check != nil {
		return nil, errs.Invalid("an alert has a query and a condition, and a service level has a table, good events and a target; neither has the other's")
	}
	d.Name, d.Owner = r.PathValue("name"), r.Principal.Owner()
	return d, cmp.Or(checkSize(d), d.Validate())
}

func (f family) evaluate(r *api.Request, d *alert.Definition) (any, error) {
	if f.objectives {
		return d.Report(r.Context(), f.Broker, time.Now())
	}
	return d.Preview(r.Context(), f.Broker, time.Now())
}

func (f family) preview(r *api.Request) (any, error) {
	d, err := f.read(r)
	if err != nil {
		return nil, err
	}
	return f.evaluate(r, d)
}

func (f family) report(r *api.Request) (any, error) {
	d, err := f.find(r)
	if err != nil {
		return nil, err
	}
	return f.evaluate(r, d)
}

// save tries the query first, unless it is paused: an alert that has broken can still be put to rest.
func (f family) save(r *api.Request) (any, error) {
	d, err := f.read(r)
	if err == nil && !d.Paused {
		_, err = f.evaluate(r, d)
	}
	if err != nil {
		return nil, err
	}
	return shownDefinition{Definition: *d, Owner: d.Owner.Name}, alert.Save(r.Context(), f.Catalog, r.Principal, d)
}

func (f family) remove(r *api.Request) (any, error) {
	d, err := f.find(r)
	if err != nil {
		return nil, err
	}
	return named(r), alert.Delete(r.Context(), f.Catalog, r.Principal, d.Name)
}
