package mysql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/sql"
)

// The library's own tokenizer lowers the case of names that are keywords, drops the backslash of \% and keeps
// no positions. So it gets a skeleton of the query, where each name and string is the index of one of our tokens.

type tokenKind uint8

const (
	word tokenKind = iota + 1 // the kinds are the groups of tokenPattern
	backticked
	quoted
	number
	symbol
)

var tokenPattern = regexp.MustCompile(`^(?s:[\s\p{Zs}\x{FEFF}]+|(?:#|--[ \t\r])[^\n]*|--(?:\n|$)|/\*.*?\*/` +
	`|([\pL_$][\pL\pN\pM_$]*)|(` + "`(?:[^`]|``)+`" + `)|('(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*")` +
	`|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[\pL\pN_$]*)|(<=>|->>|->|<=|>=|<>|!=|<<|>>|&&|\|\||/\*|.))`)

type token struct {
	sql.At
	kind tokenKind
	raw  string // as written
	key  string // an unqualified word in upper case, or a symbol
	end  int    // where the token ends in the skeleton
}

// nesting counts what the library's parser stacks up, at a kilobyte each, with no limit of its own.
type nesting struct {
	brackets, cases, joins, prefixes int
}

// maxBrackets is just under the library's limit, whose error has no place.
const maxBrackets = 199

func (n *nesting) add(t token) {
	switch t.key {
	case "NOT", "!", "-", "+", "~", "BINARY", "_BINARY", "INTERVAL":
		n.prefixes++
	case "(":
		n.brackets++
	case "CASE":
		n.cases++
	case "JOIN", "STRAIGHT_JOIN":
		n.joins++
	case ")":
		n.brackets--
	case "END":
		n.cases = max(0, n.cases-1)
	default:
		n.prefixes = 0
	}
	if n.brackets > maxBrackets {
		invalid(t.At, "the query nests more than %d brackets", maxBrackets)
	} else if n.cases+n.joins+n.prefixes > sql.MaxDepth {
		invalid(t.At, "the query nests or chains more than %d operations", sql.MaxDepth)
	}
}

func tokenize(text string) (tokens []token) {
	at := sql.At{Line: 1, Column: 1}
	var nested nesting
	for text != "" {
		groups := tokenPattern.FindStringSubmatch(text)
		raw := groups[0]
		switch {
		case strings.HasPrefix(raw, "/*!"):
			refuse(at, "a /*! comment")
		case raw == "'" || raw == `"` || raw == "`" || raw == "/*":
			invalid(at, "this %s is never closed, or encloses an empty name", raw)
		}
		if group := slices.Index(groups[1:], raw); group >= 0 {
			t := token{At: at, kind: tokenKind(group + 1), raw: raw}
			if t.kind == symbol || t.kind == word && (tokens == nil || tokens[len(tokens)-1].key != ".") {
				t.key = strings.ToUpper(raw)
			}
			tokens = append(tokens, t)
			nested.add(t)
			if err := sql.CheckLength(len(tokens)); err != nil {
				panic(abort{errs.At(at.Pos(), err)})
			}
		}
		if last := strings.LastIndexByte(raw, '\n'); last >= 0 {
			at = sql.At{Line: at.Line + strings.Count(raw, "\n"), Column: utf8.RuneCountInString(raw[last:])}
		} else {
			at.Column += utf8.RuneCountInString(raw)
		}
		text = text[len(raw):]
	}
	return append(tokens, token{At: at})
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// text undoes quoting.
func (t token) text() string {
	if t.kind != quoted && t.kind != backticked {
		return t.raw
	}
	var text strings.Builder
	for i := 1; i < len(t.raw)-1; i++ {
		backslash := t.raw[i] == '\\' && t.kind == quoted
		if backslash || t.raw[i] == t.raw[0] {
			i++
		}
		if special, ok := escapes[t.raw[i]]; ok && backslash {
			text.WriteString(special)
		} else {
			text.WriteByte(t.raw[i])
		}
	}
	return text.String()
}

var (
	// keywords reach the library as they are.
	keywords = strings.Fields(`SELECT DISTINCT ALL FROM DUAL WHERE GROUP HAVING ORDER BY ASC DESC LIMIT UNION AS JOIN INNER
		CROSS LEFT RIGHT OUTER NATURAL STRAIGHT_JOIN ON USING USE FORCE IGNORE INDEX AND OR NOT IS IN BETWEEN LIKE ESCAPE REGEXP
		EXISTS NULL TRUE FALSE CASE WHEN THEN ELSE DIV MOD INTERVAL GROUP_CONCAT SEPARATOR SQL_CACHE SQL_NO_CACHE
		CURRENT_TIMESTAMP CURRENT_DATE CURRENT_TIME LOCALTIME LOCALTIMESTAMP UTC_TIMESTAMP UTC_DATE UTC_TIME`)
	// refusedWords are reserved in MySQL, and the library would reject them obscurely or take them for names.
	refusedWords = strings.Fields(`WITH OVER WINDOW INTERSECT EXCEPT LATERAL XOR BINARY COLLATE MATCH INTO FOR LOCK PARTITION
		VALUES DEFAULT LEADING TRAILING BOTH DISTINCTROW HIGH_PRIORITY SQL_CALC_FOUND_ROWS SQL_BIG_RESULT SQL_SMALL_RESULT
		SQL_BUFFER_RESULT CURRENT_USER`)
	// separators are the words that stand for a comma between a function's arguments.
	separators = map[string][]string{"EXTRACT": {"FROM"}, "POSITION": {"IN"}, "SUBSTRING": {"FROM", "FOR"}, "SUBSTR": {"FROM", "FOR"}}
)

// skeleton returns the text for the library, from token number first on.
func (c *converter) skeleton(first int) string {
	var out strings.Builder
	callers, openCases := []string{""}, 0 // callers has the word before each open parenthesis
	for i := first; i < len(c.tokens)-1; i++ {
		t, next, caller := c.tokens[i], c.tokens[i+1], callers[len(callers)-1]
		piece := t.raw
		switch {
		case t.key == "(":
			callers = append(callers, c.tokens[max(i-1, 0)].key)
		case t.key == ")":
			callers = callers[:max(len(callers)-1, 1)]
		case t.key == "CASE":
			openCases++
		case t.key == "END" && openCases > 0:
			openCases--
		case t.key == "OFFSET" && i >= 2 && c.tokens[i-2].key == "LIMIT":
		case t.key == "RLIKE":
			piece = "REGEXP"
		case slices.Contains(separators[caller], t.key):
			piece = ","
		case caller == "CAST" && t.key == "AS", caller == "CONVERT" && t.key == ",":
			// The library knows few types, so the type's first token goes through as an alias.
			piece = "AS `" + strconv.Itoa(i+1) + "`"
			i += len(c.typeTokens(i + 1))
		case (t.key == "DATE" || t.key == "TIMESTAMP") && next.kind == quoted:
			continue // stringLiteral looks back for it
		default:
			piece = c.ordinaryPiece(i)
		}
		out.WriteString(piece + " ")
		c.tokens[i].end = out.Len()
	}
	return out.String()
}

func (c *converter) ordinaryPiece(i int) string {
	t, next := c.tokens[i], c.tokens[i+1]
	switch {
	case t.kind == quoted:
		return "'" + strconv.Itoa(i) + "'"
	case t.kind == number:
		c.number(t.At, t.raw)
		return t.raw
	case t.key == "||":
		refuse(t.At, "||, whose meaning depends on MySQL's settings (write OR or CONCAT),")
	case t.key == "@" || t.key == ":":
		refuse(t.At, "a variable or named parameter")
	case t.key == "FULL" && (next.key == "JOIN" || next.key == "OUTER"):
		refuse(t.At, "FULL JOIN")
	case slices.Contains(refusedWords, t.key):
		refuse(t.At, t.key)
	case t.key == "U" && next.key == "&" && c.tokens[i+2].kind == quoted:
		refuse(t.At, "a U& literal")
	case t.kind == symbol && !strings.Contains("(),.;?=+-*/%^~&|<>!", t.raw[:1]):
		invalid(t.At, "syntax error: unexpected character %q", t.raw)
	case t.kind == symbol || slices.Contains(keywords, t.key):
		return t.raw
	}
	return "`" + strconv.Itoa(i) + "`"
}

// typeTokens returns the tokens from start up to the parenthesis that closes a cast.
func (c *converter) typeTokens(start int) []token {
	end := start
	for open := 0; end < len(c.tokens)-1 && (open > 0 || c.tokens[end].key != ")"); end++ {
		switch c.tokens[end].key {
		case "(":
			open++
		case ")":
			open--
		}
	}
	return c.tokens[start:end]
}

// token finds what a name or a string in the library's tree stands for. The library spells a few names itself.
func (c *converter) token(reference string) token {
	if i, err := strconv.Atoi(reference); err == nil {
		return c.tokens[i]
	}
	return token{At: c.at, kind: word, raw: reference, key: strings.ToUpper(reference)}
}

// before returns the key of the token before the one referred to.
func (c *converter) before(reference string) string {
	return c.tokens[max(index(reference)-1, 0)].key
}

// index gives 0 for a name that the library spelled itself.
func index(reference string) int {
	i, _ := strconv.Atoi(reference)
	return i
}
