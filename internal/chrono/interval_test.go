package chrono

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestParseInterval(t *testing.T) {
	const eternity = "-146136543-09-08T08:23:32.096Z/146140482-04-24T15:36:27.903Z"
	for text, want := range map[string]string{
		"-5000/5000":     "-5000-01-01T00:00:00.000Z/5000-01-01T00:00:00.000Z",
		"2024-01-31/P1M": "2024-01-31T00:00:00.000Z/2024-02-29T00:00:00.000Z",
		"PT1H/2024":      "2023-12-31T23:00:00.000Z/2024-01-01T00:00:00.000Z",
		eternity:         eternity,
	} {
		var interval Interval
		if err := json.Unmarshal([]byte(`"`+text+`"`), &interval); err != nil || string(must(json.Marshal(interval))) != `"`+want+`"` {
			t.Errorf("%s: got %v, %v", text, interval, err)
		}
	}
	if Eternity.String() != eternity {
		t.Errorf("Eternity is %v", Eternity)
	}
	for _, text := range []string{"2024", "2025/2024", "P1D/P1D", "2024/", "2024/soon", "2024/PT"} {
		_, err := ParseInterval(text, nil)
		wantInvalid(t, err, text)
	}
}

func TestIntervalsBehaveAsSets(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	set := func(intervals ...Interval) (bits uint64) {
		for _, interval := range intervals {
			for n := range int64(20) {
				if interval.Contains(n) {
					bits |= 1 << n
				}
			}
		}
		return bits
	}
	pick := func() Interval { start := r.Int64N(10); return Interval{start, start + r.Int64N(8)} }
	for range 2000 {
		a, b, c := pick(), pick(), pick()
		condensed, rest := Condense([]Interval{a, b, c}), a.Subtract(b)
		if set(a.Intersect(b)) != set(a)&set(b) || a.Overlaps(b) != (set(a)&set(b) != 0) || set(rest...) != set(a)&^set(b) ||
			!b.Empty() && a.Covers(b) != (set(b)&^set(a) == 0) || set(condensed...) != set(a, b, c) ||
			slices.ContainsFunc(append(rest, condensed...), Interval.Empty) {
			t.Fatalf("wrong for %d, %d, %d", a, b, c)
		}
		for i := 1; i < len(condensed); i++ {
			if condensed[i].Start <= condensed[i-1].End {
				t.Fatalf("%d is not condensed", condensed)
			}
		}
	}
}

func TestPeriodText(t *testing.T) {
	for _, text := range []string{"P1Y2M3W4DT5H6M7.008S", "PT0S", "P-1D", "PT-0.500S", "PT90M"} {
		if got := must(ParsePeriod(text)).String(); got != text {
			t.Errorf("%s is written %s", text, got)
		}
	}
	for _, text := range []string{"", "P", "PT", "P1", "P1H", "PT1D", "P1.5D", "P1D1M", "P9999999999D", "1D"} {
		_, err := ParsePeriod(text)
		wantInvalid(t, err, text)
	}
}

func TestPeriodAdd(t *testing.T) {
	zone := must(LoadZone("America/New_York"))
	for _, c := range []struct {
		from, period string
		times, want  int64
	}{
		{"2024-03-09T12:00-05", "P1D", 1, at("2024-03-10T12:00-04")},
		{"2024-03-09T12:00-05", "PT24H", 1, at("2024-03-10T13:00-04")},
		{"2024-03-31T00:00-04", "P1M", -1, at("2024-02-29T00:00-05")},
		{"2024-02-29T00:00-05", "P1Y1M", 1, at("2025-03-28T00:00-04")},
		{"2024-11-03T01:30-05", "P1D", 0, at("2024-11-03T01:30-05")},
		{"2024", "P1Y", math.MaxInt64, MaxMillis},
		{"2024", "P1D", math.MinInt64, MinMillis},
		{"2024", "PT1S", math.MaxInt64, MaxMillis},
	} {
		if got := must(ParsePeriod(c.period)).Add(at(c.from), c.times, zone); got != c.want {
			t.Errorf("%v: got %s", c, FormatISO(got))
		}
	}
}

func TestMonthsBetween(t *testing.T) {
	for text, want := range map[string]int64{
		"2024-01-31/2024-02-29": 1, "2024-01-31/2024-02-28": 0, "2024-01-15T12/2024-02-15T11": 0, "2020-01-01/2024-06-30": 53,
	} {
		i := must(ParseInterval(text, nil))
		if forward, back := MonthsBetween(i.Start, i.End, nil), MonthsBetween(i.End, i.Start, nil); forward != want || back != -want {
			t.Errorf("%s: got %d and %d, want %d", text, forward, back, want)
		}
	}
}
