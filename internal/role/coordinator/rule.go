package coordinator

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// RulesKind is the kind of setting that holds a table's rules.
	RulesKind = "rules"
	// DefaultRules names the rules that apply after any table's own.
	DefaultRules = "_default"

	defaultReplicas = 2
	maxRules        = 1000
	// monitoringRules apply to the monitoring tables until they are given others.
	monitoringRules = `[{"type": "dropBeforeByPeriod", "period": "P3D"}]`
)

var ruleTypes = []string{
	"loadForever", "loadByPeriod", "loadByInterval", "dropForever", "dropByPeriod", "dropBeforeByPeriod", "dropByInterval",
	"broadcastForever", "broadcastByPeriod", "broadcastByInterval",
}

// Rule is one of Druid's retention rules. The first that applies to a segment decides what becomes of it.
type Rule struct {
	Type                  string           `json:"type"`
	Period                *chrono.Period   `json:"period,omitempty"`
	IncludeFuture         *bool            `json:"includeFuture,omitempty"`
	Interval              *chrono.Interval `json:"interval,omitempty"`
	TieredReplicants      map[string]int   `json:"tieredReplicants,omitzero"`
	UseDefaultTierForNull *bool            `json:"useDefaultTierForNull,omitempty"`
}

// ParseRules checks a list of rules, and fills in their defaults.
func ParseRules(text []byte) ([]Rule, error) {
	var rules []Rule
	switch err := json.Unmarshal(text, &rules); {
	case err != nil:
		return nil, errs.Invalid("the rules must be a JSON array of rules: %v", err)
	case len(rules) > maxRules:
		return nil, errs.Invalid("a table may have %d rules at most", maxRules)
	}
	for i := range rules {
		if err := rules[i].complete(); err != nil {
			return nil, errs.Invalid("rule %d: %w", i+1, err)
		}
	}
	return rules, nil
}

func (r *Rule) complete() error {
	byPeriod, byInterval := strings.HasSuffix(r.Type, "ByPeriod"), strings.HasSuffix(r.Type, "ByInterval")
	switch {
	case !slices.Contains(ruleTypes, r.Type):
		return errs.Invalid("the type [%s] is not one of %s", r.Type, strings.Join(ruleTypes, ", "))
	case byPeriod && (r.Period == nil || r.Period.Add(0, 1, nil) < 0):
		return errs.Invalid("%s needs a period that is not negative, such as P1M", r.Type)
	case byInterval && r.Interval == nil:
		return errs.Invalid("%s needs an interval, such as 2024-01-01/2025-01-01", r.Type)
	case !byPeriod && r.Period != nil, !byInterval && r.Interval != nil:
		// Ignoring it would let a slip in the type drop everything.
		return errs.Invalid("%s has a period or an interval that this type does not take", r.Type)
	}
	if byPeriod && r.Type != "dropBeforeByPeriod" && r.IncludeFuture == nil {
		r.IncludeFuture = new(true)
	}
	if !strings.HasPrefix(r.Type, "load") {
		r.TieredReplicants, r.UseDefaultTierForNull = nil, nil
		return nil
	}
	if r.UseDefaultTierForNull == nil {
		r.UseDefaultTierForNull = new(true)
	}
	if len(r.TieredReplicants) == 0 {
		if r.TieredReplicants = map[string]int{}; *r.UseDefaultTierForNull {
			r.TieredReplicants[discovery.DefaultTier] = defaultReplicas
		}
	}
	for tier, replicas := range r.TieredReplicants {
		if replicas < 0 {
			return errs.Invalid("the tier [%s] cannot have %d replicas", tier, replicas)
		}
	}
	return nil
}

// Rules returns the rules that are stored under a table's name, or under DefaultRules.
func Rules(snapshot *metadata.Snapshot, tenant metadata.Tenant, name string) []Rule {
	text := snapshot.Setting(metadata.SettingKey{Tenant: tenant, Kind: RulesKind, Name: name})
	if text == nil && metadata.IsMonitoring(name) {
		text = []byte(monitoringRules)
	}
	if text == nil && name != DefaultRules {
		return []Rule{}
	}
	rules, err := ParseRules(text)
	if err != nil { // none are stored, or a later release's: either way, keep everything
		rules, _ = ParseRules([]byte(`[{"type": "loadForever"}]`))
	}
	return rules
}

// Policy is a table's rules, and then the default ones, at one moment.
type Policy []Verdict

// Verdict is what a rule says of the segments that it applies to.
type Verdict struct {
	Drop, Broadcast bool
	Replicas        map[string]int // by tier; with none, the segment is cold
	during          chrono.Interval
}

// KeepsWarm reports whether the verdict asks for any replica.
func (v *Verdict) KeepsWarm() bool {
	for _, replicas := range v.Replicas {
		if replicas > 0 {
			return true
		}
	}
	return v.Broadcast
}

// ReplicasAmong returns how many of a tier's servers should keep a segment warm.
func (v *Verdict) ReplicasAmong(tier string, servers int) int {
	if v.Broadcast {
		return servers
	}
	return min(v.Replicas[tier], servers)
}

// PolicyOf returns a table's policy.
func PolicyOf(snapshot *metadata.Snapshot, table *metadata.Table, nowMillis int64) Policy {
	return NewPolicy(slices.Concat(Rules(snapshot, table.Tenant, table.Name), Rules(snapshot, table.Tenant, DefaultRules)), nowMillis)
}

// NewPolicy returns what some parsed rules say at a moment.
func NewPolicy(rules []Rule, nowMillis int64) Policy {
	var policy Policy
	for _, rule := range rules {
		policy = append(policy, Verdict{
			Drop: strings.HasPrefix(rule.Type, "drop"), Broadcast: strings.HasPrefix(rule.Type, "broadcast"),
			Replicas: rule.TieredReplicants, during: rule.during(nowMillis),
		})
	}
	return append(policy, Verdict{}) // what no rule matches stays, cold
}

func (r *Rule) during(nowMillis int64) chrono.Interval {
	switch {
	case r.Interval != nil:
		return *r.Interval
	case r.Period == nil:
		return chrono.Eternity
	case r.IncludeFuture == nil:
		return chrono.Interval{Start: chrono.MinMillis, End: r.Period.Add(nowMillis, -1, nil)}
	case *r.IncludeFuture:
		return chrono.Interval{Start: r.Period.Add(nowMillis, -1, nil), End: chrono.MaxMillis}
	}
	return chrono.Interval{Start: r.Period.Add(nowMillis, -1, nil), End: nowMillis}
}

// For returns the verdict on a segment. A rule drops a chunk only if it covers all of it.
func (p Policy) For(s *metadata.Segment) *Verdict { return &p[p.index(s.Chunk)] }

// Replicas returns how many replicas of a segment the rules ask for in all tiers, or -1 for as many as there are servers.
func (p Policy) Replicas(s *metadata.Segment) (total int64) {
	verdict := p.For(s)
	if verdict.Broadcast {
		return -1
	}
	for _, replicas := range verdict.Replicas {
		total += int64(replicas)
	}
	return total
}

func (p Policy) index(chunk chrono.Interval) int {
	for i := range len(p) - 1 {
		if v := &p[i]; v.during.Covers(chunk) || !v.Drop && v.during.Overlaps(chunk) {
			return i
		}
	}
	return len(p) - 1
}
