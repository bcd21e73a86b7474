package alertapi

import (
	"cmp"
	"time"

	"github.com/ogham-db/ogham/internal/alert"
	"github.com/ogham-db/ogham/internal/api"
)

// shownSilence is a silence in a request or a reply.
type shownSilence struct {
	alert.Silence
	Owner string `json:"owner"`
	State string `json:"state"`
}

func showSilence(s *alert.Silence) shownSilence {
	return shownSilence{*s, s.Owner.Name, s.Phase(time.Now())}
}

func (a API) listSilences(r *api.Request) (any, error) {
	all := []shownSilence{}
	for _, s := range alert.Silences(a.Catalog.Current(r.Context()), r.Principal) {
		all = append(all, showSilence(s))
	}
	return all, nil
}

func (a API) saveSilence(r *api.Request) (any, error) {
	var given shownSilence
	if err := cmp.Or(readStrictly(r, &given), checkSize(&given)); err != nil {
		return nil, err
	}
	given.Name = r.PathValue("name")
	err := alert.SaveSilence(r.Context(), a.Catalog, r.Principal, &given.Silence)
	return showSilence(&given.Silence), err
}

func (a API) deleteSilence(r *api.Request) (any, error) {
	return named(r), alert.DeleteSilence(r.Context(), a.Catalog, r.Principal, r.PathValue("name"))
}
