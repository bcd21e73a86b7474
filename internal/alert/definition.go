// Package alert watches queries and service levels, and tells receivers when an incident opens or closes.
//
// The leading coordinator evaluates each definition on its own cadence, through any broker, with its owner's present
// rights. What follows from a result is a pure function, decide. The new state, the history and the notices are then
// one catalog write under the leader's epoch, so an incident opens and closes once whoever leads. A notice leaves the
// outbox only after it was delivered, so a crash can repeat it, and then with the same id.
package alert

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

const (
	maxDefinitions    = 1000 // for each tenant
	maxLabels         = 32
	maxLabelBytes     = 256
	maxAlertReceivers = 10

	minute, hour, day = 60, 60 * 60, 24 * 60 * 60 // in seconds
	maxSeconds        = 30 * day
)

var definitions = metadata.NewKind[Definition]("alert", maxDefinitions)

// NoData says what becomes of a facet that has no value.
type NoData string

// The ways to treat a facet that has no value.
const (
	NoDataOK    NoData = "ok"
	NoDataKeeps NoData = "keep"
	NoDataFires NoData = "fire"
)

// Definition is an alert, which has a Check, or a service level, which has an Objective.
type Definition struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Dialect     string `json:"dialect"`
	*Check
	*Objective

	EverySeconds int64 `json:"everySeconds"`
	// ForSeconds is how long a facet must be in breach before it fires.
	ForSeconds int64  `json:"forSeconds"`
	NoData     NoData `json:"noData"`
	// ForgetSeconds is how long a facet that has no value is waited for.
	ForgetSeconds int64 `json:"forgetSeconds"`
	// FailureSeconds is how long the query must fail before that is an incident.
	FailureSeconds int64             `json:"failureSeconds"`
	Labels         map[string]string `json:"labels,omitempty"`
	Receivers      []string          `json:"receivers,omitempty"`
	Paused         bool              `json:"paused"`
	Owner          access.Owner      `json:"owner"`
}

// NewDefinition returns the defaults, to decode into.
func NewDefinition() Definition {
	return Definition{Dialect: sqlDialect, EverySeconds: minute, NoData: NoDataOK, ForgetSeconds: day, FailureSeconds: minute}
}

// Labels that notices and silences have besides the user's own.
const (
	nameLabel     = "alertname"
	causeLabel    = "cause"
	incidentLabel = "incident"
)

var labelName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]{0,99}$`)

// Validate refuses what is wrong whatever the tables hold, and fills in what was left out.
func (d *Definition) Validate() error {
	err := cmp.Or(
		checkRange("everySeconds", d.EverySeconds, 1, day), checkRange("forSeconds", d.ForSeconds, 0, maxSeconds),
		checkRange("forgetSeconds", d.ForgetSeconds, 1, maxSeconds), checkRange("failureSeconds", d.FailureSeconds, 0, day),
		checkRange("the number of labels", len(d.Labels), 0, maxLabels), checkRange("the number of receivers", len(d.Receivers), 0, maxAlertReceivers),
		checkChoice("noData", d.NoData, NoDataOK, NoDataKeeps, NoDataFires))
	if err != nil {
		return err
	}
	if d.NoData == NoDataFires && d.ForgetSeconds <= d.ForSeconds {
		return errs.Invalid("forgetSeconds must be more than forSeconds, or a facet with no data would be forgotten before it fires")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Labels)) {
		if !labelName.MatchString(name) || name == nameLabel || name == causeLabel || name == incidentLabel {
			return errs.Invalid("a label cannot be named [%.100s]: use letters, digits and underscores, and not %s, %s or %s", name, nameLabel, causeLabel, incidentLabel)
		}
		if len(d.Labels[name]) > maxLabelBytes {
			return errs.Invalid("the label [%s] is longer than %d bytes", name, maxLabelBytes)
		}
	}
	d.Receivers = slices.Compact(slices.Sorted(slices.Values(d.Receivers)))
	if d.Objective != nil {
		return d.Objective.validate(d.Dialect)
	}
	return d.Check.validate(d.Dialect)
}

func checkRange[N int | int64](what string, value, least, most N) error {
	if value < least || value > most {
		return errs.Invalid("%s must be from %d to %d, but is %d", what, least, most, value)
	}
	return nil
}

func checkChoice[T ~string](what string, value T, offered ...T) error {
	if !slices.Contains(offered, value) {
		return errs.Invalid("%s must be one of %q, but is %.80q", what, offered, value)
	}
	return nil
}

// measure runs the definition's queries.
func (d *Definition) measure(ctx context.Context, broker Broker, nowMillis int64) ([]sample, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, errTooSlow)
	defer cancel()
	if d.Objective != nil {
		return d.burnRates(ctx, broker, nowMillis)
	}
	return d.samples(ctx, broker)
}

// meaning changes when the facets of one definition can no longer be taken for those of the next.
func (d *Definition) meaning() string {
	who := d.Owner.Credential
	parts := []any{d.Dialect, d.Labels, who.Kind, cmp.Or(who.ID, d.Owner.Name)}
	if d.Objective != nil {
		return digest(parts, d.Table, d.Valid, d.Good)
	}
	return digest(parts, d.Query, d.Value, d.Facets)
}

// Definitions lists, by name, those that a principal manages.
func Definitions(s *metadata.Snapshot, who access.Principal) []*Definition {
	return slices.DeleteFunc(definitions.List(s, who.Tenant), func(d *Definition) bool { return !who.Manages(d.Owner) })
}

// Find returns a definition that a principal manages, or nil.
func Find(s *metadata.Snapshot, who access.Principal, name string) *Definition {
	if d := definitions.Get(s, who.Tenant, name); d != nil && who.Manages(d.Owner) {
		return d
	}
	return nil
}

// Save stores a definition, which must be valid and be owned by who.
func Save(ctx context.Context, catalog *metadata.Catalog, who access.Principal, d *Definition) error {
	if err := spec.CheckName("name", d.Name); err != nil {
		return err
	}
	return catalog.Edit(ctx, func(e metadata.Edit) error {
		switch old := definitions.Get(e.Before, who.Tenant, d.Name); {
		case old == nil:
		case !who.Manages(old.Owner):
			return errTaken(d.Name)
		case (old.Objective == nil) != (d.Objective == nil):
			return errs.New(errs.Conflict, "the name [%s] is taken: alerts and service levels share their names", d.Name)
		}
		for _, name := range d.Receivers {
			if receivers.Get(e.Before, who.Tenant, name) == nil {
				return errs.Invalid("there is no receiver [%s]%s", name, errs.Suggest(name, receivers.Names(e.Before, who.Tenant)))
			}
		}
		return definitions.Put(e, who.Tenant, d.Name, d)
	})
}

func errTaken(name string) error {
	return errs.New(errs.Conflict, "the name [%s] is taken by someone else", name)
}

// Delete removes a definition that a principal manages. The leader then closes its incidents.
func Delete(ctx context.Context, catalog *metadata.Catalog, who access.Principal, name string) error {
	return catalog.Edit(ctx, func(e metadata.Edit) error {
		if Find(e.Before, who, name) == nil {
			return errs.New(errs.NotFound, "[%s] has been removed already", name)
		}
		return definitions.Put(e, who.Tenant, name, nil)
	})
}
