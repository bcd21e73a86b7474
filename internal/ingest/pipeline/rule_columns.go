package pipeline

import (
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/sql"
)

// These are for the hiding rules of a table whose rows a query makes from streams. They are applied to each stream.

func (r *compiledRule) touches(name string) bool { return r.covers(name) || r.reachesBelow(name) }

// CheckColumns refuses rules that could not hide, in one stream's events, all that they would in the table's rows.
// Feeds gives, for each of the stream's columns, those of the table that are made from it.
func (r *Rules) CheckColumns(columns types.Schema, feeds map[string][]string) error {
	if r == nil {
		return nil
	}
	for _, rule := range r.all {
		for _, field := range columns {
			for _, output := range feeds[field.Name] {
				if output != field.Name && rule.touches(output) && !rule.covers(field.Name) {
					return errs.Invalid("the rule [%s] hides [%s], which is made from [%s]; name that in the rule too, or waiting events would show it", rule.name, output, field.Name)
				}
			}
			if rule.replacesWhole() && rule.covers(field.Name) && field.Type.Element() != types.String && field.Type != types.JSON {
				return errs.Invalid("the rule [%s] makes text of [%s], so that must be declared VARCHAR", rule.name, field.Name)
			}
			if rule.where == nil || !rule.touches(field.Name) {
				continue
			}
			for _, name := range rule.where.columns() {
				if !strings.Contains(name, ".") && columns.Index(name) < 0 {
					return errs.Invalid("the rule [%s] cannot hide [%s] in waiting events, since its condition reads [%s], which they lack", rule.name, field.Name, name)
				}
			}
		}
	}
	return nil
}

// Hashes reports whether a rule puts a hash in place of a whole column.
func (r *Rules) Hashes(column string) bool {
	return r != nil && slices.ContainsFunc(r.all, func(rule *compiledRule) bool {
		return rule.action == sql.HashText && rule.replacesWhole() && rule.covers(column)
	})
}

// applyRulesKeeping is applyRules, and refuses the rows in which a mask changed one of some dimensions. Those are a
// join's keys, and masked ones would all be alike.
func (s *shaper) applyRulesKeeping(columns types.Schema, keys []string) {
	before := map[int][]any{}
	for i, field := range columns {
		if s.Rules != nil && slices.Contains(keys, field.Name) && slices.ContainsFunc(s.Rules.all, masking(field.Name)) {
			values := s.vectorOf(field.Type, s.fitted(field))
			for row := range s.rows {
				before[i] = append(before[i], lastingValue(values.Value(row)))
			}
		}
	}
	s.applyRules()
	for i, was := range before {
		values := s.vectorOf(columns[i].Type, s.fitted(columns[i]))
		for _, rule := range s.states {
			if !masking(columns[i].Name)(rule.compiledRule) {
				continue
			}
			for row := range rule.matched.All() {
				if types.Compare(was[row], values.Value(row)) != 0 {
					s.refuse(row, "rule ["+rule.name+"] masks the key ["+columns[i].Name+"], so the event cannot be joined; HASH keeps keys apart")
				}
			}
		}
	}
}

func masking(column string) func(*compiledRule) bool {
	return func(rule *compiledRule) bool { return rule.action == sql.MaskText && rule.touches(column) }
}
