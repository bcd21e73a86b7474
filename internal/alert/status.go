package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ogham-db/ogham/metadata"
)

// Health is the state of an alert, or of one facet.
type Health string

// The states.
const (
	Failing Health = "error"
	Firing  Health = "firing"
	Pending Health = "pending"
	Unknown Health = "unknown" // not evaluated lately
	Missing Health = "noData"
	OK      Health = "ok"
	Paused  Health = "paused"
)

var worstFirst = []Health{Failing, Firing, Pending, Unknown, Missing, OK}

func byHealth(a, b Health) int { return slices.Index(worstFirst, a) - slices.Index(worstFirst, b) }

// Status is an alert's present state.
type Status struct {
	State       Health        `json:"state"`
	EvaluatedAt time.Time     `json:"evaluatedAt,omitzero"`
	Error       string        `json:"error,omitempty"`
	Facets      []FacetStatus `json:"facets"`
}

// FacetStatus is one facet's.
type FacetStatus struct {
	Facets     Facets    `json:"facets"`
	State      Health    `json:"state"`
	Value      *float64  `json:"value"`
	Threshold  *float64  `json:"threshold,omitempty"`
	Since      time.Time `json:"since,omitzero"`
	Incident   string    `json:"incident,omitempty"`
	SilencedBy []string  `json:"silencedBy,omitempty"`
}

// Status joins a definition's stored state to the latest values, which only the leader knows.
func (w *Watcher) Status(snapshot *metadata.Snapshot, d *Definition) Status {
	if d.Paused {
		return Status{State: Paused, Facets: []FacetStatus{}}
	}
	var latest result
	if e, _ := w.present.Load().workersOf(key{d.Owner.Tenant, d.Name}); e != nil && e.definition == d {
		latest = *cmp.Or(e.latest.Load(), &latest)
	}
	return statusOf(d, states.Get(snapshot, d.Owner.Tenant, d.Name), latest, silencesOver(snapshot, d), time.Now())
}

// Preview evaluates a definition once, as if it had no duration, and stores nothing.
func (d *Definition) Preview(ctx context.Context, broker Broker, now time.Time) (Status, error) {
	samples, err := d.measure(ctx, broker, now.UnixMilli())
	if err != nil {
		return Status{}, err
	}
	atOnce, r := *d, result{at: timeOf(now.UnixMilli()), samples: samples}
	atOnce.ForSeconds = 0
	status := statusOf(d, decide(&atOnce, nil, r, nil).state, r, nil, now)
	for i := range status.Facets {
		status.Facets[i].Incident = ""
	}
	return status, nil
}

func statusOf(d *Definition, s *state, latest result, silences []*Silence, now time.Time) Status {
	if s == nil || s.Meaning != d.meaning() { // another's state may have been found with other rights
		s = new(state)
	}
	status := Status{State: Missing, EvaluatedAt: latest.at, Error: s.Error, Facets: facetStatuses(s, latest.samples, silences, now)}
	if latest.err != nil {
		status.Error = latest.err.Error()
	}
	if len(status.Facets) > 0 {
		status.State = status.Facets[0].State
	}
	if now.Sub(latest.at) > 2*(time.Duration(d.EverySeconds)*time.Second+queryTimeout) {
		status.State = slices.MinFunc([]Health{status.State, Unknown}, byHealth)
	}
	if status.Error != "" {
		status.State = Failing
	}
	return status
}

func facetStatuses(s *state, samples []sample, silences []*Silence, now time.Time) []FacetStatus {
	statuses, seen := []FacetStatus{}, map[string]bool{}
	add := func(t track, found sample) {
		f := FacetStatus{Facets: found.facets, State: OK, Value: found.value, Threshold: found.condition.Threshold, Since: t.Breached}
		switch {
		case t.Incident != nil:
			f.State, f.Incident, f.SilencedBy = Firing, t.Incident.ID, silencing(silences, *t.Incident, now)
		case !t.Breached.IsZero():
			f.State = Pending
		case found.value == nil:
			f.State = Missing
		}
		statuses = append(statuses, f)
	}
	for _, found := range samples {
		key := found.facets.key()
		seen[key] = true
		add(s.Tracks[key], found)
	}
	for _, t := range s.all()[1:] {
		if !seen[t.Facets.key()] && !t.Breached.IsZero() {
			add(t, sample{facets: t.Facets})
		}
	}
	slices.SortStableFunc(statuses, func(a, b FacetStatus) int { return byHealth(a.State, b.State) })
	return statuses
}
