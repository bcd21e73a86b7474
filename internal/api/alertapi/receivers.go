package alertapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/api"
)

// shownReceiver has no secret. Whoever makes alerts needs the names, and the rest is for administrators.
type shownReceiver struct {
	Name    string   `json:"name"`
	Type    string   `json:"type"`
	Host    string   `json:"host,omitempty"`
	Headers []string `json:"headers,omitempty"`
	Owner   string   `json:"owner,omitempty"`
	Waiting int      `json:"waiting"`
	alert.Delivery
}

func (a API) listReceivers(r *api.Request) (any, error) {
	all := []shownReceiver{}
	for _, receiver := range alert.Receivers(a.Catalog.Snapshot(), r.Principal.Tenant) {
		_, waiting, err := a.Catalog.Outbox(r.Context(), r.Principal.Tenant, receiver.Name, 0)
		if err != nil {
			return nil, err
		}
		shown := shownReceiver{Name: receiver.Name, Type: receiver.Type, Waiting: waiting}
		if r.Principal.Holds(access.Admin) {
			shown.Host, shown.Headers = receiver.Host(), slices.Sorted(maps.Keys(receiver.Headers))
			shown.Owner, shown.Delivery = receiver.Owner.Name, a.Delivery(receiver)
		}
		all = append(all, shown)
	}
	return all, nil
}

func (a API) saveReceiver(r *api.Request) (any, error) {
	var given struct {
		Name, Type, URL string
		Headers         map[string]string
	}
	if err := cmp.Or(readStrictly(r, &given), checkSize(&given)); err != nil {
		return nil, err
	}
	receiver := &alert.Receiver{Name: r.PathValue("name"), Type: given.Type, URL: given.URL, Headers: given.Headers}
	return named(r), alert.SaveReceiver(r.Context(), a.Catalog, r.Principal, receiver)
}

func (a API) testReceiver(r *api.Request) (any, error) {
	return named(r), alert.TryReceiver(r.Context(), a.Catalog.Snapshot(), r.Principal, r.PathValue("name"))
}

func (a API) deleteReceiver(r *api.Request) (any, error) {
	return named(r), alert.DeleteReceiver(r.Context(), a.Catalog, r.Principal.Tenant, r.PathValue("name"))
}
