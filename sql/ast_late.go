package sql

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
)

// Late is a query of another dialect, whose tree depends on the clock and on the columns that its tables have.
type Late struct {
	At
	Text string // as written
	// Lower gives the same tree for the same circumstances.
	Lower func(Circumstances) (*Query, error)
}

// Circumstances is what the tree of a Late query depends on.
type Circumstances struct {
	NowMillis int64
	Zone      *chrono.Zone
	// Columns returns nil if they are not known.
	Columns func(*Table) types.Schema
	// PathType returns the type that a path into a table's JSON column is read as, and whether it is known to have values.
	PathType func(table *Table, path []string) (types.Type, bool)
}

func (*Late) body() {}
