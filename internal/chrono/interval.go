package chrono

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
)

// Interval is the instants from Start up to, but not including, End.
type Interval struct{ Start, End int64 }

// Eternity is all of time.
var Eternity = Interval{MinMillis, MaxMillis}

// ParseInterval reads start/end, start/period or period/end. The zone applies to periods, and to times that have no offset.
func ParseInterval(text string, zone *Zone) (Interval, error) {
	first, second, found := strings.Cut(text, "/")
	if !found {
		return Interval{}, errs.Invalid("interval %s needs a start and an end with a slash between, such as 2024-01-01/2024-02-01", quote(text))
	}
	var interval Interval
	var err error
	if looksLikePeriod(first) {
		interval.End, interval.Start, err = parseEnds(second, first, -1, zone)
	} else {
		interval.Start, interval.End, err = parseEnds(first, second, 1, zone)
	}
	if err != nil {
		return Interval{}, errs.Invalid("interval %s: %w", quote(text), err)
	}
	if interval.End < interval.Start {
		return Interval{}, errs.Invalid("interval %s ends before it starts", quote(text))
	}
	return interval, nil
}

func looksLikePeriod(text string) bool {
	s := scanner{text: strings.TrimSpace(text)}
	return s.skip('P')
}

// parseEnds reads a time, and then another time or a period that leads from the first in the given direction.
func parseEnds(anchorText, otherText string, direction int64, zone *Zone) (anchor, other int64, err error) {
	if anchor, err = ParseISO(anchorText, zone); err != nil {
		return 0, 0, err
	}
	if !looksLikePeriod(otherText) {
		other, err = ParseISO(otherText, zone)
		return anchor, other, err
	}
	period, err := ParsePeriod(otherText)
	return anchor, period.Add(anchor, direction, zone), err
}

// String writes start/end in UTC.
func (i Interval) String() string { return FormatISO(i.Start) + "/" + FormatISO(i.End) }

// MarshalText writes what String does.
func (i Interval) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText is ParseInterval in UTC.
func (i *Interval) UnmarshalText(text []byte) (err error) {
	*i, err = ParseInterval(string(text), nil)
	return err
}

// Empty reports whether the interval holds no instant.
func (i Interval) Empty() bool { return i.End <= i.Start }

// Contains reports whether an instant is in the interval.
func (i Interval) Contains(millis int64) bool { return i.Start <= millis && millis < i.End }

// Covers reports whether other lies wholly inside the interval.
func (i Interval) Covers(other Interval) bool { return i.Start <= other.Start && other.End <= i.End }

// Overlaps reports whether the two share an instant.
func (i Interval) Overlaps(other Interval) bool { return !i.Intersect(other).Empty() }

// Intersect returns the instants that the two share, which may be Empty.
func (i Interval) Intersect(other Interval) Interval {
	start := max(i.Start, other.Start)
	return Interval{start, max(start, min(i.End, other.End))}
}

// Subtract returns, in order, the parts of the interval that are outside other. None of them is empty.
func (i Interval) Subtract(other Interval) []Interval {
	parts := []Interval{i}
	if i.Overlaps(other) {
		parts = []Interval{{i.Start, other.Start}, {other.End, i.End}}
	}
	return slices.DeleteFunc(parts, Interval.Empty)
}

// Compare orders intervals by start and then by end.
func (i Interval) Compare(other Interval) int {
	return cmp.Or(cmp.Compare(i.Start, other.Start), cmp.Compare(i.End, other.End))
}

// Condense returns the same instants as the fewest intervals, in order. It leaves its argument alone.
func Condense(intervals []Interval) []Interval {
	sorted := slices.DeleteFunc(slices.Clone(intervals), Interval.Empty)
	slices.SortFunc(sorted, Interval.Compare)
	merged := sorted[:0]
	for _, next := range sorted {
		if last := len(merged) - 1; last >= 0 && next.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, next.End)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
