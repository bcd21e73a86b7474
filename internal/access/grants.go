package access

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

const maxPatternBytes = 1 << 10

// Pattern is a regular expression that must match the whole of a name, as in Druid. The zero Pattern matches none.
type Pattern struct {
	text  string
	whole *regexp.Regexp
}

// EveryTable matches any name.
var EveryTable, _ = ParsePattern(".*")

// ParsePattern compiles a pattern.
func ParsePattern(text string) (Pattern, error) {
	if text == "" || len(text) > maxPatternBytes {
		return Pattern{}, errs.Invalid("a pattern of names must have from 1 to %d bytes", maxPatternBytes)
	}
	_, err := regexp.Compile(text) // by itself first, so that it cannot close the group around it
	var whole *regexp.Regexp
	if err == nil {
		whole, err = regexp.Compile(`^(?:` + text + `)$`)
	}
	if err != nil {
		return Pattern{}, errs.Invalid("[%s] is not a regular expression, such as logs_.* or .*: %v", text, err)
	}
	return Pattern{text, whole}, nil
}

// Matches reports whether the pattern matches all of a name.
func (p Pattern) Matches(name string) bool { return p.whole != nil && p.whole.MatchString(name) }

func (p Pattern) String() string { return p.text }

// MarshalText implements encoding.TextMarshaler.
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePattern(string(text))
	return err
}

// Grant allows reading some tables, adding rows to them, or both.
type Grant struct {
	Tables Pattern `json:"tables"`
	Read   bool    `json:"read,omitempty"`
	Write  bool    `json:"write,omitempty"`
	// Filter, unless empty, is one SQL condition that limits the rows read.
	Filter string `json:"filter,omitempty"`
}

// Grants add up: a row can be read if any of them allows it.
type Grants []Grant

func (g Grants) readsAny() bool {
	return slices.ContainsFunc(g, func(grant Grant) bool { return grant.Read })
}

func (g Grants) writes(table string) bool {
	return slices.ContainsFunc(g, func(grant Grant) bool { return grant.Write && grant.Tables.Matches(table) })
}

// RowFilter returns the condition under which a table can be read, which is empty for all its rows.
func (g Grants) RowFilter(table string) (filter string, allowed bool) {
	var filters []string
	for _, grant := range g {
		switch {
		case !grant.Read || !grant.Tables.Matches(table):
		case grant.Filter == "":
			return "", true
		default:
			filters = append(filters, "("+grant.Filter+"\n)") // the line break ends any comment
		}
	}
	return strings.Join(filters, " OR "), filters != nil
}
