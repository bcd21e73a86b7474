package javaregex

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// automaton is a DFA that tells whether a program matches anywhere, at one table lookup for each character.
// Its alphabet is the ranges of characters that the program cannot tell apart, and the end of the text.
type automaton struct {
	starts []rune // of the ranges
	ascii  [utf8.RuneSelf]int32
	// next has a row for each state and a column for each letter, and holds the offsets of rows.
	next []int32
}

// The states that end a search.
const (
	matched = -1
	failed  = -2
)

// maxAutomatonWork limits the table's cells times the program's instructions, and so the time to build it.
const maxAutomatonWork = 1 << 20

// state is the threads that are alive, and the kind of character before them, which assertions look at.
type state struct {
	threads  []uint32
	previous rune
}

// newAutomaton returns nil if the DFA would be too large.
func newAutomaton(program *syntax.Prog) *automaton {
	d := &automaton{starts: rangeStarts(program)}
	for c := range d.ascii {
		d.ascii[c] = d.letterOf(rune(c))
	}
	letters := append(slices.Clip(d.starts), -1)
	states, rows := []state{{previous: -1}}, map[string]int32{}
	anchored := program.StartCond()&syntax.EmptyBeginText != 0
	for i := 0; i < len(states); i++ {
		if len(states)*len(letters)*len(program.Inst) > maxAutomatonWork {
			return nil
		}
		for _, r := range letters {
			after, isMatch := states[i].step(program, r)
			row := int32(failed)
			if isMatch {
				row = matched
			} else if r >= 0 && (!anchored || len(after.threads) > 0) {
				key := fmt.Sprint(after)
				if rows[key] == 0 {
					rows[key], states = int32(len(states)*len(letters)), append(states, after)
				}
				row = rows[key]
			}
			d.next = append(d.next, row)
		}
	}
	return d
}

func rangeStarts(program *syntax.Prog) []rune {
	starts := []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1}
	for _, inst := range program.Inst {
		if len(inst.Rune) == 1 {
			for r := unicode.SimpleFold(inst.Rune[0]); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
				starts = append(starts, r, r+1)
			}
			starts = append(starts, inst.Rune[0]+1)
		}
		for i, bound := range inst.Rune {
			starts = append(starts, bound+rune(i%2))
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// step starts a thread, and moves all over a character, which is -1 at the end. It reports a match that ends before it.
func (s state) step(program *syntax.Prog, r rune) (after state, isMatch bool) {
	context, seen := syntax.EmptyOpContext(s.previous, r), make([]bool, len(program.Inst))
	for pending := append(slices.Clone(s.threads), uint32(program.Start)); len(pending) > 0; {
		at := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[at] {
			continue
		}
		seen[at] = true
		switch inst := &program.Inst[at]; inst.Op {
		case syntax.InstMatch:
			return after, true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				pending = append(pending, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				after.threads = append(after.threads, inst.Out)
			}
		}
	}
	slices.Sort(after.threads)
	after.threads = slices.Compact(after.threads)
	if r == '\n' {
		after.previous = r
	} else if syntax.IsWordChar(r) {
		after.previous = 'a'
	}
	return after, false
}

func (d *automaton) letterOf(r rune) int32 {
	following, _ := slices.BinarySearch(d.starts, r+1)
	return int32(following - 1)
}

func (d *automaton) matches(text string) bool {
	next, row := d.next, int32(0)
	for _, r := range text {
		if r < utf8.RuneSelf {
			row = next[row+d.ascii[r]]
		} else {
			row = next[row+d.letterOf(r)]
		}
		if row < 0 {
			return row == matched
		}
	}
	return next[int(row)+len(d.starts)] == matched
}
