// Package access says who a request acts for, and what it may do.
//
// Every check fails closed: the zero Principal may do nothing, and CheckRead refuses whoever may see only some of a
// table's rows, so that code which knows nothing of row filters cannot get round one.
package access

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/metadata"
)

// Level is what a principal must be allowed to do. Ask Principal.Holds, rather than comparing levels.
type Level uint8

// The levels of access.
const (
	Anyone   Level = iota + 1 // ask whether the server is up, with no credentials
	SignedIn                  // ask who one is
	Read                      // query some table, and look at the state of things
	Write                     // add rows to some table
	Admin                     // do anything within a tenant: change its settings and users, and remove its data
	Monitor                   // look at the cluster's servers and metrics
	Operator                  // change the cluster, and administer every tenant
)

var levelNames = [...]string{"nothing", "anyone", "signed in", "read", "write", "admin", "monitor", "operator"}

func (l Level) String() string { return levelNames[l] }

// Principal is who a request acts for.
type Principal struct {
	Tenant     metadata.Tenant
	Name       string
	Credential Credential

	// Access is the highest level held, Monitor aside.
	Access   Level
	Monitors bool
	// Tables limits a principal below Admin to some tables. Without it, Access applies to all.
	Tables *Grants
	// ReadsNetwork lets it have the server call other systems, with credentials that it brings itself.
	ReadsNetwork bool
	// ReadsExternal adds the server's own files, environment variables and cloud credentials.
	ReadsExternal bool
}

// Holds reports whether the principal has a level, for at least one table.
func (p Principal) Holds(needed Level) bool {
	switch {
	case needed == Monitor:
		return p.Monitors || p.Access == Operator
	case needed == Read && p.Access == Write && p.Tables != nil:
		return p.Tables.readsAny()
	}
	return p.Access >= needed
}

// CheckAccess refuses a principal that lacks a level.
func (p Principal) CheckAccess(needed Level) error {
	if !p.Holds(needed) {
		return errs.New(errs.Forbidden, "[%s] may not do this, which needs %s access", p.Name, needed)
	}
	return nil
}

// RowFilter refuses a principal that may not query a table. Otherwise it returns the SQL condition that the rows
// which it may see meet, or "" if it may see all.
func (p Principal) RowFilter(table string) (string, error) {
	filter, allowed := p.rowFilter(table)
	if !allowed {
		return "", errs.New(errs.Forbidden, "[%s] may not read the table [%s]", p.Name, table)
	}
	return filter, nil
}

// The monitoring tables tell of every user and table, so they are for administrators.
func (p Principal) rowFilter(table string) (filter string, allowed bool) {
	switch {
	case p.Access >= Admin:
		return "", true
	case p.Access < Read || metadata.IsMonitoring(table):
		return "", false
	case p.Tables == nil:
		return "", true
	}
	return p.Tables.RowFilter(table)
}

// CanSee reports whether the principal may query a table, if only some rows, and so know its name and columns.
func (p Principal) CanSee(table string) bool {
	_, allowed := p.rowFilter(table)
	return allowed
}

// CanRead reports whether the principal may read every row of a table.
func (p Principal) CanRead(table string) bool {
	filter, allowed := p.rowFilter(table)
	return allowed && filter == ""
}

// CheckRead refuses a principal that may not read every row of a table.
func (p Principal) CheckRead(table string) error {
	filter, err := p.RowFilter(table)
	if filter != "" {
		return errs.New(errs.Forbidden, "[%s] may see only some rows of [%s], and this would tell of the others", p.Name, table)
	}
	return err
}

// CheckWrite refuses a principal that may not add rows to a table.
func (p Principal) CheckWrite(table string) error {
	if p.Access >= Admin || p.Access == Write && !metadata.IsMonitoring(table) && (p.Tables == nil || p.Tables.writes(table)) {
		return nil
	}
	return errs.New(errs.Forbidden, "[%s] may not write to the table [%s]", p.Name, table)
}

// CheckReadsNetwork refuses a principal that may not have the server call other systems.
func (p Principal) CheckReadsNetwork() error {
	if !p.ReadsNetwork && !p.ReadsExternal {
		return errs.New(errs.Forbidden, "[%s] may not have the server read files, URLs, databases or streams; upload the data instead", p.Name)
	}
	return nil
}

// CheckReadsExternal refuses a principal that lacks ReadsExternal.
func (p Principal) CheckReadsExternal() error {
	if p.ReadsNetwork && !p.ReadsExternal {
		return errs.New(errs.Forbidden, "[%s] may not use the server's own files, environment variables or cloud credentials; "+
			"give a URL, with any keys written out", p.Name)
	}
	return p.CheckReadsNetwork()
}

// CheckReach refuses a principal whose spec reaches further than it may.
func (p Principal) CheckReach(reach spec.Reach) error {
	switch reach {
	case spec.Inside:
		return nil
	case spec.Network:
		return p.CheckReadsNetwork()
	default:
		return p.CheckReadsExternal()
	}
}
