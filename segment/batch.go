package segment

import "github.com/ogham-db/ogham/internal/vector"

// Batch is rows on their way into a Builder, split by path and type so that absent values cost nothing.
// The builder copies what it keeps, so strings here may point into a buffer that is reused afterwards.
type Batch struct {
	// Times holds each row's time, and so gives the number of rows: at most vector.BatchRows.
	Times  []int64
	Leaves []Leaf
}

// Leaf is the values of one type that a batch has at one path. Several leaves may share a path,
// but then no row. A leaf without values declares its column.
type Leaf struct {
	// Path is a column's name, followed by the keys that lead into its objects.
	Path []string
	// Rows lists, in rising order, the rows that Values belong to; nil means that there is a value for every row.
	Rows []uint32
	// Values may have any form and type, and nulls, which count as absent. JSON holds what has no plainer
	// shape: empty objects, and arrays of objects or of mixed types.
	Values *vector.Vector
	// Explicit marks a leaf inside an object whose null rows were written out, and must read back that way.
	Explicit bool
}
