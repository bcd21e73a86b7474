package javaregex

import (
	"regexp/syntax"
	"slices"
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
	canStart *[256]bool
	// leading is the characters of a loop that the pattern starts with, if it does. An attempt that fails has tried
	// all that any other in the same run of them would.
	leading *[256]bool
}

type step struct {
	syntax.Inst
	ascii  *[256]bool // the characters that the step accepts; false past ASCII
	isLoop bool       // an alternative whose first choice is one character, and then itself again
	// follows marks the bytes that may come after a loop. If it takes none of them, it keeps all that it took.
	follows  *[256]bool
	keepsAll bool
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
	s.canStart, s.leading = s.firstBytes(s.start), s.leadingLoop()
	for at := range s.steps {
		if loop := &s.steps[at]; loop.isLoop {
			if loop.follows = everyByte; len(s.steps) <= mostStudiedSteps {
				loop.follows = s.firstBytes(loop.Arg)
			}
			loop.keepsAll = !s.steps[loop.Out].acceptsAny(loop.follows) || s.steps[loop.Arg].Op == syntax.InstMatch
		}
	}
	return s
}

// mostStudiedSteps bounds work that grows with the square of a pattern's size.
const mostStudiedSteps = 200

var everyByte = (*[256]bool)(slices.Repeat([]bool{true}, 256))

// eachFirst calls f for each step that may be the first, from a given one, to read a character or end the match.
func (s *searcher) eachFirst(at uint32, seen []bool, f func(*step)) {
	for ; !seen[at]; at = s.steps[at].Out {
		seen[at] = true
		if next := &s.steps[at]; next.Op == syntax.InstAlt {
			s.eachFirst(next.Arg, seen, f)
		} else if next.Op == syntax.InstMatch || next.ascii != nil {
			f(next)
			return
		}
	}
}

// firstBytes marks the bytes at which the rest of the pattern, from a step on, may match.
func (s *searcher) firstBytes(at uint32) *[256]bool {
	bytes := new([256]bool)
	s.eachFirst(at, make([]bool, len(s.steps)), func(first *step) {
		for c := range bytes {
			bytes[c] = bytes[c] || first.ascii == nil || first.accepts(c)
		}
	})
	return bytes
}

// accepts reports whether a character that starts with a byte may be one of the step's.
func (s *step) accepts(c int) bool {
	if c < utf8.RuneSelf {
		return s.ascii[c]
	}
	return s.Rune[len(s.Rune)-1] >= utf8.RuneSelf || syntax.Flags(s.Arg)&syntax.FoldCase != 0
}

func (s *step) acceptsAny(bytes *[256]bool) bool {
	for c, marked := range bytes {
		if marked && s.accepts(c) {
			return true
		}
	}
	return false
}

// leadingLoop returns the ASCII characters of the x* or x+ that starts the pattern, or none.
func (s *searcher) leadingLoop() *[256]bool {
	at := s.start
	for s.steps[at].Op == syntax.InstCapture {
		at = s.steps[at].Out
	}
	first := &s.steps[at]
	if first.isLoop {
		return s.steps[first.Out].ascii
	}
	if next := &s.steps[first.Out]; next.isLoop && next.Out == at {
		return first.ascii
	}
	return new([256]bool)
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
			for end = at; end < len(text) && s.leading[text[end]]; {
				end++
			}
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
				from := at
				at = a.steps[next].skipAll(a.text, at)
				if a.budget -= at - from; !s.keepsAll {
					return a.giveBack(s, from, at, depth)
				}
			} else if end := a.run(next, at, depth+1); end >= 0 {
				return end
			}
			next = s.Arg
		case syntax.InstCapture:
			earlier := a.groups[s.Arg]
			if a.groups[s.Arg] = at; depth == 0 { // no choice is left that would need the earlier value
				continue
			}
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

// skipAll returns the end of the run of the step's characters that starts at an offset.
func (s *step) skipAll(text string, at int) int {
	for size := 1; size > 0; at += size {
		for ascii := s.ascii; at < len(text) && ascii[text[at]]; {
			at++
		}
		if at == len(text) || text[at] < utf8.RuneSelf {
			break
		}
		size = s.acceptsWide(text[at:])
	}
	return at
}

// giveBack returns the characters that a loop took, one by one, until the rest matches.
func (a *attempt) giveBack(loop *step, from, at, depth int) int {
	for a.budget >= 0 {
		if at == len(a.text) || loop.follows[a.text[at]] {
			if end := a.run(loop.Arg, at, depth+1); end >= 0 {
				return end
			}
		}
		if at == from {
			break
		}
		_, size := utf8.DecodeLastRuneInString(a.text[from:at])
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
