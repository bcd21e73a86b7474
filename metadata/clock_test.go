package metadata

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAWrongClockGivesWayToTheDatabases(t *testing.T) {
	const roundTrip = 2 * time.Second
	synctest.Test(t, func(t *testing.T) {
		reading := clockReading{asked: time.Now()}
		time.Sleep(roundTrip)
		reading.said, reading.answered = time.Now(), time.Now()
		time.Sleep(time.Hour) // the database is away
		for wrongBy, want := range map[time.Duration]time.Duration{
			0: 0, -clockTolerance: -clockTolerance, roundTrip: roundTrip, -time.Minute: 0, time.Minute: 0, 2 * GracePeriod: 0,
		} {
			if got := time.Until(reading.correct(time.Now().Add(wrongBy))); got != want {
				t.Errorf("a clock that is wrong by %v gives a time that is wrong by %v, want %v", wrongBy, got, want)
			}
		}
	})
}
