// Package rule keeps the rules that shape a table's events on their way in, and the entities that stored events mention.
//
// A rule is its statement, in the catalog. Package pipeline applies those that change events, given what a Book
// compiles. Whatever else would keep a table's input, or quote it, must first ask Hides.
package rule

import (
	"regexp"
	"strings"
	"sync"

	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

const maxRules = 1000

var (
	rules = metadata.NewKind[Rule]("ingestion rule", maxRules)
	// hashKeys holds a tenant's one key, which outlives its rules so that a text keeps its hash.
	hashKeys = metadata.NewKind[hashKey]("hash key", 0)
)

const hashKeyName = "rules"

type hashKey struct {
	Secret []byte `json:"secret"`
}

// Rule is a rule as the catalog holds it.
type Rule struct {
	ID   string `json:"id"` // new whenever the rule is replaced
	Name string `json:"name"`
	// Table is a name or, with Like, a pattern of names as SQL's LIKE takes it.
	Table         string         `json:"table"`
	Like          bool           `json:"like,omitempty"`
	Action        sql.RuleAction `json:"action"`
	Statement     string         `json:"statement"`
	CreatedBy     string         `json:"createdBy"`
	CreatedMillis int64          `json:"createdMillis"`

	compiling sync.Once
	pattern   *regexp.Regexp
}

// appliesTo reports whether the rule is on a table. A pattern matches none of those that the server fills itself.
func (r *Rule) appliesTo(table string) bool {
	if !r.Like {
		return table == r.Table
	}
	r.compiling.Do(func() {
		wildcards := strings.NewReplacer(`\\%`, `%`, `\\_`, `_`, `%`, `.*`, `_`, `.`)
		r.pattern = regexp.MustCompile(`(?s)^` + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(r.Table, "?"))) + `$`)
	})
	return !metadata.IsMonitoring(table) && !isEntityTable(table) && r.pattern.MatchString(table)
}

// Hides reports whether a table has rules that drop, mask or hash, so that its input may be kept and quoted nowhere.
func Hides(snapshot *metadata.Snapshot, tenant metadata.Tenant, table string) bool {
	return hidesAny(snapshot, tenant, func(r *Rule) bool { return r.appliesTo(table) })
}

// HidesSomewhere is Hides for input whose table is not known.
func HidesSomewhere(snapshot *metadata.Snapshot, tenant metadata.Tenant) bool {
	return hidesAny(snapshot, tenant, func(*Rule) bool { return true })
}

func hidesAny(snapshot *metadata.Snapshot, tenant metadata.Tenant, counts func(*Rule) bool) bool {
	for _, r := range rules.List(snapshot, tenant) {
		if r.Action.Hides() && counts(r) {
			return true
		}
	}
	return false
}

func keyOf(snapshot *metadata.Snapshot, tenant metadata.Tenant) []byte {
	if key := hashKeys.Get(snapshot, tenant, hashKeyName); key != nil {
		return key.Secret
	}
	return nil
}
