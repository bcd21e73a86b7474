package alert

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/identity"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxSilences = 1000 // for each tenant
	// endedSilenceLife is how long a silence is still listed, at least, after it has ended.
	endedSilenceLife = 24 * time.Hour
)

var silences = metadata.NewKind[Silence]("silence", maxSilences)

// Silence holds back, for a time, the opening notices of the incidents that meet all of its matchers.
// It applies to the alerts that its owner manages.
type Silence struct {
	Name     string       `json:"name"`
	Matchers []*Matcher   `json:"matchers"`
	StartsAt time.Time    `json:"startsAt"`
	EndsAt   time.Time    `json:"endsAt"`
	Comment  string       `json:"comment,omitempty"`
	Owner    access.Owner `json:"owner"`
}

// Matcher tests a label or a facet. One that an incident lacks is empty.
type Matcher struct {
	Label string `json:"label"`
	Op    string `json:"op"`
	Value string `json:"value"`

	compiling sync.Once
	pattern   *regexp.Regexp
	err       error
}

func (m *Matcher) compile() error {
	m.compiling.Do(func() {
		text := m.Value
		if !strings.HasSuffix(m.Op, "~") {
			text = regexp.QuoteMeta(text)
		}
		if _, m.err = regexp.Compile(text); m.err == nil { // or "a)|(b" would slip its anchors
			m.pattern, m.err = regexp.Compile(`^(?s:` + text + `)$`)
		}
	})
	return m.err
}

func (m *Matcher) matches(labels map[string]string) bool {
	return m.compile() == nil && m.pattern.MatchString(labels[asLabelName(m.Label)]) != strings.HasPrefix(m.Op, "!")
}

// Phase says whether a silence is pending, active or expired.
func (s *Silence) Phase(now time.Time) string {
	switch {
	case now.Before(s.StartsAt):
		return "pending"
	case now.Before(s.EndsAt):
		return "active"
	}
	return "expired"
}

// silencing names the silences that hold an incident back.
func silencing(all []*Silence, i Incident, now time.Time) (names []string) {
	labels := sync.OnceValue(i.allLabels)
	for _, s := range all {
		if s.Phase(now) == "active" && !slices.ContainsFunc(s.Matchers, func(m *Matcher) bool { return !m.matches(labels()) }) {
			names = append(names, s.Name)
		}
	}
	return names
}

// silencesOver lists those that may apply to a definition, which may be nil.
func silencesOver(snapshot *metadata.Snapshot, d *Definition) []*Silence {
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(silences.List(snapshot, d.Owner.Tenant), func(s *Silence) bool {
		who, err := identity.Rights(snapshot, s.Owner)
		return err != nil || !who.Manages(d.Owner)
	})
}

func (s *Silence) validate(now time.Time) error {
	if s.StartsAt.IsZero() {
		s.StartsAt = now
	}
	if !s.EndsAt.After(s.StartsAt) {
		return errs.Invalid("a silence needs an endsAt that is after its start")
	}
	err := cmp.Or(spec.CheckName("silence's name", s.Name), checkRange("the number of matchers", len(s.Matchers), 1, maxLabels))
	for _, m := range s.Matchers {
		if m == nil || m.Label == "" {
			return errs.Invalid("each matcher needs a label, such as %s", nameLabel)
		}
		m.Op = cmp.Or(m.Op, "=")
		if bad := m.compile(); bad != nil {
			return errs.Invalid("the matcher of [%s]: %w", m.Label, bad)
		}
		err = cmp.Or(err, checkChoice("a matcher's op", m.Op, "=", "!=", "=~", "!~"))
	}
	return err
}

// Silences lists, by name, those that a principal manages.
func Silences(snapshot *metadata.Snapshot, who access.Principal) []*Silence {
	return slices.DeleteFunc(silences.List(snapshot, who.Tenant), func(s *Silence) bool { return !who.Manages(s.Owner) })
}

// SaveSilence stores a silence as a principal's, and removes those that ended long ago.
func SaveSilence(ctx context.Context, catalog *metadata.Catalog, who access.Principal, s *Silence) error {
	now := timeOf(catalog.Now().UnixMilli())
	if err := s.validate(now); err != nil {
		return err
	}
	s.Owner = who.Owner()
	err := catalog.Edit(ctx, func(e metadata.Edit) (err error) {
		for _, old := range silences.List(e.Before, who.Tenant) {
			if now.Sub(old.EndsAt) > endedSilenceLife {
				err = cmp.Or(err, silences.Put(e, who.Tenant, old.Name, nil))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return catalog.Edit(ctx, func(e metadata.Edit) error { // apart, so that the limit counts only what is left
		if old := silences.Get(e.Before, who.Tenant, s.Name); old != nil && !who.Manages(old.Owner) {
			return errTaken(s.Name)
		}
		return silences.Put(e, who.Tenant, s.Name, s)
	})
}

// DeleteSilence removes a silence that a principal manages.
func DeleteSilence(ctx context.Context, catalog *metadata.Catalog, who access.Principal, name string) error {
	return catalog.Edit(ctx, func(e metadata.Edit) error {
		if old := silences.Get(e.Before, who.Tenant, name); old == nil || !who.Manages(old.Owner) {
			return errs.New(errs.NotFound, "there is no silence [%s]", name)
		}
		return silences.Put(e, who.Tenant, name, nil)
	})
}
