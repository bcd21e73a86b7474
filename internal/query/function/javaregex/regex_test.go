package javaregex

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ogham-db/ogham/internal/errs"
)

// marked puts brackets around each match.
func marked(t *testing.T, pattern, replacement, text string) string {
	t.Helper()
	r, err := Compile(pattern)
	if err != nil {
		t.Fatal(err)
	}
	template, err := r.Template(replacement)
	if err != nil {
		t.Fatal(err)
	}
	found, err := r.Find(nil, text, -1)
	if matches, _ := r.Matches(text); err != nil || matches != (len(found) > 0) {
		t.Fatalf("%s on %q: Matches gives %v, and Find %v, %v", pattern, text, matches, found, err)
	}
	var out []byte
	done := 0
	for match := range slices.Chunk(found, 2*r.Groups()+2) {
		out, done = template.Append(append(out, text[done:match[0]]...), text, match), match[1]
	}
	return string(out) + text[done:]
}

func TestJavaSyntax(t *testing.T) {
	for _, c := range [][3]string{
		{`b*`, "abc", "<>a<b><>c<>"},
		{`c$`, "abc\n", "ab<c>\n"},
		{`c\Z`, "abc\n", "ab<c>\n"},
		{`c\z`, "abc\n", "abc\n"},
		{`a.`, "a\rab", "a\r<ab>"},
		{`(?s:a.)a.`, "a\ra\ra\rab", "a\ra\r<a\rab>"},
		{`\p{Upper}\P{Alpha}`, "AbC1", "Ab<C1>"},
		{`\p{IsGreek}+|\pN`, "aβγ1", "a<βγ><1>"},
		{`[a-z&&[^aeiou]]+`, "strength", "<str>e<ngth>"},
		{`[a-c[x-z]]+`, "abdxy", "<ab>d<xy>"},
		{`[^\W_]+`, "ab_é1", "<ab>_é<1>"},
		{`[\w-.]+`, "a-b.c,d", "<a-b.c>,<d>"},
		{`[a-c-e]+`, "b-ed", "<b-e>d"},
		{`[]^-]`, "a]^-", "a<]><^><->"},
		{`\Q.*\E+`, "a.**", "a<.**>"},
		{`\u00e9\x41\0101\e\_`, "éAA\x1b_", "<éAA\x1b_>"},
		{`\h\R\s`, " \r\n\v", "< \r\n\v>"},
		{`a++a`, "aaa", "aaa"},
		{`(ab)*+c`, "ababc", "<ababc>"},
		{`(?<=é)\d+(?!x)`, "é12 é3x", "é<12> é3x"},
		{`(?<c>\w)(x)?\k<c>`, "abba", "a<bb>a"},
		{`(.)\1`, "日日本", "<日日>本"},
		{`(?iu)É`, "é", "<é>"},
		{`(?x) a b`, "ab", "<ab>"},
		{`(a*)*b`, strings.Repeat("a", 99) + "cb", strings.Repeat("a", 99) + "c<b>"},
	} {
		if got := marked(t, c[0], "<$0>", c[1]); got != c[2] {
			t.Errorf("%s on %q = %q, want %q", c[0], c[1], got, c[2])
		}
	}
	if got, want := marked(t, `(?<n>a)(b)(c)?`, `$2${n}$3\$$12`, "ab"), "ba$a2"; got != want {
		t.Errorf("template gives %q, want %q", got, want)
	}
}

func TestErrors(t *testing.T) {
	for _, pattern := range []string{`(`, `a)`, `[a`, `*`, `\`, `\p{Nope}`, `[z-a]`, `[\`} {
		if _, err := Compile(pattern); errs.KindOf(err) != errs.BadRequest {
			t.Errorf("%s gives %v", pattern, err)
		}
	}
	r, _ := Compile(`^(?=a)(a+)+$`)
	if _, err := r.Template("$2"); err == nil {
		t.Error("a group that does not exist was accepted")
	}
	if _, err := r.Matches(strings.Repeat("a", 60) + "b"); errs.KindOf(err) != errs.ResourceLimit {
		t.Errorf("endless backtracking gives %v", err)
	}
}

func TestAgreesWithGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var pattern func(depth int) string
	pattern = func(depth int) (text string) {
		for range 1 + random.IntN(3) {
			atom := pick("a", "b", "é", ".", "[^a]", `\w`, "(?i:A)", "[ab]", " ", "(?i:k)")
			if depth > 0 && random.IntN(3) == 0 {
				atom = "(" + pattern(depth-1) + pick("", "|"+pattern(depth-1)) + ")"
			}
			text += atom + pick("", "", "", "*", "+", "?", "*?", "{1,2}", "{0}") + pick("", "", "", "", "", "", "", "", `\b`, "$", "^", "(?m:^)")
		}
		return text
	}
	for range 3000 {
		r, err := Compile(pattern(2))
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			text := ""
			for range random.IntN(8) {
				text += pick("a", "a", "b", "é", " ", "\na", "bb", "\u212a")
			}
			want := r.linear.FindStringSubmatchIndex(text)
			got, _ := r.Find(nil, text, 1)
			if matches, _ := r.Matches(text); matches != (want != nil) || !slices.Equal(got, want) {
				t.Fatalf("%s on %q: matches %v at %v, want %v", r.pattern, text, matches, got, want)
			}
		}
	}
}
