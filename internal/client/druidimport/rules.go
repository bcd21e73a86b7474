package druidimport

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/client"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
)

const rulesPath = "/druid/coordinator/v1/rules/{}"

// setRules gives the table, as its own, the rules that apply to it in Druid, default ones included. They are set
// before any row arrives, so that Ogham's default rules never judge one.
func (t *table) setRules(ctx context.Context, chunks []chunk) error {
	rules, err := rulesOf(ctx, t.druid, get(rulesPath+"?full", t.name))
	if err != nil {
		return err
	}
	rules, spared := sparing(rules, chunks, time.Now())
	current, err := rulesOf(ctx, t.Ogham, get(rulesPath, t.name))
	if err != nil {
		return err
	}
	subject, wanted, have := "rules of "+t.name, asJSON(rules), asJSON(current)
	if have != wanted && len(current) > 0 && have != t.journal.noted(subject) && !t.Overwrite {
		return t.keepRules(ctx, chunks)
	}
	if have != wanted {
		if err := t.Ogham.Do(ctx, post(rules, rulesPath, t.name), nil); err != nil {
			return err
		}
	}
	if len(spared) > 0 {
		t.tellOfRules(fmt.Sprintf("its rules would drop %v, which Druid still has, so loadByInterval rules keep that until you remove them.", spared))
	} else if slices.ContainsFunc(rules, drops) {
		t.tellOfRules("as in Druid, its rules drop rows in time: " + wanted)
	}
	return t.journal.note(subject, wanted)
}

// keepRules leaves alone the rules that someone has set in Ogham.
func (t *table) keepRules(ctx context.Context, chunks []chunk) error {
	rules, err := rulesOf(ctx, t.Ogham, get(rulesPath+"?full", t.name))
	if err != nil {
		return err
	}
	if _, doomed := sparing(rules, chunks, time.Now()); len(doomed) > 0 {
		return errs.New(errs.Conflict, "the rules that it has in Ogham would drop the rows of %v; change them, or add --overwrite to take Druid's", doomed)
	}
	t.tellOfRules("it keeps the rules that were set in Ogham.")
	return nil
}

func (t *table) tellOfRules(news string) {
	if t.toldOfRules != news {
		t.toldOfRules = news
		t.tell(t.Result, "%s: %s", t.name, news)
	}
}

// sparing returns rules that drop none of the chunks now and leave nothing to the default rules, and the time that
// the given ones would have dropped.
func sparing(rules []coordinator.Rule, chunks []chunk, now time.Time) (_ []coordinator.Rule, spared []chrono.Interval) {
	policy := coordinator.NewPolicy(rules, now.UnixMilli())
	for _, c := range chunks {
		if len(c.segments) > 0 && policy.For(&metadata.Segment{File: metadata.File{Chunk: c.Interval}}).Drop {
			spared = append(spared, c.Interval)
		}
	}
	spared = chrono.Condense(spared)
	var safe []coordinator.Rule
	for _, interval := range spared {
		safe = append(safe, coordinator.Rule{Type: "loadByInterval", Interval: &interval})
	}
	safe = slices.Concat(safe, rules, []coordinator.Rule{{Type: "loadForever"}})
	last := slices.IndexFunc(safe, func(r coordinator.Rule) bool { return strings.HasSuffix(r.Type, "Forever") })
	return safe[:last+1], spared
}

func drops(r coordinator.Rule) bool { return strings.HasPrefix(r.Type, "drop") }

func rulesOf(ctx context.Context, side caller, request client.Request) ([]coordinator.Rule, error) {
	var text json.RawMessage
	if err := side.Do(ctx, request, &text); err != nil {
		return nil, err
	}
	return coordinator.ParseRules(text)
}

// asJSON spells rules with their defaults filled in, as Ogham shows them.
func asJSON(rules []coordinator.Rule) string {
	text, _ := json.Marshal(rules) // rules always can be
	if complete, err := coordinator.ParseRules(text); err == nil {
		text, _ = json.Marshal(complete)
	}
	return string(text)
}
