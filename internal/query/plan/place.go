package plan

import "github.com/ogham-db/ogham/internal/types"

// The paths of fields that say where a row is stored. No value can be there, since a time is never an object.
var (
	SegmentPath = []string{types.TimeColumn, "segment"} // the name of its part, as text
	RowPath     = []string{types.TimeColumn, "row"}     // its number in that part, as a long
)
