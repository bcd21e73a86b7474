package druidimport

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/errs"
)

// segment is one that Druid's metadata store holds as used.
type segment struct {
	Identifier, Version string
	Interval            chrono.Interval
	Metrics             string // their names, with commas between
	LoadSpec            struct{ Type string }
	ShardSpec           struct {
		Type         string
		PartitionNum int
	}
}

// chunk is a stretch of time in which one version's segments show. A later version may have cut it short.
type chunk struct {
	chrono.Interval
	segments []segment // none where an overwrite left only tombstones
}

// digest changes whenever the chunk's rows may have.
func (c chunk) digest() string {
	hash := sha256.New()
	for _, s := range c.segments {
		fmt.Fprintln(hash, s.Identifier)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

func (c chunk) same(other chunk) bool {
	return c.Interval == other.Interval && c.digest() == other.digest()
}

// chunks asks the metadata store itself. A broker would leave out what no server has loaded, and the coordinator's
// plain listing may be a minute old.
func (d druid) chunks(ctx context.Context, table string) ([]chunk, error) {
	var segments []segment
	request := post([]chrono.Interval{chrono.Eternity}, "/druid/coordinator/v1/metadata/datasources/{}/segments?full", table)
	if err := d.Do(ctx, request, &segments); err != nil {
		return nil, err
	}
	return timeline(segments)
}

// timeline works out what shows, in order of time: at each moment, the segments of the highest version.
func timeline(segments []segment) ([]chunk, error) {
	slices.SortFunc(segments, func(a, b segment) int {
		return cmp.Or(cmp.Compare(b.Version, a.Version), a.Interval.Compare(b.Interval), cmp.Compare(a.ShardSpec.PartitionNum, b.ShardSpec.PartitionNum))
	})
	var chunks []chunk
	for len(segments) > 0 {
		first, filled := segments[0], []segment{}
		for ; len(segments) > 0 && segments[0].Version == first.Version && segments[0].Interval == first.Interval; segments = segments[1:] {
			if segments[0].LoadSpec.Type != "tombstone" {
				filled = append(filled, segments[0])
			}
		}
		from, to := overlapping(chunks, first.Interval)
		for _, shown := range outside(first.Interval, chunks[from:to]) {
			if at := slices.IndexFunc(filled, func(s segment) bool { return s.ShardSpec.Type == "numbered_overwrite" }); at >= 0 {
				return nil, errs.New(errs.Unsupported, "the segment [%s] was written under a segment lock; compact its time chunk in Druid first", filled[at].Identifier)
			}
			at, _ := overlapping(chunks, shown)
			chunks = slices.Insert(chunks, at, chunk{shown, filled})
		}
	}
	return chunks, nil
}

// stretch is what embeds an interval. Lists of them are in order, and none overlaps another.
type stretch interface{ span() chrono.Interval }

func (c chunk) span() chrono.Interval { return c.Interval }

// overlapping returns the range of a list that an interval touches, or else where it would go.
func overlapping[T stretch](list []T, interval chrono.Interval) (from, to int) {
	from, _ = slices.BinarySearchFunc(list, interval.Start, func(item T, start int64) int { return cmp.Compare(item.span().End-1, start) })
	to, _ = slices.BinarySearchFunc(list, interval.End, func(item T, end int64) int { return cmp.Compare(item.span().Start, end) })
	return from, to
}

// outside returns the parts of an interval that a list, all of which touches it, leaves free.
func outside[T stretch](interval chrono.Interval, list []T) []chrono.Interval {
	var free []chrono.Interval
	for _, item := range list {
		free = append(free, chrono.Interval{Start: interval.Start, End: item.span().Start})
		interval.Start = item.span().End
	}
	return slices.DeleteFunc(append(free, interval), chrono.Interval.Empty)
}

// granularity returns one that has the chunk as a bucket, so that replacing it touches no neighbour.
func (c chunk) granularity() (chrono.Granularity, error) {
	for _, g := range []chrono.Granularity{
		chrono.All, chrono.ByYear, chrono.ByQuarter, chrono.ByMonth, chrono.ByWeek, chrono.ByDay, chrono.ByEightHour, chrono.BySixHour, chrono.ByHour,
		chrono.ByThirtyMinute, chrono.ByFifteenMinute, chrono.ByTenMinute, chrono.ByFiveMinute, chrono.ByMinute, chrono.BySecond,
	} {
		if g.Bucket(c.Start) == c.Interval {
			return g, nil
		}
	}
	g, err := chrono.NewDurationGranularity(c.End-c.Start, c.Start)
	if err != nil {
		return g, errs.New(errs.Unsupported, "it is what is left of a segment of all time; compact the table to one granularity in Druid first")
	}
	return g, nil
}
