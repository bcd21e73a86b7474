package druidimport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
)

const lookupsPath = "/druid/coordinator/v1/lookups/config"

type lookup struct {
	Version string `json:"version"`
	// Factory is passed on whole, so that Ogham can refuse by name what it lacks.
	Factory json.RawMessage `json:"lookupExtractorFactory"`

	tier string
}

// lookupsOf lists, by name, the definitions in each tier.
func lookupsOf(ctx context.Context, side caller) (map[string][]lookup, error) {
	var tiers map[string]map[string]lookup
	err := side.Do(ctx, get(lookupsPath+"/all"), &tiers)
	if refusal, _ := errors.AsType[*druidRefusal](err); refusal != nil && refusal.status == http.StatusNotFound {
		err = nil // Druid's answer until its first lookup
	}
	byName := map[string][]lookup{}
	for _, tier := range slices.Sorted(maps.Keys(tiers)) {
		for name, l := range tiers[tier] {
			l.tier = tier
			byName[name] = append(byName[name], l)
		}
	}
	return byName, err
}

func (m *importer) importLookups(ctx context.Context) error {
	theirs, err := lookupsOf(ctx, m.druid)
	if err != nil {
		return err
	}
	ours, err := lookupsOf(ctx, m.Ogham)
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		if err := m.importLookup(ctx, name, theirs[name], ours[name]); err != nil {
			failures = append(failures, fmt.Errorf("lookup [%s]: %w", name, err))
		}
	}
	return errors.Join(failures...)
}

func (m *importer) importLookup(ctx context.Context, name string, theirs, ours []lookup) error {
	wanted, subject := theirs[0], "lookup "+name
	for _, other := range theirs[1:] {
		if !sameJSON(other.Factory, wanted.Factory) {
			return errs.New(errs.Unsupported, "it differs between the tiers [%s] and [%s], and Ogham has one lookup of each name", wanted.tier, other.tier)
		}
	}
	if len(ours) > 0 {
		// Many lookups have the version "1", so an equal version alone does not show that it is the same.
		switch known := slices.Contains(strings.Split(m.journal.noted(subject), "\n"), ours[0].Version); {
		case known && ours[0].Version == wanted.Version:
			m.tell(m.Result, "Lookup %s: unchanged.", name)
			return nil
		case !known && !m.Overwrite:
			return errs.New(errs.Conflict, "Ogham has one of that name already; add --overwrite to replace it, or --no-lookups")
		case ours[0].Version >= wanted.Version:
			if err := m.Ogham.Do(ctx, client.Request{Method: http.MethodDelete, Path: lookupsPath + "/{}/{}", Names: []string{ours[0].tier, name}}, nil); err != nil {
				return err
			}
		}
	}
	// Both versions are noted beforehand, as either may be the one that an interruption leaves.
	versions := wanted.Version
	if len(ours) > 0 {
		versions += "\n" + ours[0].Version
	}
	if err := m.journal.note(subject, versions); err != nil {
		return err
	}
	if err := m.Ogham.Do(ctx, post(wanted, lookupsPath+"/{}/{}", wanted.tier, name), nil); err != nil {
		return err
	}
	m.tell(m.Result, "Lookup %s: copied.", name)
	return nil
}

func sameJSON(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}
