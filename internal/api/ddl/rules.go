package ddl

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/cluster/discovery"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/role/coordinator"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const (
	dropBefore   = "dropBeforeByPeriod"
	loadByPeriod = "loadByPeriod"
	loadForever  = "loadForever"
)

// keeping is a list of rules as two things that can be set apart.
type keeping struct {
	retention *chrono.Period // nil for ever
	// irregular says that the rules drop rows otherwise than by age.
	irregular bool
	// placement is the rules that drop nothing. The last applies to all time.
	placement []coordinator.Rule
}

// tableRules is what a table's rules come to, and would if it had none of its own.
type tableRules struct {
	keeping
	defaults keeping
	// builtIn says that the table has rules even when none are stored.
	builtIn bool
}

func rulesOf(snapshot *metadata.Snapshot, tenant metadata.Tenant, table string) tableRules {
	own, defaults := coordinator.Rules(snapshot, tenant, table), coordinator.Rules(snapshot, tenant, coordinator.DefaultRules)
	return tableRules{keepingOf(slices.Concat(own, defaults)), keepingOf(defaults), metadata.IsMonitoring(table)}
}

func keepingOf(rules []coordinator.Rule) (k keeping) {
	var spared *chrono.Period // by the rules so far, from any later one that drops
	byAge := true
	for _, rule := range rules {
		if !strings.HasPrefix(rule.Type, "drop") {
			if k.placement = append(k.placement, rule); strings.HasSuffix(rule.Type, "Forever") {
				return k
			}
			if byAge = byAge && rule.Period != nil && *rule.IncludeFuture; longer(rule.Period, spared) {
				spared = rule.Period
			}
			continue
		}
		kept := spared
		if longer(rule.Period, kept) {
			kept = rule.Period
		}
		if !byAge || kept == nil || rule.Type != dropBefore && rule.Type != "dropForever" {
			k.irregular = true
		} else if k.retention == nil || longer(k.retention, kept) {
			k.retention = kept
		}
		if rule.Type == "dropForever" && len(k.placement) > 0 { // rows that come to be kept longer are placed as the oldest are now
			last := k.placement[len(k.placement)-1]
			last.Type, last.Period, last.Interval, last.IncludeFuture = loadForever, nil, nil, nil
			k.placement = append(k.placement, last)
			return k
		}
	}
	k.placement = append(k.placement, cold())
	return k
}

// cold does what becomes of a segment that no rule matches.
func cold() coordinator.Rule {
	return coordinator.Rule{Type: loadForever, TieredReplicants: map[string]int{}, UseDefaultTierForNull: new(false)}
}

// alter returns the table's new rules. They decide for all time, so that no default rule drops what they keep.
func (t tableRules) alter(given *sql.AlterTable) (stored json.RawMessage, err error) {
	k := t.keeping
	switch {
	case given.Setting == sql.Retention && given.Default:
		k.retention, k.irregular = t.defaults.retention, t.defaults.irregular
	case given.Setting == sql.Retention:
		k.retention, err = positivePeriod(given.Text)
		k.irregular = false
	case given.Default:
		k.placement = t.defaults.placement
	default:
		k.placement, err = placementRules(given.Placements)
	}
	switch {
	case err != nil:
		return nil, err
	case given.Default && !t.builtIn && (!k.irregular || given.Setting == sql.Retention) && reflect.DeepEqual(k, t.defaults):
		return nil, nil
	case k.irregular:
		return nil, errs.Invalid("the rules drop rows otherwise than by age, which SQL cannot keep; SET RETENTION first, or change the rules through the API")
	}
	rules := k.placement
	if k.retention != nil {
		rules = slices.Concat([]coordinator.Rule{{Type: dropBefore, Period: k.retention}}, rules)
	}
	if stored, err = json.Marshal(rules); err == nil {
		_, err = coordinator.ParseRules(stored)
	}
	return stored, err
}

// positivePeriod returns nil for no text.
func positivePeriod(text string) (*chrono.Period, error) {
	if text == "" {
		return nil, nil
	}
	period, err := parsePeriod(text)
	if err == nil && period.IsZero() {
		err = errs.Invalid("the period must be longer than zero")
	}
	return &period, err
}

func placementRules(placements []sql.Placement) (rules []coordinator.Rule, err error) {
	for i, placement := range placements {
		rule := cold()
		if rule.Period, err = positivePeriod(placement.For); err != nil {
			return nil, err
		}
		if rule.Period != nil {
			rule.Type, rule.IncludeFuture = loadByPeriod, new(true)
		}
		if i > 0 && (rules[i-1].Period == nil || rule.Period != nil && !longer(rule.Period, rules[i-1].Period)) {
			return nil, errs.Invalid("each entry needs a longer FOR than the one before, and only the last may have none; join tiers for the same time with AND")
		}
		for _, copies := range placement.Copies {
			tier := cmp.Or(copies.Tier, discovery.DefaultTier)
			if _, twice := rule.TieredReplicants[tier]; twice {
				return nil, errs.Invalid("the tier [%s] is named twice for the same time", tier)
			}
			rule.TieredReplicants[tier] = int(copies.Count)
		}
		rules = append(rules, rule)
	}
	if rules[len(rules)-1].Period != nil {
		rules = append(rules, cold())
	}
	return rules, nil
}

// statements returns the settings in which the rules differ from the defaults, and whether those are all there is to them.
func (t tableRules) statements() (settings []*sql.AlterTable, whole bool) {
	if reflect.DeepEqual(t.keeping, t.defaults) {
		return nil, true
	}
	if t.irregular {
		return nil, false
	}
	if t.defaults.irregular || !reflect.DeepEqual(t.retention, t.defaults.retention) {
		settings = append(settings, &sql.AlterTable{Setting: sql.Retention, Text: periodText(t.retention)})
	}
	if reflect.DeepEqual(t.placement, t.defaults.placement) {
		return settings, true
	}
	replicas := &sql.AlterTable{Setting: sql.Replicas}
	for _, rule := range t.placement {
		if rule.Type != loadForever && (rule.Type != loadByPeriod || !*rule.IncludeFuture) {
			return settings, false
		}
		placement := sql.Placement{For: periodText(rule.Period)}
		for _, tier := range slices.Sorted(maps.Keys(rule.TieredReplicants)) {
			copies := sql.Copies{Count: int64(rule.TieredReplicants[tier])}
			if tier != discovery.DefaultTier {
				copies.Tier = tier
			}
			placement.Copies = append(placement.Copies, copies)
		}
		if placement.Copies == nil {
			placement.Copies = []sql.Copies{{}}
		}
		replicas.Placements = append(replicas.Placements, placement)
	}
	return append(settings, replicas), true
}

func periodText(period *chrono.Period) string {
	if period == nil {
		return ""
	}
	return formatPeriod(*period)
}
