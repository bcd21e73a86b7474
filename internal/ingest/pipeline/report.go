package pipeline

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/segment"
)

// Output stores one segment of a time chunk: it opens a place for the file, calls write once, and keeps the
// file if that succeeds. A job calls it from several goroutines at once.
type Output func(ctx context.Context, chunk chrono.Interval, write func(io.Writer) (segment.Summary, error)) error

// Origin is where a record came from: a line of a file, or a place in a stream.
type Origin struct {
	Input string // the file, or the stream
	// Line counts from 1 within the file or the stream's record. It is zero for a row of a table.
	Line int
	Row  int64 // counts from 1 in an input that has no lines, and is zero elsewhere
	// Streamed says whether Partition and Offset mean anything.
	Streamed  bool
	Partition string
	Offset    int64
}

func (o Origin) String() string {
	text := o.Input
	if o.Streamed {
		text += fmt.Sprintf(", partition %s, offset %d", o.Partition, o.Offset)
	}
	if o.Row > 0 {
		text += fmt.Sprintf(", row %d", o.Row)
	}
	if o.Line > 1 || o.Line == 1 && !o.Streamed {
		text += fmt.Sprintf(", line %d", o.Line)
	}
	return text
}

// Reject is a record that was not stored, or not all of it. Whoever receives it may keep it.
type Reject struct {
	Origin Origin
	Bytes  []byte
	Reason string
	// Stored means that the row is in the table, with null for a field that did not fit.
	Stored bool
}

// Counters are what a parser or a job has counted.
type Counters = spec.RowStats

// Progress is how far a job has come. It may be read while the job runs.
type Progress struct {
	counters              atomic.Pointer[Counters]
	readBytes, totalBytes atomic.Int64
}

// Counters returns the counts so far.
func (p *Progress) Counters() Counters {
	if counters := p.counters.Load(); counters != nil {
		return *counters
	}
	return Counters{}
}

// Bytes returns how much of the inputs has been read, as they are stored. The total leaves out unknown sizes.
func (p *Progress) Bytes() (read, total int64) { return p.readBytes.Load(), p.totalBytes.Load() }
