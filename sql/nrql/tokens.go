package nrql

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/sql"
)

type tokenKind uint8

// The kinds of token, in the order of tokenPatterns.
const (
	blank tokenKind = iota
	stringToken
	numberToken
	wordToken
	quotedToken
	symbolToken
	endToken
)

// Pasted text brings no-break and zero-width spaces, and saved files a byte order mark.
var tokenPatterns = [...]*regexp.Regexp{
	blank:       regexp.MustCompile(`^(?s:[\s\pZ\x{FEFF}\x{200B}]+|(?:--|//)[^\r\n]*|/\*.*?\*/)`),
	stringToken: regexp.MustCompile(`^[rR]?(?s:'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.)*")`),
	numberToken: regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`),
	wordToken:   regexp.MustCompile(`^[\pL_$@][\pL\pN\pM_$@]*(?:\.[\pL\pN\pM_$@]+)*`),
	quotedToken: regexp.MustCompile("^`[^`]+`"),
	symbolToken: regexp.MustCompile(`^(?s:<=|>=|<>|!=|/\*|.)`),
}

var unescape = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t")

type token struct {
	sql.At
	kind       tokenKind
	key        string // what the grammar matches: a word in upper case, or a symbol
	text       string // with quoting undone
	start, end int    // in bytes
}

// tokenize ends the list with an endToken.
func tokenize(text string) (tokens []token) {
	at := sql.At{Line: 1, Column: 1}
	for offset := 0; offset < len(text); {
		t, raw := token{At: at, start: offset}, ""
		for ; ; t.kind++ {
			if raw = tokenPatterns[t.kind].FindString(text[offset:]); raw != "" {
				break
			}
		}
		offset += len(raw)
		if t.end = offset; t.kind != blank {
			t.read(raw)
			tokens = append(tokens, t)
			check(at, sql.CheckLength(len(tokens)))
		}
		if lines := strings.Count(raw, "\n"); lines > 0 {
			at, raw = sql.At{Line: at.Line + lines, Column: 1}, raw[strings.LastIndexByte(raw, '\n')+1:]
		}
		at.Column += utf8.RuneCountInString(raw)
	}
	return append(tokens, token{At: at, kind: endToken, start: len(text), end: len(text)})
}

func (t *token) read(raw string) {
	switch {
	case t.kind == quotedToken:
		t.text = raw[1 : len(raw)-1]
	case t.kind == stringToken && (raw[0] == 'r' || raw[0] == 'R'):
		t.text = raw[2 : len(raw)-1]
	case t.kind == stringToken && raw[0] == '"':
		t.text = unescape.Replace(raw[1 : len(raw)-1])
	case t.kind == stringToken:
		t.text = unescape.Replace(doubledQuotes.Replace(raw[1 : len(raw)-1]))
	case raw == "'" || raw == `"` || raw == "`" || raw == "/*":
		invalid(t, "this %s is never closed", raw)
	case strings.ContainsAny(raw, "‘’“”"):
		invalid(t, "replace curly quotes with straight ones")
	default:
		t.text, t.key = raw, strings.ToUpper(raw)
	}
}

// doubledQuotes turns SQL's way to escape a quote into NRQL's, and passes over escapes.
var doubledQuotes = strings.NewReplacer(`\\`, `\\`, `\'`, `\'`, `''`, `\'`)
