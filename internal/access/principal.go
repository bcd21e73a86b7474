// Package access says who a request acts for, and what it may do.
package access

import (
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// Level is what a principal must be allowed to do. Each level includes those before it.
type Level uint8

// The levels of access.
const (
	Anyone Level = iota + 1 // ask whether the server is up, with no credentials
	Read                    // query, and look at the state of things
	Write                   // add rows
	Admin                   // change settings and remove data
)

// Principal is who a request acts for.
type Principal struct {
	Tenant metadata.Tenant
	Name   string
	Access Level
	// ReadsExternal lets its specs and queries read the server's files, and whatever the server can reach.
	ReadsExternal bool
}

// CheckAccess refuses a principal below a level, for a request whose needs show only in its body.
func (p Principal) CheckAccess(needed Level) error {
	if p.Access < needed {
		return errs.New(errs.Forbidden, "[%s] may not make this change", p.Name)
	}
	return nil
}

// CheckRead refuses a principal that may not query a table.
func (p Principal) CheckRead(table string) error { return p.checkTable(Read, "read", table) }

// CheckWrite refuses a principal that may not add rows to a table.
func (p Principal) CheckWrite(table string) error { return p.checkTable(Write, "write to", table) }

func (p Principal) checkTable(needed Level, verb, table string) error {
	if p.Access < needed {
		return errs.New(errs.Forbidden, "[%s] may not %s the table [%s]", p.Name, verb, table)
	}
	return nil
}

// CheckReadsExternal refuses a principal that lacks ReadsExternal.
func (p Principal) CheckReadsExternal() error {
	if !p.ReadsExternal {
		return errs.New(errs.Forbidden, "[%s] may not have the server read files, URLs, databases or streams; upload the data instead", p.Name)
	}
	return nil
}
