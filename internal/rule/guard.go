package rule

import (
	"slices"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/pipeline"
	"github.com/ogham-db/ogham/metadata"
	"github.com/ogham-db/ogham/sql"
)

// hiding returns a table's rules that drop, mask or hash.
func hiding(snapshot *metadata.Snapshot, tenant metadata.Tenant, table string) (found []*sql.CreateRule, err error) {
	for _, r := range rules.List(snapshot, tenant) {
		if r.Action.Hides() && r.appliesTo(table) {
			parsed, err := pipeline.ParseRule(r.Statement)
			if err != nil {
				return nil, err
			}
			found = append(found, parsed)
		}
	}
	return found, nil
}

// effect is the same text for rules that differ only in their names and tables.
func effect(r *sql.CreateRule) string {
	bare := *r
	bare.OrReplace, bare.Name, bare.Table, bare.Like = false, "", nil, ""
	return sql.Format(&sql.Statement{Command: &bare})
}

// CheckRename refuses a new name under which a table would lose a rule that hides, since rules go by name.
func CheckRename(snapshot *metadata.Snapshot, tenant metadata.Tenant, from, to string) error {
	before, err := hiding(snapshot, tenant, from)
	if err != nil {
		return err
	}
	after, err := hiding(snapshot, tenant, to)
	if err != nil {
		return err
	}
	for _, r := range before {
		if !slices.ContainsFunc(after, func(other *sql.CreateRule) bool { return effect(other) == effect(r) }) {
			return errs.New(errs.Conflict, "the rule [%s] is on [%s], and would not hold under the name [%s]; first create the same rule on that name", r.Name, from, to)
		}
	}
	return nil
}

// CheckUpdate refuses new values for a column in which a rule drops, masks or hashes. The rule cannot be applied to them
// instead, because its condition is about the event as it was sent, which is gone.
func CheckUpdate(snapshot *metadata.Snapshot, tenant metadata.Tenant, table, column string) error {
	found, err := hiding(snapshot, tenant, table)
	for _, r := range found {
		if pipeline.Scrubs(r, column) {
			return errs.Invalid("UPDATE would store [%s] without passing the rule [%s]; set it to NULL, or write the rows again with INSERT or REPLACE", column, r.Name)
		}
	}
	return err
}
