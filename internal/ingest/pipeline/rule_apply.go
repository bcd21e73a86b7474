package pipeline

import (
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/sql"
)

// ruling is the part of a shaper that applies the table's rules.
type ruling struct {
	states    []*ruleState
	scrubber  *scrubber // nil unless a rule removes text
	splicer   *splicer  // nil unless the events are written as JSON again
	uncounted bool      // another reader counts the rows, or nobody does

	operandsByName map[reading]*operand // for one batch
}

// ruleState is what a rule has done to one batch.
type ruleState struct {
	*compiledRule
	number          int
	active          vector.Mask // the rows that its condition holds for; nil without one
	matched, failed vector.Mask
}

func (r *ruleState) appliesTo(row uint32) bool { return r.active == nil || r.active.Has(int(row)) }

// applyRules takes the loaded batch through the rules, and leaves in the columns only what they let through.
func (s *shaper) applyRules() {
	if s.Screened {
		s.takeRefusals()
	}
	if s.Rules == nil || len(s.Rules.all) == 0 {
		return
	}
	if s.states == nil {
		for i, rule := range s.Rules.all {
			s.states = append(s.states, &ruleState{compiledRule: rule, number: i})
		}
		s.scrubber, s.operandsByName = newScrubber(s), map[reading]*operand{}
	}
	for _, r := range s.states {
		r.active, r.matched, r.failed = nil, s.arena.Mask(s.rows), s.arena.Mask(s.rows)
	}
	s.dropEvents()
	if s.scrubber != nil {
		s.scrubber.scrubColumns()
	}
	if s.formatOptions.MarksNulls && !s.Definition.Keyed() && !s.keepsNulls {
		s.forgetNulls()
	}
	s.setFields()
}

// decide works out which rows some rules apply to.
func (s *shaper) decide(actions ...sql.RuleAction) (decided []*ruleState) {
	for _, r := range s.states {
		if !slices.Contains(actions, r.action) {
			continue
		}
		if decided = append(decided, r); r.where != nil {
			r.active = s.rowsWhere(r.where, r.failed)
		}
	}
	return decided
}

func (s *shaper) dropEvents() {
	clear(s.operandsByName)
	for _, r := range s.decide(sql.DropEvents) {
		r.matched = r.active
		s.dropped.Or(r.active)
	}
	s.decide(sql.DropAttributes, sql.MaskText, sql.HashText)
	s.refuseFailures()
}

// refuseFailures rejects the rows that may still hold what a rule should have hidden.
func (s *shaper) refuseFailures() {
	for _, r := range s.states {
		if !r.action.Hides() {
			continue
		}
		for row := range r.failed.All() {
			s.refuse(row, fmt.Sprintf("rule [%s] cannot be applied to the event, so none of it was kept", r.name))
		}
	}
}

// forgetNulls turns nulls that were spelled out into the mere presence of their columns, which dropped rows do not give.
func (s *shaper) forgetNulls() {
	var leaves []segment.Leaf
	for _, c := range s.columns {
		if !slices.ContainsFunc(c.leaves, isWrittenNull) {
			leaves = append(leaves, c.leaves...)
			continue
		}
		values := slices.DeleteFunc(slices.Clone(c.leaves), isWrittenNull)
		if leaves = append(leaves, values...); len(values) == 0 && len(onlyRows(s.arena, c.leaves, s.inverse(s.dropped))) > 0 {
			leaves = append(leaves, emptyLeaf(s.arena, c.name, types.Null))
		}
	}
	s.reload(leaves)
}

// reload replaces the batch's columns.
func (s *shaper) reload(leaves []segment.Leaf) {
	dropped, problems := s.dropped, s.problems
	s.load(s.rows, leaves)
	s.dropped, s.problems = dropped, problems
}

// setFields computes all fields before it stores any. Where two rules set one, the later counts.
func (s *shaper) setFields() {
	type assignment struct {
		column
		rows vector.Mask
	}
	if s.scrubber != nil {
		clear(s.operandsByName)
	}
	var assignments []assignment
	for _, r := range s.decide(sql.SetFields) {
		if r.matched = r.active; r.active == nil {
			r.matched = s.inverse(s.dropped)
		}
		for _, f := range r.sets {
			assignments = append(assignments, assignment{column{name: f.name, leaves: s.valuesOf(f, r.matched, r.failed)}, r.matched})
		}
		for row := range r.failed.All() {
			s.misfit(row, fmt.Sprintf("rule [%s] cannot compute a field for the event", r.name))
		}
	}
	for _, a := range assignments {
		if at, known := s.byName[a.name]; known {
			s.columns[at].leaves = append(onlyRows(s.arena, s.leavesOf(a.name), s.inverse(a.rows)), a.leaves...)
		} else if len(a.leaves) > 0 {
			s.byName[a.name], s.columns = len(s.columns), append(s.columns, a.column)
		}
	}
}

// scrubResult hides in a transform's result what the rules would in a field of that name.
func (s *shaper) scrubResult(name string, leaves []segment.Leaf) []segment.Leaf {
	if s.scrubber == nil || name == types.TimeColumn || name == spec.OperationField {
		return leaves
	}
	leaves = s.scrubber.scrubLeaves(nil, leaves)
	s.refuseFailures()
	return leaves
}

// countRules adds the batch to the rules' tallies.
func (s *shaper) countRules() {
	for _, r := range s.states {
		if r.Tally != nil && s.rows > 0 && s.emit != nil && !s.uncounted {
			r.Tally.Matched.Add(int64(r.matched.Count()))
			r.Tally.Failed.Add(int64(r.failed.Count()))
		}
	}
}

// shownInput returns a batch's input as a sample may show it.
func (s *shaper) shownInput(given []segment.Leaf) (shown []segment.Leaf) {
	if !s.Rules.Hides() || s.sampler == nil {
		return given
	}
	for _, c := range s.columns {
		shown = append(shown, onlyRows(s.arena, c.leaves, s.inverse(s.dropped))...)
	}
	return shown
}
