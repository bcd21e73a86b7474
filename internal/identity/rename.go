package identity

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// CheckRename refuses a new name under which a table would lose a row filter, since grants go by name. It does so even if
// the role could not read the new name at all: its holders may have other roles that can.
func CheckRename(s *metadata.Snapshot, tenant metadata.Tenant, from, to string) error {
	for _, role := range roles.List(s, tenant) {
		before, _ := role.Grants.RowFilter(from)
		if after, _ := role.Grants.RowFilter(to); before != "" && after != before {
			return errs.New(errs.Conflict, "the role [%s] filters the rows of [%s], and would not in the same way under the name [%s]; first give it the same filter on that name",
				role.Name, from, to)
		}
	}
	return nil
}
