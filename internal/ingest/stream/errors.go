package stream

import (
	"fmt"

	"github.com/ogham-db/ogham/internal/errs"
)

// ErrRewritten says that a position's landmark has been replaced, so the records before it were never read.
var ErrRewritten = errs.New(errs.Conflict, "the stream has been made anew or cut short, and has grown again")

// ExpiredError says that records were deleted before they were read: those from Requested up to,
// but not including, Earliest.
type ExpiredError struct {
	Stream              string
	Partition           Partition
	Requested, Earliest Offset
	// LastRead and Oldest are, in a log with tokens, its addresses of the records on either side of those lost.
	LastRead, Oldest string
}

func (e *ExpiredError) Error() string {
	if e.LastRead != "" {
		return fmt.Sprintf("any records after %s and before %s in %s of %s were deleted before they were read", e.LastRead, e.Oldest, e.Partition, e.Stream)
	}
	return fmt.Sprintf("offsets %d to %d of partition %s of %s were deleted before they were read; it now starts at %d",
		e.Requested, e.Earliest-1, e.Partition, e.Stream, e.Earliest)
}

// Check returns the error for a fetch from an offset outside the bounds, or nil.
func (b Bounds) Check(stream string, partition Partition, from Offset) error {
	switch {
	case from < 0:
		return errs.Invalid("offset %d of partition %s of %s is negative", from, partition, stream)
	case from < b.Earliest:
		return errs.New(errs.NotFound, "%w", &ExpiredError{Stream: stream, Partition: partition, Requested: from, Earliest: b.Earliest})
	case from > b.Latest:
		return errs.New(errs.Conflict, "offset %d is past the end, %d, of partition %s of %s: the stream may have been recreated or cut short",
			from, b.Latest, partition, stream)
	}
	return nil
}
