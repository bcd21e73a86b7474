package chrono

import (
	"math/rand/v2"
	"testing"
	"time"
)

// The walks cross 1970, changes of offset by an hour and by half of one, and one at a minute past midnight.
func TestGrainsAndPrintersAgreeWithEachInstant(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, day := range map[string]string{
		"UTC": "1969-12-31", "America/New_York": "2024-11-02", "Australia/Lord_Howe": "2024-04-06", "America/St_Johns": "2006-10-28",
	} {
		zone, err := LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		start, _ := time.Parse(time.DateOnly, day)
		for _, text := range []string{"yyyy-MM-dd HH:mm:ss.SSS", "ss 'of' h:mm a Z", "EEE d z", "yyyy-MM-dd", "k ZZ"} {
			pattern, _ := CompilePattern(text)
			printer, last := pattern.Printer(zone), start.UnixMilli()
			for range 3000 {
				now := last + random.Int64N([]int64{Second, Minute, 10 * Minute}[random.IntN(3)])
				want := pattern.Format(now, zone)
				if got := string(printer(nil, now)); got != want || pattern.Grain().Spans(last, now, zone) && pattern.Format(last, zone) != want {
					t.Fatalf("%s in %s from %d to %d prints %s, want %s", text, name, last, now, got, want)
				}
				for unit := range UnitMillennium + 1 {
					if unit.Grain().Spans(last, now, zone) && Extract(unit, last, zone) != Extract(unit, now, zone) {
						t.Fatalf("%s in %s changes from %d to %d", unit, name, last, now)
					}
				}
				last = now
			}
		}
	}
}
