package function

import (
	"regexp"
	"strings"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/query/expr"
	"github.com/ogham-db/ogham/internal/query/function/javaregex"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

func init() {
	Patterns.define("REGEXP_LIKE", "regexp_like", "value text, pattern text", "Whether a Java regular expression matches anywhere in the text.",
		withRegex(types.Boolean, matchKernel))
	Patterns.define("REGEXP_EXTRACT", "regexp_extract", "value text, pattern text, [group integer]",
		"The first match of a regular expression, or one of its groups; null if there is none.", withRegex(types.String, extractKernel))
	Patterns.define("REGEXP_REPLACE", "regexp_replace", "value text, pattern text, replacement text",
		"Replaces every match of a regular expression; $1 in the replacement is the first group.", withRegex(types.String, replaceKernel))
	const splitParameters, splitDoc = "value text, pattern text", "Splits text at each match of a regular expression, dropping empty pieces at the end."
	split := withRegex(types.ArrayOf(types.String), splitKernel)
	Arrays.define("STRING_TO_ARRAY", "string_to_array", splitParameters, splitDoc, split)
	MultiValue.define("STRING_TO_MV", "", splitParameters, splitDoc, asMultiValue(split))
	Patterns.define("SIMILAR", "", "value text, pattern text, [escape text]",
		"Written value SIMILAR TO pattern: LIKE with the operators | * + ? {} () and [] of regular expressions.", func(c *call) (*expr.Expr, error) {
			c.defaultTo(2, expr.Text(""))
			return c.specialise(types.Boolean, func(settings []any) (*expr.Kernel, error) {
				r, err := javaregex.Compile(similarToRegex(settings[0].(string), settings[1].(string)))
				if err != nil {
					return nil, err
				}
				return matchKernel(r, nil)
			})
		})
}

// withRegex returns the bind function of a function of text, a pattern, and perhaps more settings.
func withRegex(result types.Type, prepare func(r *javaregex.Regex, settings []any) (*expr.Kernel, error)) func(*call) (*expr.Expr, error) {
	return func(c *call) (*expr.Expr, error) {
		compile := javaregex.Compile
		if pattern, isLiteral := c.args[1].Value.(string); isLiteral { // the other settings may still vary
			once := sync.OnceValues(func() (*javaregex.Regex, error) { return javaregex.Compile(pattern) })
			compile = func(string) (*javaregex.Regex, error) { return once() }
		}
		return c.specialise(result, func(settings []any) (*expr.Kernel, error) {
			r, err := compile(settings[0].(string))
			if err != nil {
				return nil, err
			}
			return prepare(r, settings[1:])
		})
	}
}

func matchKernel(r *javaregex.Regex, _ []any) (*expr.Kernel, error) {
	k := checked1(func(text string) (int64, error) {
		matches, err := r.Matches(text)
		return types.FromBool(matches), err
	})
	k.Needle, k.NeedleSuffices = r.Required()
	return k, nil
}

func extractKernel(r *javaregex.Regex, settings []any) (*expr.Kernel, error) {
	var group int64
	if len(settings) > 0 {
		group = settings[0].(int64)
	}
	if group < 0 || group > int64(r.Groups()) {
		return nil, errs.Invalid("there is no group %d: the pattern has %d", group, r.Groups())
	}
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		texts := args[0].Flatten(a).Strings
		var match []int
		return fillRows(a, out, func(row int) (_ string, err error) {
			if match, err = r.Find(match, texts[row], 1); err != nil {
				return "", err
			}
			if len(match) == 0 || match[2*group] < 0 {
				return "", errNull
			}
			return texts[row][match[2*group]:match[2*group+1]], nil
		})
	}), nil
}

func replaceKernel(r *javaregex.Regex, settings []any) (*expr.Kernel, error) {
	template, err := r.Template(settings[0].(string))
	width := 2*r.Groups() + 2
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) error {
		texts := args[0].Flatten(a).Strings
		var found []int
		return writeRows(a, out, func(dst []byte, row int) (_ []byte, err error) {
			text, done := texts[row], 0
			found, err = r.Find(found, text, -1)
			for rest := found; len(rest) > 0 && len(dst) <= maxTextBytes; rest = rest[width:] {
				dst, done = template.Append(append(dst, text[done:rest[0]]...), text, rest), rest[1]
			}
			return append(dst, text[done:]...), err
		})
	}), err
}

// splitKernel follows Java's String.split.
func splitKernel(r *javaregex.Regex, _ []any) (*expr.Kernel, error) {
	width := 2*r.Groups() + 2
	return anyForm(func(a *vector.Arena, args []*vector.Vector, out *vector.Vector) (err error) {
		const usualPieces = 4
		pieces := a.Strings(usualPieces * out.Len)[:0]
		var found []int
		most := batchElementLimit()
		for row, text := range args[0].Flatten(a).Strings {
			if !out.IsNull(row) {
				if found, err = r.Find(found, text, 2*most/width+1); err != nil {
					return err
				}
				if pieces = appendPieces(pieces, text, found, width); len(pieces) > most || len(found) > 2*most {
					return listTooLong()
				}
			}
			out.Offsets[row+1] = uint32(len(pieces))
		}
		out.Elements = a.Blank(types.String, len(pieces))
		out.Elements.Strings = pieces
		return nil
	}), nil
}

func appendPieces(pieces []string, text string, found []int, width int) []string {
	first, done := len(pieces), 0
	for ; len(found) > 0; found = found[width:] {
		if found[1] > 0 { // an empty match at the start cuts nothing off
			pieces, done = append(pieces, text[done:found[0]]), found[1]
		}
	}
	pieces = append(pieces, text[done:])
	for done > 0 && len(pieces) > first && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces
}

func similarToRegex(pattern, escape string) string {
	var regex strings.Builder
	escaped, inBrackets := false, false
	for _, r := range pattern {
		text := string(r)
		switch {
		case !escaped && text == escape:
			escaped = true
			continue
		case escaped || r == '\\' || !inBrackets && strings.ContainsRune(".^$", r):
			text, escaped = regexp.QuoteMeta(text), false
		case inBrackets || r == '[':
			inBrackets = r != ']'
		case r == '%':
			text = ".*"
		case r == '_':
			text = "."
		}
		regex.WriteString(text)
	}
	return `(?s)\A(?:` + regex.String() + `)\z`
}
