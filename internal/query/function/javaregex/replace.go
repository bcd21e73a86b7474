package javaregex

import (
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Template is a replacement: pieces of literal text, each followed by a group unless that is negative.
type Template []struct {
	text  string
	group int
}

// Template reads a replacement in which $1 and ${name} are groups, and a backslash makes the next character literal.
func (r *Regex) Template(replacement string) (Template, error) {
	var template Template
	var text []byte
	for rest := replacement; rest != ""; {
		c := rest[0]
		switch rest = rest[1:]; {
		case c == '\\' && rest != "":
			text, rest = append(text, rest[0]), rest[1:]
		case c != '$':
			text = append(text, c)
		default:
			var group int
			if group, rest = r.cutGroup(rest); group < 0 {
				return nil, errs.Invalid("a $ in the replacement [%s] names no group of [%s]; write \\$ for a dollar sign", replacement, r.pattern)
			}
			template, text = append(template, Template{{string(text), group}}...), nil
		}
	}
	return append(template, Template{{string(text), -1}}...), nil
}

// cutGroup reads a group's name in braces, or as many digits as name a group. It returns -1 if there is none.
func (r *Regex) cutGroup(text string) (group int, rest string) {
	if name, rest, closed := strings.Cut(text, "}"); closed && strings.HasPrefix(name, "{") && r.names[name[1:]] > 0 {
		return r.names[name[1:]], rest
	}
	for group = -1; text != "" && text[0]-'0' < 10; text = text[1:] {
		longer := 10*max(group, 0) + int(text[0]-'0')
		if longer > r.groups {
			break
		}
		group = longer
	}
	return group, text
}

// Append writes the replacement for one match that Find gave.
func (t Template) Append(dst []byte, text string, match []int) []byte {
	for _, piece := range t {
		if dst = append(dst, piece.text...); piece.group >= 0 && match[2*piece.group] >= 0 {
			dst = append(dst, text[match[2*piece.group]:match[2*piece.group+1]]...)
		}
	}
	return dst
}
