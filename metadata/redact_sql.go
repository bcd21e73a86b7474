package metadata

import (
	"regexp"
	"strings"

	"github.com/ogham-db/ogham/sql"
)

// These signs do not depend on parsing, since a statement with a slip in it holds the same secrets.
var (
	secretSigns  = regexp.MustCompile(`(?i)pass?w|secret|credential|accesskey|authorization|://[^/'"\s]*@`)
	outsideSigns = regexp.MustCompile(`(?i)extern|uris|connecturi|=>`)
	// outsideSecretSigns count only in a statement that reads from outside: elsewhere they are ordinary names and values.
	outsideSecretSigns = regexp.MustCompile(`(?i)pwd|token|key"|authentic|headers|properties|config|\|\||u&|://[^'"\s]*\?`)
	comment            = regexp.MustCompile(`--|//|/\*`)
	argumentName       = regexp.MustCompile(`(\w*)\s*=>`)
	harmlessArgument   = regexp.MustCompile(`(?i)^(?:uris?|files|baseDir|filter|data|prefixes|bucket|paths|objectGlob|format|delimiter|listDelimiter|` +
		`skipHeaderRows|skipRows|findColumnsFromHeader|keepNulls|inputSource|inputFormat|signature|exportPath|prefix|table|schema|user|userName|timeoutSeconds)$`)
)

// valueMarks can begin a value, a comment or an address, in any dialect.
const valueMarks = "'\"`‘’“”$=-/#"

// MayHoldSecret reports whether a query, or a message about one, mentions a secret or an outside source.
func MayHoldSecret(text string) bool {
	return secretSigns.MatchString(text) || outsideSigns.MatchString(text)
}

// PublicSQL returns a query's text as others may see it: cut short before anything that may be a secret.
// It takes any dialect, native JSON, and text that is malformed or incomplete.
func PublicSQL(text string) string {
	if !MayHoldSecret(text) {
		return text
	}
	cut := strings.IndexAny(text+"'", valueMarks)
	secret, outside := secretSigns.FindStringIndex(text), outsideSigns.FindStringIndex(text)
	parsed, err := sql.Parse(text)
	switch {
	case err != nil && secret != nil: // what follows the word may lack its quotes
		cut = min(cut, secret[0])
	case err != nil:
	case secret == nil && !outsideSecretSigns.MatchString(text) && !hasUnknownArgument(text) && !hasUnnamedArgument(parsed):
		return text
	case outside != nil && (secret == nil || outside[0] < secret[0]) && !comment.MatchString(text[:outside[0]]):
		cut = max(cut, outside[0]) // the query around the source can stay
	}
	if cut == len(text) {
		return text
	}
	return text[:cut] + "…"
}

func hasUnnamedArgument(statement *sql.Statement) bool {
	create, is := statement.Command.(*sql.CreateExternalTable)
	return is && create.Source.Name != "EXTERN" && len(create.Source.Args) > 0
}

func hasUnknownArgument(text string) bool {
	for _, match := range argumentName.FindAllStringSubmatch(text, -1) {
		if !harmlessArgument.MatchString(match[1]) {
			return true
		}
	}
	return false
}
