// Package javaregex runs regular expressions that are written as Java's are.
//
// A pattern is translated into the syntax that Go's regexp and regexp2 share. Most run in linear time: a DFA says
// whether there is a match, and a short backtracking search finds groups, with Go's regexp behind both. Those that
// need more, such as lookaround or backreferences, run on regexp2 under a timeout.
package javaregex

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/ogham-db/ogham/internal/errs"
)

const (
	maxPatternBytes = 1 << 20
	matchTimeout    = time.Second
)

// Regex is a compiled pattern. It is safe for concurrent use.
type Regex struct {
	pattern string
	names   map[string]int
	groups  int
	// endsAtNewline means that the pattern has a $ which, unlike Go's, also matches before a last line break.
	endsAtNewline bool

	required  string
	isLiteral bool
	linear    *regexp.Regexp // nil if the pattern needs general
	automaton func() *automaton
	searcher  *searcher
	general   func() (*regexp2.Regexp, error)
}

// Compile reads a pattern.
func Compile(pattern string) (*Regex, error) {
	if len(pattern) > maxPatternBytes {
		return nil, errs.New(errs.ResourceLimit, "a regular expression may have at most %d bytes", maxPatternBytes)
	}
	t, err := translate(pattern)
	if err != nil {
		return nil, invalid(pattern, err)
	}
	text := string(t.out)
	r := &Regex{pattern: pattern, names: t.names, groups: t.groups, endsAtNewline: t.hasEndAnchor}
	r.general = sync.OnceValues(func() (*regexp2.Regexp, error) {
		general, err := regexp2.Compile(text, regexp2.None)
		if err != nil {
			return nil, invalid(pattern, err)
		}
		general.MatchTimeout = matchTimeout
		return general, nil
	})
	if r.compileLinear(text) != nil {
		_, err = r.general()
	}
	return r, err
}

func invalid(pattern string, err error) error {
	return errs.Invalid("invalid regular expression [%.200s]: %.200s", pattern, err)
}

func (r *Regex) compileLinear(text string) error {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return err
	}
	r.required = requiredText(tree)
	r.isLiteral = tree.Op == syntax.OpLiteral && r.required != "" && r.groups == 0
	r.automaton = sync.OnceValue(func() *automaton { return newAutomaton(program) })
	r.searcher = newSearcher(program)
	r.linear, err = regexp.Compile(text)
	return err
}

func requiredText(tree *syntax.Regexp) (longest string) {
	switch {
	case tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0:
		return string(tree.Rune)
	case tree.Op == syntax.OpConcat, tree.Op == syntax.OpCapture, tree.Op == syntax.OpPlus, tree.Op == syntax.OpRepeat && tree.Min > 0:
		for _, part := range tree.Sub {
			if text := requiredText(part); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

// Required returns text that every match contains, which may be empty, and whether the pattern is just that text.
func (r *Regex) Required() (text string, isAll bool) { return r.required, r.isLiteral }

// Groups returns the number of capturing groups.
func (r *Regex) Groups() int { return r.groups }

func (r *Regex) needsGeneral(text string) bool {
	return r.linear == nil || r.endsAtNewline && strings.HasSuffix(text, "\n")
}

// Matches reports whether the pattern matches anywhere in text.
func (r *Regex) Matches(text string) (bool, error) {
	if has := strings.Contains(text, r.required); !has || r.isLiteral {
		return has, nil
	}
	if r.needsGeneral(text) {
		found, err := r.findGeneral(nil, text, 1)
		return len(found) > 0, err
	}
	if automaton := r.automaton(); automaton != nil {
		return automaton.matches(text), nil
	}
	return r.linear.MatchString(text), nil
}

// Find returns the first matches, or all if limit is negative, reusing buffer. Each is the start and end offsets
// of the whole match and then of every group, which are negative for a group that took no part.
func (r *Regex) Find(buffer []int, text string, limit int) ([]int, error) {
	found := buffer[:0]
	switch {
	case !strings.Contains(text, r.required):
		return found, nil
	case r.isLiteral:
		return findLiteral(found, text, r.required, limit), nil
	case r.needsGeneral(text):
		return r.findGeneral(found, text, limit)
	}
	if found, ok := r.searcher.find(found, text, 2*r.groups+2, limit); ok {
		return found, nil
	}
	for _, match := range r.linear.FindAllStringSubmatchIndex(text, limit) {
		found = append(found, match...)
	}
	return found, nil
}

func findLiteral(found []int, text, literal string, limit int) []int {
	for end := 0; limit != 0; limit-- {
		gap := strings.Index(text[end:], literal)
		if gap < 0 {
			break
		}
		end += gap + len(literal)
		found = append(found, end-len(literal), end)
	}
	return found
}

func (r *Regex) findGeneral(found []int, text string, limit int) ([]int, error) {
	general, err := r.general()
	if err != nil {
		return nil, err
	}
	var offsets []int // regexp2 counts runes
	for offset := range text {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(text))
	match, err := general.FindStringMatch(text)
	for ; match != nil; match, err = general.FindNextMatch(match) {
		for _, group := range match.Groups() {
			if len(group.Captures) == 0 {
				found = append(found, -1, -1)
			} else {
				found = append(found, offsets[group.Index], offsets[group.Index+group.Length])
			}
		}
		if limit--; limit == 0 {
			break
		}
	}
	if err != nil {
		return nil, errs.New(errs.ResourceLimit, "the regular expression [%.200s] took over %v on one value; simplify it", r.pattern, matchTimeout)
	}
	return found, nil
}
