package chrono

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ogham-db/ogham/internal/errs"
)

var testZones = []string{
	"UTC", "+05:30", "America/New_York", "Europe/London", "Asia/Kathmandu", "Australia/Lord_Howe",
	"America/Sao_Paulo", "America/Havana", "Pacific/Apia", "Africa/Casablanca",
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func at(text string) int64 { return must(ParseISO(text, nil)) }

// sampleInstant favours the hours around a zone's changes of offset.
func sampleInstant(r *rand.Rand, zone *Zone) int64 {
	switch choice := r.IntN(4); {
	case choice == 0:
		return -719000*Day + r.Int64N(3650000*Day)
	case choice == 1 || zone.IsFixed():
		return -25000*Day + r.Int64N(50000*Day)
	}
	return zone.spans[r.IntN(min(len(zone.spans)-1, 250))].end + (r.Int64N(25)-12)*15*Minute - r.Int64N(2)
}

func wantInvalid(t *testing.T, err error, mention string) {
	t.Helper()
	if err == nil || errs.KindOf(err) != errs.BadRequest || !strings.Contains(err.Error(), mention) {
		t.Errorf("got error %v, want a bad request that mentions %q", err, mention)
	}
}

func TestCalendarAgreesWithStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for i := range int64(300_000) {
		days := i - 100_000
		if i%3 == 0 {
			days = (MinMillis + r.Int64N(MaxMillis)*2) / Day
		}
		want := time.Unix(days*86400, 0).UTC()
		year, month, day := dateOf(days)
		if back, ok := calendarDate(year, month, day); !ok || back != days ||
			int(year) != want.Year() || int(month) != int(want.Month()) || int(day) != want.Day() {
			t.Fatalf("day %d is %d-%d-%d and back %d, want %v", days, year, month, day, back, want)
		}
		if _, ok := calendarDate(year, month, day+1); ok == (want.Add(24*time.Hour).Day() == 1) {
			t.Fatalf("wrong length for the month of %v", want)
		}
	}
}

func TestZonedOperationsAgreeWithStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	pattern := must(CompilePattern("EEE MMMM d yyyy hh:mm:ss.SSS a"))
	for _, name := range testZones {
		zone, location := must(LoadZone(name)), time.FixedZone("", 19800)
		if name != "+05:30" {
			location = must(time.LoadLocation(name))
		}
		for range 4000 {
			millis := sampleInstant(r, zone)
			want := time.UnixMilli(millis).In(location)
			isoYear, week := want.ISOWeek()
			for unit, part := range map[Unit]int{
				UnitMillisecond: want.Nanosecond() / 1e6, UnitSecond: want.Second(), UnitMinute: want.Minute(), UnitHour: want.Hour(),
				UnitDay: want.Day(), UnitDOW: (int(want.Weekday())+6)%7 + 1, UnitDOY: want.YearDay(), UnitWeek: week,
				UnitMonth: int(want.Month()), UnitYear: want.Year(), UnitISOYear: isoYear,
			} {
				if got := Extract(unit, millis, zone); got != int64(part) {
					t.Fatalf("%v of %v is %d", unit, want, got)
				}
			}
			text := string(AppendISO(nil, millis, zone))
			if back, err := ParseISO(text, nil); err != nil || back != millis || !strings.HasPrefix(text, want.Format("2006-01-02T15:04:05.000")) {
				t.Fatalf("%v is written %s and read as %d, %v", want, text, back, err)
			}
			first := zone.FromLocal(zone.ToLocal(millis))
			if first > millis || zone.ToLocal(first) != zone.ToLocal(millis) {
				t.Fatalf("the local time of %v leads back to %s", want, FormatISO(first))
			}
			text = pattern.Format(millis, zone)
			if back, err := pattern.Parse(text, zone); err != nil || back != first || text != want.Format("Mon January 2 2006 03:04:05.000 PM") {
				t.Fatalf("%v is written %s and read as %d, %v", want, text, back, err)
			}
		}
	}
}

func TestGapsAndOverlaps(t *testing.T) {
	for _, c := range [][3]string{
		{"America/New_York", "2024-03-10T02:30", "2024-03-10T07:30Z"},
		{"America/New_York", "2024-11-03T01:30", "2024-11-03T05:30Z"},
		{"Europe/Paris", "2024-03-31T02:30", "2024-03-31T01:30Z"},
		{"Europe/Paris", "2024-10-27T02:30", "2024-10-27T00:30Z"},
		{"Europe/Paris", "2024-10-27T03:00", "2024-10-27T02:00Z"},
	} {
		if got := must(ParseISO(c[1], must(LoadZone(c[0])))); got != at(c[2]) {
			t.Errorf("%v: got %s", c, FormatISO(got))
		}
	}
}

func TestLoadZoneRefuses(t *testing.T) {
	for _, name := range []string{"", "Local", "Mars/Olympus", "../UTC", "America//New_York", "+25:00", "America"} {
		_, err := LoadZone(name)
		wantInvalid(t, err, name)
	}
}

func TestUnits(t *testing.T) {
	for name, want := range map[string]int64{"quarter": 4, "Decade": 200, "CENTURY": 20, "millennium": 2, "isodow": 7, "epoch": 978220800, "days": 31} {
		if got := Extract(must(ParseUnit(name)), at("2000-12-31"), nil); got != want {
			t.Errorf("%s is %d, want %d", name, got, want)
		}
	}
	_, err := ParseUnit("fortnight")
	wantInvalid(t, err, "fortnight")
	if _, ok := UnitPeriod(UnitDOW); ok {
		t.Error("DOW has a length")
	}
}
