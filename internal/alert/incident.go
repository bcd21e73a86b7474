package alert

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Why an incident opened.
const (
	causeCondition = "condition"
	causeNoData    = "noData"
	causeError     = "error"
)

// Why it closed, besides causeNoData.
const (
	recovered = "recovered"
	expired   = "expired"
	changed   = "changed"
	paused    = "paused"
	deleted   = "deleted"
)

// Incident is one span of time during which a facet fired, or an alert's query failed.
type Incident struct {
	ID     string            `json:"id"`
	Alert  string            `json:"alert"`
	Facets Facets            `json:"facets"`
	Labels map[string]string `json:"labels,omitempty"`
	// Cause, Summary and Value are as of its opening.
	Cause         string    `json:"cause"`
	Summary       string    `json:"summary"`
	Value         *float64  `json:"value"`
	OpenedAt      time.Time `json:"openedAt"`
	ClosedAt      time.Time `json:"closedAt,omitzero"`
	ClosedBecause string    `json:"closedBecause,omitempty"`
}

var notInLabelName = regexp.MustCompile(`^[0-9]|[^a-zA-Z0-9_]`)

// allLabels is what silences match, and what Alertmanager gets. A facet gives way to a label of the same name.
func (i Incident) allLabels() map[string]string {
	all := map[string]string{nameLabel: i.Alert, causeLabel: i.Cause, incidentLabel: i.ID}
	maps.Copy(all, i.Labels)
	for _, facet := range slices.Sorted(maps.Keys(i.Facets)) {
		name := asLabelName(facet)
		for name == "" || all[name] != "" {
			name = "facet_" + name
		}
		if value := i.Facets[facet]; value != nil && *value != "" { // to Alertmanager, an empty label is none
			all[name] = *value
		}
	}
	return all
}

func asLabelName(facet string) string { return notInLabelName.ReplaceAllString(facet, "_") }

// Notice tells a receiver that an incident opened or closed. It is the body of a webhook's request.
type Notice struct {
	ID          string   `json:"id"`
	Status      string   `json:"status"`
	Description string   `json:"description,omitempty"`
	Incident    Incident `json:"incident"`
}

func noticeOf(i Incident, description string) Notice {
	status := "firing"
	if !i.ClosedAt.IsZero() {
		status = "resolved"
	}
	return Notice{ID: i.ID + "-" + status, Status: status, Description: description, Incident: i}
}

// recorded is an incident in the history. It was found with its owner's rights, so it is for those who manage that owner.
type recorded struct {
	Incident
	Owner access.Owner `json:"owner"`
}

// Incidents returns at most limit of those that a principal may see, newest first.
func Incidents(ctx context.Context, catalog *metadata.Catalog, who access.Principal, filter metadata.IncidentFilter, limit int) ([]Incident, error) {
	found := []Incident{}
	var damage error
	err := catalog.EachIncident(ctx, who.Tenant, filter, func(body string) {
		if len(found) == limit {
			return
		}
		var r recorded
		if err := json.Unmarshal([]byte(body), &r); err != nil {
			damage = errs.New(errs.Corrupt, "the catalog holds a damaged incident: %w", err)
		} else if who.Manages(r.Owner) {
			found = append(found, r.Incident)
		}
	})
	if err != nil {
		return nil, err
	}
	return found, damage
}
