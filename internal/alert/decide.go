package alert

import (
	"maps"
	"slices"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// maxTracks bounds a state, in which facets that have gone stay until they are forgotten.
const maxTracks = 2 * MaxRows

var (
	states = metadata.NewKind[state]("alert state", 0)

	errTooManyTracks = errs.New(errs.ResourceLimit, "there are more than %d facets, with those that have gone, and new ones are not watched; lower forgetSeconds", maxTracks)

	wholeAlert = Facets{}.key()
)

// state is all that one evaluation leaves for the next. It holds no latest value, so that it seldom changes.
type state struct {
	Name    string       `json:"name"`
	Meaning string       `json:"meaning"`
	Owner   access.Owner `json:"owner"`
	// Tracks has, by key, the facets that are in breach, and under NoDataFires the others too.
	Tracks map[string]track `json:"tracks,omitempty"`
	// Failure is the query's own track, and Error the first message of its present run of failures.
	Failure track  `json:"failure,omitzero"`
	Error   string `json:"error,omitempty"`
}

// track follows one facet.
type track struct {
	Facets   Facets    `json:"facets,omitzero"`
	Breached time.Time `json:"breached,omitzero"` // since when
	Missing  time.Time `json:"missing,omitzero"`
	Incident *Incident `json:"incident,omitempty"`
	// Told lists the receivers that were sent the incident's opening, and so are owed its closing.
	Told []string `json:"told,omitempty"`
}

// all lists the query's track, and then the facets' in a fixed order.
func (s *state) all() []track {
	tracks := []track{s.Failure}
	for _, key := range slices.Sorted(maps.Keys(s.Tracks)) {
		tracks = append(tracks, s.Tracks[key])
	}
	return tracks
}

// result is what an evaluation found.
type result struct {
	at      time.Time
	samples []sample
	err     error
}

// decision is what follows from a result.
type decision struct {
	state     *state // nil if there is nothing to remember
	incidents []recorded
	notices   []addressed
}

type addressed struct {
	receiver string
	Notice
}

// decider is a decision being made.
type decider struct {
	decision
	definition *Definition
	now        time.Time
}

// decide is a pure function. The definition is nil once it is deleted, and before is nil at first.
func decide(d *Definition, before *state, r result, silences []*Silence) decision {
	x := &decider{definition: d, now: r.at}
	switch {
	case d == nil:
		return x.closeAll(before, deleted)
	case d.Paused:
		return x.closeAll(before, paused)
	}
	x.state = &state{Name: d.Name, Meaning: d.meaning(), Owner: d.Owner, Tracks: map[string]track{}}
	if before != nil && before.Meaning == x.state.Meaning {
		x.state.Failure, x.state.Error = before.Failure, before.Error
		maps.Copy(x.state.Tracks, before.Tracks)
	} else {
		x.closeAll(before, changed)
	}
	if r.err == nil { // a failure tells nothing of the facets, so they stay as they are
		r.err = x.followFacets(r.samples)
	}
	x.followQuery(r.err)

	x.state.Failure = x.tell(x.state.Failure, silences)
	for _, key := range slices.Sorted(maps.Keys(x.state.Tracks)) {
		x.state.Tracks[key] = x.tell(x.state.Tracks[key], silences)
	}
	if len(x.state.Tracks) == 0 && r.err == nil {
		x.state = nil
	}
	return x.decision
}

func (x *decider) followQuery(err error) {
	s := x.state
	if err == nil {
		s.Failure, s.Error = x.clear(s.Failure, s.Owner, recovered), ""
		return
	}
	if s.Failure.Breached.IsZero() {
		s.Error = err.Error()
	}
	s.Failure = x.breach(s.Failure, x.definition.FailureSeconds, Incident{Facets: Facets{}, Cause: causeError, Summary: "the query fails: " + err.Error()})
}

func (x *decider) followFacets(samples []sample) (err error) {
	tracks, seen := x.state.Tracks, map[string]bool{}
	if len(samples) == 0 && len(tracks) == 0 { // with no facet to miss, the alert as a whole has no data
		samples = []sample{{facets: Facets{}}}
	}
	for _, s := range samples {
		key := s.facets.key()
		seen[key] = true
		if _, known := tracks[key]; !known && len(tracks) >= maxTracks {
			err = errTooManyTracks
		} else {
			x.follow(key, s, false)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tracks)) {
		switch t := tracks[key]; {
		case seen[key]:
		case key == wholeAlert && len(samples) > 0:
			x.forget(key, recovered)
		default:
			x.follow(key, sample{facets: t.Facets}, key != wholeAlert)
		}
	}
	return err
}

// follow moves one facet on. One that is gone has no row in the result.
func (x *decider) follow(key string, s sample, gone bool) {
	d, t := x.definition, x.state.Tracks[key]
	if t.Facets = s.facets; s.value != nil {
		t.Missing = time.Time{}
	} else if t.Missing.IsZero() {
		t.Missing = x.now
	}
	switch {
	case s.breached():
		t = x.breach(t, d.ForSeconds, Incident{Facets: s.facets, Cause: causeCondition, Summary: s.String(), Value: s.value})
	case s.value != nil:
		t = x.clear(t, d.Owner, recovered)
	case d.NoData == NoDataOK:
		t = x.clear(t, d.Owner, causeNoData)
	case gone && x.hasLasted(t.Missing, d.ForgetSeconds):
		x.forget(key, expired)
		return
	case d.NoData == NoDataFires:
		t = x.breach(t, d.ForSeconds, Incident{Facets: s.facets, Cause: causeNoData, Summary: "there is no data"})
	}
	if x.state.Tracks[key] = t; t.Breached.IsZero() && d.NoData != NoDataFires {
		delete(x.state.Tracks, key)
	}
}

func (x *decider) hasLasted(since time.Time, seconds int64) bool {
	return seconds == 0 || x.now.Sub(since) >= time.Duration(seconds)*time.Second // a new leader's clock may be behind
}

// breach opens an incident like i, once a track has been in breach for long enough.
func (x *decider) breach(t track, seconds int64, i Incident) track {
	if t.Breached.IsZero() {
		t.Breached = x.now
	}
	if d := x.definition; t.Incident == nil && x.hasLasted(t.Breached, seconds) {
		i.Alert, i.Labels, i.OpenedAt = d.Name, d.Labels, x.now
		i.ID = digest(d.Owner.Tenant, x.state.Meaning, i)
		t.Incident, x.incidents = &i, append(x.incidents, recorded{i, d.Owner})
	}
	return t
}

// clear ends a track's breach, and any incident.
func (x *decider) clear(t track, owner access.Owner, because string) track {
	if t.Incident != nil {
		i := *t.Incident
		i.ClosedAt, i.ClosedBecause = slices.MaxFunc([]time.Time{x.now, i.OpenedAt}, time.Time.Compare), because
		x.incidents = append(x.incidents, recorded{i, owner})
		for _, receiver := range t.Told {
			x.notify(receiver, i)
		}
	}
	return track{Facets: t.Facets}
}

func (x *decider) forget(key, because string) {
	x.clear(x.state.Tracks[key], x.state.Owner, because)
	delete(x.state.Tracks, key)
}

func (x *decider) closeAll(s *state, because string) decision {
	if s != nil {
		for _, t := range s.all() {
			x.clear(t, s.Owner, because)
		}
	}
	return x.decision
}

// tell sends an open incident to the receivers that do not know of it, unless it is silenced.
func (x *decider) tell(t track, silences []*Silence) track {
	for _, receiver := range x.definition.Receivers {
		if t.Incident != nil && !slices.Contains(t.Told, receiver) && len(silencing(silences, *t.Incident, x.now)) == 0 {
			t.Told = append(slices.Clip(t.Told), receiver)
			x.notify(receiver, *t.Incident)
		}
	}
	return t
}

func (x *decider) notify(receiver string, i Incident) {
	var description string
	if x.definition != nil {
		description = x.definition.Description
	}
	x.notices = append(x.notices, addressed{receiver, noticeOf(i, description)})
}
