package pipeline

import (
	"maps"
	"math"
	"slices"

	"github.com/ogham-db/ogham/internal/query/function/javaregex"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/sql"
)

// maxScrubPlans is how many paths, and sets of rules, a scrubber remembers.
const maxScrubPlans = 1 << 14

// scrubber drops attributes, and masks and hashes values and keys. It belongs to a shaper.
type scrubber struct {
	*shaper
	rewriter
	rules  []*ruleState
	plans  map[string]*scrubPlan // by dotted name
	byRule map[string]*scrubPlan // by the rules that apply
	root   *scrubPlan            // for the names of top-level fields
}

// scrubPlan is the rules that apply at some paths.
type scrubPlan struct {
	drops, wholes, patterns []*ruleState
	isIdle                  bool // nothing applies here, or below
	sieve                   *javaregex.Sieve
	// Whole numbers from zero up to the first, and any that is written in fewer bytes than the second, match no pattern.
	leastWhole int64
	leastBytes int
}

func newScrubber(s *shaper) *scrubber {
	c := &scrubber{shaper: s, rewriter: newRewriter(s.Rules.hasher), plans: map[string]*scrubPlan{}, byRule: map[string]*scrubPlan{}}
	c.rules = slices.DeleteFunc(slices.Clone(s.states), func(r *ruleState) bool { return !r.action.Hides() || r.action == sql.DropEvents })
	if len(c.rules) == 0 {
		return nil
	}
	c.root = c.planFor("")
	return c
}

func (c *scrubber) planFor(name string) *scrubPlan {
	if known := c.plans[name]; known != nil {
		return known
	}
	if len(c.plans) >= maxScrubPlans {
		clear(c.plans)
		clear(c.byRule)
	}
	plan, signature := &scrubPlan{isIdle: true}, make([]byte, len(c.rules))
	for i, r := range c.rules {
		if !r.covers(name) {
			if r.reachesBelow(name) {
				plan.isIdle, signature[i] = false, 1
			}
			continue
		}
		switch plan.isIdle, signature[i] = false, 2; {
		case r.action == sql.DropAttributes:
			plan.drops = append(plan.drops, r)
		case r.pattern == nil:
			plan.wholes = append(plan.wholes, r)
		default:
			plan.patterns = append(plan.patterns, r)
		}
	}
	if c.byRule[string(signature)] == nil {
		plan.study()
		c.byRule[string(signature)] = plan
	}
	c.plans[name] = c.byRule[string(signature)]
	return c.plans[name]
}

func (p *scrubPlan) study() {
	const mostDigits = 19
	patterns, leastDigits := make([]*javaregex.Regex, len(p.patterns)), mostDigits+1
	p.leastBytes, p.leastWhole = math.MaxInt, math.MaxInt64
	for i, r := range p.patterns {
		patterns[i] = r.pattern
		leastDigits, p.leastBytes = min(leastDigits, r.pattern.Shortest("0123456789")), min(p.leastBytes, r.pattern.Shortest("0123456789.-"))
	}
	if p.sieve = javaregex.NewSieve(patterns); leastDigits <= 1 || len(p.wholes) > 0 {
		p.leastWhole, p.leastBytes = 0, 0
	} else if leastDigits <= mostDigits {
		p.leastWhole = int64(math.Pow10(leastDigits - 1))
	}
}

// mayChange reports whether a text can be changed by the plan's patterns.
func (p *scrubPlan) mayChange(text string) bool {
	return len(p.patterns) > 0 && p.sieve.Next([]string{text}) == 0
}

// scrubColumns replaces the batch's columns with what the rules leave of them.
func (c *scrubber) scrubColumns() {
	var leaves []segment.Leaf
	renames := false
	for _, column := range c.columns {
		given := column.leaves
		if c.becomesTime(column) {
			leaves = append(leaves, given...)
			continue
		}
		if len(given) == 1 && !c.planFor(sql.DottedName(given[0].Path)).isIdle {
			given = c.leavesOf(column.name)
		}
		if slices.ContainsFunc(given, c.hasSuspectKey) {
			c.splicer.reshape(c.rowsWith(given))
			nested := slices.DeleteFunc(slices.Clone(given), func(leaf segment.Leaf) bool { return !isNested(leaf) })
			given = append(slices.DeleteFunc(slices.Clone(given), isNested), c.whole(nested)...)
		}
		leaves, renames = c.scrubLeaves(leaves, given), renames || c.matchesIn(c.root, column.name)
	}
	if c.reload(leaves); renames {
		c.reload(c.renamed())
	}
	c.refuseFailures()
}

// becomesTime reports whether nothing is kept of a column but its rows' times, and no rule names it.
func (c *scrubber) becomesTime(column column) bool {
	return !c.keepsAllFields && len(c.timeColumns) > 0 && column.name == c.timeColumns[0] && !c.used[column.name] &&
		len(column.leaves) == 1 && column.leaves[0].Values.Type == types.String && c.planFor(column.name) == c.root
}

// hasSuspectKey reports whether a key on the way to a leaf may have to change, which is done to whole objects.
func (c *scrubber) hasSuspectKey(leaf segment.Leaf) bool {
	for step := 1; step < len(leaf.Path); step++ {
		if c.matchesIn(c.planFor(sql.DottedName(leaf.Path[:step])), leaf.Path[step]) {
			return true
		}
	}
	return false
}

func (c *scrubber) matchesIn(plan *scrubPlan, key string) bool {
	return plan.mayChange(key) && slices.ContainsFunc(plan.patterns, func(r *ruleState) bool {
		matches, err := r.pattern.Matches(key)
		return matches || err != nil
	})
}

// renamed returns the batch's leaves, with the rules applied to the names of its columns.
func (c *scrubber) renamed() []segment.Leaf {
	var names []string
	byName, taken := map[string][]segment.Leaf{}, map[string]vector.Mask{}
	for _, column := range c.columns {
		rowsByName := map[string]vector.Mask{column.name: c.arena.FullMask(c.rows)}
		if c.matchesIn(c.root, column.name) {
			clear(rowsByName)
			c.splicer.reshape(c.rowsWith(column.leaves))
			for row := range c.rowsWith(column.leaves).All() {
				name := c.scrubKey(c.root, column.name, uint32(row))
				if rowsByName[name] == nil {
					rowsByName[name] = c.arena.Mask(c.rows)
				}
				rowsByName[name].Set(row)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(rowsByName)) {
			if taken[name] == nil {
				names, taken[name] = append(names, name), c.arena.Mask(c.rows)
			}
			rowsByName[name].AndNot(taken[name]) // an event can have both a name and its hash
			leaves := onlyRows(c.arena, column.leaves, rowsByName[name])
			taken[name].Or(c.rowsWith(leaves))
			for _, leaf := range leaves {
				leaf.Path = append([]string{name}, leaf.Path[1:]...)
				byName[name] = append(byName[name], leaf)
			}
		}
	}
	var leaves []segment.Leaf
	for _, name := range names {
		leaves = append(leaves, byName[name]...)
	}
	return leaves
}

func (s *shaper) rowsWith(leaves []segment.Leaf) vector.Mask {
	rows := s.arena.Mask(s.rows)
	for _, leaf := range leaves {
		for _, row := range rowsOf(s.arena, leaf) {
			rows.Set(int(row))
		}
	}
	return rows
}

// scrubLeaves appends what the rules leave of some leaves' values.
func (c *scrubber) scrubLeaves(dst, leaves []segment.Leaf) []segment.Leaf {
	for _, leaf := range leaves {
		name := sql.DottedName(leaf.Path)
		plan := c.planFor(name)
		if len(plan.drops) > 0 {
			if leaf = c.withoutDropped(plan, leaf); leaf.Values.Len == 0 {
				continue
			}
		}
		switch t := leaf.Values.Type; {
		case plan.isIdle || t == types.Null || leaf.Values.Len == 0 || name == types.TimeColumn && t == types.Timestamp:
			dst = append(dst, leaf)
		case t == types.String:
			dst = append(dst, c.scrubTexts(plan, leaf))
		case t.IsList() && !c.mayChangeLists(plan, leaf.Values):
			dst = append(dst, leaf)
		default:
			dst = c.scrubOthers(dst, plan, name, leaf)
		}
	}
	return dst
}

func (c *scrubber) withoutDropped(plan *scrubPlan, leaf segment.Leaf) segment.Leaf {
	return keeping(c.arena, leaf, func(_ int, row uint32) bool { return !c.drops(plan, row) })
}

func (c *scrubber) drops(plan *scrubPlan, row uint32) (dropped bool) {
	for _, r := range plan.drops {
		if r.appliesTo(row) {
			if dropped = true; !c.dropped.Has(int(row)) {
				r.matched.Set(int(row))
			}
		}
	}
	return dropped
}

func (c *scrubber) mayChangeLists(plan *scrubPlan, lists *vector.Vector) bool {
	elements := lists.Elements
	return len(plan.wholes) > 0 || elements.Type != types.String || !elements.IsFlat() || plan.sieve.Next(elements.Strings) < len(elements.Strings)
}

func (c *scrubber) scrubTexts(plan *scrubPlan, leaf segment.Leaf) segment.Leaf {
	given := leaf.Values
	texts, rows := given.Strings[:given.Len], rowsOf(c.arena, leaf)
	for i := 0; i < len(texts); i++ {
		if len(plan.wholes) == 0 {
			if i += plan.sieve.Next(texts[i:]); i == len(texts) {
				break
			}
		}
		if c.dropped.Has(int(rows[i])) || c.isSparedTime(plan, leaf.Path, given, i) {
			continue
		}
		if text, changed := c.scrubText(plan, texts[i], rows[i], asText); changed {
			if leaf.Values == given {
				leaf.Values = c.arena.Flat(types.String, given.Len)
				copy(leaf.Values.Strings, texts)
			}
			c.splicer.replace(rows[i], texts[i], text)
			leaf.Values.Strings[i] = text
		}
	}
	return leaf
}

// isSparedTime reports whether a value is its event's time, which only the rules that name its field look at.
func (c *scrubber) isSparedTime(plan *scrubPlan, path []string, values *vector.Vector, i int) bool {
	if len(path) > 1 || !slices.Contains(c.timeColumns, path[0]) || len(plan.wholes) > 0 || len(plan.patterns) > len(c.root.patterns) {
		return false
	}
	millis, err := c.timeAt(path[0], &c.timeFormat, values, i)
	return err == nil && millis >= 0 && millis < sparedTimesEnd
}

// sparedTimesEnd is in 2096. From there on, microseconds look like card numbers.
const sparedTimesEnd = 4e12
