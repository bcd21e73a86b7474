package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function/javaregex"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

const defaultReplacement = "***"

// Rule is one of a table's rules.
type Rule struct {
	ID        string
	Statement string // CREATE RULE
	Tally     *Tally // may be nil
}

// Tally counts the events that a rule has dropped or changed, and those that it could not be applied to.
type Tally struct{ Matched, Failed atomic.Int64 }

// Rules is the compiled rules of a table. They come before all that a spec does: first those that hide, whose
// conditions all see an event as it was sent, and then those that set fields, which see only what is left of it.
// It is safe for concurrent use, and nil stands for none.
type Rules struct {
	all     []*compiledRule
	hasher  Hasher
	version uint64
	hides   bool  // the table has rules that hide, though they may have been applied earlier
	err     error // why nothing can be ingested

	usesLookups bool

	screens, trials sync.Pool // of *screen
}

type compiledRule struct {
	Rule
	name        string
	action      sql.RuleAction
	where       *ruleFormula
	fields      []string // dotted; nil for all
	pattern     *javaregex.Regex
	replacement string
	sets        []*ruleFormula
}

// CompileRules prepares rules, whose hashes use a key. If one is faulty, so is every pipeline that is given them.
func CompileRules(rules []Rule, key []byte, lookups map[string]map[string]string, lookupVersions string) *Rules {
	r, version := &Rules{hasher: NewHasher(key), usesLookups: len(lookups) > 0}, xxhash.New()
	for _, rule := range rules {
		compiled, err := compileRule(rule, &expr.Env{Lookups: lookups})
		if err != nil {
			r.err, r.hides = cmp.Or(r.err, err), true
		} else if !compiled.action.Observes() {
			r.all, r.hides = append(r.all, compiled), r.hides || compiled.action.Hides()
		}
		fmt.Fprintf(version, "%q %q %q", rule.ID, rule.Statement, lookupVersions)
	}
	r.version = version.Sum64()
	return r
}

// ParseRule reads a rule's statement.
func ParseRule(statement string) (*sql.CreateRule, error) {
	parsed, err := sql.Parse(statement)
	if err != nil {
		return nil, err
	}
	create, isRule := parsed.Command.(*sql.CreateRule)
	if !isRule {
		return nil, errs.Invalid("the statement must be CREATE RULE")
	}
	return create, nil
}

func compileRule(rule Rule, env *expr.Env) (*compiledRule, error) {
	create, err := ParseRule(rule.Statement)
	if err != nil {
		return nil, err
	}
	r := &compiledRule{Rule: rule, name: create.Name, action: create.Action, replacement: *cmp.Or(create.Replacement, new(defaultReplacement))}
	if err := r.compile(create, env); err != nil {
		// The position would be one in the statement as it is stored.
		return nil, errs.New(errs.KindOf(err), "rule [%s]: %s", r.name, strings.TrimSuffix(err.Error(), positionSuffix(err)))
	}
	return r, nil
}

func positionSuffix(err error) string { return errs.At(errs.PositionOf(err), errs.Invalid("")).Error() }

func (r *compiledRule) compile(create *sql.CreateRule, env *expr.Env) (err error) {
	for _, path := range create.Fields {
		r.fields = append(r.fields, sql.DottedName(path))
	}
	if create.Pattern != "" {
		if r.pattern, err = javaregex.Compile(create.Pattern); err != nil {
			return err
		}
	}
	if create.Where != nil {
		if r.where, err = newRuleFormula(env, "", create.Where); err != nil {
			return err
		}
	}
	changed, others := slices.Clone(r.fields), []*sql.RuleExpr{create.Entity.Type, create.Entity.Name, create.Target.Type, create.Target.Name}
	for _, set := range create.Sets {
		f, err := newRuleFormula(env, set.Name, set.Value)
		if err != nil {
			return err
		}
		r.sets, changed = append(r.sets, f), append(changed, set.Name)
	}
	for _, other := range slices.DeleteFunc(others, func(e *sql.RuleExpr) bool { return e == nil }) {
		if _, err := newRuleFormula(env, "checked", other); err != nil {
			return err
		}
	}
	for _, name := range changed {
		if name == "" || name == types.TimeColumn || name == spec.OperationField {
			return errs.Invalid("a rule cannot change [%s]", name)
		}
	}
	return nil
}

// Err says what is wrong with the rules, if anything.
func (r *Rules) Err() error {
	if r == nil {
		return nil
	}
	return r.err
}

// Version tells apart rules that may treat an event differently.
func (r *Rules) Version() uint64 {
	if r == nil {
		return 0
	}
	return r.version
}

// UsesLookups reports whether the rules were given any.
func (r *Rules) UsesLookups() bool { return r != nil && r.usesLookups }

// Hides reports whether the table's input may hold what must not be kept anywhere.
func (r *Rules) Hides() bool { return r != nil && r.hides }

func (r *Rules) dropsEvents() bool {
	return r != nil && slices.ContainsFunc(r.all, func(rule *compiledRule) bool { return rule.action == sql.DropEvents })
}

// Hiding returns, uncounted, only the rules that remove text from events.
func (r *Rules) Hiding() *Rules {
	return r.only(func(rule *compiledRule) bool {
		rule.Tally = nil
		return rule.action.Hides() && rule.action != sql.DropEvents
	})
}

// AfterScreen returns the rules that are left to apply to what Screen gives.
func (r *Rules) AfterScreen() *Rules {
	return r.only(func(rule *compiledRule) bool { return !rule.action.Hides() })
}

// only returns the rules for which keep holds. It is given copies.
func (r *Rules) only(keep func(*compiledRule) bool) *Rules {
	if r == nil {
		return nil
	}
	kept := &Rules{hasher: r.hasher, version: r.version, hides: r.hides, err: r.err, usesLookups: r.usesLookups}
	for _, rule := range r.all {
		if rule = new(*rule); keep(rule) {
			kept.all = append(kept.all, rule)
		}
	}
	return kept
}

// obeyRules has the format keep the fields that rules read, and the schema store what they make.
func (p *Pipeline) obeyRules() error {
	if p.Rules == nil {
		return nil
	}
	schema := &p.Schema
	schema.Dimensions = slices.Clone(schema.Dimensions)
	for _, rule := range p.Rules.all {
		if rule.where != nil {
			p.use(rule.where.columns())
		}
		for _, set := range rule.sets {
			p.use(set.columns())
			listed := slices.ContainsFunc(schema.Dimensions, func(d spec.Dimension) bool { return d.Name == set.name })
			isMetric := slices.ContainsFunc(p.metrics, func(m *metric) bool { return m.name == set.name })
			if !listed && !isMetric && !slices.Contains(schema.Exclusions, set.name) && (schema.Discovery != spec.DiscoverTypes || p.Format.Flatten != nil) {
				schema.Dimensions = append(schema.Dimensions, spec.Dimension{Name: set.name})
			}
		}
		for i, d := range schema.Dimensions { // a column that becomes text cannot keep another type
			if rule.replacesWhole() && d.Type != types.String && slices.Contains(rule.fields, d.Name) {
				schema.Dimensions[i].Type = types.Null
			}
		}
	}
	return p.Rules.err
}

func (r *compiledRule) replacesWhole() bool {
	return r.pattern == nil && (r.action == sql.MaskText || r.action == sql.HashText)
}

// isWithin reports whether a dotted name is another, or lies below it.
func isWithin(name, outer string) bool {
	return strings.HasPrefix(name, outer) && (len(name) == len(outer) || name[len(outer)] == '.')
}

// Scrubs reports whether a rule may drop, mask or hash anything in a top-level column.
func Scrubs(rule *sql.CreateRule, column string) bool {
	overlaps := func(path []string) bool {
		field := sql.DottedName(path)
		return isWithin(column, field) || isWithin(field, column)
	}
	return rule.Action.Hides() && rule.Action != sql.DropEvents && (rule.Fields == nil || slices.ContainsFunc(rule.Fields, overlaps))
}

// covers reports whether the rule applies to the values at a dotted name.
func (r *compiledRule) covers(name string) bool {
	return r.fields == nil || slices.ContainsFunc(r.fields, func(field string) bool { return isWithin(name, field) })
}

// reachesBelow reports whether the rule names something inside the objects at a dotted name.
func (r *compiledRule) reachesBelow(name string) bool {
	return slices.ContainsFunc(r.fields, func(field string) bool { return isWithin(field, name) })
}
