// Package stream is the contract of a partitioned log addressed by offset.
//
// Within a partition, offsets only rise and are never reused, and an offset always names the same record.
// They need not be consecutive, so a reader resumes at Batch.Next and never at the last offset plus one.
// A reader sees only records that are durable, and is told when some that it asked for are gone.
// The log keeps no reader's position: that is committed to the catalog, together with the rows.
package stream

import "context"

// Header is a named value beside a record. Names can repeat.
type Header struct {
	Key, Value []byte
}

// Record is one entry of a log. A nil key or value is absent, which differs from empty.
type Record struct {
	Offset          Offset // ignored by Append
	TimestampMillis int64  // since the epoch; Append takes zero as now
	Key, Value      []byte
	Headers         []Header
	// Token is that of the position after the record. Records that the log cannot tell apart share an offset.
	Token string
	// Sum, unless zero, makes the record a Landmark.
	Sum uint32
}

// After returns the position that follows the record.
func (r *Record) After() Position {
	after := Position{Offset: r.Offset + 1, Token: r.Token}
	if r.Sum != 0 {
		after.Landmark = Landmark{r.Offset, r.Sum}
	}
	return after
}

// Bounds are the offsets that a partition holds: from Earliest up to, but not including, Latest.
// A log that uses tokens gives only those, since it has no count of its own.
type Bounds struct {
	Earliest, Latest           Offset
	EarliestToken, LatestToken string
}

// Start returns one of the two ends, as a place to begin reading.
func (b Bounds) Start(atLatest bool) Position {
	if atLatest {
		return Position{Offset: b.Latest, Token: b.LatestToken}
	}
	return Position{Offset: b.Earliest, Token: b.EarliestToken}
}

// Log reads a stream. Its methods are safe for concurrent use.
type Log interface {
	// Partitions lists the partitions in order. More may appear later.
	Partitions(ctx context.Context) ([]Partition, error)

	// Bounds says what a partition holds now.
	Bounds(ctx context.Context, partition Partition) (Bounds, error)

	// Fetch replaces the contents of batch with the next records at or after from. It waits until it can set
	// batch.Next above from, or ctx ends; the batch can still be empty, when it only steps over a gap.
	// After an error the batch means nothing. An offset that has been deleted gives an *ExpiredError,
	// one past the end errs.Conflict, as does ErrRewritten, and a failure that may pass errs.Unavailable.
	Fetch(ctx context.Context, partition Partition, from Position, batch *Batch) error

	// Close releases the log, and fails the calls that are waiting on it.
	Close() error
}

// Appender writes to a stream. It is safe for concurrent use.
type Appender interface {
	// Append adds one or more records at consecutive offsets, all or none, and returns the offset after the last.
	// It returns once they are durable and Fetch can see them, and keeps none of their bytes.
	// One call never stores them twice, but a failed one may have stored them.
	Append(ctx context.Context, partition Partition, records ...Record) (next Offset, err error)

	// End returns an offset above every record whose Append has returned, in any process.
	End(ctx context.Context, partition Partition) (Offset, error)
}

// Trimmer is a log that relies on its reader to say what may be deleted. Others have a retention of their own.
type Trimmer interface {
	// Trim lets the log delete records below an offset. It may keep some of them.
	Trim(ctx context.Context, partition Partition, below Offset) error
}

// Lineage is a log in which partitions end, and pass their keys on to new ones.
type Lineage interface {
	// Parents returns the partitions that held a partition's keys before it, as of the last call of Partitions.
	Parents(partition Partition) []Partition
}
