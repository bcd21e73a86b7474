// Package source finds what a batch job reads: files, URLs, objects, queries on other databases, inline text,
// uploads and other tables.
package source

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/internal/ingest/source/database"
	"github.com/ogham-db/ogham/internal/ingest/spec"
	"github.com/ogham-db/ogham/internal/kernel"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
	"github.com/ogham-db/ogham/segment/rowset"
)

// Input is one thing to read: bytes in some format, the rows of a query, or a stored segment.
type Input struct {
	Name      string    // for messages and rejects
	SizeBytes int64     // as stored, so perhaps compressed; zero if it is not known
	Modified  time.Time // zero if it is not known

	// Open gives the bytes, which may be compressed. It is called once, and is nil for a query or a segment.
	Open  func() (io.ReadCloser, error)
	Query func() (*database.Rows, error)
	// ranges, unless nil, reads a remote input at any place.
	ranges io.ReaderAt

	Segment Segment
	Filter  json.RawMessage // a native filter on the segment's rows, or nil
}

// Segment is a stored segment, and which of its rows its table shows.
type Segment struct {
	Reader  segment.Reader
	Visible []chrono.Interval
	Deleted *rowset.Set
}

// Shown returns the rows of a block that count, given the times of all.
func (s Segment) Shown(a *vector.Arena, block int, times []int64) vector.Mask {
	shown, within := a.Mask(len(times)), a.Mask(len(times))
	for _, interval := range s.Visible {
		if !interval.Empty() {
			kernel.MatchLongs(within, times, interval.Start, interval.End-1)
			shown.Or(within)
		}
	}
	shown.And(rowset.Shown(a, block, len(times), s.Deleted))
	return shown
}

// Tables gives the source "druid" its rows.
type Tables interface {
	// Segments returns those that hold a table's rows in an interval, from one snapshot, best in order of time.
	// They must stay open until the job ends.
	Segments(ctx context.Context, table string, interval chrono.Interval) ([]Segment, error)
}

// Stream returns the input of an upload. The size may be zero.
func Stream(name string, r io.Reader, sizeBytes int64) Input {
	return Input{Name: name, SizeBytes: sizeBytes, Open: func() (io.ReadCloser, error) {
		if section, ok := r.(*io.SectionReader); ok {
			return unclosedSection{section}, nil
		}
		return io.NopCloser(r), nil
	}}
}

// unclosedSection can still be read at any place.
type unclosedSection struct{ *io.SectionReader }

func (unclosedSection) Close() error { return nil }

// List finds a source's inputs. They can be read until ctx ends.
func List(ctx context.Context, s spec.Source, tables Tables) ([]Input, error) {
	switch s.Type {
	case "inline":
		return []Input{Stream("inline data", strings.NewReader(s.Data), int64(len(s.Data)))}, nil
	case "local":
		return listFiles(ctx, s)
	case "http":
		return listURLs(ctx, s.Web)
	case "s3", "google", "azure", "azureStorage":
		return listObjects(ctx, s.Type, s.Objects)
	case "sql":
		return listQueries(ctx, s.Queries)
	case "druid":
		return listSegments(ctx, s, tables)
	}
	var inputs []Input
	for _, delegate := range s.Delegates {
		more, err := List(ctx, delegate, tables)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, more...)
	}
	return inputs, nil
}

func listSegments(ctx context.Context, s spec.Source, tables Tables) ([]Input, error) {
	if tables == nil {
		return nil, errs.New(errs.Unsupported, "an inputSource of type druid cannot be read here")
	}
	segments, err := tables.Segments(ctx, s.Table, s.Interval)
	if err != nil {
		return nil, err
	}
	var inputs []Input
	for _, stored := range segments {
		input := Input{Name: "table " + s.Table, Segment: Segment{Reader: stored.Reader, Deleted: stored.Deleted}, Filter: s.Filter}
		for _, visible := range stored.Visible {
			if visible.Overlaps(s.Interval) {
				input.Segment.Visible = append(input.Segment.Visible, visible.Intersect(s.Interval))
			}
		}
		if len(input.Segment.Visible) > 0 {
			inputs = append(inputs, input)
		}
	}
	return inputs, nil
}
