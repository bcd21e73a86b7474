package javaregex

import (
	"encoding/binary"
	"math"
	"regexp/syntax"
	"unicode/utf8"
)

// Sieve rules out, in one quick pass over a text, most of several patterns that cannot match in it.
//
// Each pattern has an outline: a short run of character sets that every match contains, such as the letters of
// "Bearer " or three digits, a dash and two more. All outlines are sought at once, a bit for each of their places.
type Sieve struct {
	words    []sieveWord
	outlines []outlinePlace
	passAll  bool // some pattern has no outline
	// cleared remembers short texts that did not pass, since columns repeat them.
	cleared *[1 << clearedBits]shortText
}

// shortText is all of a text of 4 to 16 bytes, as its first and last bytes, which may overlap.
type shortText struct {
	head, tail uint64
	length     int
}

// sieveWord holds some outlines, with an unused bit between any two so that a sum can start them all.
type sieveWord struct {
	accepts      [256]uint64
	starts, ends uint64
}

type outlinePlace struct {
	word int
	end  uint64 // zero without an outline
}

const (
	// wideBit is an outline of one byte outside ASCII. Outlines say nothing about texts that have those.
	wideBit        = 1 << 63
	longestStudy   = 24
	longestKept    = 15
	enoughSurprise = 32 // bits
	mostPartsTried = 32

	clearedBits      = 12
	fewestToRemember = 256
)

type characterSet [utf8.RuneSelf]bool

// NewSieve returns a sieve for some patterns. It belongs to one goroutine.
func NewSieve(patterns []*Regex) *Sieve {
	s, used := new(Sieve), 0
	for _, pattern := range patterns {
		outline := pattern.outline()
		if len(outline) == 0 {
			s.outlines, s.passAll = append(s.outlines, outlinePlace{}), true
			continue
		}
		if len(s.words) == 0 || used+len(outline) >= 63 {
			s.words, used = append(s.words, sieveWord{starts: wideBit, ends: wideBit}), 0
		}
		w := &s.words[len(s.words)-1]
		for c := utf8.RuneSelf; c < len(w.accepts); c++ {
			w.accepts[c] = wideBit
		}
		for place, set := range outline {
			for c, has := range set {
				if has {
					w.accepts[c] |= 1 << (used + place)
				}
			}
		}
		end := uint64(1) << (used + len(outline) - 1)
		w.starts, w.ends, used = w.starts|1<<used, w.ends|end, used+len(outline)+1
		s.outlines = append(s.outlines, outlinePlace{len(s.words) - 1, end})
	}
	return s
}

func (w *sieveWord) scan(text string) uint64 {
	var state, seen uint64
	starts := w.starts
	for ; len(text) >= 4; text = text[4:] {
		first := (2*state + starts) & w.accepts[text[0]]
		second := (2*first + starts) & w.accepts[text[1]]
		third := (2*second + starts) & w.accepts[text[2]]
		state = (2*third + starts) & w.accepts[text[3]]
		seen |= first | second | third | state
	}
	for i := range len(text) {
		state = (2*state + starts) & w.accepts[text[i]]
		seen |= state
	}
	return seen & w.ends
}

// Next returns the place of the first text in which some pattern may match, or the number of texts.
func (s *Sieve) Next(texts []string) int {
	if s.passAll {
		return 0
	}
	if s.cleared == nil && len(texts) >= fewestToRemember {
		s.cleared = new([1 << clearedBits]shortText)
	}
	for i, text := range texts {
		var short shortText
		switch n := len(text); {
		case s.cleared == nil || n > 16 || n < 4:
			if s.passes(text) {
				return i
			}
			continue
		case n >= 8:
			short = shortText{binary.LittleEndian.Uint64([]byte(text[:8])), binary.LittleEndian.Uint64([]byte(text[n-8:][:8])), n}
		default:
			short = shortText{uint64(binary.LittleEndian.Uint32([]byte(text[:4]))), uint64(binary.LittleEndian.Uint32([]byte(text[n-4:][:4]))), n}
		}
		if known := &s.cleared[(short.head*0x9e3779b97f4a7c15+short.tail)*0xc2b2ae3d27d4eb4f>>(64-clearedBits)]; *known != short {
			if s.passes(text) {
				return i
			}
			*known = short
		}
	}
	return len(texts)
}

func (s *Sieve) passes(text string) bool {
	for w := range s.words {
		if s.words[w].scan(text) != 0 {
			return true
		}
	}
	return false
}

// Candidates appends the places of the patterns that may match in a text.
func (s *Sieve) Candidates(dst []int, text string) []int {
	word, seen := -1, uint64(0)
	for i, outline := range s.outlines {
		if outline.end != 0 && outline.word != word {
			word, seen = outline.word, s.words[outline.word].scan(text)
		}
		if outline.end == 0 || seen&(outline.end|wideBit) != 0 {
			dst = append(dst, i)
		}
	}
	return dst
}

// tree returns nil if the pattern is beyond the linear engines.
func (r *Regex) tree() *syntax.Regexp {
	if r.linear == nil {
		return nil
	}
	tree, _ := syntax.Parse(r.linear.String(), syntax.Perl) // it has been parsed before
	for tree.Op == syntax.OpCapture {
		tree = tree.Sub[0]
	}
	return tree
}

// outline tries the start of the pattern, and of each of its later parts, and takes the rarest.
func (r *Regex) outline() (best []characterSet) {
	tree, most := r.tree(), 0.0
	if tree == nil {
		return nil
	}
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	for first := range min(len(parts), mostPartsTried) {
		sets, total := leadingSets(&syntax.Regexp{Op: syntax.OpConcat, Sub: parts[first:]}, nil), 0.0
		for place := 0; place < min(len(sets), longestKept) && total < enoughSurprise; place++ {
			if total += sets[place].surprise(); total > most {
				best, most = sets[:place+1], total
			}
		}
	}
	return best
}

// surprise estimates, in bits, how rare the set's characters are in logs.
func (s *characterSet) surprise() float64 {
	share, all := 1.0, 1.0
	for c, has := range s {
		weight := 1.0
		if '0' <= c && c <= '9' {
			weight = 8
		} else if 'a' <= c && c <= 'z' || c == ' ' {
			weight = 4
		}
		if all += weight; has {
			share += weight
		}
	}
	return math.Log2(all / share)
}

// Shortest returns a length below which no text of only some ASCII characters has a match.
func (r *Regex) Shortest(alphabet string) int {
	tree, only := r.tree(), new(characterSet)
	if tree == nil {
		return 0
	}
	for i := range len(alphabet) {
		only[alphabet[i]] = true
	}
	return len(leadingSets(tree, only))
}

// leadingSets returns what each of the first characters of a match in ASCII can be, as far as every match reaches.
// It takes all assertions to hold. Unless only is nil, texts have no other characters than those.
func leadingSets(tree *syntax.Regexp, only *characterSet) (sets []characterSet) {
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil
	}
	for pending := []uint32{uint32(program.Start)}; len(sets) < longestStudy; {
		var set characterSet
		var next []uint32
		for seen := make([]bool, len(program.Inst)); len(pending) > 0; {
			at := pending[len(pending)-1]
			if pending = pending[:len(pending)-1]; seen[at] {
				continue
			}
			seen[at] = true
			switch inst := &program.Inst[at]; inst.Op {
			case syntax.InstMatch:
				return sets
			case syntax.InstFail:
			case syntax.InstAlt, syntax.InstAltMatch:
				pending = append(pending, inst.Out, inst.Arg)
			case syntax.InstCapture, syntax.InstNop, syntax.InstEmptyWidth:
				pending = append(pending, inst.Out)
			default:
				if set.add(inst, only) {
					next = append(next, inst.Out)
				}
			}
		}
		sets, pending = append(sets, set), next
	}
	return sets
}

// add adds the characters that an instruction accepts, and reports whether there are any.
func (s *characterSet) add(inst *syntax.Inst, only *characterSet) (found bool) {
	for c := range s {
		if (only == nil || only[c]) && inst.MatchRune(rune(c)) {
			s[c], found = true, true
		}
	}
	return found
}
