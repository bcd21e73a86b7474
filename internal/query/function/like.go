package function

import (
	"strings"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/types"
)

// Like tests text against a pattern in which % is any text and _ any character. The escape may be nil.
func Like(value, pattern, escape *expr.Expr) (*expr.Expr, error) {
	args := []*expr.Expr{value, pattern}
	if escape != nil {
		args = append(args, escape)
	}
	return SQL("LIKE").Bind(nil, args...)
}

func init() {
	Patterns.define("LIKE", "like", "value text, pattern text, [escape text]", "Whether text matches a pattern in which % is any text and _ any character.", bindLike)
}

func bindLike(c *call) (*expr.Expr, error) {
	c.defaultTo(2, expr.Text(""))
	var pattern likePattern
	_, isLiteral := literalValues(c.args[1:])
	matches, err := specialise("LIKE", types.Boolean, c.args, 1, func(settings []any) (*expr.Kernel, error) {
		parsed, err := parseLike(settings[0].(string), settings[1].(string))
		if err != nil {
			return nil, err
		}
		if isLiteral {
			pattern = parsed
		}
		return parsed.kernel(), nil
	})
	switch {
	case len(pattern) == 1 && len(pattern[0]) == 1:
		return expr.Compare(expr.OpEqual, c.args[0], expr.Text(pattern[0][0])), nil
	case len(pattern) == 2 && len(pattern[0]) == 1 && pattern[1].isEmpty():
		return hasPrefix(c.args[0], pattern[0][0]), nil
	}
	return matches, err
}

// hasPrefix is a range, which sorted dictionaries and block bounds can answer.
func hasPrefix(value *expr.Expr, prefix string) *expr.Expr {
	from, end := expr.Compare(expr.OpGreaterOrEqual, value, expr.Text(prefix)), []byte(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) == 0 {
		return from
	}
	end[len(end)-1]++
	return expr.And(from, expr.Compare(expr.OpLess, value, expr.Text(string(end))))
}

// likePattern is a pattern cut at each run of %.
type likePattern []likeRun

// likeRun is a pattern without %, cut at each _.
type likeRun []string

func parseLike(text, escape string) (likePattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errs.Invalid("the escape must be one character, but is [%s]", escape)
	}
	var pattern likePattern
	var run likeRun
	var literal []byte
	escaped := false
	for _, r := range text {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case escaped || r != '%' && r != '_':
			literal, escaped = utf8.AppendRune(literal, r), false
		case r == '_':
			run, literal = append(run, string(literal)), nil
		default:
			if run = append(run, string(literal)); len(pattern) == 0 || !run.isEmpty() {
				pattern = append(pattern, run)
			}
			run, literal = nil, nil
		}
	}
	return append(pattern, append(run, string(literal))), nil
}

func (p likePattern) kernel() *expr.Kernel {
	if len(p) == 3 && p[0].isEmpty() && len(p[1]) == 1 && p[2].isEmpty() {
		return containsKernel(p[1][0])
	}
	k := predicate(p.matches)
	for _, run := range p {
		for _, literal := range run {
			if len(literal) > len(k.Needle) {
				k.Needle = literal
			}
		}
	}
	return k
}

func containsKernel(needle string) *expr.Kernel {
	k := predicate(func(text string) bool { return strings.Contains(text, needle) })
	k.Needle, k.NeedleSuffices = needle, needle != ""
	return k
}

func (p likePattern) matches(text string) bool {
	text, ok := p[0].cutPrefix(text)
	if !ok || len(p) == 1 {
		return ok && text == ""
	}
	if text, ok = p[len(p)-1].cutSuffix(text); !ok {
		return false
	}
	for _, run := range p[1 : len(p)-1] {
		if text, ok = run.cutFirst(text); !ok {
			return false
		}
	}
	return true
}

func (r likeRun) isEmpty() bool { return len(r) == 1 && r[0] == "" }

func (r likeRun) cutPrefix(text string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, r[0])
	for i := 1; ok && i < len(r); i++ {
		_, size := utf8.DecodeRuneInString(rest)
		rest, ok = strings.CutPrefix(rest[size:], r[i])
		ok = ok && size > 0
	}
	return rest, ok
}

func (r likeRun) cutSuffix(text string) (rest string, ok bool) {
	rest, ok = strings.CutSuffix(text, r[len(r)-1])
	for i := len(r) - 2; ok && i >= 0; i-- {
		_, size := utf8.DecodeLastRuneInString(rest)
		rest, ok = strings.CutSuffix(rest[:len(rest)-size], r[i])
		ok = ok && size > 0
	}
	return rest, ok
}

// cutFirst returns what follows the run's first match.
func (r likeRun) cutFirst(text string) (rest string, ok bool) {
	for text != "" {
		at := strings.Index(text, r[0])
		if at < 0 {
			break
		}
		if rest, ok = r.cutPrefix(text[at:]); ok {
			return rest, true
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		text = text[at+size:]
	}
	return "", false
}
