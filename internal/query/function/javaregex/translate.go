package javaregex

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// translation rewrites a pattern of Java's. Named groups become plain ones, which both engines number alike.
type translation struct {
	rest         string
	out          []byte
	names        map[string]int
	groups       int
	hasEndAnchor bool

	atom   int     // where in out the thing that a quantifier would repeat starts
	open   []group // the groups that are not closed yet
	dotAll bool
}

type group struct {
	start  int
	dotAll bool // outside the group
}

const maxDepth = 1000

var (
	quantifier = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})`)
	namedGroup = regexp.MustCompile(`^\?P?<([A-Za-z]\w*)>`)
	flagGroup  = regexp.MustCompile(`^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])`)
	codePoint  = regexp.MustCompile(`^(?:u([[:xdigit:]]{4})|x([[:xdigit:]]{2})|x\{([[:xdigit:]]+)\}|0([0-3]?[0-7]{1,2}))`)
)

func translate(pattern string) (*translation, error) {
	t := &translation{rest: pattern, names: map[string]int{}}
	for t.rest != "" {
		if len(t.open) > maxDepth {
			return nil, errors.New("groups are nested too deeply")
		}
		if repeat := quantifier.FindString(t.rest); repeat != "" {
			t.out, t.rest = append(t.out, repeat...), t.rest[len(repeat):]
			if t.skip("+") { // possessive
				t.out = append(slices.Insert(t.out, t.atom, []byte("(?>")...), ')')
			}
		} else if err := t.translateAtom(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *translation) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translation) next() string {
	_, size := utf8.DecodeRuneInString(t.rest)
	character := t.rest[:size]
	t.rest = t.rest[size:]
	return character
}

func (t *translation) translateAtom() (err error) {
	t.atom = len(t.out)
	text := t.next()
	switch text {
	case ".":
		if !t.dotAll {
			text = "[^\\n\\r\u0085\u2028\u2029]"
		}
	case "$":
		t.hasEndAnchor = true
	case "(":
		text = t.openGroup()
	case ")":
		if last := len(t.open) - 1; last >= 0 {
			t.atom, t.dotAll, t.open = t.open[last].start, t.open[last].dotAll, t.open[:last]
		}
	case "[":
		text, err = t.class(0)
	case `\`:
		text = t.escapeOutsideClass()
	}
	t.out = append(t.out, text...)
	return err
}

func (t *translation) openGroup() string {
	t.open = append(t.open, group{len(t.out), t.dotAll})
	if parts := flagGroup.FindStringSubmatch(t.rest); parts != nil {
		t.rest = t.rest[len(parts[0]):]
		t.dotAll = (t.dotAll || strings.Contains(parts[1], "s")) && !strings.Contains(parts[2], "s")
		// The other engines lack these flags, which concern Unicode and line ends.
		drop := strings.NewReplacer("u", "", "U", "", "d", "")
		flags := strings.TrimSuffix(drop.Replace(parts[1]+"-"+parts[2]), "-")
		if parts[3] == ")" {
			if t.open = t.open[:len(t.open)-1]; flags == "" {
				return ""
			}
		}
		return "(?" + flags + parts[3]
	}
	if parts := namedGroup.FindStringSubmatch(t.rest); parts != nil {
		t.rest, t.names[parts[1]] = t.rest[len(parts[0]):], t.groups+1
	} else if t.skip("?") {
		return "(?"
	}
	t.groups++
	return "("
}

func (t *translation) escapeOutsideClass() string {
	switch {
	case t.skip("Z"):
		t.hasEndAnchor = true
		return "(?-m:$)"
	case t.skip("R"):
		return `(?:\r\n|[` + namedClasses["v"] + "])"
	case t.skip("k<"):
		var name string
		name, t.rest, _ = strings.Cut(t.rest, ">")
		return fmt.Sprintf(`(?:\%d)`, t.names[name])
	}
	text, isClass := t.escape()
	if isClass {
		return "[" + text + "]"
	}
	return text
}

// namedClasses holds the insides of brackets for Java's escapes and POSIX properties.
var namedClasses = map[string]string{
	"d": "0-9", "w": "0-9A-Z_a-z", "s": `\t-\r\x20`, "v": "\\n-\\r\u0085\u2028\u2029",
	"h": "\\t\\x20\u00a0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
	"D": `\x00-/:-` + string(unicode.MaxRune), "W": `\x00-/:-@\x5b-\x5e\x60\x7b-` + string(unicode.MaxRune),
	"S": `\x00-\x08\x0e-\x1f!-` + string(unicode.MaxRune),

	"Lower": "a-z", "Upper": "A-Z", "Alpha": "A-Za-z", "Digit": "0-9", "Alnum": "0-9A-Za-z", "XDigit": "0-9A-Fa-f",
	"ASCII": `\x00-\x7f`, "Graph": "!-~", "Print": `\x20-~`, "Blank": `\t\x20`, "Space": `\t-\r\x20`,
	"Cntrl": `\x00-\x1f\x7f`, "Punct": `!-/:-@\x5b-\x60\x7b-~`,
	"Alphabetic": `\p{L}`, "Letter": `\p{L}`, "javaLowerCase": `\p{Ll}`, "javaUpperCase": `\p{Lu}`,
}

// escape reads what follows a backslash. If that is a named class, it returns the inside of its brackets.
func (t *translation) escape() (text string, isClass bool) {
	if parts := codePoint.FindStringSubmatch(t.rest); parts != nil {
		t.rest = t.rest[len(parts[0]):]
		code, err := strconv.ParseInt(parts[1]+parts[2]+parts[3], 16, 32)
		if err != nil {
			code, _ = strconv.ParseInt(parts[4], 8, 32)
		}
		return quote(string(rune(code))), false
	}
	letter := t.next()
	switch {
	case letter == "Q":
		text, t.rest, _ = strings.Cut(t.rest, `\E`)
		return quote(text), false
	case letter == "e":
		return `\x1b`, false
	case letter == "p" || letter == "P":
		return t.property(letter == "P")
	case namedClasses[letter] != "":
		return namedClasses[letter], true
	case letter == "H" || letter == "V":
		return "^" + namedClasses[strings.ToLower(letter)], true
	case letter != "" && quote(letter) != letter, letter == "_":
		return quote(letter), false
	}
	return `\` + letter, false
}

func (t *translation) property(negated bool) (text string, isClass bool) {
	name := t.next()
	if name == "{" {
		name, t.rest, _ = strings.Cut(t.rest, "}")
	}
	name = strings.TrimPrefix(name[strings.IndexByte(name, '=')+1:], "Is")
	if text = namedClasses[name]; len(name) == 1 || text == "" {
		text = `\p{` + name + "}"
	}
	if negated {
		return "^" + text, true
	}
	return text, true
}

// quote writes text so that it is literal both inside and outside brackets.
func quote(text string) string {
	var quoted []byte
	for _, r := range text {
		if r >= utf8.RuneSelf || unicode.IsLetter(r) || unicode.IsDigit(r) {
			quoted = utf8.AppendRune(quoted, r)
		} else {
			quoted = fmt.Appendf(quoted, `\x%02x`, r)
		}
	}
	return string(quoted)
}

// class reads what follows an opening bracket. Java's nested classes become alternatives, and && lookahead.
func (t *translation) class(depth int) (string, error) {
	negated := t.skip("^")
	var members, lookaheads string
	var alternatives []string
	union := func() string {
		if members != "" {
			alternatives = append(alternatives, "["+members+"]")
		}
		joined := "(?:" + strings.Join(alternatives, "|") + ")"
		members, alternatives = "", nil
		return joined
	}
	canStartRange := false
	for first := true; first || !t.skip("]"); first = false {
		followsCharacter, endsRange := canStartRange, strings.HasSuffix(members, "-")
		canStartRange = false
		switch {
		case t.rest == "" || depth > maxDepth:
			return "", errors.New("a [ is not closed")
		case t.skip("&&"):
			lookaheads += "(?=" + union() + ")"
		case t.skip("["):
			nested, err := t.class(depth + 1)
			if err != nil {
				return "", err
			}
			alternatives = append(alternatives, nested)
		case t.skip(`\`):
			if text, isClass := t.escape(); isClass {
				alternatives = append(alternatives, "["+text+"]")
			} else {
				members, canStartRange = members+text, !endsRange
			}
		case followsCharacter && !strings.HasPrefix(t.rest, "-]") && !strings.HasPrefix(t.rest, "-[") && t.skip("-"):
			members += "-"
		default:
			members, canStartRange = members+quote(t.next()), !endsRange
		}
	}
	if lookaheads == "" && !slices.ContainsFunc(alternatives, isCompound) {
		for _, plain := range alternatives {
			members += plain[1 : len(plain)-1]
		}
		if negated {
			members = "^" + members
		}
		return "[" + members + "]", nil
	}
	if negated {
		return "(?:(?!" + lookaheads + union() + ")(?s:.))", nil
	}
	return "(?:" + lookaheads + union() + ")", nil
}

// isCompound reports whether a translated class is more than a list of members in brackets.
func isCompound(class string) bool { return class[0] != '[' || class[1] == '^' }
