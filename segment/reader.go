// Package segment stores rows as columns: a Builder takes rows in and can be queried meanwhile, and seals them
// into an immutable, checksummed file that is queried in place. docs/segment-format.md describes the bytes.
//
// Queries see both through Reader, so that each operator is written once. Rows are cut into blocks of
// vector.BatchRows, and every column can be read at a few rows of one block without touching the others.
package segment

import (
	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
)

// Reader is a fixed set of rows: a sealed file, or a snapshot of a builder. It is safe for concurrent use.
type Reader interface {
	Rows() int
	// Schema lists the top-level columns, starting with types.TimeColumn.
	Schema() types.Schema
	// Times returns the least interval that holds every row's time.
	Times() chrono.Interval
	// Column opens a top-level column or, given further names, what its objects hold at that path.
	// It returns nil if no row has a value there, and an errs.Corrupt error if its bytes are damaged.
	// It is cheap once a column has been opened before.
	Column(path ...string) (Column, error)
	// Contents gives the functions of this package the parts behind the columns.
	Contents() Contents
}

// Column is the values at one path. Values that agree on a type come as that type; objects, and values
// that do not agree, come whole as JSON, and the schema says how Druid would show them.
type Column interface {
	Type() types.Type
	// Read returns the selected rows of a block, or all of them if selected is nil, in whatever form is cheapest.
	Read(a *vector.Arena, block int, selected *vector.Selection) *vector.Vector
}

// Coded is a column whose rows are codes in one distinct domain: text, whole numbers and decimals of a
// moderate range, times, and whole numbers that repeat. Read returns vectors of that domain with Low and High set from CodeRange,
// or a constant one where a block holds a single code.
type Coded interface {
	Column
	Domain() vector.Domain
	// CodeRange returns bounds on a block's codes without reading it.
	CodeRange(block int) (low, high uint32)
	// Match overwrites dst with the rows of a block whose code is in [low, high].
	Match(a *vector.Arena, dst vector.Mask, block int, low, high uint32)
}

// Ranged is a column of numbers that is not Coded.
type Ranged interface {
	Column
	// Range returns bounds on a block's values without reading it: longs as they are, doubles as their
	// types.SortKey. Low is above high if every row is null.
	Range(block int) (low, high int64, hasNulls bool)
}

// Indexed is a Coded column that can list the rows of some of its values.
type Indexed interface {
	Coded
	// RowsWith returns the set of the segment's rows whose code is in [low, high], or nil if the index does not
	// cover those codes or scanning would be quicker.
	RowsWith(low, high uint32) (vector.Mask, error)
}
