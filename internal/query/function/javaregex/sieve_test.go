package javaregex

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSievePassesEveryMatch(t *testing.T) {
	var patterns []*Regex
	for _, text := range []string{
		`\b(?:\d[ -]?){4,6}\b`, `[\w.]+@\w+\.\w{2,}`, `(?i)ks+=\S+`, `ab|1-2`, `^a.*b$`, `\d{2}-\d{2}`, `é1`, `a.b`, `(a)\1`, `1{20}`, `k?`,
		`[^a]{3}@`, `(?s)1.{14}`, `a{12}b{12}`,
	} {
		pattern, err := Compile(text)
		if err != nil {
			t.Fatal(err)
		}
		patterns = append(patterns, pattern)
	}
	random, pieces := rand.New(rand.NewPCG(1, 1)), strings.Split("a|b|1|12|-| |@|.|k|S|\u212a|=|é|\n|ab|1111111111", "|")
	sieve, ruledOut := NewSieve(patterns), 0
	for range 20_000 {
		var text string
		for range random.IntN(10) {
			text += pieces[random.IntN(len(pieces))]
		}
		candidates := sieve.Candidates(nil, text)
		ruledOut += len(patterns) - len(candidates)
		for i, pattern := range patterns {
			if matches, _ := pattern.Matches(text); matches && !slices.Contains(candidates, i) {
				t.Fatalf("%s matches in %q, and was ruled out", pattern.pattern, text)
			}
		}
	}
	if ruledOut < 100_000 {
		t.Errorf("only %d were ruled out", ruledOut)
	}
	if got := NewSieve(patterns[:2]).Next([]string{"1 x", "a@", "x a@b.cd", "1234"}); got != 2 {
		t.Errorf("the first text to pass is %d", got)
	}
	texts := append(slices.Repeat([]string{"111", "x1111x", "a-bbbbbbb.bb"}, fewestToRemember), "a@bbbbbbb.bb")
	if got := NewSieve(patterns[:2]).Next(texts); got != 1 || NewSieve(patterns[1:2]).Next(texts) != len(texts)-1 {
		t.Errorf("the first of many texts to pass is %d", got)
	}
	if digits, dashed := patterns[5].Shortest("0123456789"), patterns[5].Shortest("0123456789-"); digits != longestStudy || dashed != 5 {
		t.Errorf("the shortest matches are %d and %d", digits, dashed)
	}
}
