package work

import (
	"github.com/ogham-db/ogham/internal/access"
	"github.com/ogham-db/ogham/metadata"
)

// IsListedFor reports whether lists of tasks show one to a principal. A statement's failure may quote any table
// that it read, so only administrators see those that are not their own.
func IsListedFor(who access.Principal, task metadata.Task) bool {
	return who.Holds(access.Admin) || task.Type != StatementTask && who.CanRead(task.Table)
}
