package javaregex

import (
	"regexp/syntax"
	"unicode/utf8"
)

// searcher finds matches and their groups by backtracking, in the order that Java does. On the patterns and values
// of everyday queries that is several times faster than Go's regexp, chiefly since a repeated character class is
// one loop. It gives up when its work stops being linear.
type searcher struct {
	steps    []step
	start    uint32
	anchored bool
	// canStart marks the bytes at which a match may start.
	canStart [256]bool
}

type step struct {
	syntax.Inst
	ascii  *[256]bool // the characters that the step accepts; false past ASCII
	isLoop bool       // an alternative whose first choice is one character, and then itself again
}

func newSearcher(program *syntax.Prog) *searcher {
	s := &searcher{start: uint32(program.Start), anchored: program.StartCond()&syntax.EmptyBeginText != 0}
	for at, inst := range program.Inst {
		next := step{Inst: inst}
		if len(inst.Rune) > 0 {
			next.ascii = new([256]bool)
			for c := range utf8.RuneSelf {
				next.ascii[c] = inst.MatchRune(rune(c))
			}
		}
		if inst.Op == syntax.InstAlt {
			body := program.Inst[inst.Out]
			next.isLoop = len(body.Rune) > 0 && int(body.Out) == at
		}
		s.steps = append(s.steps, next)
	}
	s.markStarts(s.start, make([]bool, len(s.steps)))
	return s
}

func (s *searcher) markStarts(at uint32, seen []bool) {
	for ; !seen[at]; at = s.steps[at].Out {
		seen[at] = true
		next := &s.steps[at]
		if next.Op == syntax.InstAlt {
			s.markStarts(next.Arg, seen)
		} else if next.Op == syntax.InstMatch || next.ascii != nil {
			for c := range s.canStart {
				s.canStart[c] = s.canStart[c] || next.ascii == nil || c >= utf8.RuneSelf || next.ascii[c]
			}
			return
		}
	}
}

// attempt is the search of one text.
type attempt struct {
	steps  []step
	text   string
	groups []int
	budget int // negative once the search has given up
}

const (
	budgetPerByte = 32
	maxRecursion  = 2000
)

// find is Regex.Find, for matches of width offsets. It reports false if it gave up.
func (s *searcher) find(found []int, text string, width, limit int) (_ []int, ok bool) {
	a := attempt{steps: s.steps, text: text, budget: budgetPerByte*len(text) + 8*len(s.steps)}
	for at := 0; at <= len(text) && limit != 0 && (at == 0 || !s.anchored); {
		if at < len(text) && !s.canStart[text[at]] {
			at++
			continue
		}
		for range width {
			found = append(found, -1)
		}
		a.groups = found[len(found)-width:]
		end := a.run(s.start, at, 0)
		switch {
		case a.budget < 0:
			return nil, false
		case end < 0:
			found = found[:len(found)-width]
		default:
			a.groups[0], a.groups[1] = at, end
			limit--
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		at = max(end, at+max(size, 1))
	}
	return found, true
}

// run returns the end of the match that goes on from a step at an offset, or -1.
func (a *attempt) run(next uint32, at, depth int) int {
	if depth > maxRecursion {
		a.budget = -1
	}
	for a.budget--; a.budget >= 0; a.budget-- {
		s := &a.steps[next]
		switch next = s.Out; s.Op {
		case syntax.InstMatch:
			return at
		case syntax.InstFail:
			return -1
		case syntax.InstNop:
		case syntax.InstAlt:
			if s.isLoop {
				return a.repeat(s, at, depth)
			}
			if end := a.run(next, at, depth+1); end >= 0 {
				return end
			}
			next = s.Arg
		case syntax.InstCapture:
			earlier := a.groups[s.Arg]
			a.groups[s.Arg] = at
			end := a.run(next, at, depth+1)
			if end < 0 {
				a.groups[s.Arg] = earlier
			}
			return end
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(s.Arg)&^a.context(at) != 0 {
				return -1
			}
		default:
			size := 1
			if at == len(a.text) || !s.ascii[a.text[at]] {
				if size = s.acceptsWide(a.text[at:]); size == 0 {
					return -1
				}
			}
			at += size
		}
	}
	return -1
}

// repeat takes as many characters as a loop can, and gives them back one by one until the rest matches.
func (a *attempt) repeat(loop *step, from, depth int) int {
	body, text, at := &a.steps[loop.Out], a.text, from
	for size := 1; size > 0; at += size {
		for ascii := body.ascii; at < len(text) && ascii[text[at]]; {
			at++
		}
		size = body.acceptsWide(text[at:])
	}
	for a.budget -= at - from; a.budget >= 0; {
		if end := a.run(loop.Arg, at, depth+1); end >= 0 || at == from {
			return end
		}
		_, size := utf8.DecodeLastRuneInString(text[from:at])
		at -= size
	}
	return -1
}

// acceptsWide returns the size of the first character if it is outside ASCII and the step accepts it, or else zero.
func (s *step) acceptsWide(text string) int {
	if text == "" || text[0] < utf8.RuneSelf {
		return 0
	}
	if r, size := utf8.DecodeRuneInString(text); s.MatchRune(r) {
		return size
	}
	return 0
}

// context says which assertions hold at an offset. They only concern ASCII, so bytes serve as characters.
func (a *attempt) context(at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(a.text[at-1])
	}
	if at < len(a.text) {
		after = rune(a.text[at])
	}
	return syntax.EmptyOpContext(before, after)
}
