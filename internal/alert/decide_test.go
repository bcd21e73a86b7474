package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)

func above5(settings string) *Definition {
	d := NewDefinition()
	const base = `{"name": "x", "query": "SELECT 1", "condition": {"op": ">", "threshold": 5}, "receivers": ["r"]}`
	if err := errors.Join(json.Unmarshal([]byte(base), &d), json.Unmarshal([]byte("{"+settings+"}"), &d), d.Validate()); err != nil {
		panic(err)
	}
	return &d
}

// resultOf reads words such as "a=9" and "b=null", or "fail".
func resultOf(d *Definition, minutes int, text string) result {
	r := result{at: noon.Add(time.Duration(minutes) * time.Minute)}
	for word := range strings.FieldsSeq(text) {
		k, value, isSample := strings.Cut(word, "=")
		if !isSample {
			r.err = fmt.Errorf("failure %d", minutes)
			continue
		}
		s := sample{facets: Facets{"k": &k}, condition: d.Condition}
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			s.value = &number
		}
		r.samples = append(r.samples, s)
	}
	return r
}

// Each step is a minute: any new settings and "|", a result, ">", the alert's state, and its notices. A star marks a write.
func TestDecisions(t *testing.T) {
	quiet := []*Silence{{
		Matchers: []*Matcher{{Label: "alertname", Op: "=", Value: "x"}, {Label: "k", Op: "=~", Value: "a|b"}},
		StartsAt: noon.Add(time.Minute), EndsAt: noon.Add(4 * time.Minute),
	}}
	for name, story := range map[string]struct {
		silences []*Silence
		steps    []string
	}{
		"facets are apart": {steps: []string{
			"a=1 b=5 > ok", "a=9 b=1 > *firing +a", "a=8 b=2 > firing", "a=8 b=6 > *firing +b", "a=1 b=7 > *firing -a:recovered", " > *noData -b:noData",
		}},
		"a duration": {steps: []string{
			`"forSeconds": 120 | a=9 > *pending`, "a=9 > pending", "a=1 > *ok", "a=9 > *pending", "a=9 > pending", "a=9 > *firing +a",
		}},
		"no data keeps": {steps: []string{
			`"noData": "keep", "forgetSeconds": 120 | a=9 > *firing +a`, "a=null > *firing", "a=9 > *firing", " > *firing", " > firing", " > *noData -a:expired",
		}},
		"no data fires": {steps: []string{
			`"noData": "fire", "forSeconds": 60, "forgetSeconds": 180 | > *pending`, " > *firing +noData", "a=1 b=1 > *ok -noData:recovered", "a=2 b=2 > ok",
			"a=1 > *pending", "a=1 > *firing +b", "a=1 b=9 > *firing", "a=1 > *firing", "a=1 > firing", "a=1 > firing", "a=1 > *ok -b:expired",
		}},
		"a failure resolves nothing": {steps: []string{
			"a=9 > *firing +a", "fail > *error", "a=9 > *firing", "fail > *error", "fail > *error +error", "fail > error", "a=1 > *ok -a:recovered -error:recovered",
		}},
		"a silence holds back openings": {quiet, []string{
			"a=9 > *firing +a", "a=9 b=9 ab=9 > *firing +ab", "a=1 b=1 ab=9 > *firing -a:recovered", "b=9 ab=9 > *firing", "b=9 ab=9 > *firing +b",
		}},
		"edits": {steps: []string{
			"a=9 > *firing +a", `"condition": {"op": ">=", "threshold": 9} | a=9 > firing`, `"query": "SELECT 2" | a=9 > *firing -a:changed +a`,
			`"query": "SELECT 2", "receivers": ["other"] | a=9 > *firing +a`, `"paused": true | a=9 > *noData -a:paused -a:paused`,
		}},
	} {
		d, ids := above5(""), map[string]bool{}
		var before *state
		for minutes, step := range story.steps {
			given, want, _ := strings.Cut(step[strings.Index(step, "|")+1:], " > ")
			if settings, _, has := strings.Cut(step, "|"); has {
				d = above5(settings)
			}
			r, stored := resultOf(d, minutes, given), asJSON(before)
			next := decide(d, before, r, story.silences)
			if d.Paused {
				r.samples = nil
			}
			got := string(statusOf(d, next.state, r, nil, r.at).State)
			if asJSON(next.state) != stored {
				got = "*" + got
			}
			for _, n := range next.notices {
				subject := n.Incident.Cause
				if k := n.Incident.Facets["k"]; k != nil {
					subject = *k
				}
				got += map[string]string{"firing": " +" + subject, "resolved": " -" + subject + ":" + n.Incident.ClosedBecause}[n.Status]
				if ids[n.receiver+n.ID] || n.Status == "resolved" && !ids[n.receiver+n.Incident.ID+"-firing"] {
					t.Errorf("%s: %s is out of turn", name, n.ID)
				}
				ids[n.receiver+n.ID] = true
			}
			if got != want || asJSON(before) != stored {
				t.Errorf("%s, at %q: got %s, from %s", name, step, got, asJSON(before))
			}
			if before = nil; json.Unmarshal([]byte(asJSON(next.state)), &before) != nil { // as a new leader would find it
				t.Fatal("the state cannot be read back")
			}
		}
	}
}

func TestAnAlertThatIsNotEvaluatedIsUnknown(t *testing.T) {
	d := above5("")
	for _, latest := range []result{{}, resultOf(d, 0, "a=1")} {
		if got := statusOf(d, nil, latest, nil, noon.Add(time.Hour)).State; got != Unknown {
			t.Errorf("got %s", got)
		}
	}
}

func TestFacetsNeverReplaceLabels(t *testing.T) {
	i := Incident{ID: "1", Alert: "x", Cause: causeCondition, Labels: map[string]string{"team": "web"}, Facets: Facets{
		"alertname": new("a"), "team": new("b"), "http.path": new("{{ c }}"), "http_path": new("d"), "5xx": new("e"), "none": nil,
	}}
	const want = "map[_xx:e alertname:x cause:condition facet_alertname:a facet_http_path:d facet_team:b http_path:{{ c }} incident:1 team:web]"
	if got := fmt.Sprint(i.allLabels()); got != want {
		t.Errorf("got %s", got)
	}
	if long := strings.Repeat("é", 1000); Shorten(long) == Shorten(long+"!") || len(Shorten(long)) > 300 {
		t.Errorf("got %s", Shorten(long))
	}
}

func TestABudgetIsExact(t *testing.T) {
	for target, want := range map[float64]float64{99: 1000, 99.9: 100, 99.95: 50, 99.999: 1} {
		if got := (&Objective{Target: target}).budget(100_000); got != want {
			t.Errorf("%v%%: got %v, want %v", target, got, want)
		}
	}
}
