package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/chrono"
	"github.com/ogham-db/ogham/internal/ingest/format"
	"github.com/ogham-db/ogham/internal/types"
	"github.com/ogham-db/ogham/internal/vector"
	"github.com/ogham-db/ogham/segment"
)

// plausibleTimes is the years 0 to 9999. A time outside them is a unit gone wrong.
var plausibleTimes = chrono.Interval{Start: -62167219200000, End: 253402300800000}

// maxLeadMillis is how far after its arrival a stream's row may claim to happen: about ten years.
const maxLeadMillis = 3653 * chrono.Day

// useTimeColumn takes what the format auto found in a file.
func (s *shaper) useTimeColumn(found format.TimeColumn) {
	s.timeColumns, s.foundTime = s.Schema.Timestamp.Columns, found
	if found.Name != "" {
		s.timeColumns = []string{found.Name}
	} else if found.Waived {
		s.timeColumns = nil
	}
}

// readTimes gives each row the time in the first of the time columns that it has.
func (s *shaper) readTimes(from provenance) {
	times, timed := s.arena.Longs(s.rows), s.arena.Mask(s.rows)
	clear(times)
	for i, name := range s.timeColumns {
		leaves := s.leavesOf(name)
		if i > 0 && len(leaves) > 0 && !s.reserved[name] {
			// Where an earlier column gave the time, this one is an ordinary field.
			s.columns[s.byName[name]].leaves = onlyRows(s.arena, leaves, timed)
		}
		for _, leaf := range s.whole(leaves) {
			s.parseTimes(name, s.timeFormat, leaf, times, timed)
		}
	}
	s.times = times
	if timed.Count() == s.rows {
		return
	}
	timed.Invert(s.rows)
	given := s.Schema.Timestamp
	// A file that has a time column must fill it; its rows did not happen when they were loaded.
	useArrival := given.UseArrival && s.foundTime.Name == "" || s.foundTime.Waived
	for row := range timed.All() {
		switch {
		case s.excusesTime(row):
			times[row] = from.arrival(row)
		case given.MissingMillis != nil:
			times[row] = *given.MissingMillis
		case useArrival:
			times[row] = from.arrival(row)
		default:
			s.refuse(row, fmt.Sprintf("the row has no time: [%s] is missing or null", strings.Join(s.timeColumns, "], [")))
		}
	}
}

// isOnlyTime reports whether a field has given all of its values as times, and so is not a column of its own.
func (s *shaper) isOnlyTime(c column) bool {
	at := slices.Index(s.timeColumns, c.name)
	return at == 0 || at > 0 && len(c.leaves) == 0
}

func (s *shaper) parseTimes(name string, timeFormat chrono.TimestampFormat, leaf segment.Leaf, times []int64, timed vector.Mask) {
	values := leaf.Values
	isText := values.Type == types.String
	for i, row := range rowsOf(s.arena, leaf) {
		if timed.Has(int(row)) || isText && values.Strings[i] == "" {
			continue
		}
		timed.Set(int(row))
		var err error
		if times[row], err = s.timeAt(name, &timeFormat, values, i); err != nil {
			s.refuse(int(row), fmt.Sprintf("time column [%s]: %v", name, err))
		}
	}
}

func (s *shaper) timeAt(column string, timeFormat *chrono.TimestampFormat, values *vector.Vector, i int) (int64, error) {
	switch values.Type.Kind() {
	case types.KindString:
		if s.foundTime.Order != "" && column == s.foundTime.Name {
			return timeFormat.FromText(s.foundTime.YearFirst(values.Strings[i]))
		}
		return timeFormat.FromText(values.Strings[i])
	case types.KindLong:
		return timeFormat.FromLong(values.Longs[i])
	case types.KindTimestamp, types.KindDate:
		return values.Longs[i], nil
	case types.KindDouble, types.KindFloat:
		return timeFormat.FromDouble(values.Doubles[i])
	default:
		return 0, fmt.Errorf("%s is not a time", excerpt(valueAt(values, i)))
	}
}

// replaceTimes takes the results of a transform named __time: milliseconds, or text that spells a time.
func (s *shaper) replaceTimes(leaves []segment.Leaf) {
	times, untimed := s.arena.Longs(s.rows), s.arena.Mask(s.rows)
	clear(times)
	millis, _ := chrono.ParseTimestampFormat("millis")
	for _, leaf := range leaves {
		timeFormat := millis
		if leaf.Values.Type == types.String {
			timeFormat = chrono.TimestampFormat{}
		}
		s.parseTimes(types.TimeColumn, timeFormat, leaf, times, untimed)
	}
	untimed.Invert(s.rows)
	clear(s.untimed)
	for row := range untimed.All() {
		if times[row] = s.times[row]; !s.excusesTime(row) {
			s.refuse(row, "transform [__time] gave null")
		}
	}
	s.times = times
}

// checkTimes rejects wild times, and throws away those that the spec does not want.
func (s *shaper) checkTimes(from provenance) {
	for row, millis := range s.times {
		if !plausibleTimes.Contains(millis) {
			s.refuse(row, fmt.Sprintf("the time %s is outside the years 0 to 9999; check the timestamp's format", chrono.FormatISO(millis)))
		}
	}
	if intervals := s.Schema.Intervals; len(intervals) > 0 {
		for row, millis := range s.times {
			at, _ := slices.BinarySearchFunc(intervals, millis, func(i chrono.Interval, millis int64) int {
				return cmp.Compare(i.End-1, millis)
			})
			if at == len(intervals) || !intervals[at].Contains(millis) {
				s.dropped.Set(row)
			}
		}
	}
	if s.streamed {
		s.checkAgainstArrival(from)
	}
}

func (s *shaper) checkAgainstArrival(from provenance) {
	w := s.Window
	hasLate, hasEarly := !w.Late.IsZero(), !w.Early.IsZero()
	for row, millis := range s.times {
		switch arrival := from.arrival(row); {
		case w.NotBefore != nil && millis < *w.NotBefore,
			arrival > 0 && hasLate && millis < w.Late.Add(arrival, -1, nil),
			arrival > 0 && hasEarly && millis > w.Early.Add(arrival, 1, nil):
			s.dropped.Set(row)
		case arrival > 0 && millis > arrival+maxLeadMillis:
			s.refuse(row, fmt.Sprintf("the time %s is more than ten years after the row arrived; check the timestamp's format", chrono.FormatISO(millis)))
		}
	}
}

// truncateTimes applies the query granularity, but moves no row out of its chunk.
func (s *shaper) truncateTimes() {
	if s.Schema.QueryGranularity.IsNone() {
		return
	}
	chunkStarts := s.arena.Longs(s.rows)
	s.Schema.SegmentGranularity.FloorAll(chunkStarts, s.times)
	truncated := s.arena.Longs(s.rows)
	s.Schema.QueryGranularity.FloorAll(truncated, s.times)
	for row, start := range chunkStarts {
		truncated[row] = max(truncated[row], start)
	}
	s.times = truncated
}
