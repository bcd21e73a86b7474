package sql

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // "identifier"
	stringToken
	numberToken
	symbolToken
)

type token struct {
	At
	kind tokenKind
	key  string // what the grammar matches: a word in upper case, or a symbol; empty for other kinds
	text string // as written, but with quoting undone
	hint string // the inside of a /*+ */ comment just before the token
}

// lexer yields one token at a time. Copying it saves its place.
type lexer struct {
	text   string
	upper  string // text with ASCII letters in upper case, so that no word needs its own copy
	offset int
	at     At // the place of text[placed]
	placed int
}

func newLexer(text string) lexer {
	var upper strings.Builder
	upper.Grow(len(text))
	for i := range len(text) {
		c := text[i]
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		upper.WriteByte(c)
	}
	return lexer{text: text, upper: upper.String(), at: At{Line: 1, Column: 1}}
}

// here returns the place of the next unread byte. Columns count characters.
func (l *lexer) here() At {
	for ; l.placed < l.offset; l.placed++ {
		if c := l.text[l.placed]; c == '\n' {
			l.at = At{Line: l.at.Line + 1, Column: 1}
		} else if utf8.RuneStart(c) {
			l.at.Column++
		}
	}
	return l.at
}

func (l *lexer) byteAt(i int) byte {
	if i < len(l.upper) {
		return l.upper[i]
	}
	return 0
}

func (l *lexer) next(t *token) {
	hint := l.skipBlanks()
	*t = token{At: l.here(), hint: hint}
	start := l.offset
	if start == len(l.text) {
		return
	}
	switch c, second := l.upper[start], l.byteAt(start+1); {
	case c == '\'' || c == '"':
		l.quoted(t)
	case isDigit(c) || c == '.' && isDigit(second):
		l.number(t)
	case c == 'U' && second == '&' && (l.byteAt(start+2) == '\'' || l.byteAt(start+2) == '"'):
		l.offset += 2
		l.quoted(t)
		t.text = unescapeUnicode(t, l.unicodeEscape())
	default:
		t.kind = wordToken
		if l.offset += wordLength(l.upper[start:]); l.offset == start {
			t.kind = symbolToken
			l.offset += symbolLength(l.text[start:])
		}
		t.key, t.text = l.upper[start:l.offset], l.text[start:l.offset]
	}
}

// skipBlanks passes white space and comments, and returns the text of a hint among them.
func (l *lexer) skipBlanks() (hint string) {
	for l.offset < len(l.text) {
		rest := l.text[l.offset:]
		switch c := rest[0]; {
		case c == ' ' || '\t' <= c && c <= '\r':
			l.offset++
		case (c == '-' || c == '/') && l.byteAt(l.offset+1) == c:
			if c == '/' {
				l.checkNotDivision()
			}
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				end = len(rest)
			}
			l.offset += end
		case c == '/' && l.byteAt(l.offset+1) == '*':
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				invalid(l.here(), "this comment is never closed; end it with */")
			}
			if strings.HasPrefix(comment, "+") {
				hint = comment[1:]
			}
			l.offset += len(comment) + len("/**/")
		case c >= utf8.RuneSelf:
			// Pasted text brings no-break and zero-width spaces, and saved files a byte order mark.
			r, size := utf8.DecodeRuneInString(rest)
			if !unicode.IsSpace(r) && r != '\uFEFF' && r != '\u200B' {
				return hint
			}
			l.offset += size
		default:
			return hint
		}
	}
	return hint
}

// divisor matches what follows an operand in a//b and in a // 2, but not in a // 2nd try.
var divisor = regexp.MustCompile(`^(?://[\w("]| // *\d+(?:\.\d+)? *(?:$|[\r\n,;)*+=<>-]|(?i:AS|FROM)\b))`)

// checkNotDivision refuses the whole division of other databases, which would hide the rest of its line.
func (l *lexer) checkNotDivision() {
	before := strings.TrimSuffix(l.text[:l.offset], " ")
	last := before[max(len(before)-1, 0):]
	if (last == ")" || last == `"` || wordLength(last) > 0) && divisor.MatchString(l.text[len(before):]) {
		invalid(l.here(), "// starts a comment; to divide and drop the fraction, write DIV(a, b)")
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// wordLength returns how many bytes at the start of s can be part of an unquoted identifier.
func wordLength(s string) int {
	for i, r := range s {
		switch {
		case 'A' <= r && r <= 'Z', r == '_', '0' <= r && r <= '9', 'a' <= r && r <= 'z', r == '$':
		case r < utf8.RuneSelf || !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
			return i
		}
	}
	return len(s)
}

// symbolLength accepts any character, so that the parser can say what it expected there.
func symbolLength(s string) int {
	switch s[:min(2, len(s))] {
	case "<=", ">=", "<>", "!=", "||", "=>", "::", "==", "&&":
		return 2
	}
	_, size := utf8.DecodeRuneInString(s)
	return size
}

func (l *lexer) quoted(t *token) {
	quote, start, doubled := l.text[l.offset], l.offset+1, false
	t.kind = stringToken
	if quote == '"' {
		t.kind = quotedToken
	}
	for l.offset = start; ; l.offset++ {
		n := strings.IndexByte(l.text[l.offset:], quote)
		if n < 0 {
			invalid(t.At, "the quote %c is never closed; to put one inside quotes, write it twice, without a backslash", quote)
		}
		if l.offset += n + 1; l.byteAt(l.offset) != quote {
			break
		}
		doubled = true
	}
	t.text = l.text[start : l.offset-1]
	if doubled {
		t.text = strings.ReplaceAll(t.text, string([]byte{quote, quote}), string(quote))
	}
	if t.kind == quotedToken && t.text == "" {
		invalid(t.At, `a name in double quotes cannot be empty; an empty string is written ''`)
	}
}

func (l *lexer) number(t *token) {
	start := l.offset
	l.digits()
	if l.byteAt(l.offset) == '.' {
		l.offset++
		l.digits()
	}
	if l.byteAt(l.offset) == 'E' {
		exponent := l.offset + 1
		if sign := l.byteAt(exponent); sign == '+' || sign == '-' {
			exponent++
		}
		if isDigit(l.byteAt(exponent)) {
			l.offset = exponent
			l.digits()
		}
	}
	// Without this, 1_000 and 0x1F would each be a number with an alias.
	if n := wordLength(l.text[l.offset:]); n > 0 {
		invalid(t.At, "%s is not a number; a name that starts with a digit needs double quotes", excerpt(l.text[start:l.offset+n]))
	}
	t.kind, t.text = numberToken, l.text[start:l.offset]
}

func (l *lexer) digits() {
	for isDigit(l.byteAt(l.offset)) {
		l.offset++
	}
}

// unicodeEscape reads the optional UESCAPE 'c' after a U& literal.
func (l *lexer) unicodeEscape() string {
	ahead := *l
	ahead.skipBlanks()
	if rest := ahead.upper[ahead.offset:]; rest[:wordLength(rest)] != "UESCAPE" {
		return `\`
	}
	ahead.offset += len("UESCAPE")
	ahead.skipBlanks()
	escape := token{At: ahead.here()}
	if ahead.byteAt(ahead.offset) == '\'' {
		ahead.quoted(&escape)
	}
	if utf8.RuneCountInString(escape.text) != 1 {
		invalid(escape.At, "UESCAPE takes one character in single quotes")
	}
	*l = ahead
	return escape.text
}

// unescapeUnicode decodes \XXXX and \+XXXXXX. Surrogate pairs are joined, since Java programs write them.
func unescapeUnicode(t *token, escape string) string {
	var units []uint16
	for rest, found := t.text, true; found; {
		var plain string
		plain, rest, found = strings.Cut(rest, escape)
		units = append(units, utf16.Encode([]rune(plain))...)
		if !found {
			break
		}
		if after, doubled := strings.CutPrefix(rest, escape); doubled {
			units, rest = append(units, utf16.Encode([]rune(escape))...), after
			continue
		}
		width := 4
		if strings.HasPrefix(rest, "+") {
			width, rest = 6, rest[1:]
		}
		code, err := strconv.ParseUint(rest[:min(width, len(rest))], 16, 32)
		if err != nil || len(rest) < width || code > unicode.MaxRune {
			invalid(t.At, "in a U& literal, %s must be doubled or be followed by a code point, as XXXX or +XXXXXX in hexadecimal", escape)
		}
		if rest = rest[width:]; code <= 0xFFFF {
			units = append(units, uint16(code))
		} else {
			units = utf16.AppendRune(units, rune(code))
		}
	}
	return string(utf16.Decode(units))
}
