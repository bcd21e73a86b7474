package native

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/ogham-db/ogham/internal/errs"
)

type tokenKind uint8

// The kinds of token, in the order of tokenPattern's groups.
const (
	tokenEnd tokenKind = iota
	tokenArrayType
	tokenWord
	tokenNumber
	tokenQuotedName
	tokenText
	tokenSymbol
)

var tokenPattern = regexp.MustCompile(`(?s)^(?:` +
	`((?:ARRAY<[\w<>]+>|<(?:LONG|DOUBLE|STRING)>)\s*\[)|` +
	`([_$\pL][_$\pL\d]*)|` +
	`((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|` +
	`("(?:[^"\\]|\\.)*")|` +
	`('(?:[^'\\]|\\.)*')|` +
	`(->|<=|>=|==|!=|&&|\|\||[-+*/%^!<>()\[\],]))`)

type token struct {
	kind   tokenKind
	text   string
	offset int
}

// tokenize cuts an expression into tokens, the last of which is tokenEnd.
func tokenize(source string) ([]token, error) {
	var tokens []token
	for rest := source; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		offset := len(source) - len(rest)
		if rest == "" {
			return append(tokens, token{kind: tokenEnd, offset: offset}), nil
		}
		if len(tokens) >= maxExpressionParts {
			return nil, errs.New(errs.ResourceLimit, "it has more than %d parts", maxExpressionParts)
		}
		groups := tokenPattern.FindStringSubmatch(rest)
		if groups == nil {
			return nil, errs.Invalid("cannot read [%.20s] at character %d", rest, offset+1)
		}
		kind := tokenArrayType
		for groups[kind] == "" {
			kind++
		}
		tokens, rest = append(tokens, token{kind, groups[0], offset}), rest[len(groups[0]):]
	}
}

var escapePattern = regexp.MustCompile(`(?s)(?:\\u[[:xdigit:]]{4})+|\\.`)

// unquote strips the quotes from a token and undoes Java's escapes.
func (t token) unquote() string {
	return escapePattern.ReplaceAllStringFunc(t.text[1:len(t.text)-1], func(escape string) string {
		if i := strings.IndexByte("bfnrt", escape[1]); i >= 0 {
			return "\b\f\n\r\t"[i : i+1]
		}
		if escape[1] != 'u' || len(escape) == 2 {
			return escape[1:]
		}
		var units []uint16
		for hex := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(hex, 16, 16) // the pattern took only digits
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
