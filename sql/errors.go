package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// abort carries an error from deep in the parser up to catch, as a panic that never leaves the package.
type abort struct{ err error }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case abort:
		*err = r.err
	default:
		panic(r)
	}
}

func invalid(at At, format string, args ...any) {
	panic(abort{errs.At(at.Pos(), errs.Invalid(format, args...))})
}

func unsupported(at At, what string) {
	panic(abort{errs.At(at.Pos(), errs.New(errs.Unsupported, "%s is not supported", what))})
}

// excerpt shortens the user's text for a message.
func excerpt(text string) string {
	const longest = 60
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}

func (t *token) describe() string {
	switch t.kind {
	case endToken:
		return "the end of the query"
	case stringToken:
		return "the string " + quote(excerpt(t.text), "'")
	case quotedToken:
		return quote(excerpt(t.text), `"`)
	}
	return "'" + excerpt(t.text) + "'"
}

// expected fails at the current token.
func (p *parser) expected(what string) {
	invalid(p.tok.At, "syntax error: expected %s but found %s%s", what, p.tok.describe(), p.likelyFix())
}

// expectedName is expected for places where an identifier would have done.
func (p *parser) expectedName(what string) {
	t, fix := &p.tok, p.likelyFix()
	if next := p.peek(); reserved(t.key) && (fix == "" && p.prev.key != "SELECT" || !next.startsExpr()) {
		fix = fmt.Sprintf(`; %s is a reserved word, so as a name it needs double quotes: "%s"`, t.key, t.text)
	}
	invalid(t.At, "syntax error: expected %s but found %s%s", what, t.describe(), fix)
}

// likelyFix guesses at the mistake from the last two tokens. It returns a clause to end a message, or "".
func (p *parser) likelyFix() string {
	t, prev := &p.tok, &p.prev
	switch t.key {
	case "`":
		return `; names go in double quotes, not backticks (or set "dialect": "mysql" in the context)`
	case "‘", "’", "“", "”":
		return "; replace curly quotes with straight ones"
	case "[":
		return "; names go in double quotes, and an array is written ARRAY[1, 2]"
	case "==":
		return "; compare with a single ="
	case "&&":
		return "; write AND"
	case "#":
		return "; comments start with --"
	case "^":
		return "; for a power, write POWER(x, y)"
	case "~":
		return "; to match a regular expression, write REGEXP_LIKE(value, pattern)"
	case `\`:
		return "; SHOW TABLES lists the tables, and DESCRIBE name a table's columns"
	}
	switch {
	case prev.key == "-" && t.key == ">":
		return "; read JSON with a path such as a.b[0], or with JSON_VALUE"
	case prev.key == "*" && (t.key == "EXCLUDE" || t.key == "REPLACE"):
		return "; list the columns that you want"
	case prev.key == "" && prev.Line == 0 && t.key == "FROM":
		return "; begin with SELECT *"
	case prev.key == "," && (t.kind == endToken || t.key == ")" || t.key == "]" || t.key == ";" || reserved(t.key)):
		return "; remove the trailing comma before it"
	case prev.key == "TOP" && t.kind == numberToken:
		return "; write LIMIT at the end instead of TOP"
	case prev.kind == stringToken && strings.HasSuffix(prev.text, `\`):
		return "; to put a quote inside a string, write it twice, without a backslash"
	case prev.key == "AS" && t.kind == stringToken:
		return "; an alias goes in double quotes"
	case prev.kind == wordToken && t.key == "-" && t.Column == prev.Column+len(prev.text):
		return "; a name with a hyphen needs double quotes"
	}
	// A misspelled keyword is often taken for a name, so the trouble shows one token later.
	if prev.At == p.lastName {
		if fix := misspelled(prev); fix != "" {
			return fmt.Sprintf(" after '%s'%s", prev.text, fix)
		}
	}
	if fix := misspelled(t); fix != "" {
		return fix
	}
	if prev.isName() && prev.At == p.lastName && t.startsExpr() {
		return "; a comma or an operator may be missing"
	}
	return ""
}

func misspelled(t *token) string {
	if t.kind != wordToken || len(t.key) < 3 || slices.Contains(oftenMisspelled, t.key) || reserved(t.key) {
		return ""
	}
	// Swapped letters are two edits, which is too many for Suggest in a word as short as FROM.
	for i := range min(len(t.key), len("PARTITION")) - 1 {
		swapped := t.key[:i] + t.key[i+1:i+2] + t.key[i:i+1] + t.key[i+2:]
		if slices.Contains(oftenMisspelled, swapped) {
			return errs.Suggest(swapped, oftenMisspelled)
		}
	}
	return errs.Suggest(t.key, oftenMisspelled)
}
