package errs

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that is spelled most like name, ignoring letter case, and how many edits apart they are.
func Nearest(name string, known []string) (nearest string, edits int) {
	const longestCompared = 128
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if nearest == "" || distance < edits || distance == edits && candidate < nearest {
			nearest, edits = candidate, distance
		}
	}
	return nearest, edits
}

// Suggest returns a clause such as "; did you mean 'page'?" to end a message about a misspelled name,
// or "" when no known name is close.
func Suggest(name string, known []string) string {
	nearest, edits := Nearest(name, known)
	if nearest == "" || edits > max(1, len(name)/3) {
		return ""
	}
	return fmt.Sprintf("; did you mean '%s'?", nearest)
}
