package spec

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ogham-db/ogham/internal/errs"
)

const maxNameBytes = 255

// CheckName applies Druid's rule for the names of tables, tasks and supervisors; what says which it is.
func CheckName(what, text string) error {
	unfit := func(r rune) bool { return r == '/' || unicode.IsControl(r) || unicode.IsSpace(r) && r != ' ' }
	switch {
	case text == "":
		return errs.Invalid("the %s is empty", what)
	case len(text) > maxNameBytes:
		return errs.Invalid("the %s is longer than %d bytes", what, maxNameBytes)
	case text[0] == '.':
		return errs.Invalid("the %s [%s] cannot start with a dot", what, text)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unfit):
		return errs.Invalid("the %s %q cannot hold a slash, a control character or white space other than spaces", what, text)
	}
	return nil
}
