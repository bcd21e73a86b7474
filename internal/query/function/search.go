package function

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment/index"
)

// maxSearchTerms limits a search, each of whose terms becomes a condition on each column.
const maxSearchTerms = 256

func init() {
	Patterns.define("SEARCH", "search", "value any, query text",
		`Whether text has all of some words, "phrases" and prefixes*, and none of those marked -so, in any letter case. In SQL, SEARCH(query) looks in every text column.`,
		func(c *call) (*expr.Expr, error) {
			if !IsSearchable(c.args[0].Type) {
				if err := c.coerce(0, kinds["text"]); err != nil {
					return nil, err
				}
			}
			return Search(c.args[:1], c.args[1])
		})
}

// IsSearchable reports whether values of a type are text, or lists of it.
func IsSearchable(t types.Type) bool { return t.Element() == types.String }

// Search tests whether each term of a query is in any of some searchable values, or if it is negated, in none.
// It is never null: a null has no words.
func Search(values []*expr.Expr, query *expr.Expr) (*expr.Expr, error) {
	text, isText := query.Value.(string)
	if !query.IsLiteral() || !isText {
		return nil, errs.Invalid("SEARCH takes what to look for as constant text, such as 'timeout -retry'")
	}
	terms, err := parseSearch(text)
	if err != nil {
		return nil, err
	}
	var wanted, unwanted []*expr.Expr
	for _, term := range terms {
		var places []*expr.Expr
		for _, value := range values {
			if found := term.in(value); term.negated {
				unwanted = append(unwanted, expr.Not(found))
			} else {
				places = append(places, found)
			}
		}
		if !term.negated {
			wanted = append(wanted, expr.Or(places...))
		}
	}
	return expr.And(append(wanted, unwanted...)...), nil // the wanted go first, since indexes help with those
}

// searchTerm is words that follow one another.
type searchTerm struct {
	words    [][]byte // folded
	isPrefix bool     // whether the last may go on
	negated  bool
}

const quotes = `"“”„`

func parseSearch(query string) (terms []searchTerm, err error) {
	for rest := query; ; {
		if rest = strings.TrimLeftFunc(rest, unicode.IsSpace); rest == "" {
			break
		}
		var term searchTerm
		rest, term.negated = strings.CutPrefix(rest, "-")
		end := strings.IndexFunc(rest+" ", func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(quotes, r) })
		if r, size := utf8.DecodeRuneInString(rest); strings.ContainsRune(quotes, r) {
			if end = strings.IndexAny(rest[size:], quotes); end < 0 {
				return nil, errs.Invalid("SEARCH: the phrase [%s] has no closing quote", rest)
			}
			_, closing := utf8.DecodeRuneInString(rest[size+end:])
			end = len(rest) - len(strings.TrimPrefix(rest[size+end+closing:], "*"))
		}
		term.isPrefix = strings.HasSuffix(strings.TrimRight(rest[:end], quotes), "*")
		term.words, rest = splitWords(index.AppendFolded(nil, rest[:end])), rest[end:]
		if len(term.words) > 0 {
			terms = append(terms, term)
		}
	}
	switch {
	case len(terms) == 0:
		return nil, errs.Invalid("SEARCH: [%s] has no letter or digit to look for; for punctuation, use CONTAINS_STRING", query)
	case len(terms) > maxSearchTerms:
		return nil, errs.New(errs.ResourceLimit, "SEARCH takes at most %d words and phrases, but was given %d", maxSearchTerms, len(terms))
	}
	return terms, nil
}

// in returns the condition that a value, or any element of a list, has the term.
func (t searchTerm) in(value *expr.Expr) *expr.Expr {
	if value.Type.IsList() {
		list, element := asArray(value), expr.NewColumn("element", types.String)
		return expr.And(expr.Not(expr.IsNull(value)), anyOf(expr.Map(list, element, t.in(element))))
	}
	k := keepingNulls(&expr.Kernel{Run: func(_ *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		var folded []byte
		for row, text := range args[0].Strings {
			if out.Longs[row] = 0; !args[0].IsNull(row) {
				folded = index.AppendFolded(folded[:0], text)
				out.Longs[row] = types.FromBool(t.isIn(folded))
			}
		}
		return nil
	}})
	words := string(bytes.Join(t.words, []byte(" ")))
	k.Needle, k.NeedleIsWords = words, true
	if t.isPrefix {
		words += "*"
	}
	return expr.Call("SEARCH", types.Boolean, k, value, expr.Text(`"`+words+`"`))
}

func (t searchTerm) isIn(folded []byte) bool {
	for from := 0; ; from++ {
		found := bytes.Index(folded[from:], t.words[0])
		if found < 0 {
			return false
		}
		if from += found; isWordEdge(folded, from) && t.startsAt(folded, from) {
			return true
		}
	}
}

func (t searchTerm) startsAt(folded []byte, at int) bool {
	for i, word := range t.words {
		gap := bytes.IndexFunc(folded[at:], isWordRune)
		if gap < 0 || !bytes.HasPrefix(folded[at+gap:], word) {
			return false
		}
		if at += gap + len(word); !isWordEdge(folded, at) && (!t.isPrefix || i < len(t.words)-1) {
			return false
		}
	}
	return true
}

func splitWords(folded []byte) (words [][]byte) {
	for _, run := range bytes.FieldsFunc(folded, func(r rune) bool { return !isWordRune(r) }) {
		start := 0
		for at := range string(run) {
			if at > 0 && isWordEdge(run, at) {
				words, start = append(words, run[start:at]), at
			}
		}
		words = append(words, run[start:])
	}
	return words
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// isWordEdge reports whether no word runs across a place in text.
func isWordEdge(text []byte, at int) bool {
	before, _ := utf8.DecodeLastRune(text[:at])
	after, _ := utf8.DecodeRune(text[at:])
	return !joinsWords(before) || !joinsWords(after)
}

// joinsWords is false of the letters of scripts that are written without spaces, each of which counts as a word.
func joinsWords(r rune) bool {
	return isWordRune(r) && (r < utf8.RuneSelf ||
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}
