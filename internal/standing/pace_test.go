package standing

import (
	"slices"
	"testing"
	"time"
)

func TestAViewRestsForWorkAndNotForWaiting(t *testing.T) {
	type millis = []time.Duration
	for name, c := range map[string]struct{ took, rests millis }{
		"quick work":          {millis{5, 300, 20}, millis{10, 600, 40}},
		"an outage":           {millis{20, 30_000, 20}, millis{40, 2000, 40}},
		"an outage at first":  {millis{30_000, 20}, millis{2000, 40}},
		"slow work":           {millis{8000, 9000, 7000}, millis{2000, 16_000, 14_000}},
		"an outage amid that": {millis{3000, 60_000, 3000}, millis{2000, 6000, 6000}},
	} {
		var p pace
		var rests millis
		for _, took := range c.took {
			rests = append(rests, p.restAfter(took*time.Millisecond)/time.Millisecond)
		}
		if !slices.Equal(rests, c.rests) {
			t.Errorf("%s: got %d, want %d", name, rests, c.rests)
		}
	}
}
