package serving

import (
	"maps"
	"sync"
	"time"

	"github.com/ogham-db/ogham/internal/ingest/stream"
	"github.com/ogham-db/ogham/metadata"
)

// shownLife is how long queries wait or fail for want of records that were shown. They may have expired.
const shownLife = 5 * time.Minute

// Shown remembers how far a broker's answers have come in each stream, so that a replica which lags, or a server
// that is reading the records again, takes none of them back. Pushes need no such memory, as every query waits for
// the end of their log. The zero value is ready, and safe for concurrent use.
type Shown struct {
	mu     sync.Mutex
	places map[place]reach
	swept  time.Time
}

type place struct {
	table     metadata.TableID
	stream    string
	partition stream.Partition
}

// reach is a cut's ends in one partition.
type reach struct {
	sequence metadata.Sequence
	from, to stream.Offset
	noted    time.Time
}

// holdsFor reports whether a partition that is published up to an offset must still come as far. It need not once
// it has been moved back, or may have been reset.
func (r reach) holdsFor(table *metadata.Table, from stream.Offset) bool {
	moved := table.Changed > r.sequence && from < r.from || table.Loaded > r.sequence && from <= r.from
	return !moved && from < r.to && time.Since(r.noted) < shownLife
}

// Require returns an open cut of a table that asks for all that was shown.
func (s *Shown) Require(table *metadata.Table, open Cut) Cut {
	with := make([]Cut, len(open.With))
	for i, other := range open.With {
		with[i] = s.Require(table, other)
	}
	open.With = with
	s.mu.Lock()
	defer s.mu.Unlock()
	for partition, from := range open.From {
		if r := s.places[place{open.Table, open.Stream, partition}]; r.holdsFor(table, from.Offset) {
			if open.AtLeast == nil {
				open.AtLeast = metadata.Offsets{}
			}
			open.AtLeast[partition] = stream.Position{Offset: r.to}
		}
	}
	return open
}

// Note records a fixed cut of a table, before its rows are shown.
func (s *Shown) Note(table *metadata.Table, fixed Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.places == nil {
		s.places = map[place]reach{}
	}
	if now.Sub(s.swept) > shownLife {
		maps.DeleteFunc(s.places, func(_ place, r reach) bool { return now.Sub(r.noted) > shownLife })
		s.swept = now
	}
	for _, cut := range fixed.Streams() {
		if cut.Stream == metadata.PushStream {
			continue
		}
		for partition, to := range cut.To {
			at, from := place{cut.Table, cut.Stream, partition}, cut.From[partition].Offset
			if r := s.places[at]; to.Offset >= r.to || cut.Sequence >= r.sequence && !r.holdsFor(table, from) {
				s.places[at] = reach{cut.Sequence, from, to.Offset, now}
			}
		}
	}
}
