package sql

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/memory"
)

// tokenBytes is about what each token of a query comes to take, in the tree and the plan.
const tokenBytes = 256

// CheckLength refuses a query, in any dialect, that has reached more tokens than there is memory for.
func CheckLength(tokens int) error {
	if most := memory.StepLimit() / tokenBytes; tokens > most {
		return errs.New(errs.ResourceLimit,
			"the query has more than %d words, values and symbols; put a long list in a table or a lookup, or raise --memory", most)
	}
	return nil
}
